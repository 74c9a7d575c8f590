"""What the tests of detection share."""

import numpy as np

DAY = 86_400


def paged(run, first, last=None, *, field=None, pattern=None):
    """The first page raised by the records `first` to `last`."""
    pages = [page for page in run.pages if first <= page.source.offset <= (last or first)]
    assert pages, f"no page for {first} to {last}; pages at {run.paged_at}"
    if field:
        assert pages[0].fields[0].name == field, pages[0].summary
    if pattern:
        assert pages[0].fields[0].pattern == pattern, pages[0].summary
    return pages[0]


def at_most(run, incidents):
    paging = {page.incident: (page.source.offset, page.summary) for page in run.pages}
    assert len(paging) <= incidents, list(paging.values())


def office_hours(rows, step, *, weekends=False):
    """1 from nine to five and 0 at night, from a Monday on."""
    days = np.arange(rows) * step / DAY
    hours = days % 1 * 24
    return np.clip(np.minimum(hours - 8, 18 - hours), 0, 1) * ((days % 7 < 5) | (not weekends))


def wandering(rng, rows, memory=0.95):
    """A series with a memory, and a standard deviation of 1."""
    series, shocks = np.zeros(rows), rng.normal(0, np.sqrt(1 - memory**2), rows)
    for i in range(1, rows):
        series[i] = memory * series[i - 1] + shocks[i]
    return series
