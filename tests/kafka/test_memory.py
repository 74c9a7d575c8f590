"""--memory-limit holds. `LENGTH=1` runs the cases that once took 2 to 4 GB in full, and `LENGTH=10` ten times over."""

import json
import os
import subprocess

import msgspec
import numpy as np
import pytest

from stream.kafka.state.format import COMMAND, Command, decode
from stream.pipeline import eviction
from stream.state import snapshot
from tests.support.commands import COMMAND as ISOWATCH
from tests.support.groups import fleet, nameless
from tests.support.streams import START, new_pipeline, replay, timed

LENGTH, LIMIT = float(os.environ.get("LENGTH", "0.25")), 10**9


def within_the_limit(*arguments):
    """Runs the command to its end. Returns what it said."""
    command = [ISOWATCH, *map(str, arguments), "--memory-limit", "1GB"]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as process:
        said, (_, status, usage) = process.stderr.read(), os.wait4(process.pid, 0)
    print(f"Peak: {usage.ru_maxrss * 1024 / 1e6:.0f} MB, in {usage.ru_utime + usage.ru_stime:.0f} CPU seconds")
    assert status == 0, said
    assert usage.ru_maxrss * 1024 < LIMIT
    return said


def send(group, records, compression):
    group.topics.ensure(group.topic)
    producer = group.cluster.producer({"compression.type": compression, "queue.buffering.max.kbytes": 50_000})
    for record in records:
        if len(producer) * len(record) > 40_000_000 or len(producer) > 50_000:
            producer.flush()
        producer.produce(group.topic, record)
    assert producer.flush(120) == 0


def test_sliding_windows_of_many_keys(rng, tmp_path):
    count, path = int(16_000 * LENGTH), tmp_path / "payments.jsonl"
    payments = timed(30 * np.arange(count), card=rng.integers(3000, size=count), amount=rng.lognormal(3, 1, count))
    path.write_bytes(b"\n".join(payments))
    assert f"Events:    {count:,}" in within_the_limit(
        "replay", path, "--key", "card", "--window", "1d", "--step", "1m"
    )


def test_wide_keys_that_are_seen_once(rng, group):
    count = int(200_000 * LENGTH)
    rows = [json.dumps({f"f{j}": round(value, 2) for j, value in enumerate(row)}) for row in rng.random((999, 100))]
    records = (f'{{"ts": {START + i}, "host": "k{i}", {rows[i % 999][1:]}'.encode() for i in range(count))
    send(group, records, "lz4")
    said = within_the_limit(*group.command("--exit-at-end"))
    assert f"Events:    {count:,}" in said
    assert "the longest-idle keys are evicted" in said
    within_the_limit(*group.command("--exit-at-end"))  # a restore


@pytest.mark.parametrize(("compression", "repartition"), [("zstd", "never"), ("gzip", "always")][: 1 + (LENGTH >= 1)])
def test_a_backlog_of_large_compressible_records(group, compression, repartition):
    count, padding = int(12_000 * LENGTH), "x" * 200_000
    small = fleet(np.random.default_rng(0), 100)  # so that the first batches promise small records
    send(group, small, compression)
    send(group, (f'{{"host": "h1", "cpu": 40, "note": "{padding}"}}'.encode() for _ in range(count)), compression)
    said = within_the_limit(*group.command("--exit-at-end", "--repartition", repartition))
    assert f"Events:    {count + len(small):,}" in said


def churning(rng, count=6000, padding=100):
    """Two hosts that keep reporting, among keys that are seen once."""
    hosts = [f"h{i % 4}" if i % 4 < 2 else f"once-{i}-" + "x" * padding for i in range(count)]
    cpu = rng.normal(40, 2, count) + 1000 * (np.arange(count) == count - 100)
    return timed(range(count), host=hosts, cpu=cpu, zone=[f"z{i % 3}" for i in range(count)])


@pytest.mark.parametrize("window", [None, 10.0])
def test_eviction_holds_the_share_spares_busy_keys_and_ignores_batching(rng, window):
    records, runs = churning(rng), []
    for cuts in ((), sorted(rng.integers(len(records), size=8))):
        pipeline = new_pipeline(key="host", window=window, train_rows=512)
        pipeline.memory = 200_000
        runs.append(replay(records, cuts, lambda each: snapshot.restore(snapshot.save(each)), pipeline))
    whole, split = runs
    assert (whole.alerts, whole.pipeline.keys.names) == (split.alerts, split.pipeline.keys.names)
    assert whole.total("evicted") == split.total("evicted") > 2000
    assert eviction.state_bytes(whole.pipeline) < 1.25 * 200_000
    assert "h0" in [page.key for page in whole.pages]


def test_a_share_that_the_training_window_fills_is_reported_and_keeps_some_keys(rng):
    pipeline = new_pipeline(key="host")
    pipeline.memory = 200_000
    run = replay(churning(rng), pipeline=pipeline)
    assert "may be exceeded" in run.warnings
    assert "h0" in [page.key for page in run.pages]


def test_a_share_is_stored_and_changed_by_a_command_that_a_replay_repeats(rng, group):
    records = churning(rng, 24_000, padding=4000)
    group.send(records[:100])
    group.drain()
    with group.worker("--memory-limit", "600MB") as worker:  # killed, so that the next one replays
        group.send(records[100:200])
        group.await_done()
        assert "its state may now take 33.3 MB" in worker.log.read_text()
    commands = [decode(value, Command) for key, value in group.state() if COMMAND in key and value]
    assert commands == [Command(100, memory=eviction.memory_share(600_000_000, 1))]
    group.send(records[200:])
    assert "the longest-idle keys are evicted" in group.drain()  # with no flag
    pipeline = new_pipeline(key="host")
    pipeline.memory = commands[0].memory
    expected = json.loads(msgspec.json.encode(replay(records, pipeline=pipeline).alerts))
    assert nameless(group.alerts()) == nameless(expected) != []
