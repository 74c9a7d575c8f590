"""The isolation forest as a scikit-learn estimator. Needs the `sklearn` extra."""

from numbers import Real
from typing import Any, Literal, Self

import numpy as np
from sklearn.base import BaseEstimator, OutlierMixin
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from detectors import fit
from detectors.arrays import Floats, Ints
from detectors.options import DEFAULTS


class IsolationForest(OutlierMixin, BaseEstimator):  # type: ignore[misc]
    """Has the parameters and signs of `sklearn.ensemble.IsolationForest`: lower is more anomalous, and -1 an outlier.

    Unlike it, the score keeps falling with a row's distance from the training data. NaN is a missing value.
    With `contamination="auto"`, an outlier is a row whose score is under -0.5.
    """

    def __init__(
        self,
        *,
        n_estimators: int = DEFAULTS.trees,
        max_samples: int = DEFAULTS.sample_size,
        contamination: float | Literal["auto"] = "auto",
        random_state: Any = None,
    ) -> None:
        self.n_estimators = n_estimators
        self.max_samples = max_samples
        self.contamination = contamination
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None) -> Self:
        share: Any = self.contamination
        if share != "auto" and not (isinstance(share, Real) and 0 < float(share) <= 0.5):
            raise ValueError(f'contamination must be "auto", or above 0 and at most 0.5, not {share!r}.')
        rows = validate_data(self, X, dtype=np.float64, ensure_all_finite="allow-nan", ensure_min_samples=8)
        seed = check_random_state(self.random_state).randint(2**31 - 1)
        self.forest_ = fit(rows, trees=self.n_estimators, sample_size=self.max_samples, seed=seed)
        self.offset_ = -0.5 if share == "auto" else float(np.quantile(-self.forest_.score(rows), share))
        return self

    def score_samples(self, X: Any) -> Floats:
        """The negated anomaly score, from -1 to 0."""
        check_is_fitted(self)
        return -self.forest_.score(validate_data(self, X, dtype=np.float64, ensure_all_finite="allow-nan", reset=False))

    def decision_function(self, X: Any) -> Floats:
        """Negative for an outlier."""
        return self.score_samples(X) - self.offset_

    def predict(self, X: Any) -> Ints:
        return np.where(self.decision_function(X) < 0, -1, 1)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags
