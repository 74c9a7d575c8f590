"""Kernels that walk isolation trees.

A tree is complete and stored as a heap: the root is node 1, and node i has children 2i and 2i + 1.
All nodes of a level cut the same field, so scoring reads one column at a time, in order. A node
that cannot split has an infinite cut, sends everything left and adds nothing to the path's length.
One with nothing to be far from has an infinite range.
"""

import numpy as np

from detectors.arrays import Array, Ints, Singles, inlined, kernel

NODE = np.dtype([("cut", "f4"), ("low", "f4"), ("high", "f4"), ("crowd_right", "i4")], align=True)
SELECTED_LEVELS = 4
BLOCK = 512  # rows walked together, so that their nodes stay in the first-level cache


@kernel
def staged_lengths(
    columns: Singles,
    box: Singles,
    fields: Ints,
    nodes: Array,
    cuts: Singles,
    lengths: Singles,
    first: int,
    screens: tuple[float, float],
    total: Singles,
) -> None:
    """Each row's total path length: cheap first, and costly for the few.

    The `first` trees stand for all, unless they find a row under the first screen. A row that all
    find under the second, or that lies outside the `box` (low and high, field), takes the open walk.
    """
    filled, inside = columns.copy(), np.ones(len(total), np.float32)
    for j in range(len(filled)):
        for row in range(len(total)):
            filled[j, row] = filled[j, row] if filled[j, row] == filled[j, row] else 0  # the training median
    staying_inside(filled, box[0], box[1], inside)
    plain_lengths(filled, fields[:first], cuts[:first], lengths[:first], total)
    chosen, sums, count = np.empty(len(total), np.uint32), np.empty(len(total), np.float32), 0
    for row in range(len(total)):
        chosen[count], sums[count] = row, total[row]
        count += total[row] < screens[0]
        total[row] *= np.float32(len(fields) / first)
    if count:
        plain_lengths(_taken(filled, chosen[:count]), fields[first:], cuts[first:], lengths[first:], sums[:count])
    for i in range(count):
        total[chosen[i]] = sums[i]
    count = 0
    for row in range(len(total)):
        chosen[count], sums[count] = row, 0
        count += (total[row] < screens[1]) | (inside[row] < 1)
    if count:
        open_lengths(_taken(columns, chosen[:count]), fields, nodes, lengths, sums[:count])
    for i in range(count):  # a tree looks at few fields, and never at a constant one, so the box gets the first cut
        total[chosen[i]] = sums[i] * inside[chosen[i]]


@inlined
def _taken(columns: Singles, rows: Array) -> Singles:
    taken = np.empty((len(columns), len(rows)), np.float32)
    for j in range(len(columns)):
        for i in range(len(rows)):
            taken[j, i] = columns[j, rows[i]]
    return taken


@kernel
def plain_lengths(columns: Singles, fields: Ints, cuts: Singles, lengths: Singles, total: Singles) -> None:
    """Add each row's path length in every tree to `total`. `columns` (field, row) has no missing values."""
    at = np.empty(BLOCK, np.uint32)
    for start in range(0, len(total), BLOCK):
        stop = min(start + BLOCK, len(total))
        sums = total[start:stop]
        for tree in range(len(fields)):
            cut, length, field = cuts[tree], lengths[tree], fields[tree]
            a, b = columns[field[0], start:stop], columns[field[1], start:stop]
            c, d = columns[field[2], start:stop], columns[field[3], start:stop]
            _first_levels(a, b, c, d, cut, at)
            for level in range(SELECTED_LEVELS, len(field)):
                column = columns[field[level], start:stop]
                for row in range(len(sums)):
                    at[row] = at[row] + at[row] + np.uint32(column[row] > cut[at[row]])
            for row in range(len(sums)):
                sums[row] += length[at[row]]


@inlined
def _first_levels(a: Singles, b: Singles, c: Singles, d: Singles, cut: Singles, at: Array) -> None:
    """The first four levels as choices between values in registers, which compile to vector selects."""
    c1, c2, c3, c4, c5, c6, c7 = cut[1], cut[2], cut[3], cut[4], cut[5], cut[6], cut[7]
    c8, c9, c10, c11, c12, c13, c14, c15 = cut[8], cut[9], cut[10], cut[11], cut[12], cut[13], cut[14], cut[15]
    for row in range(len(a)):
        p = a[row] > c1
        q = b[row] > (c3 if p else c2)
        left, right = c6 if p else c4, c7 if p else c5
        r = c[row] > (right if q else left)
        ll, lr, rl, rr = c12 if p else c8, c13 if p else c9, c14 if p else c10, c15 if p else c11
        left, right = rl if q else ll, rr if q else lr
        s = d[row] > (right if r else left)
        at[row] = 16 + 8 * p + 4 * q + 2 * r + s


@kernel
def open_lengths(columns: Singles, fields: Ints, nodes: Array, lengths: Singles, total: Singles) -> None:
    """Add each row's expected path length to `total`, when a cut may also fall between a node and the row.

    A row that lies `excess` outside a node's range stays with the node with probability
    range / (range + excess), and is otherwise alone one step later. A missing value follows the crowd.
    """
    zero, one, tiny = np.float32(0), np.float32(1), np.float32(1e-30)
    at, staying = np.empty(len(total), np.uint32), np.empty(len(total), np.float32)
    for tree in range(len(fields)):
        heap, length = nodes[tree], lengths[tree]
        for row in range(len(total)):
            at[row], staying[row] = 1, one
        for field in fields[tree]:
            column = columns[field]
            for row in range(len(total)):  # with no branch on the data, which could not be predicted
                i, value = at[row], column[row]
                node = heap[i]
                below, above = node.low - value, value - node.high
                excess = (below if below > zero else zero) + (above if above > zero else zero)
                leaving = staying[row] * excess / (node.high - node.low + excess + tiny)
                total[row] += leaving * (length[i] + one)
                staying[row] -= leaving
                at[row] = i + i + np.uint32((value > node.cut) | ((value != value) & (node.crowd_right != 0)))
        for row in range(len(total)):
            total[row] += staying[row] * length[at[row]]


@kernel
def staying_inside(columns: Singles, low: Singles, high: Singles, chances: Singles) -> None:
    """Lower `chances` to that of each row staying with a box, under a cut in the field where it is furthest out."""
    for j in range(len(columns)):
        width = high[j] - low[j]
        for row in range(len(chances)):
            excess = max(low[j] - columns[j, row], columns[j, row] - high[j])
            if excess > 0:
                chances[row] = min(chances[row], width / (width + excess))
