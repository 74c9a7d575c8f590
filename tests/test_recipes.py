import json
import os
import runpy
from pathlib import Path

import pytest

from tests.support.commands import isowatch, json_lines

RECIPES = Path(__file__).parents[1] / "docs" / "recipes"


@pytest.mark.parametrize("name", ["servers", "cards", "laundering"])
def test_everything_planted_pages_for_the_right_reason_and_at_most_one_other(name):
    recipe = runpy.run_path(RECIPES / f"{name}.py")
    lines = "\n".join(map(json.dumps, recipe["events"](int(os.environ.get("SEED", "1")))))
    alerts = json_lines(isowatch("replay", "-", "--config", RECIPES / f"{name}.toml", input=lines).stdout)
    pages = [alert for alert in alerts if alert["status"] == "firing" and alert["severity"] != "info"]
    assert {(page["key"], page["fields"][0]["name"]) for page in pages} >= recipe["PLANTED"].items()
    assert len({page["key"] for page in pages} - recipe["PLANTED"].keys()) <= 1
