import dataclasses
import tracemalloc

import numpy as np
import pytest

from stream.errors import Failure
from stream.state import container, snapshot
from stream.state.members import renamed
from stream.state.section import Section
from tests.support.streams import eventful, new_pipeline, replay

PAIR = np.dtype([("level", "f4"), ("spread", "f8")], align=True)


def read(members, reader, version=1, migrations=None):
    stored = container.unpack(container.pack({"toy": (1, members)}), {})
    return Section("toy", version, dict, reader, migrations or {}).read(stored)


def assert_alike(a, b, path):
    """In every member that a class declares, so that one which no section stores is noticed."""
    if dataclasses.is_dataclass(a):
        for member in dataclasses.fields(a):
            if member.compare:
                assert_alike(getattr(a, member.name), getattr(b, member.name), f"{path}.{member.name}")
    elif isinstance(a, dict):
        assert_alike(list(a.items()), list(b.items()), path)
    elif isinstance(a, list | tuple):
        for i, pair in enumerate(zip(a, b, strict=True)):
            assert_alike(*pair, f"{path}[{i}]")
    elif isinstance(a, np.ndarray) and a.dtype.names:
        assert_alike({name: a[name] for name in a.dtype.names}, {name: b[name] for name in b.dtype.names}, path)
    elif not hasattr(a, "__dict__"):
        np.testing.assert_equal(a, b, path)


@pytest.mark.parametrize("settings", [{}, {"window": 600.0, "step": 120.0, "keep": ("zone",)}])
def test_every_member_is_restored(rng, settings):
    pipeline = replay(eventful(rng, 4000), key="host", **settings).pipeline
    assert_alike(pipeline, snapshot.restore(snapshot.save(pipeline)), "pipeline")


@pytest.mark.parametrize(
    ("members", "reader", "message"),
    [
        ({"mean": 1.0}, lambda state: state.get("level", float), "toy.level is missing"),
        ({"a": {"b": 1, "c": 2}}, lambda state: state.part("a").get("b", int), "toy.a.c is stored, but is not read"),
        ({"a": "x"}, lambda state: state.get("a", int), "toy.a: Expected `int`"),
        ({"a": np.zeros(2)}, lambda state: state.array("a", np.int64), "toy.a holds float64, not int64"),
        (
            {"a": np.zeros(2, [("mean", "f4"), ("spread", "f8")])},
            lambda state: state.array("a", PAIR),
            "toy.a differs in the members level, mean",
        ),
    ],
)
def test_a_member_that_does_not_fit_is_named(members, reader, message):
    with pytest.raises(Failure, match=message):
        read(members, reader)


def test_members_of_an_array_are_matched_by_name_and_renamed_by_a_migration():
    def migration(old):
        return {"cells": renamed(old["cells"], mean="level")}

    old = {"cells": np.array([(0.5, 49.5)], [("spread", "f8"), ("mean", "f4")])}
    cells = read(old, lambda state: state.array("cells", PAIR), 2, {1: migration})
    assert (cells.dtype, cells.tolist()) == (PAIR, [(49.5, 0.5)])
    with pytest.raises(Failure, match="version 1 of toy has no migration"):
        read(old, None, 2)


def test_any_array_comes_back_with_its_layout(rng):
    nested = np.dtype([("pair", PAIR, (3,)), ("flag", "?")], align=True)
    arrays = [np.ones((2, 0)), np.array(3.0), rng.random((4, 5))[:, ::2], np.ones((2, 3), nested)]
    for array, back in zip(arrays, container.unpack(container.pack(arrays), {}), strict=True):
        np.testing.assert_array_equal(back, array, strict=True)
        assert back.dtype.isalignedstruct == array.dtype.isalignedstruct


def test_a_large_array_is_never_held_twice():
    array = np.zeros(4_000_000, PAIR)
    tracemalloc.start()
    saved = container.pack({"toy": (1, {"cells": array})})
    saving = tracemalloc.get_traced_memory()[1]
    Section("toy", 1, dict, lambda state: state.array("cells", PAIR)).read(container.unpack(saved, {}))
    restoring = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert saving < 0.1 * array.nbytes < array.nbytes < restoring < 1.1 * array.nbytes


def test_damaged_or_newer_state_is_refused(monkeypatch):
    saved = snapshot.save(new_pipeline())
    for damaged in (saved[:-1], saved[:5], saved[:40] + b"?" + saved[41:]):
        with pytest.raises(Failure, match="damaged"):
            snapshot.restore(damaged)
    stored = container.unpack(saved, {})
    for newer in ({"clock": (99, {})}, {"future": (1, {})}):
        with pytest.raises(Failure, match="Upgrade"):
            snapshot.restore(container.pack(stored | newer))
    monkeypatch.setattr(container, "FORMAT", 1)
    with pytest.raises(Failure, match="Upgrade"):
        snapshot.restore(saved)
