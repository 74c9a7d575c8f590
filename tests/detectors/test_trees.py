"""Each tree kernel against a slow, obvious twin that shares no code with it."""

import numpy as np
import pytest

from detectors.models import trees

DEPTH = 6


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
            field, witness = int(pick * len(columns)), int(witness * columns.shape[1])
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
    columns = awkward(rng, request.param, 60)
    draws, cuts = rng.random((DEPTH, trees.TRIES, 2)), rng.random(2**DEPTH)
    fields, nodes = np.zeros((1, DEPTH), np.int64), np.zeros((1, 2 ** (DEPTH + 1)), trees.NODE)
    trees.grow(columns, np.arange(60), draws, cuts, fields[0], nodes[0])
    lengths = np.zeros(nodes.shape, np.float32)
    trees.leaf_lengths(nodes, np.array([unbuilt(size) for size in range(61)]), lengths)
    return request.param, fields, nodes, lengths, slow_grow(columns, draws, cuts)


def test_growing(grown):
    _, fields, nodes, _, (slow_fields, members, splits) = grown
    assert fields[0].tolist() == slow_fields
    assert nodes[0]["size"][1:].tolist() == [len(members[i]) for i in sorted(members)]
    for i, (cut, low, high) in splits.items():
        ranged = len(members[i]) > 1 and low <= high
        assert nodes[0][["cut", "low", "high"]][i].item() == ((cut, low, high) if ranged else (cut, -np.inf, np.inf))


def test_plain_walk(grown, rng):
    kind, fields, nodes, lengths, tree = grown
    columns = np.nan_to_num(awkward(rng, kind, trees.BLOCK + 37)) * 2
    totals = np.zeros(columns.shape[1], np.float32)
    trees.plain_lengths(columns, fields, nodes["cut"].copy(), lengths, totals)
    assert totals == pytest.approx([slow_length(tree, row, beyond=False) for row in columns.T], rel=1e-5)


def test_open_walk(grown, rng):
    kind, fields, nodes, lengths, tree = grown
    columns = awkward(rng, kind, 200) * 2
    totals = np.zeros(columns.shape[1], np.float32)
    trees.open_lengths(columns, fields, nodes, lengths, totals)
    assert totals == pytest.approx([slow_length(tree, row, beyond=True) for row in columns.T], rel=1e-4)
