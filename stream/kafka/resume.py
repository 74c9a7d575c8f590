"""Where a partition resumes, given its stored state, the group's offset and what the log still holds."""

import logging
from collections import deque
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import partial

from confluent_kafka import TopicPartition
from msgspec.structs import replace

from stream.alerts.tracker import Origin
from stream.errors import Failure
from stream.kafka.job import Job
from stream.kafka.state import checkpoints
from stream.kafka.state.format import Checkpoint, Command, damaged
from stream.kafka.state.incidents import OpenIncidents
from stream.kafka.state.metadata import GroupMetadata, Route
from stream.kafka.state.store import Stored
from stream.pipeline.pipeline import Pipeline
from stream.reference import new_pipeline

SIGNATURE = "isowatch "  # in the metadata of our commits, before the checkpoint's serial; an operator's has none
UNTIL_MARKER = 2**62  # the router marks the end of history in the log itself

log = logging.getLogger(__name__)


class Past(Enum):
    """What the records before `alert_from` are, which are processed without alerts."""

    LEARNED = auto()  # history, of a new group
    RELEARNED = auto()  # history, in place of models that could not be kept
    REPLAYED = auto()  # all that the last owner read after its snapshot
    INCOMPLETE = auto()  # not all of that


@dataclass
class Start:
    pipeline: Pipeline
    checkpoint: Checkpoint
    incidents: OpenIncidents
    position: int  # the next offset to read
    alert_from: int  # records before this one are processed in silence
    past: Past
    commands: deque[Command] = field(default_factory=deque)  # to replay among them
    skipped: int = 0  # offsets that are never scored
    committed: TopicPartition | None = None


def resume(job: Job, metadata: GroupMetadata, partition: int, stored: Stored, low: int, high: int) -> Start:
    """`low` and `high` are the log's beginning and end."""
    old = checkpoints.read_checkpoint(stored.records) or Checkpoint()
    if old.epoch > metadata.epoch:
        raise Failure(f"The group {job.group} has been started anew with --relearn. Restart this worker to match it.")
    _check_complete(job, metadata, partition, stored, old)
    known = old.epoch > 0 and old.log == metadata.log
    first = metadata.start(partition) if metadata.route is Route.DIRECT else metadata.routed_starts[partition]
    done = old.offset if known else first
    wanted = _reset_to(stored) if known else None
    alert_from = max(done if wanted is None else wanted, low)
    if (rewound := min(alert_from, high) < done) and not job.relearn:
        cause = f"its log ends at {high}" if high < done else f"the group's offset was reset to {alert_from}"
        raise Failure(
            f"Partition {partition} was done up to offset {done}, but {cause}, and the models have learned past that. "
            f"Start with --relearn to rebuild them and alert from there{'' if high < done else ', or undo the reset'}."
        )
    alert_from = min(alert_from, high)
    checkpoint, incidents = replace(old, epoch=metadata.epoch, log=metadata.log), OpenIncidents(stored.records)
    skipped = max(alert_from - done, 0)
    if skipped:
        cause = "the group's offset was reset" if alert_from == wanted else "retention has deleted them"
        log.warning("Partition %d: offsets %d to %d are never scored, as %s.", partition, done, alert_from - 1, cause)

    start = partial(Start, checkpoint=checkpoint, incidents=incidents, skipped=skipped, committed=stored.committed)
    if known and old.epoch == metadata.epoch and not rewound:
        position = alert_from if skipped else max(old.snapshot.offset, low)
        if old.snapshot.offset < min(position, done):
            log.warning("Partition %d: the models miss some records since their last snapshot.", partition)
        return start(
            checkpoints.take_pipeline(stored.records, old.snapshot),
            position=position,
            alert_from=alert_from,
            commands=deque(checkpoints.read_commands(stored.records, old.commands)),
            past=Past.REPLAYED if position == old.snapshot.offset else Past.INCOMPLETE,
        )

    position = max(low, alert_from - metadata.history)
    if metadata.route is not Route.DIRECT:
        position, alert_from = max(position, first), alert_from if known else UNTIL_MARKER
    pipeline = new_pipeline(job.settings, Origin(job.topic, job.group, partition, metadata.scorers))
    return start(pipeline, position=position, alert_from=alert_from, past=Past.RELEARNED if old.epoch else Past.LEARNED)


def _reset_to(stored: Stored) -> int | None:
    committed = stored.committed
    return committed.offset if committed and not (committed.metadata or "").startswith(SIGNATURE) else None


def _check_complete(job: Job, metadata: GroupMetadata, partition: int, stored: Stored, checkpoint: Checkpoint) -> None:
    """The group's offset is committed with each checkpoint, so it shows if the state topic has lost its tail."""
    if job.exactly_once and stored.committed and _reset_to(stored) is None:
        log_name, _, serial = (stored.committed.metadata or "").removeprefix(SIGNATURE).rpartition(" ")
        if log_name == metadata.log and int(serial) > checkpoint.serial:
            raise damaged(f"{job.state_topic} has lost the latest records of partition {partition}")


def signature(checkpoint: Checkpoint) -> str:
    return f"{SIGNATURE}{checkpoint.log} {checkpoint.serial}"
