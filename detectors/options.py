"""What a user can choose about detection."""

import math
from dataclasses import dataclass
from typing import Annotated

from msgspec import Struct
from msgspec.structs import force_setattr

from detectors.registry import BUILT_IN, exists, names
from detectors.setting import Setting, check_ranges

SERIES = ("extremes", "jumps")  # these judge readings, and are fitted to nothing
FITTED = tuple(BUILT_IN)
DEFAULT = ("iforest", "jumps")
JURY = ("iforest", "iqr", "pairs", "knn", "relations", *SERIES)  # the default when several must agree


@dataclass(frozen=True)
class Rule:
    """What is worth a page in one field."""

    direction: str = "both"  # or "up" or "down"
    least_change: float = 0.0  # from the expected value, in the field's units
    least_ratio: float = 0.0  # the same, as a share of the expected value
    low: float = -math.inf  # hard limits: beyond them a value pages, whatever has been learned
    high: float = math.inf


class ModelSettings(Struct, frozen=True, kw_only=True):
    """The settings that the models read. Raises ValueError, with a message for the user."""

    detectors: Annotated[
        tuple[str, ...],
        Setting(
            f"Which score, of {', '.join(FITTED + SERIES)}, and any that a package adds.",
            "A,B",
            see="detection.md#choosing-detectors",
        ),
    ] = DEFAULT
    agree: Annotated[int, Setting("How many detectors must find an event anomalous.")] = 1
    trees: Annotated[int, Setting("Trees in the forest.", range=(1, 2000))] = 100
    sample_size: Annotated[int, Setting("Rows that each tree is grown on.", range=(8, 4096))] = 256
    train_rows: Annotated[int, Setting("Rows in the sliding training window.", range=(64, 262_144))] = 4096
    retrain: Annotated[
        float, Setting("The longest event time between retrains.", syntax="duration", keeps_models=True)
    ] = 86_400.0

    def __post_init__(self) -> None:
        if self.agree > 1 and self.detectors == DEFAULT:
            force_setattr(self, "detectors", JURY)
        for name in self.detectors:
            if name not in SERIES and not exists(name):
                known = ", ".join((*names(), *SERIES))
                raise ValueError(f"There is no detector {name!r}. Choose from {known}, or reduce first as in pca:lof.")
        if len(set(self.detectors)) < len(self.detectors):
            raise ValueError("A detector is named twice.")
        if not 1 <= self.agree <= len(self.detectors):
            raise ValueError(f"agree must lie between 1 and {len(self.detectors)}, the number of detectors.")
        check_ranges(self)

    @property
    def fitted(self) -> tuple[str, ...]:
        return tuple(name for name in self.detectors if name not in SERIES)


DEFAULTS = ModelSettings()
