"""What a method has to beat: logistic regression, and answers that ignore the data."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.utils import Tags

from mammo.learn.base import CostClassifier, Fits, Learner, Parameters, Trainer
from mammo.learn.expansion import Expansion


class Logistic(Learner):
    """Logistic regression on the labelled rows, which `IntervalSearch` can calibrate."""

    tunable = ("C",)
    semi_supervised = False

    def __init__(self, C: float = 1) -> None:
        self.C = C

    def _trainer(self, X: np.ndarray, y: np.ndarray) -> Trainer:
        def train(rows: np.ndarray, settings: Sequence[Parameters]) -> Fits:
            models = [
                LogisticRegression(C=setting["C"], max_iter=2000).fit(X[rows], y[rows])
                for setting in settings
            ]
            coefficients = np.vstack([model.coef_ for model in models], dtype=np.float64).T
            intercepts = np.hstack([model.intercept_ for model in models], dtype=np.float64)
            return Fits(Expansion.linear(coefficients, intercepts), rank=X.shape[1])

        return train


class Constant(CostClassifier):
    """Flags every row, or none."""

    def __init__(self, flag: bool = True) -> None:
        self.flag = flag

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.poor_score = True
        return tags

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """`groups` is accepted so that every compared method is fitted the same way."""
        X, _ = self._training_data(X, y)
        self.expansion_ = Expansion.linear(np.zeros(X.shape[1]), 1.0 if self.flag else -1.0)
        return self
