"""What a user can choose about detection."""

import math
from dataclasses import dataclass
from importlib.util import find_spec

SERIES = ("extremes", "jumps")  # judge each field against its key's past
FITTED = (
    "iforest",
    "knn",
    "relations",
    "eif",
    "hst",
    "zscore",
    "iqr",
    "pairs",
    "pca",
    "lof",
    "ocsvm",
)  # to a window of rows
DEFAULT = ("iforest", "iqr", "pairs", "knn", "relations", *SERIES)
REDUCED = "pca:"  # before a fitted detector's name: it sees the principal components instead of the fields


@dataclass(frozen=True)
class Rule:
    """What is worth a page in one field."""

    direction: str = "both"  # or "up" or "down"
    least_change: float = 0.0  # from the expected value, in the field's units
    least_ratio: float = 0.0  # the same, as a share of the expected value
    low: float = -math.inf  # hard limits: beyond them a value pages, whatever has been learned
    high: float = math.inf


@dataclass(frozen=True)
class Options:
    """Raises ValueError, with a message for the user."""

    keyed: bool = False
    detectors: tuple[str, ...] = DEFAULT
    agree: int = 1  # how many detectors must find a row anomalous
    trees: int = 100
    sample_size: int = 256
    train_rows: int = 4096
    retrain_seconds: float = 86_400.0

    def __post_init__(self) -> None:
        for name in self.detectors:
            if name not in SERIES and name.removeprefix(REDUCED) not in FITTED:
                known = ", ".join((*FITTED, *SERIES))
                raise ValueError(f"There is no detector {name!r}. Choose from {known}, or reduce first as in pca:lof.")
            if name.endswith(("lof", "ocsvm")) and not find_spec("sklearn"):
                raise ValueError(f"The detector {name} needs scikit-learn. Install isowatch with its `sklearn` extra.")
        if len(set(self.detectors)) < len(self.detectors):
            raise ValueError("A detector is named twice.")
        for what, value, least, most in (
            ("The number of detectors that must agree", self.agree, 1, len(self.detectors)),
            ("The number of trees", self.trees, 1, 2000),
            ("The sample size", self.sample_size, 8, 4096),
            ("The number of training rows", self.train_rows, 64, 262_144),
        ):
            if not least <= value <= most:
                raise ValueError(f"{what} must lie between {least:,} and {most:,}, not {value:,}.")

    @property
    def fitted(self) -> tuple[str, ...]:
        return tuple(name for name in self.detectors if name not in SERIES)
