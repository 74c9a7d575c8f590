"""What the detectors have learned. Fitted detectors are stored as their training rows, and fitted again."""

from typing import Any

import numpy as np

from detectors.baseline.baselines import PACE, Baselines, Pool
from detectors.baseline.categories import Rarity
from detectors.baseline.state import CELL, PEERS, SEASON, SERIES, SOURCE
from detectors.calibration.threshold import Threshold
from detectors.drift import DriftWatch, Watch
from detectors.incidents.outliers import COUNTS, INCIDENT, KEY, Incidents
from detectors.model import Model
from detectors.models.halfspace import HalfSpace
from detectors.options import ModelSettings
from detectors.scoring.rows import COLUMN
from detectors.scoring.scorer import Scorer
from detectors.scoring.voters import Material
from detectors.stages import Stages
from detectors.tuning import TUNING
from detectors.window import Window
from stream.state.members import Members, Plain, pick
from stream.state.section import Section
from stream.state.sections.model_1 import upgraded

PROGRESS = {"frozen": bool, "stages_untrained": int, "stages_settling": int, "trained_time": float, "retrains": int}
STAGES = {"position": int, "rows": int, "remaining": int, "time": float, "gap": float}
THRESHOLD = {"partitions": int, "level": float, "rows": float, "remembered": int} | dict.fromkeys(
    ("budget", "contamination", "fixed"), float | None
)
TREES = dict.fromkeys(("n_fields", "n_trees", "height", "window"), int)
CUSUM = {"rows": int, "mean": float, "variance": float, "evidence": float}


def to_state(model: Model) -> Plain:
    material = model.scorer.material
    return pick(model, *PROGRESS) | {
        "stages": pick(model.stages, *STAGES),
        "threshold": pick(model.threshold, *THRESHOLD, "steps", "recent"),
        "baselines": _baselines_to_state(model.baselines),
        "rarities": {j: pick(rarity, "counts", "commonest") for j, rarity in model.rarities.items()},
        "window": pick(model.window, "fields", "views", "added", "oldest", "views_added"),
        "material": material and pick(material, "columns", "rows", "views", "seed"),
        "scores": _baselines_to_state(model.scorer.baselines),
        "incidents": pick(model.incidents, "keys", "members", "records", "counts"),
        "drift": model.drift and _drift_to_state(model.drift),
    }


def from_state(state: Members, settings: ModelSettings) -> Model:
    threshold, window, incidents = map(state.part, ("threshold", "window", "incidents"))
    material, drift = state.optional_part("material"), state.optional_part("drift")
    return Model(
        options=settings,
        stages=Stages(**_scalars(state.part("stages"), STAGES)),
        threshold=Threshold(**_scalars(threshold, THRESHOLD), **_arrays(threshold, steps="f8", recent="f8")),
        baselines=_baselines(state.part("baselines")),
        rarities={
            j: Rarity(part.array("counts", "f8"), part.get("commonest", int))
            for j, part in state.keyed_parts("rarities")
        },
        window=Window(
            **_arrays(window, fields="f8", views="f4"),
            **_scalars(window, dict.fromkeys(("added", "oldest", "views_added"), int)),
        ),
        scorer=Scorer(
            settings,
            TUNING,
            _baselines(state.part("scores")),
            _material(material) if material else None,
        ),
        incidents=Incidents(**_arrays(incidents, keys=KEY, members="i4", records=INCIDENT, counts=COUNTS)),
        drift=_drift(drift) if drift else None,
        **_scalars(state, PROGRESS),
    )


def _scalars(state: Members, kinds: dict[str, Any]) -> Plain:
    return {name: state.get(name, kind) for name, kind in kinds.items()}


def _arrays(state: Members, **dtypes: Any) -> dict[str, Any]:
    return {name: state.array(name, dtype) for name, dtype in dtypes.items()}


def _baselines_to_state(baselines: Baselines) -> Plain:
    pools = {"series": baselines.series, "seasons": baselines.seasons}
    return pick(baselines, "sources", "cells", "peers", "pace") | {
        name: {"records": pool.records, "free": pool.free, "end": pool.end} for name, pool in pools.items()
    }


def _baselines(state: Members) -> Baselines:
    return Baselines(
        **_arrays(state, sources=SOURCE, cells=CELL, peers=PEERS, pace=PACE),
        series=_pool(state.part("series"), SERIES),
        seasons=_pool(state.part("seasons"), SEASON),
    )


def _material(state: Members) -> Material:
    return Material(**_arrays(state, columns=COLUMN, rows="f8", views="f4"), seed=state.get("seed", int))


def _pool(state: Members, dtype: np.dtype[Any]) -> Pool:
    return Pool(state.array("records", dtype), state.array("free", "i8"), state.get("end", int))


def _drift_to_state(drift: DriftWatch) -> Plain:
    watch = drift.watch
    return {
        "sample": np.array(drift.sample, np.float32),
        "watch": watch and pick(watch, "whitening", *CUSUM) | {"trees": pick(watch.trees, *TREES, "rows")},
    }


def _drift(state: Members) -> DriftWatch:
    drift = DriftWatch(None, list(state.array("sample", "f4")))
    if watch := state.optional_part("watch"):
        trees = watch.part("trees")
        restored = HalfSpace(**_scalars(trees, TREES), rows=trees.array("rows", "f8"))
        drift.watch = Watch(watch.array("whitening", "f8"), restored, **_scalars(watch, CUSUM))
    return drift


MODEL = Section("model", 2, to_state, from_state, {1: lambda old: to_state(upgraded(old))})
