"""isowatch alerts"""

import logging
from threading import Event

import msgspec

from stream.cli.signals import stop_on_signals
from stream.errors import Failure
from stream.kafka.cluster import Cluster
from stream.kafka.reader import Reader
from stream.kafka.topics import Topics
from stream.observe import terminal
from stream.pipeline.alert import Alert

MOST_STRANGERS = 100  # records that are no alerts, before any that is, after which this is taken for another topic

log = logging.getLogger(__name__)


def main(brokers: str, topic: str, kafka: dict[str, str], start: str, exit_at_end: bool) -> None:
    stop, cluster = stop_on_signals(), Cluster(brokers, kafka)
    reader = Reader(cluster, topic, Topics(cluster).partitions(topic), from_beginning=start == "beginning")
    terminal.say(f"Alerts read: {follow(reader, stop, exit_at_end=exit_at_end):,}")


def follow(reader: Reader, stop: Event, *, exit_at_end: bool = False) -> int:
    """Print alerts as they come. Returns their count."""
    alerts = strangers = 0
    decoder = msgspec.json.Decoder(Alert)
    for batch in reader.batches(stop, exit_at_end=exit_at_end):
        for offset, value in zip(batch.records.offsets.tolist(), batch.records.values, strict=True):
            try:
                terminal.show(decoder.decode(value or b""))
                alerts += 1
            except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
                strangers += 1
                if not alerts and strangers >= MOST_STRANGERS:
                    raise Failure("This topic holds no alerts. Those of a topic T go to T.alerts by default.") from None
                if alerts or strangers == 1:
                    log.warning("Partition %d, offset %d is no alert: %s", batch.partition, offset, error)
    return alerts
