PYTHON ?= python3
KAFKA_PORT ?= 9092
BIN := .venv/bin

.PHONY: demo test lowest lint kafka bench generated chaos

demo: .venv/with-core
	@$(BIN)/isowatch demo

test: .venv/with-test
	$(BIN)/pytest

lowest:
	.ci/lowest

lint: .venv/with-test .venv/with-lint
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy

kafka:
	@exec $(PYTHON) deploy/kafka/local.py $(KAFKA_PORT)

bench: .venv/with-bench
	$(BIN)/python -m benchmarks

chaos: .venv/with-test
	$(BIN)/python -m tests.chaos

# Files that follow from the code. A test fails when one is stale.
generated: .venv/with-core
	$(BIN)/python -m stream.alerts.schema >stream/alert.schema.json
	$(BIN)/python -m stream.telemetry.catalogue docs/metrics.md
	$(BIN)/python -m stream.cli.settings_table docs/settings.md

$(BIN)/python:
	$(PYTHON) -m venv .venv

# Each stamp file stands for the package installed with one of its extras.
.venv/with-%: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/python -m pip install --quiet -c constraints.txt -e '.$(if $(filter core,$*),,[$*])'
	@touch $@
