"""The metrics, rules and dashboard, against real Prometheus."""

import json
import re
import subprocess

import requests

from stream.telemetry.catalogue import with_tables
from tests.support.commands import ANY_PORT, background, eventually, isowatch, write_lines
from tests.support.servers import DEPLOY, ROOT, program, prometheus, read_yaml, receiving
from tests.support.streams import events

DASHBOARD = json.loads((DEPLOY / "grafana/dashboards/isowatch.json").read_text())
QUERIES = [
    target["expr"].replace("$job", "isowatch").replace("$__rate_interval", "1m")
    for panel in DASHBOARD["panels"]
    for target in panel["targets"]
]
RULES = {rule["alert"]: rule["expr"] for rule in read_yaml("prometheus/rules.yml")["groups"][0]["rules"]}
NOT_METRICS = r'"[^"]*"|\{.*?\}|\[.*?\]|\bby \(.*?\)|\w+ ?(?=\(|by )|\b(?:and|or|Inf)\b'


def promtool(*arguments, **options):
    done = subprocess.run([program("promtool"), *arguments], capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout + done.stderr


def metrics_in(expression):
    return set(re.findall(r"\b[a-zA-Z_]\w*", re.sub(NOT_METRICS, " ", expression)))


def ask(url, path, **parameters):
    answer = requests.get(f"{url}/api/v1/{path}", parameters).json()
    assert answer["status"] == "success", (parameters, answer)
    return answer["data"]


def address(process):
    assert process.get("/metrics")[0] == 200
    return re.search(r"127\.0\.0\.1:\d+", process.log.read_text())[0]


def test_prometheus_scrapes_all_that_the_dashboard_and_rules_ask_for(rng, tmp_path, brokers, topic):
    cpu = rng.normal(10, 1, 1500)
    cpu[1000] = 1000
    where = ("--brokers", brokers, "--topic", topic)
    isowatch("send", write_lines(tmp_path / "e.jsonl", [b"unreadable", *events(cpu=cpu)]), *where)
    run = ("run", *where, "--from", "beginning", "--budget", "1/month", *ANY_PORT)
    forward = ("alerts", "--brokers", brokers, "--topic", f"{topic}.alerts", "--metrics", "127.0.0.1:0")
    with receiving() as receiver, background(tmp_path / "worker", *run) as worker:
        eventually(lambda: worker.metric("isowatch_pages_total") and worker.metric("isowatch_scoring"))
        assert round(worker.metric("isowatch_budget_pages_per_second") * 30 * 86_400, 6) == 1
        with (
            background(tmp_path / "forwarder", *forward, "--webhook", receiver.url, "--from", "beginning") as forwarder,
            prometheus(tmp_path / "prometheus", address(worker), address(forwarder)) as url,
        ):
            for process in (worker, forwarder):
                assert promtool("check", "metrics", input=process.get("/metrics")[1]) == ""
            settled = "count(sum_over_time(up[1m]) > 3) == 2 and sum(isowatch_forwarded_alerts_total) >= 2"
            eventually(lambda: ask(url, "query", query=settled)["result"])

            named = set().union(*map(metrics_in, [*QUERIES, *RULES.values()]))
            assert {"up", "isowatch_score_bucket", "isowatch_pages_total"} <= named
            assert named <= set(ask(url, "label/__name__/values"))
            for query in QUERIES:  # a scrape that times out on a busy machine leaves a gap
                eventually(lambda query=query: ask(url, "query", query=query)["result"])
            for rule in RULES.values():
                eventually(lambda rule=rule: not ask(url, "query", query=rule)["result"])
            (group,) = ask(url, "rules")["groups"]
            assert {rule["name"]: rule["health"] for rule in group["rules"]} == dict.fromkeys(RULES, "ok")
            metric, label = re.findall(r"\w+", DASHBOARD["templating"]["list"][1]["query"])[1:]
            assert ask(url, f"label/{label}/values", **{"match[]": metric}) == ["isowatch"]


def test_every_rule_passes_a_unit_test():
    promtool("test", "rules", DEPLOY / "prometheus/rules.test.yml")
    cases = [case for test in read_yaml("prometheus/rules.test.yml")["tests"] for case in test["alert_rule_test"]]
    assert {case["alertname"] for case in cases if case.get("exp_alerts")} == set(RULES)


def test_the_compose_files_prometheus_config_is_valid():
    assert f"{len(RULES)} rules found" in promtool("check", "config", DEPLOY / "prometheus/prometheus.yml")


def test_the_docs_list_every_metric_and_rule():
    page = (ROOT / "docs/metrics.md").read_text()
    assert page == with_tables(page), "run `make generated`"
    assert set(re.findall(r"`(Isowatch\w+)`", page)) == set(RULES)
