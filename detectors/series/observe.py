"""The loop that holds each value against its key's baseline, and then learns it."""

import numpy as np

from detectors.arrays import Array, Floats, Ints, Singles, inlined, kernel
from detectors.patience import hold_step
from detectors.series import cells as c
from detectors.series import habits as habit
from detectors.series import rhythm as rhythms
from detectors.series.cells import FAR, within
from detectors.series.views import VIEWS, View

JUMP_RATE, MEAN_RATE, VOLATILITY_RATE = 1 / 4, 1 / 16, 1 / 64
OWN_LIMIT = 4.0  # spreads, past which a key does not learn a value: the limits shared by all keys allow for the wildest
FEW = 4  # refused rows, up to which it is a burst and no incident
POLL = 13  # once the peers have a full memory, one row in so many is enough to keep it current
COMPANY = 1.5  # the most that a residual grows for being odd among all keys too


@kernel
def observe(
    elapsed: Floats,
    local: Floats,
    slots: Ints,
    values: Floats,
    keyed: bool,
    frozen: bool,
    position: int,
    keys: Array,
    cells: Array,
    peers: Array,
    weeks: Array,
    habits: Array,
    gaps: Floats,
    views: Singles,
    expected: Floats,
    units: Singles,
) -> None:
    """Fills the last four arrays. While `frozen`, only a key that has no baseline yet learns one."""
    for row in range(len(slots)):
        slot = slots[row]
        key = keys[slot]
        if key.rows:
            key.gap += (elapsed[row] - key.time - key.gap) / min(key.rows, 16)
        key.time, key.rows, gaps[row] = elapsed[row], key.rows + 1, key.gap
        level_rate = min(key.gap / c.LEVEL_SECONDS, 1 / c.LEVEL_ROWS)
        long_rate, hold = min(key.gap / c.LONG_SECONDS, 1 / c.LONG_ROWS), hold_step(gaps[row])
        half_hour = int(np.floor(local[row] / rhythms.HALF_HOUR))
        if key.rhythm and half_hour != key.half_hour:
            rhythms.turn(weeks[key.rhythm], key.half_hour, half_hour, frozen)
        key.half_hour = half_hour
        polled = (position + row) % POLL == 0

        for j in range(len(peers)):
            cell, peer, value = cells[slot, j], peers[j], values[row, j]
            if value != value or not cell.rows:
                for view in range(VIEWS):
                    views[row, j, view] = np.nan
                expected[row, j], units[row, j] = np.nan, np.nan
                if value == value:  # a key's first value, which only its peers can judge
                    peer.level = peer.level if peer.rows else value
                    unit = c.usable(peer.spread, peer, peer.level) if keyed else 1.0
                    expected[row, j], units[row, j] = peer.level, min(unit, FAR)
                    views[row, j, View.RESIDUAL.value] = within((value - peer.level) / unit, FAR)
                    cell.level, cell.anchor, cell.last, cell.rows = value, value, value, 1
                    c.learn_peers(peer, value)
                continue

            spread = c.own_spread(cell, peer)
            per_spread = 1 / spread
            unit, scale = (spread, per_spread) if keyed else (1.0, 1.0)
            learning = not frozen or cell.rows < c.LEVEL_ROWS
            level = cell.level + cell.trend if learning else cell.anchor
            residual, apart, step = value - level, value - cell.anchor, value - cell.last
            cell.level, cell.last, cell.run = level, value, 0 if step else cell.run + 1
            wary = keyed and peer.clip < np.inf  # among independent draws, a key's large values are not its nature
            usual = peer.low <= residual * scale <= peer.high and not (wary and abs(residual) > OWN_LIMIT * unit)
            usual |= cell.rows < c.SETTLED

            if usual and cell.away > FEW * hold and not peer.low <= (residual - step) * scale <= peer.high:
                cell.mean_residual, cell.mean_value = 0, 0  # an incident is over, and must not echo
            # Means take a value only as far as the limits, so that one spike does not look like a shift.
            habitual = not usual and key.habits and habit.covers(habits[key.habits, j], abs(residual), cell.away)
            limit = 0.0 if habitual else min(peer.clip * spread, FAR)
            floor, ceiling = max(-limit, peer.low * unit), min(limit, peer.high * unit)
            cell.mean_residual += MEAN_RATE * (min(max(residual, floor), ceiling) - cell.mean_residual)
            cell.mean_value += MEAN_RATE * (min(max(apart, 2 * floor), 2 * ceiling) - cell.mean_value)
            expected[row, j], units[row, j], off_rhythm = level, min(unit, FAR), np.nan
            if key.rhythm:
                rhythm = weeks[key.rhythm, j]
                offset_rate = level_rate if usual and learning else 0.0
                usual_now, off = rhythms.observe(rhythm, value, floor, ceiling, offset_rate, c.CLIP * spread)
                if off == off:
                    off_rhythm = _borne_out(rhythm.mean, off) if peer.rhythmic else np.nan
                    peer.rhythm_gain += (np.sign(abs(residual) - abs(value - usual_now)) - peer.rhythm_gain) / 256
                    expected[row, j] = usual_now if peer.rhythmic else level

            teaches_peers = polled or peer.rows < c.PEER_ROWS
            if teaches_peers:
                peer.ups += step > 0
                peer.downs += step < 0
                peer.log_moves += np.log(abs(step)) if step else 0.0
                if cell.away <= FEW * hold:  # a burst tells of the field's nature, but a long incident must not
                    c.learn_dependence(peer, apart * per_spread, (apart - step) * per_spread)
            if abs(residual - step) > max(c.CLIP * spread, abs(residual)):  # the way back from a spike is no jump
                step = _borne_out(step, residual)
            if usual:
                rate = 1 / (cell.rows + 1)
                cell.volatility += max(rate, VOLATILITY_RATE) * (min(abs(step), OWN_LIMIT * spread) - cell.volatility)
                cell.away = max(cell.away - hold, 0)
                if learning:
                    clip = c.CLIP * spread if cell.rows >= c.SETTLED else FAR
                    wide = clip if wary else clip * (c.WIDE_CLIP / c.CLIP)
                    change, size = within(residual, clip), c.SPREAD * min(abs(residual), wide)
                    cell.level += max(rate, level_rate) * change
                    cell.trend += level_rate * level_rate / 4 * change  # as fast as can be without overshooting
                    cell.anchor += max(rate, long_rate) * within(apart, wide)
                    slow = max(rate, long_rate) if cell.rows > 1 else 1.0
                    cell.spread += slow * (size * (1 - rate / 2) - cell.spread)  # less the level's own error
                    cell.rows += 1
                    if teaches_peers:
                        rate = max(c.learn_peers(peer, value), 1 / (peer.ups + peer.downs + 1))
                        peer.within += rate * (min(size, c.WIDE_CLIP * peer.spread) - peer.within)
                        peer.steps += rate * (min(abs(step), c.WIDE_CLIP * peer.spread) - peer.steps)
                    if c.SETTLED < cell.rows <= 2 * c.SETTLED:
                        c.check_start(cell, peer, value, step)
            elif learning:
                cell.jump += (within(residual, FAR) - cell.jump) * (JUMP_RATE if cell.away else 1.0)
                cell.away += hold
                if cell.away >= 1:  # the new normal, whose spread is soon learned too
                    cell.level = cell.anchor = level + cell.jump
                    cell.rows = min(cell.rows, c.LEVEL_ROWS)
                    cell.away, cell.mean_residual, cell.mean_value = 0, 0, 0
                    if key.rhythm:
                        weeks[key.rhythm, j].origin += cell.jump

            if key.habits and learning and cell.rows >= c.LEVEL_ROWS:
                habit.follow(habits[key.habits, j], min(abs(residual), FAR), spread, key.gap)
            if habitual:
                residual, apart, step = 0.0, 0.0, 0.0
            standard = residual * scale
            if keyed and abs(standard) > 2:
                among_all = (value - peer.level) / max(peer.spread, unit / COMPANY)
                standard *= min(max(among_all / standard, 1.0), COMPANY)
            views[row, j, View.RESIDUAL.value] = within(standard, FAR)
            views[row, j, View.VALUE.value] = within(apart * scale, FAR)
            views[row, j, View.STEP.value] = within(step * scale, FAR)
            views[row, j, View.MEAN_RESIDUAL.value] = _borne_out(cell.mean_residual, residual) * scale
            views[row, j, View.MEAN_VALUE.value] = _borne_out(cell.mean_value, apart) * scale
            views[row, j, View.RHYTHM.value] = 0.0 if habitual else off_rhythm * scale
            views[row, j, View.VOLATILITY.value] = cell.volatility * scale if cell.rows >= c.LONG_ROWS else np.nan
            views[row, j, View.STUCK.value] = np.log2(1 + cell.run) if cell.run else 0


@inlined
def _borne_out(mean: float, latest: float) -> float:
    """A mean counts only as far as the latest value goes with it, so that no ordinary row pays for earlier ones."""
    return max(min(mean, latest), 0.0) + min(max(mean, latest), 0.0)
