import re

from playwright.sync_api import expect

from stream.formats.records import Records
from stream.telemetry.monitor import Monitor
from stream.web.server import serving
from tests.support.commands import ANY_PORT, background, eventually, isowatch, write_lines
from tests.support.faults import FIELD, KEY, two_faults
from tests.support.streams import events, new_pipeline

expect.set_options(timeout=90_000)


def plotted(chart, name):
    """The values of one line, once Plotly has drawn it."""
    expect(chart.locator(".trace").first).to_be_attached()
    return chart.evaluate("(chart, name) => chart.data.find((trace) => trace.name === name).y", name)


def assert_fits_a_phone(page):
    page.set_viewport_size({"width": 360, "height": 740})
    eventually(lambda: page.evaluate("document.documentElement.scrollWidth") == 360, seconds=30)


def assert_explains_the_hostile_key(page):
    article = page.locator("article:visible")
    expect(article.locator("h3")).to_contain_text(f"{KEY}: {FIELD} is 500")
    expect(article.locator("h4").first).to_have_text(FIELD)
    chart = article.locator(".chart").first
    assert plotted(chart, "value")[-10:] == [500] * 10
    assert 40 < plotted(chart, "low")[0] < plotted(chart, "high")[0] < 60
    assert page.locator("img").count() == 0


def test_the_status_page_follows_a_partition_from_restoring_to_a_page(visit, rng):
    monitor, pipeline = Monitor(), new_pipeline(key="host", ignore=("label",), threshold=9.0)
    records = two_faults(rng)
    records[50] = b"{broken"

    def feed(start, stop):
        monitor.processed(outcome := pipeline.process(Records.from_file(records[start:stop], start)))
        monitor.recorder.record(0, outcome, outcome.alerts)
        monitor.show(0, pipeline, lag=len(records) - stop, learning=False)

    with serving("127.0.0.1", 0, monitor) as address:
        monitor.health.restoring.add(0)
        page = visit(address, excused=("net::ERR_CONNECTION", "net::ERR_EMPTY_RESPONSE"))
        expect(page.locator("#partitions")).to_contain_text("restoring")

        monitor.restored(0, 0)
        monitor.health.joined = True
        monitor.recorder.attach(0, pipeline)
        feed(0, 20)
        expect(page.locator("#partitions")).to_contain_text(re.compile(r"warming up \d+%\s+3,580"))
        feed(20, 100)
        expect(page.locator("#partitions")).to_contain_text(re.compile(r"scoring\s+3,500"))
        expect(page.locator("#figures")).to_contain_text("1 not_json")
        expect(page.locator("#roles")).to_contain_text(FIELD)

        feed(100, len(records))
        expect(page).to_have_title("(1) Working · isowatch")
        assert_explains_the_hostile_key(page)
        assert set(plotted(page.locator("#chart-timeline"), "threshold")) == {9}
        assert_fits_a_phone(page)

        page.locator("nav a", has_text="recovered").click()
        expect(page.locator("article")).to_contain_text("db: disk is back to normal")
        assert page.request.post(address).status == 501
        policy = page.request.get(address).headers["content-security-policy"]
        assert "default-src 'none'" in policy
        assert "unsafe" not in policy
    expect(page.locator("#lost")).to_be_visible()


def test_the_demo_points_to_a_page_that_shows_its_faults(visit, tmp_path):
    with background(tmp_path / "log", "demo", *ANY_PORT) as demo:
        address = eventually(lambda: re.search(r"status page: (http://[\d.:]+)", demo.log.read_text()))[1]
        page = visit(address)
        page.locator("nav a", has_text="web-3").last.click(timeout=120_000)
        expect(page.locator("article h3")).to_contain_text("web-3: memory")
        assert len(plotted(page.locator("article .chart").first, "value")) >= 60
        page.close()


def test_the_report_opens_offline_with_every_view(visit, rng, tmp_path):
    source, report = write_lines(tmp_path / "fleet.jsonl", two_faults(rng)), tmp_path / "out.html"
    done = isowatch("replay", source, "--key", "host", "--threshold", 9, "--label", "label", "--report", report)
    assert re.search(r"Incidents caught: +2 of 2", done.stderr)
    page = visit(report.as_uri())

    page.locator("nav a", has_text=KEY).click()
    assert_explains_the_hostile_key(page)
    expect(page.locator("#accuracy")).to_contain_text("2 of 2")
    expect(page.locator("#budgets")).to_contain_text("An estimate")
    hits, misses, false, quiet = (int(n.replace(",", "")) for n in page.locator("#confusion td").all_inner_texts())
    assert (hits, misses) == (20, 0)
    assert sum(filter(None, plotted(page.locator("#chart-distribution"), "normal"))) == quiet
    assert len(plotted(page.locator("#chart-projection"), "flagged")) == hits + false
    assert plotted(page.locator("#chart-curve"), "isowatch")[0] == 1
    assert set(page.locator("#importance td.text").all_inner_texts()) == {FIELD, "disk"}
    expect(page.locator("#statistics tr", has_text="disk")).to_contain_text("to 90")
    expect(page.locator("#top tr")).to_have_count(11)
    assert_fits_a_phone(page)


def test_a_report_with_little_to_show_says_so(visit, tmp_path):
    source, report = write_lines(tmp_path / "flat.jsonl", events(cpu=[5] * 3)), tmp_path / "out.html"
    isowatch("replay", source, "--report", report)
    page = visit(report.as_uri())
    expect(page.locator("#incident")).to_have_text("No incident.")
    expect(page.locator("#projection")).to_contain_text("needs two fields")
