"""scikit-learn's detectors, on standardised rows. A missing value counts as the mean."""

import warnings
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from sklearn import neighbors, svm

from detectors.arrays import Floats
from detectors.models.scaling import Scaling
from detectors.models.training import Training


@dataclass
class _Estimator:
    scaling: Scaling
    estimator: Any

    def fit(self, rows: Floats) -> Self:
        with warnings.catch_warnings(action="ignore"):  # that there are fewer rows than neighbours
            self.estimator.fit(rows)
        return self

    def standard(self, rows: Floats) -> Floats:
        return self.scaling.columns(rows, missing=0).T.astype(np.float64, order="C")


class LocalOutlierFactor(_Estimator):
    """How much sparser a row's surroundings are than its neighbours' (Breunig, Kriegel, Ng and Sander 2000)."""

    @classmethod
    def train(cls, training: Training) -> Self:
        # A tree, since the brute-force search rounds differently from batch to batch.
        new = cls(training.scaling, neighbors.LocalOutlierFactor(novelty=True, algorithm="kd_tree"))
        rows = np.unique(new.standard(training.core), axis=0)  # repeated rows would be infinitely dense
        return new.fit(rows if len(rows) > 1 else np.r_[rows, rows + 0.01])

    def score(self, rows: Floats) -> Floats:
        factors: Floats = -self.estimator.score_samples(self.standard(rows))
        return factors


class OneClassSvm(_Estimator):
    """The one-class SVM (Schölkopf and others 2001). Its logarithm keeps far rows apart a little longer."""

    @classmethod
    def train(cls, training: Training) -> Self:
        new = cls(training.scaling, svm.OneClassSVM(nu=0.2, gamma=0.5 / training.rows.shape[1]))
        return new.fit(new.standard(training.core))

    def score(self, rows: Floats) -> Floats:
        support: Floats = self.estimator.score_samples(self.standard(rows))
        return -np.log(np.maximum(support, 1e-300))
