"""Each tree kernel against a slow, obvious twin that shares no code with it."""

from types import SimpleNamespace

import numpy as np
import pytest

from detectors.models import growth, trees

DEPTH, TREES = 6, 2 * growth.LANES


def awkward(rng, kind, rows):
    data = rng.normal(size=(4, rows)).astype(np.float32)
    if kind == "tied":
        data = data.round()
    elif kind == "constant":
        data[1:3] = 7
    elif kind == "missing":
        data[rng.random(data.shape) < 0.2] = np.nan
    return data


def slow_grow(columns, draws, cuts):
    """The fields by level, and each node's rows, cut and range."""
    members, splits, fields = {1: list(range(columns.shape[1]))}, {}, []
    for level in range(DEPTH):
        nodes = range(2**level, 2 ** (level + 1))
        for pick, witness in draws[level]:
            field, witness = int(float(pick) * len(columns)), int(float(witness) * columns.shape[1])
            (neighbours,) = [members[i] for i in nodes if witness in members[i]]
            if any(abs(columns[field, row] - columns[field, witness]) > 0 for row in neighbours):
                break
        fields.append(field)
        for i in nodes:
            present = [row for row in members[i] if not np.isnan(columns[field, row])]
            low, high = min(columns[field, present], default=np.inf), max(columns[field, present], default=-np.inf)
            cut = np.float32(low + cuts[i] * (high - low)) if low < high else np.inf
            left = [row for row in present if columns[field, row] <= cut]
            right = [row for row in present if columns[field, row] > cut]
            (right if len(right) > len(left) else left).extend(set(members[i]) - set(present))
            members[2 * i], members[2 * i + 1], splits[i] = left, right, (cut, low, high)
    return fields, members, splits


def unbuilt(size):
    return 2 * sum(1 / k for k in range(1, size + 1)) - 2 if size else 0.0


def slow_length(tree, row, beyond, i=1, level=0):
    fields, members, splits = tree
    if level == DEPTH:
        return unbuilt(len(members[i]))
    value, (cut, low, high) = row[fields[level]], splits[i]
    right = len(members[2 * i + 1]) > len(members[2 * i]) if np.isnan(value) else value > cut
    onward = (cut < np.inf) + slow_length(tree, row, beyond, 2 * i + int(right), level + 1)
    if beyond and len(members[i]) > 1 and low <= high and (value < low or value > high):
        staying = (high - low) / (max(high, value) - min(low, value))
        return staying * onward + (1 - staying)
    return onward


@pytest.fixture(params=["smooth", "tied", "constant", "missing"])
def grown(request, rng):
    columns = awkward(rng, request.param, 80)
    samples = np.array([rng.permutation(80)[:60] for _ in range(TREES)], np.uint32)
    draws, cuts = rng.random((TREES, DEPTH, growth.TRIES, 2), np.float32), rng.random((TREES, 2**DEPTH), np.float32)
    slow = [slow_grow(columns[:, samples[tree]], draws[tree], cuts[tree]) for tree in range(TREES)]
    fields, nodes = np.zeros((TREES, DEPTH), np.int64), np.zeros(cuts.shape, trees.NODE)
    sizes, lengths = (np.zeros((TREES, 2 ** (DEPTH + 1)), kind) for kind in (np.uint16, np.float32))
    growth.grow(columns, samples, draws, cuts, fields, nodes, sizes)
    growth.path_lengths(cuts, sizes, np.float32([unbuilt(size) for size in range(61)]), lengths)
    return SimpleNamespace(
        kind=request.param, fields=fields, nodes=nodes, cuts=cuts, sizes=sizes, lengths=lengths, slow=slow
    )


def slow_total(some_trees, row, beyond):
    return sum(slow_length(tree, row, beyond) for tree in some_trees)


def test_growing(grown):
    for tree, (fields, members, splits) in enumerate(grown.slow):
        assert grown.fields[tree].tolist() == fields
        assert grown.sizes[tree, 1:].tolist() == [len(members[i]) for i in sorted(members)]
        for i, (cut, low, high) in splits.items():
            node, ranged = grown.nodes[tree][["cut", "low", "high"]][i], len(members[i]) > 1 and low <= high
            assert node.item() == ((cut, low, high) if ranged else (cut, -np.inf, np.inf))


def test_plain_walk(grown, rng):
    columns = np.nan_to_num(awkward(rng, grown.kind, trees.BLOCK + 37)) * 2
    totals = np.zeros(columns.shape[1], np.float32)
    trees.plain_lengths(columns, grown.fields, grown.cuts, grown.lengths, totals)
    assert totals == pytest.approx([slow_total(grown.slow, row, beyond=False) for row in columns.T], rel=1e-5)


def test_open_walk(grown, rng):
    columns = awkward(rng, grown.kind, 200) * 2
    totals = np.zeros(columns.shape[1], np.float32)
    trees.open_lengths(columns, grown.fields, grown.nodes, grown.lengths, totals)
    assert totals == pytest.approx([slow_total(grown.slow, row, beyond=True) for row in columns.T], rel=1e-4)


def test_each_row_goes_only_as_far_as_its_screens_send_it(grown, rng):
    columns, box, first = awkward(rng, grown.kind, 200), np.float32([[-2.5] * 4, [7.5] * 4]), 2
    filled = np.nan_to_num(columns).T
    early, plain = (np.array([slow_total(grown.slow[:n], row, False) for row in filled]) for n in (first, TREES))
    screens = np.median(early).item() + 1e-3, np.quantile(plain, 0.2).item() + 1e-3
    settled = np.where(early < screens[0], plain, early * TREES / first)
    inside = 10 / (10 + np.maximum(-2.5 - filled.min(axis=1), 0))
    walked = np.array([slow_total(grown.slow, row, beyond=True) for row in columns.T]) * inside

    totals = np.zeros(200, np.float32)
    trees.staged_lengths(columns, box, grown.fields, grown.nodes, grown.cuts, grown.lengths, first, screens, totals)
    assert totals == pytest.approx(np.where((settled < screens[1]) | (inside < 1), walked, settled), rel=1e-4)
