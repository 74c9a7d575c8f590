"""What a subscriber got, against what it should have."""

import json
from collections import Counter, defaultdict
from dataclasses import dataclass

import msgspec

from stream.alerts.tracker import Origin
from stream.kafka.batches import Batch
from stream.kafka.repartition import envelope
from stream.kafka.state.format import COMMAND, Command, decode
from stream.pipeline.pipeline import Pipeline
from tests.support.groups import nameless
from tests.support.kafka import read_all


@dataclass
class Output:
    alerts: list[dict]
    dead: list[tuple]  # partition, offset and value


@dataclass
class Verdict:
    mode: str
    faults: Counter
    alerts: int
    dead_letters: int
    ticks: int
    differences: dict[str, int]

    @property
    def passed(self):
        return not any(self.differences.values())

    def __str__(self):
        faults = ", ".join(f"{count} {fault}" for fault, count in sorted(self.faults.items()))
        return (
            f"{self.mode}: {'PASSED' if self.passed else 'FAILED'} after {self.faults.total()} faults ({faults}); "
            f"{self.alerts} alerts, {self.dead_letters} dead letters, {self.ticks} ticks; {self.differences}"
        )


def published(brokers, group):
    alerts = [json.loads(message.value()) for message in read_all(brokers, f"{group}.alerts")]
    letters = [(dict(message.headers()), message.value()) for message in read_all(brokers, f"{group}.dead")]
    return Output(alerts, [(int(h["isowatch.partition"]), int(h["isowatch.offset"]), value) for h, value in letters])


def renamed(output, like):
    """Another group's output, under the group's name and the ids of `like` wherever an alert is otherwise equal."""
    twins = {json.dumps(key): alert for key, alert in zip(nameless(like.alerts), like.alerts, strict=True)}
    return Output([twins.get(json.dumps(alert), alert) for alert in nameless(output.alerts)], output.dead)


def recorded_ticks(brokers, group):
    ticks = defaultdict(list)
    for message in read_all(brokers, f"{group}.state"):
        partition, _, name = message.key().decode().partition("/")
        if name.startswith(COMMAND) and message.value():
            ticks[int(partition)].append(decode(message.value(), Command))
    return ticks


def replayed(messages, ticks, settings, topic, group, watched, partitions):
    """One undisturbed pass over the `watched` topic's messages and the ticks, with no worker."""
    output = Output([], [])
    for partition in range(partitions):
        own = [m for m in messages if m.partition() == partition and m.value() is not None]
        origins = {m.offset(): envelope.origin(m) or (partition, m.offset()) for m in own}
        records, pipeline = (
            Batch(partition, own, 0).records,
            Pipeline.new(settings, Origin(topic, group, partition, partitions)),
        )
        for tick in [*ticks[partition], None]:
            before, records = records.split(tick.offset if tick else 2**62)
            result = pipeline.process(before)
            output.dead += [(*origins[reject.offset][:2], reject.value) for reject in result.rejects]
            for alert in map(_plain, result.alerts):
                alert["source"]["partition"], alert["source"]["offset"] = origins[alert["source"]["offset"]][:2]
                output.alerts.append(alert)
            for alert in map(_plain, pipeline.tick(tick.offset, tick.time).alerts if tick else []):
                alert["source"]["topic"] = watched
                output.alerts.append(alert)
    return output


def differences(got, expected):
    """A changed message counts as one lost and one extra."""
    found = {}
    for kind, ours, theirs in (("alerts", _texts(got), _texts(expected)), ("dead letters", got.dead, expected.dead)):
        for how, odd in (("lost", Counter(theirs) - Counter(ours)), ("extra", Counter(ours) - Counter(theirs))):
            found[f"{kind} {how}"] = odd.total()
            for message in list(odd)[:3]:
                print(f"Among the {kind} {how}, published {ours.count(message)} times: {message}")
    stories, true_stories = _stories(got), _stories(expected)
    found["incidents told differently"] = sum(stories[incident] != story for incident, story in true_stories.items())
    return found


def _plain(alert):
    return json.loads(msgspec.json.encode(alert))


def _texts(output):
    return [json.dumps(alert) for alert in output.alerts]


def _stories(output):
    stories = defaultdict(list)
    for alert in output.alerts:
        stories[str(alert["incident"])].append(alert["id"])
    return stories
