"""The detectors that are fitted to a window of rows, by name: our own, and those of other installed packages."""

from collections.abc import Callable
from functools import cache, partial
from importlib.util import find_spec
from pkgutil import resolve_name
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from importlib.metadata import EntryPoint

    from detectors.models.detector import Detector
    from detectors.models.training import Training

# Each is a class with `train(training)`, which returns a `Detector`. It is imported only when it is used.
BUILT_IN = {
    "iforest": "detectors.models.forest:Forest",
    "knn": "detectors.models.neighbours:Neighbours",
    "relations": "detectors.models.relations:Relations",
    "eif": "detectors.models.projections:ObliqueForest",
    "hst": "detectors.models.halfspace:HalfSpaceScorer",
    "zscore": "detectors.models.fences:ZScore",
    "iqr": "detectors.models.fences:Fences",
    "pairs": "detectors.models.fences:Pairs",
    "pca": "detectors.models.projections:MinorComponents",
    "lof": "detectors.models.scikit:LocalOutlierFactor",
    "ocsvm": "detectors.models.scikit:OneClassSvm",
}
ENTRY_POINTS = "isowatch.detectors"
REDUCED = "pca:"  # before a name: the detector sees the principal components instead of the fields

Trainer = Callable[["Training"], "Detector"]


def names() -> tuple[str, ...]:
    return tuple(BUILT_IN | _plugins())


def exists(name: str) -> bool:
    """Raises ValueError if it exists but cannot be loaded."""
    name = name.removeprefix(REDUCED)
    if BUILT_IN.get(name, "").startswith("detectors.models.scikit:") and not find_spec("sklearn"):
        raise ValueError(f'The detector {name} needs scikit-learn. In a checkout, run: pip install ".[sklearn]"')
    return name in BUILT_IN or (name in _plugins() and bool(trainer(name)))


@cache
def trainer(name: str) -> Trainer:
    if name.startswith(REDUCED):
        return partial(resolve_name("detectors.models.projections:Reduced").train, inner=trainer(name[len(REDUCED) :]))
    if name in BUILT_IN:
        train: Trainer = resolve_name(BUILT_IN[name]).train
        return train
    entry = _plugins()[name]
    try:
        return partial(resolve_name("detectors.models.detector:Plugin").train, name, entry.load().train)
    except (ImportError, AttributeError) as error:
        raise ValueError(f"The detector {name} cannot be loaded from {entry.value}: {error}.") from error


@cache
def _plugins() -> dict[str, "EntryPoint"]:
    from importlib.metadata import entry_points  # slow to import, and only needed for a name that is not ours

    return {entry.name: entry for entry in entry_points(group=ENTRY_POINTS)}
