"""Window aggregates equal a plain group-by."""

import math
import statistics
from collections import defaultdict

import numpy as np
import pytest

from stream.config.settings import Settings
from stream.config.syntax import parse_duration
from stream.errors import BadSetting
from stream.pipeline.windows import windows as windows_module
from stream.pipeline.windows.distinct import EXACT
from tests.support.streams import START, replay, timed

AGGREGATES = (
    "n = count()",
    "noted = count(note)",
    "total = sum(amount)",
    "bought = sum(amount) where side = buy",
    "average = mean(amount)",
    "least = min(amount) where side in (buy, 'sell')",
    "most = max(amount)",
    "spread = std(amount)",
    "senders = distinct(sender) where amount > 1000000",
    "large = share(amount >= 1000001) where side != hold",
    "skew = bought / total",
)


def by_hand(events):
    def amounts(*sides):
        return [e["amount"] for e in events if e["amount"] is not None and (not sides or e["side"] in sides)]

    trades = [e for e in events if e["side"] != "hold"]
    return {
        "n": len(events),
        "noted": sum(e["note"] is not None for e in events),
        "total": sum(amounts()),
        "bought": sum(amounts("buy")),
        "average": statistics.fmean(amounts()) if amounts() else math.nan,
        "least": min(amounts("buy", "sell"), default=math.nan),
        "most": max(amounts(), default=math.nan),
        "spread": statistics.stdev(amounts()) if len(amounts()) > 1 else math.nan,
        "senders": len({e["sender"] for e in events if (e["amount"] or 0) > 1e6}),
        "large": statistics.fmean((e["amount"] or 0) >= 1e6 + 1 for e in trades) if trades else math.nan,
        "skew": sum(amounts("buy")) / sum(amounts()) if amounts() else math.nan,
    }


@pytest.mark.parametrize("seed", range(12))
def test_any_order_within_the_grace_and_any_batching(seed, monkeypatch):
    monkeypatch.setattr(windows_module, "MOST_MERGED", 200)
    rng, n = np.random.default_rng(seed), 1200
    step, panes, grace = float(rng.choice([7, 60])), int(rng.choice([1, 1, 3, 8])), float(rng.choice([0, 20, 400]))
    seconds = rng.exponential(rng.choice([0.5, 20]), n).cumsum() + 7 * 86_400 * (np.arange(n) > 700)
    seconds = seconds[np.argsort(seconds + rng.uniform(0, grace, n))].round(3)
    columns = {
        "client": rng.choice(["007", "7", "x"], n).tolist(),
        "side": rng.choice(["buy", "sell", "hold"], n).tolist(),
        "amount": [None if rng.random() < 0.1 else 1e6 + rng.normal() for _ in range(n)],
        "sender": (2**60 + rng.integers(9, size=n)).tolist(),
        "note": [None if rng.random() < 0.98 else "checked" for _ in range(n)],
    }
    settings = {"window": step * panes, "step": step, "grace": grace, "aggregates": AGGREGATES, "silence": False}
    run = replay(timed(seconds, **columns), np.sort(rng.integers(n, size=rng.integers(40))), key="client", **settings)
    left_open, closed = run.pipeline.windows.count_open(run.pipeline.settings.span), len(run.windows)
    run.outcomes.append(run.pipeline.tick(n, START + seconds.max() + 3600))

    groups = defaultdict(list)
    for i, second in enumerate(seconds):
        for later in range(1, panes + 1):
            end = ((START + second) // step + later) * step
            groups[columns["client"][i], end].append({name: column[i] for name, column in columns.items()})
    found = run.windows
    assert found.keys() == groups.keys()
    assert (run.total("windows"), closed + left_open, run.total("late")) == (len(groups), len(groups), 0)
    for window, members in groups.items():
        assert found[window] == pytest.approx(by_hand(members), rel=1e-6, abs=1e-7, nan_ok=True)


@pytest.mark.parametrize("distinct", [EXACT, 30_000])
def test_distinct_is_exact_up_to_its_limit_and_close_above(distinct):
    users = np.tile(np.arange(distinct), 2)
    records = timed(np.linspace(0, 119, len(users)), user=users)
    run = replay(records, [1000, 1500], window=120.0, step=60.0, aggregates=("users = distinct(user)",))
    run.outcomes.append(run.pipeline.tick(len(records), START + 600))
    assert run.windows[None, START + 120]["users"] == pytest.approx(distinct, rel=0.1 * (distinct > EXACT))
    assert len(run.pipeline.windows) == 0


def test_a_window_alone_summarises_each_field(rng):
    n = 300
    ms, ok, zone = rng.normal(80, 5, n), rng.random(n) < 0.9, np.tile(["a", "a", "b"], 100)
    run = replay(timed(range(n), ms=ms, ok=ok, zone=zone, request_id=range(n)), window=60.0)
    found = run.windows[None, START + 120]
    assert found.pop("ms.p95") == pytest.approx(np.quantile(ms[60:120], 0.95), rel=0.01)
    assert found == pytest.approx(
        {
            "count": 60,
            "ms.mean": ms[60:120].mean(),
            "ms.max": ms[60:120].max(),
            "ok.share(true)": ok[60:120].mean(),
            "zone.share(a)": 2 / 3,
            "zone.share(b)": 1 / 3,
            "zone.distinct": 2,
        }
    )


def test_default_aggregates_can_be_ignored(rng):
    run = replay(timed(range(0, 3000, 10), ms=rng.normal(80, 5, 300)), window=60.0, ignore=("count", "ms.max"))
    assert list(run.windows[None, START + 1200]) == ["ms.mean", "ms.p95"]


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"window": 60, "step": 7}, "must divide"),
        ({"window": 0}, "at least 1s"),
        ({"step": 10}, "need a --window"),
        ({"window": 60, "aggregates": ("x = median(a)",)}, "one of count"),
        ({"window": 60, "aggregates": ("x = __import__('os').getcwd()",)}, "Cannot read the aggregate"),
        ({"window": 60, "aggregates": ("x = sum()",)}, "one field"),
        ({"window": 60, "aggregates": ("x = a / b",)}, "needs an aggregate named 'a'"),
        ({"window": 60, "aggregates": ("x = count", "x = sum(a)")}, "Two aggregates"),
        ({"where": "a = 1 or b = 2"}, "Cannot read the condition"),
        ({"where": "a > high"}, "compares numbers"),
        ({"roles": (("a", "colour"),)}, "Choose from"),
    ],
)
def test_bad_settings_name_their_cause(settings, cause):
    with pytest.raises(BadSetting, match=cause):
        Settings(**settings)


def test_durations():
    assert list(map(parse_duration, ["0", "90s", "1h30m", "2 days", "1.5 Min"])) == [0, 90, 5400, 172_800, 90]
    for text in ("60", "5ms", "-1m", "soon"):
        with pytest.raises(BadSetting, match="a number and a unit"):
            parse_duration(text)
