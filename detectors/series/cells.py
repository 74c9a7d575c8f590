"""What is remembered of a key, of one of its fields, and of a field over all keys; and how each learns."""

import numpy as np

from detectors.arrays import DAY, HOUR, Record, inlined

# A memory lasts for this long or this many rows, whichever is more.
LEVEL_SECONDS, LEVEL_ROWS = 6 * HOUR, 64
LONG_SECONDS, LONG_ROWS = 14 * DAY, 256
PEER_ROWS = 8192

CLIP = 3.0  # spreads; one wild value moves a level no more than an ordinary large one
WIDE_CLIP = 15.0  # for what must also come to know a heavy tail
PAIR_CLIP = 3.0  # for the correlation of each value with the one before
BORROWED = 4  # the peers' spread counts as this many of a key's own rows
SETTLED = 8  # rows before a key's baseline is trusted enough to refuse a value
SPREAD = 1.2533  # standard deviations in a mean absolute deviation, for normal data
FAR = 1e30  # the limit of single precision, with room to spare

KEY = np.dtype(
    [("time", "f8"), ("gap", "f4"), ("rows", "f4")] + [(name, "i4") for name in ("half_hour", "rhythm", "habits")],
    align=True,
)
CELL = np.dtype(  # 64 bytes, which is most of what a sparse key costs
    [(name, "f8") for name in ("level", "anchor", "last")]
    + [(name, "f4") for name in ("rows", "spread", "trend", "mean_residual", "mean_value", "volatility", "run")]
    + [(name, "f4") for name in ("away", "jump", "early_step")],
    align=True,
)
PEERS = np.dtype(
    # Set between stages:
    [(name, "f8") for name in ("least_spread", "low", "high", "clip", "rhythmic")]
    # Learned from row to row:
    + [
        (name, "f8")
        for name in ("rows", "level", "spread", "within", "steps", "log_moves", "ups", "downs", "fractions")
    ]
    + [(name, "f8") for name in ("pairs", "sums", "squares", "products", "rhythm_gain")]
)


@inlined
def within(value: float, limit: float) -> float:
    return min(max(value, -limit), limit)


@inlined
def usable(spread: float, peer: Record, level: float) -> float:
    """A field that has never varied is measured in hundredths of its level."""
    return float(max(spread, peer.least_spread) or 0.01 * abs(level) or 0.01)


@inlined
def own_spread(cell: Record, peer: Record) -> float:
    """A young key borrows from its peers, and allows for its level being uncertain too."""
    spread = cell.spread
    if cell.rows < LONG_ROWS:
        borrowed = peer.within if peer.ups + peer.downs >= 16 else peer.spread
        spread = ((cell.rows - 1) * spread + BORROWED * borrowed) / (cell.rows - 1 + BORROWED) * (1 + 0.5 / cell.rows)
    return usable(spread, peer, cell.level)


@inlined
def learn_peers(peer: Record, value: float) -> float:
    """Returns the rate at which the peers learn."""
    peer.rows += 1
    peer.fractions += value != np.floor(value)
    rate, apart = 1 / min(peer.rows, PEER_ROWS), value - peer.level
    if peer.rows > 3 and peer.spread:
        apart = within(apart, WIDE_CLIP * peer.spread)
    peer.level += rate * apart
    peer.spread += rate * (SPREAD * abs(apart) - peer.spread)
    return float(rate)


@inlined
def learn_dependence(peer: Record, now: float, before: float) -> None:
    now, before = within(now, PAIR_CLIP), within(before, PAIR_CLIP)
    peer.pairs = min(peer.pairs + 1, PEER_ROWS)
    rate = 1 / peer.pairs
    peer.sums += rate * (now - peer.sums)
    peer.squares += rate * (now * now - peer.squares)
    peer.products += rate * (now * before - peer.products)


@inlined
def check_start(cell: Record, peer: Record, value: float, step: float) -> None:
    """A young key has no way to refuse a value. If its next steps show that it took in an absurd one, start over."""
    cell.early_step = max(cell.early_step, min(abs(step), FAR))
    if cell.rows == 2 * SETTLED and cell.spread > WIDE_CLIP * cell.early_step > 0:
        cell.level = cell.anchor = value
        cell.spread = cell.volatility = cell.early_step / 2
        cell.trend, cell.mean_residual, cell.mean_value = 0, 0, 0
        if peer.rows < LEVEL_ROWS:
            peer.level, peer.spread, peer.within, peer.steps = value, cell.spread, cell.spread, cell.spread
