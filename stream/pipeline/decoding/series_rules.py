"""What the settings make of one series of a metric format."""

import math
import re
import zlib
from typing import NamedTuple

from stream.config.settings import Settings
from stream.formats.series import Tags, series_id, split_series
from stream.formats.values import KEY_JOINT
from stream.pipeline.fields.names import covers_metric, same_name

HOST_TAGS = ("host", "host.name", "instance", "service.instance.id", "k8s.pod.name", "hostname")
PRODUCERS = 4096  # numbers that hosts are hashed to
HISTOGRAM_PART = re.compile(r"_(bucket|sum|count)\Z")
OWN_VALUE = object()  # for an input that names the series' metric
PARTS_OF_NAME = {"influx": "name", "telegraf": "name", "collectd": "plugin"}  # what each calls a name's first part


class SeriesRules(NamedTuple):
    key: str
    watched: bool
    producer: int  # stands for the host whose clock stamps it
    inputs: tuple[object, ...]  # for each of `settings.inputs`: a tag's value, OWN_VALUE or None
    histogram: str | None  # the series of the histogram whose bucket, sum or count it may be
    bound: float | None  # if it is a bucket


def rules_of(series: str, form: str, settings: Settings) -> SeriesRules:
    metric, tags = split_series(series)
    histogram, bound = _histogram(metric, tags)
    if settings.key_fields:
        key = KEY_JOINT.join(label(wanted, metric, tags, form) or "" for wanted in settings.key_fields)
    else:
        key = histogram if histogram and bound is not None else series
    host = next((tags[tag] for tag in HOST_TAGS if tag in tags), "")
    inputs = tuple(
        label(wanted, metric, tags, form) or (OWN_VALUE if covers_metric(wanted, metric) else None)
        for wanted in settings.inputs
    )
    producer = zlib.crc32(host.encode(errors="replace")) % PRODUCERS
    return SeriesRules(key, is_watched(metric, settings), producer, inputs, histogram, bound)


def route_key(series: str, form: str, settings: Settings) -> str:
    """What must be in one partition: a key and, without --key, all the parts of a histogram."""
    rules = rules_of(series, form, settings)
    return rules.key if settings.key_fields else rules.histogram or series


def is_watched(metric: str, settings: Settings) -> bool:
    ignored = (*settings.ignore, *settings.keep, *(name for name, role in settings.roles if role == "ignored"))
    chosen = not settings.fields or any(covers_metric(wanted, metric) for wanted in settings.fields)
    return chosen and not any(covers_metric(wanted, metric) for wanted in ignored)


def name_labels(metric: str, form: str) -> dict[str, str]:
    """The ways in which a key or a condition can read a metric's name."""
    labels = {"metric": metric, "name": metric}
    return labels | {PARTS_OF_NAME[form]: metric.partition(".")[0]} if form in PARTS_OF_NAME else labels


def label(wanted: str, metric: str, tags: Tags, form: str) -> str | None:
    labels = name_labels(metric, form) | dict(tags)
    return labels.get(wanted) or next((value for name, value in labels.items() if same_name(name, wanted)), None)


def _histogram(metric: str, tags: Tags) -> tuple[str | None, float | None]:
    if not (part := HISTOGRAM_PART.search(metric)):
        return None, None
    series = series_id(metric[: part.start()], {tag: value for tag, value in tags.items() if tag != "le"})
    try:
        bound = float(tags["le"]) if part[1] == "bucket" else None
    except (KeyError, ValueError):
        return None, None
    return (None, None) if bound is not None and math.isnan(bound) else (series, bound)
