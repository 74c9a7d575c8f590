"""The rows that go to the model at once, and what is needed to describe them to people."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any

from detectors.rows import Rows
from stream.config.settings import Settings
from stream.formats import values
from stream.formats.records import Category, Document
from stream.formats.series import Tags, split_series
from stream.pipeline.decoding.metrics import VALUE
from stream.pipeline.fields.names import covers, covers_metric, same_name
from stream.pipeline.interner import Interner
from stream.pipeline.kept import kept_fields
from stream.pipeline.result import Scored
from stream.pipeline.series import SeriesIndex


@dataclass
class Batch:
    """Events or windows."""

    rows: Rows
    about: Scored
    names: list[str]  # of the columns
    document: Callable[[int], Document]  # from which a row's kept fields come
    categories: dict[int, Interner] = field(default_factory=dict)  # by column
    functions: list[str] = field(default_factory=list)  # by column, for windows: `mean`, `share` and so on
    series: SeriesIndex | None = None  # if the rows have `sources`
    unwatched: list[int] = field(default_factory=list)  # columns that are retired or newly ignored, and stay NaN
    is_backlog: bool = False  # its rows have been reported already, as unscored

    @property
    def n_groups(self) -> int:
        return len(self.series.groups.names) if self.series else 1

    def name(self, group: int, column: int) -> str:
        """What settings call this column in rows of this group: `cpu`, or the metric `disk.used_percent`."""
        return column_name(self.series.metric(group) if self.series else "", self.names[column])

    def means(self, wanted: str, group: int, column: int) -> bool:
        """Whether a name in the settings means this column in rows of this group."""
        is_metric = self.series is not None and bool(self.series.metric(group))
        return (covers_metric if is_metric else covers)(wanted, self.name(group, column))

    def field_name(self, row: int, column: int) -> str:
        return column_name(self._series(row)[0], self.names[column])

    def tags(self, row: int, besides: Iterable[str] = ()) -> dict[str, str]:
        tags = self._series(row)[1].items()
        return {tag: value for tag, value in tags if not any(same_name(tag, other) for other in besides)}

    def kept(self, row: int, settings: Settings) -> dict[str, Any] | None:
        if not settings.keep:
            return None
        metric, tags = self._series(row)
        return kept_fields(dict(tags) if metric else self.document(row), settings.keep)

    def _series(self, row: int) -> tuple[str, Tags]:
        return self.series.describe(int(self.rows.baseline_slots[row])) if self.series else ("", {})


def column_name(metric: str, column: str) -> str:
    """`value.mean` of the metric `disk.used` is `disk.used.mean`."""
    return metric + column.removeprefix(VALUE) if metric else column


def key_labels(key: Category, settings: Settings) -> dict[str, str]:
    """The parts of a key, by name. The parts of a series are its tags."""
    if not settings.key:
        return dict(split_series(str(key or ""))[1])
    parts = zip(settings.key_fields, str(key or "").split(values.KEY_JOINT), strict=False)
    return {name: part for name, part in parts if part}
