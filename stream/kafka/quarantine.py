"""Finds the records on which a pipeline fails, so that they can be set aside.

A failure leaves the pipeline half changed. So the partition is restored, and when it reaches the suspect offsets again
they are first tried on a copy, and halved until the failing records stand alone.
"""

from collections.abc import Callable
from dataclasses import dataclass

from stream.formats.registry import RegistryOutage
from stream.kafka.batches import Batch
from stream.pipeline.pipeline import Pipeline
from stream.state import snapshot

MOST_TRIALS = 200  # for one batch; after them, a part that fails is set aside whole
MOST_FAILURES = 5  # in one place, after which the cause cannot be in the records


@dataclass(frozen=True)
class Suspects:
    """Offsets of a partition."""

    probed: range = range(0)  # tried on a copy first
    abandoned: range = range(0)  # set aside untried, since they fail only in earnest
    failures: int = 0  # since they were last passed and committed
    tick: int | None = None  # where a tick failed, and is not made again

    def after_failure(self, offsets: range) -> "Suspects":
        """A failure among probed offsets widens the search to all that is replayed, and another abandons the batch.

        `offsets` is empty for a tick.
        """
        tick = self.tick if offsets else offsets.start
        if not self.failures or offsets.start >= max(self.probed.stop, 1):
            return Suspects(offsets, failures=1, tick=tick)
        abandoned = offsets if self.failures > 1 and offsets.start else range(0)
        return Suspects(range(max(offsets.stop, self.probed.stop)), abandoned, self.failures + 1, tick)

    def after_commit(self, position: int) -> "Suspects":
        return Suspects(tick=self.tick) if self.failures and position >= self.probed.stop else self

    def among(self, batch: Batch, pipeline: Pipeline, run: Callable[[Pipeline, Batch], None]) -> list[range]:
        """The offsets of the batch to set aside, in order. `pipeline` is left as it is."""
        if not batch.messages:
            return []
        offsets = batch.offsets
        if both := _overlap(offsets, self.abandoned):
            return [both]
        return _failing(batch, snapshot.save(pipeline), run) if _overlap(offsets, self.probed) else []


def _failing(batch: Batch, saved: bytes, run: Callable[[Pipeline, Batch], None]) -> list[range]:
    failing, untried, trials = [], [batch], 0
    while untried:
        part, copy, trials = untried.pop(), snapshot.restore(saved), trials + 1
        try:
            run(copy, part)
            saved = snapshot.save(copy)
        except RegistryOutage:
            raise
        except Exception:
            if len(part.messages) == 1 or trials > MOST_TRIALS:
                failing.append(part.offsets)
            else:
                untried += reversed(part.split(part.messages[len(part.messages) // 2].offset()))
        del copy  # before the next is made
    return failing


def _overlap(one: range, other: range) -> range:
    return range(max(one.start, other.start), min(one.stop, other.stop))
