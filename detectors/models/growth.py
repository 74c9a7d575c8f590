"""Kernels that grow isolation trees, in the layout that `trees` describes."""

import numpy as np

from detectors.arrays import Array, Ints, Singles, inlined, kernel

TRIES = 8  # draws for a field that still varies, before a level settles for one that may not
LANES = 4  # trees grown in step: one tree's rows queue for the same few nodes, and the others' fill the wait


@kernel
def grow(
    columns: Singles, samples: Array, draws: Singles, cuts: Singles, fields: Ints, nodes: Array, sizes: Array
) -> None:
    """Grow trees on their `samples` (tree, row) of `columns` (field, row), as many as a multiple of LANES.

    `draws` (tree, level, try, 2) and `cuts` (tree, node) come as uniform random numbers. This fills
    `fields` (tree, level), `cuts`, `nodes` (tree, node) and `sizes` (tree, node or leaf).
    """
    rows, leaves = samples.shape[1], nodes.shape[1]
    at, values = np.empty((LANES, rows), np.uint32), np.empty((LANES, rows), np.float32)
    lows, highs = np.empty((LANES, leaves), np.float32), np.empty((LANES, leaves), np.float32)
    for start in range(0, len(samples), LANES):
        at.fill(1)
        lows.fill(np.inf)
        highs.fill(-np.inf)
        for level in range(fields.shape[1]):
            for lane in range(LANES):
                tree = start + lane
                fields[tree, level] = _varying_field(columns, samples[tree], at[lane], draws[tree, level])
                column, sample, own = columns[fields[tree, level]], samples[tree], values[lane]
                for row in range(rows):
                    own[row] = column[sample[row]]
            for row in range(rows):
                for lane in range(LANES):
                    i, value = at[lane, row], values[lane, row]
                    low, high = lows[lane, i], highs[lane, i]
                    lows[lane, i], highs[lane, i] = value if value < low else low, value if value > high else high
            for lane in range(LANES):
                _split(level, values[lane], lows[lane], highs[lane], cuts[start + lane], at[lane])
        for lane in range(LANES):
            _finish(at[lane], lows[lane], highs[lane], cuts[start + lane], nodes[start + lane], sizes[start + lane])


@inlined
def _varying_field(columns: Singles, sample: Array, at: Array, draws: Singles) -> int:
    """A random field, favouring each by the share of rows whose node it can still split."""
    field = 0
    for attempt in range(len(draws)):
        field = int(draws[attempt, 0] * len(columns))
        witness = int(draws[attempt, 1] * len(sample))
        node, value = at[witness], columns[field, sample[witness]]
        for row in range(len(sample)):
            if at[row] == node and abs(columns[field, sample[row]] - value) > 0:
                return field
    return field


@inlined
def _split(level: int, values: Singles, lows: Singles, highs: Singles, cuts: Singles, at: Array) -> None:
    """Cut the nodes of one level, and move each row down. One whose value is missing follows the crowd."""
    for i in range(np.uint64(1 << level), np.uint64(2 << level)):
        low, high = lows[i], highs[i]
        cut = low + cuts[i] * (high - low)
        cuts[i] = (cut if cut < high else low) if low < high else np.float32(np.inf)
    missing = 0
    for row in range(len(at)):
        missing += values[row] != values[row]
        at[row] = at[row] + at[row] + np.uint32(values[row] > cuts[at[row]])
    if missing:
        present = np.zeros(4 << level, np.int64)
        for row in range(len(at)):
            present[at[row]] += values[row] == values[row]
        for row in range(len(at)):
            if values[row] != values[row]:
                at[row] += present[at[row] + 1] > present[at[row]]


@inlined
def _finish(at: Array, lows: Singles, highs: Singles, cuts: Singles, nodes: Array, sizes: Array) -> None:
    for leaf in at:
        sizes[leaf] += 1
    for down in range(1, len(nodes)):
        i = np.uint64(len(nodes) - down)
        node, left, right = nodes[i], sizes[i + i], sizes[i + i + np.uint64(1)]
        sizes[i], node.cut, node.crowd_right = left + right, cuts[i], right > left
        ranged = (left + right > 1) & (lows[i] <= highs[i])
        node.low, node.high = lows[i] if ranged else -np.inf, highs[i] if ranged else np.inf


@kernel
def path_lengths(cuts: Singles, sizes: Array, unbuilt: Singles, lengths: Singles) -> None:
    """The path length (tree, node or leaf) to each; at a leaf, plus `unbuilt[size]` for the subtree not grown."""
    leaves = cuts.shape[1]
    for tree in range(len(cuts)):
        length, cut, size = lengths[tree], cuts[tree], sizes[tree]
        length[0] = length[1] = 0
        for i in range(1, leaves):
            length[2 * i] = length[2 * i + 1] = length[i] + np.float32(cut[i] < np.inf)
        for i in range(leaves):
            length[leaves + i] += unbuilt[size[leaves + i]]
