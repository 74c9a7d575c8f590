"""Streaming anomaly detection, as a library. The names in this package are the ones that releases keep."""

from detectors import fit
from detectors.models.detector import Detector
from detectors.models.training import Training
from isowatch.result import Result, ScoredWindow
from isowatch.watcher import Watcher
from stream.alerts.message import Alert, Flagged
from stream.errors import BadSetting, Failure

__all__ = [
    "Alert",
    "BadSetting",
    "Detector",
    "Failure",
    "Flagged",
    "Result",
    "ScoredWindow",
    "Training",
    "Watcher",
    "fit",
]
