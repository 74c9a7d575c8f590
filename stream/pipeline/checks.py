"""Whether the settings fit the events. A pipeline only warns, since no record may stop it; commands refuse to start."""

from collections.abc import Iterable

from stream.config.rules import parse_rule
from stream.config.settings import Settings
from stream.errors import BadSetting
from stream.formats.known import METRIC_FORMATS
from stream.formats.records import Records
from stream.pipeline.decoder import Decoder
from stream.pipeline.fields.names import covers, covers_metric, without_envelope
from stream.pipeline.schema import Schema

ENOUGH = 1000  # events in which a field that the settings name must appear


def complaint(schema: Schema, settings: Settings) -> str | None:
    """About a time that cannot be read, or a name that no event has had."""
    return next(iter(_complaints(schema, settings).values()), None)


def check(schema: Schema, settings: Settings) -> None:
    if found := complaint(schema, settings):
        raise BadSetting(found)


def check_start(schema: Schema, settings: Settings) -> None:
    """As `check`, from the first events alone."""
    check_all([_complaints(schema, settings, rare_is_fine=True)])


def check_settings(settings: Settings, samples: Iterable[Records]) -> None:
    """Refuse settings that are wrong for the sample of every partition, if the samples hold enough events to tell."""
    events, complaints = 0, []
    for records in samples:
        decoder = Decoder(Schema(), settings)
        if count := sum(map(len, decoder.decode(records))):
            events += count
            decoder.schema.settle(decoder.settings)
            complaints.append(_complaints(decoder.schema, settings, rare_is_fine=True))
    if events >= ENOUGH:
        check_all(complaints)


def check_schemas(schemas: Iterable[Schema], settings: Settings) -> None:
    """Refuse settings that are wrong for every partition that has had events."""
    check_all([_complaints(schema, settings) for schema in schemas if schema.fields])


def check_all(complaints: list[dict[str, str]]) -> None:
    for subject, text in complaints[0].items() if complaints else ():
        if all(subject in others for others in complaints):
            raise BadSetting(text)


def missing_inputs(schema: Schema, settings: Settings) -> str | None:
    """Not an error while events flow, since a field may be rare."""
    settings = without_envelope(settings, schema.format)
    missing = (name for name in settings.inputs if not schema.find(name) and not _has_metric(schema, name))
    return schema.lacks("A condition or aggregate", missing)


def _complaints(schema: Schema, settings: Settings, *, rare_is_fine: bool = False) -> dict[str, str]:
    """By what each is about. With `rare_is_fine`, a metric may be missing: a sample may not span one round of them."""
    settings, metrics = without_envelope(settings, schema.format), schema.format in METRIC_FORMATS
    ruled = () if settings.window else dict(map(parse_rule, settings.rules))
    exact = {"--key": settings.key_fields, "--time": [settings.time] if settings.time and not metrics else []}
    missing = [(flag, name) for flag, names in exact.items() for name in names if not schema.find(name)]
    for flag, names in (("--fields", settings.fields), ("--rule", ruled)) if not (metrics and rare_is_fine) else ():
        known = (name for name in names if _has_metric(schema, name) or any(covers(name, f) for f in schema.fields))
        missing += [(flag, name) for name in sorted({*names} - {*known})]
    found = {f"{flag} {name}": schema.lacks(flag, [name]) for flag, name in missing if not (metrics and schema.full)}
    return {subject: text for subject, text in ({"time": schema.doubt} | found).items() if text}


def _has_metric(schema: Schema, wanted: str) -> bool:
    return schema.format in METRIC_FORMATS and any(covers_metric(wanted, name) for name in schema.fields)
