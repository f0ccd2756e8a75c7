"""Linear cisLDM for large data."""

import math
from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils import Tags, check_random_state

from mammo.errors import InputError
from mammo.learn.asgd import Descent, Design
from mammo.learn.base import Fits, Parameters, Trainer, positive_share
from mammo.learn.cisldm import TwoStageLearner
from mammo.learn.costs import DEFAULT_INTERVAL, Interval
from mammo.learn.expansion import Expansion
from mammo.learn.formulation import LabelMeans, Setting, TrainingSet

EXACT_UP_TO_COLUMNS = 500
FEWEST_EPOCHS, FEWEST_STEPS = 10, 1_000_000


class LinearCisLDM(TwoStageLearner):
    """`CisLDM` with the linear kernel, for millions of rows or sparse columns.

    Parameters
    ----------
    solver : "asgd" is the paper's averaged SGD, which never copies X. "exact" is the solver of
        `CisLDM`, for dense X. "auto" is exact for dense X of up to 500 rows or columns.
    epochs : passes of ASGD; by default 10, or enough for a million steps.
    random_state : seeds ASGD's order of rows.
    The others are those of `CisLDM`. ASGD needs features of similar size, such as [0, 1].

    Attributes
    ----------
    coef_, intercept_ : (1, n_features) and (1,). The others are those of `CisLDM`.
    """

    tunable = Setting._fields
    gamma = None

    def __init__(
        self,
        cost_interval: Interval = DEFAULT_INTERVAL,
        C1: float = 1,
        C2: float = 1,
        lambda1: float = 1,
        lambda2: float = 1,
        fit_intercept: bool = True,
        prevalence: float | None = None,
        solver: str = "auto",
        epochs: int | None = None,
        tol: float = 1e-10,
        random_state: int | None = 0,
    ) -> None:
        self.cost_interval, self.prevalence = cost_interval, prevalence
        self.C1, self.C2, self.lambda1, self.lambda2 = C1, C2, lambda1, lambda2
        self.fit_intercept, self.solver, self.epochs = fit_intercept, solver, epochs
        self.tol, self.random_state = tol, random_state

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = self.solver != "exact"
        return tags

    @property
    def coef_(self) -> np.ndarray:
        return self.expansion_.coefficients[None]

    @property
    def intercept_(self) -> np.ndarray:
        return np.atleast_1d(self.expansion_.intercept)

    def objective(self, X: Any, y: Any) -> float:
        """The paper's Eq. 14 on the training data, at the labels in `transduction_`."""
        f, labelled = self.decision_function(X), np.asarray(y) != -1
        if not len(f) == len(labelled) == len(self.transduction_):
            raise InputError("objective needs the X and y that the model was fitted to")
        positive, hinge = self.transduction_ == self.classes_[1], self._hinge()
        shortfall = np.where(positive, hinge.target - f, 1 + f)
        # An unlabelled row's loss doubles its slope beyond the other class's kink.
        beyond = np.maximum(shortfall - hinge.target - 1, 0)
        shortfall = np.maximum(shortfall, 0)
        loss = np.where(labelled, self.C1 * shortfall, self.C2 * (shortfall + beyond)).sum()
        margins = hinge.signed_costs(positive) * f
        penalty = (np.sum(self.coef_**2) + self.intercept_[0] ** 2) / 2
        distribution = 2 * self.lambda1 * margins.var() - self.lambda2 * margins.mean()
        return float(penalty + loss + distribution)

    def _trainer(self, X: Any, y: np.ndarray) -> Trainer:
        small = not sparse.issparse(X) and min(X.shape) <= EXACT_UP_TO_COLUMNS
        if self.solver == "exact" or (self.solver == "auto" and small):
            return super()._trainer(X, y)
        if sparse.issparse(X) and not X.has_canonical_format:
            X = X.copy()
            X.sum_duplicates()
        hinge, prevalence = self._hinge(), positive_share(y, self.prevalence)
        seed = check_random_state(self.random_state).randint(2**31)

        def train(rows: np.ndarray, settings: Sequence[Parameters]) -> Fits:
            design = Design(X if len(rows) == len(y) else X[rows], self.fit_intercept)
            data = TrainingSet(design, y[rows], rows, hinge, prevalence)
            stage1 = LabelMeans(data, design.rows(np.flatnonzero(data.y >= 0)), self.tol)
            assign = cache(stage1.assign)
            epochs = self.epochs or max(FEWEST_EPOCHS, math.ceil(FEWEST_STEPS / len(rows)))
            weights, labels = np.empty((design.shape[1], len(settings))), []
            for column, setting in enumerate(map(self._setting, settings)):
                labels.append(assign(setting.C1, setting.C2))
                descent = Descent(design, data.y, labels[-1], hinge, setting)
                weights[:, column] = descent.run(epochs, np.random.default_rng(seed))
            return Fits(Expansion.linear(weights[:-1], weights[-1]), labels, X.shape[1])

        return train
