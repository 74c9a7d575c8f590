"""The baselines of all of a partition's series, in shared arrays."""

from dataclasses import dataclass, field

import numpy as np

from detectors.arrays import HOUR, Array, Floats, Ints, Record, inlined, kernel, lengthen, widened
from detectors.baseline import counters, established, seasonality, young
from detectors.baseline.established import Moment
from detectors.baseline.state import CELL, FIRST, PEERS, READING, SEASON, SERIES, SOURCE, Kind
from detectors.baseline.views import FAR, VIEWS, within
from detectors.calibration.tails import BLOCK
from detectors.durations import hold_step
from detectors.rows import Rows
from detectors.tuning import Tuning

MOST_SEASONS = 1_000_000
PACE = np.dtype([("gap", "f8"), ("rows", "f8")])  # the mean, over rows, of their sources' gaps
NO_COUNTS = np.zeros((0, 0))


@dataclass
class Pool:
    """Records that are handed out by number. Number 0 stays blank."""

    records: Array
    free: Ints = field(default_factory=lambda: np.zeros(0, np.int64))  # handed out first, in this order
    end: int = 1

    def __len__(self) -> int:
        return self.end - 1 - len(self.free)

    def offer(self, wanted: int) -> Ints:
        """The next numbers, which stay available until they are taken."""
        more = max(wanted - len(self.free), 0)
        if self.end + more > len(self.records):
            lengthen(self.records, (self.end + more) * 33 // 32)
        return np.concatenate((self.free[:wanted], np.arange(self.end, self.end + more)))

    def take(self, count: int) -> None:
        self.end, self.free = self.end + max(count - len(self.free), 0), self.free[count:]

    def release(self, numbers: Array) -> None:
        numbers = numbers[numbers > 0]
        self.records[numbers], self.free = 0, np.concatenate((self.free, numbers))


@dataclass
class Baselines:
    sources: Array = field(default_factory=lambda: np.zeros(0, SOURCE))
    cells: Array = field(default_factory=lambda: np.zeros((0, 0), CELL))  # (source, field)
    peers: Array = field(default_factory=lambda: np.zeros((1, 0), PEERS))  # (group, field)
    pace: Array = field(default_factory=lambda: np.zeros(1, PACE))
    series: Pool = field(default_factory=lambda: Pool(np.zeros(1, SERIES)))
    seasons: Pool = field(default_factory=lambda: Pool(np.zeros(1, SEASON)))

    @property
    def n_fields(self) -> int:
        return int(self.cells.shape[1])

    @property
    def nbytes(self) -> int:
        """Of the models that series have earned. Each source also takes `source_bytes`."""
        return len(self.series) * SERIES.itemsize + len(self.seasons) * SEASON.itemsize

    @property
    def source_bytes(self) -> int:
        return SOURCE.itemsize + self.n_fields * CELL.itemsize

    def add_field(self, kind: Kind) -> None:
        self.cells, self.peers = (widened(table, self.n_fields + 1, axis=1) for table in (self.cells, self.peers))
        self.peers["kind"][:, -1] = kind

    def make_room(self, sources: int, groups: int = 1) -> None:
        lengthen(self.sources, sources)
        lengthen(self.cells, sources)
        if (known := len(self.peers)) < groups:
            lengthen(self.peers, groups)
            self.peers["kind"][known:] = np.where(
                self.peers["kind"][0] < Kind.RARITY, Kind.NUMBER, self.peers["kind"][0]
            )

    def forget(self, sources: Ints) -> None:
        numbers = self.cells["series"][sources].ravel()
        self.seasons.release(self.series.records["season"][numbers])
        self.series.release(numbers)
        self.sources[sources], self.cells[sources] = 0, 0

    def restart_time(self) -> None:
        """For a stream that starts again from 0, with counters that may stand anywhere."""
        self.sources["time"], self.sources["learned"] = 0, -np.inf
        series = self.series.records
        series["time"], series["burst_time"], series["last"], self.seasons.records["count"] = 0, 0, np.nan, 0

    def observe(self, rows: Rows, values: Floats, frozen: bool, tuning: Tuning) -> tuple[Array, Floats]:
        """Judge each row against the rows before it, then learn it. Gives READINGs, and each source's usual gap."""
        readings, gaps, row = np.empty(values.shape, READING), np.empty(len(rows)), 0
        counts = NO_COUNTS if rows.counts is None else rows.counts
        given = rows.elapsed, rows.local, rows.baseline_slots, rows.peer_groups, values, counts, rows.overlap, frozen
        while row < len(rows):
            wanted = self.n_fields + min(len(self.series), values.size) // 8 + BLOCK
            offers = self.series.offer(wanted), self.seasons.offer(self.n_fields + wanted // 8)
            state = self.pace, self.sources, self.cells, self.peers, self.series.records, self.seasons.records
            room = MOST_SEASONS - len(self.seasons)
            row, series, seasons = _observe(row, *given, *state, *offers, room, tuning.packed, gaps, readings)
            self.series.take(series)
            self.seasons.take(seasons)
        return readings, gaps


@inlined
def _arrive(source: Record, now: float) -> None:
    """Learn the usual gap. An outage counts as a few gaps."""
    if source.rows:
        waited = now - source.time
        waited = min(waited, 4 * source.gap) if source.rows > FIRST and source.gap >= source.jitter > 0 else waited
        source.jitter += (abs(waited - source.gap) * (source.rows > 1) - source.jitter) / min(source.rows, BLOCK)
        source.gap += (waited - source.gap) / min(source.rows, BLOCK)
        source.age += waited
    else:
        source.learned = -np.inf
    source.time, source.rows = now, source.rows + 1


@inlined
def _weight(source: Record, pace: Record, tuning: Record) -> float:
    """A weighted Bonferroni correction, with weights in proportion to the gaps of sources that report regularly."""
    pace.rows = min(pace.rows + 1, tuning.mean_memory)
    pace.gap += (source.gap - pace.gap) / pace.rows
    return within(np.log10(source.gap / pace.gap), tuning.most_correction)


@inlined
def _blank(reading: Record, value: float) -> None:
    reading.value, reading.expected, reading.level, reading.below, reading.above = value, value, value, 0, 0
    reading.plain, reading.scale, reading.residual, reading.jump = np.nan, np.nan, np.nan, np.nan
    reading.recent, reading.step, reading.stuck, reading.weight = 0, 0, 0, 0
    reading.seasonal, reading.counter = False, False
    reading.leap, reading.precedent = 0, 0
    for view in range(VIEWS):
        reading.surprises[view] = 0


@kernel
def _observe(
    start: int,
    elapsed: Floats,
    local: Floats,
    slots: Ints,
    groups: Ints,
    values: Floats,
    counts: Floats,
    overlap: float,
    frozen: bool,
    pace: Array,
    sources: Array,
    cells: Array,
    all_peers: Array,
    all_series: Array,
    seasons: Array,
    new_series: Ints,
    new_seasons: Ints,
    season_room: int,
    tunings: Array,
    gaps: Floats,
    readings: Array,
) -> tuple[int, int, int]:
    """Stops early if the new records could run out. Returns the next row, and how many of each it has taken."""
    tuning, scratch, fields, n_series, n_seasons = tunings[0], np.empty(FIRST), values.shape[1], 0, 0
    for row in range(start, len(slots)):
        if n_series + fields > len(new_series) or n_seasons + fields > len(new_seasons):
            return row, n_series, n_seasons
        source, now = sources[slots[row]], elapsed[row]
        _arrive(source, now)
        gaps[row], gap, independent = source.gap, max(source.gap, overlap, 1e-3), now >= source.learned + overlap
        source.learned = now if independent else source.learned
        even = source.rows > FIRST and 4 * source.jitter < source.gap
        weight = _weight(source, pace[0], tuning) if even else 0.0
        at = Moment(now, local[row], gap, hold_step(gap, tuning), independent, even, frozen, weight)
        seasonal = source.age >= HOUR and (gap <= HOUR or even) and independent
        for j in range(fields):
            cell, peers, value, reading = (
                cells[slots[row], j],
                all_peers[groups[row], j],
                np.sign(values[row, j]) * FAR if abs(values[row, j]) > FAR else values[row, j],
                readings[row, j],
            )
            _blank(reading, value)
            reading.independent = independent
            if value != value:
                continue
            series = all_series[cell.series]
            if cell.counter and even and now == series.time and value <= series.last:
                continue  # a duplicate, or a report that was overtaken
            if cell.count == FIRST and independent:
                if peers.kind == Kind.NUMBER.value:
                    starts_over = not frozen and counters.changes_kind(cell, series, value)
                else:
                    starts_over = cell.counter != (peers.kind == Kind.COUNTER.value)
                cell.count = 0 if starts_over else FIRST
            if cell.count < FIRST:
                young.observe(cell, peers, value, at.hold * independent, reading, scratch, tuning)
                if cell.count == FIRST:
                    if not cell.series:
                        cell.series, n_series = new_series[n_series], n_series + 1
                    season, all_series[cell.series] = series.season, all_series[0]
                    series = all_series[cell.series]
                    young.promote(cell, series, peers, now, scratch, tuning)
                    if season:
                        series.season = season
                        seasonality.start(seasons[season], seasonality.calendar_period(gap), gap, at.local, series.mean)
                continue
            if seasonal and not series.season and n_seasons < season_room and peers.kind != Kind.SCORE.value:
                series.season, n_seasons = new_seasons[n_seasons], n_seasons + 1
                seasonality.start(seasons[series.season], seasonality.calendar_period(gap), gap, at.local, series.mean)
                seasons[series.season].stride = 1
            support = counts[row, j] if len(counts) else np.nan
            established.observe(cell, series, seasons[series.season], peers, value, support, at, reading, tuning)
    return len(slots), n_series, n_seasons
