"""cisLDM, and the methods that are special cases of its two stages."""

from abc import abstractmethod
from collections.abc import Sequence

import numpy as np

from mammo.learn.base import UNLABELLED, Fits, Learner, Parameters, Trainer, positive_share
from mammo.learn.costs import DEFAULT_INTERVAL, Interval, cost_at
from mammo.learn.features import Features, gaussian_features, kernel_width, linear_features
from mammo.learn.formulation import Hinge, Setting, fit_settings


class LowRankLearner(Learner):
    """A method that works on explicit kernel features, which every fold and setting share."""

    gamma: float | str | None
    fit_intercept: bool
    max_rank: int
    rank_tol: float | None

    def _features(self, X: np.ndarray, gamma: float | None) -> Features:
        if gamma is None:
            return linear_features(X, self.fit_intercept)
        tolerance = self.rank_tol or (1e-11 if len(X) <= 1000 else 1e-6)
        return gaussian_features(X, gamma, self.fit_intercept, self.max_rank, tolerance)


class TwoStageLearner(LowRankLearner):
    prevalence: float | None
    tol: float

    @abstractmethod
    def _hinge(self) -> Hinge: ...

    def _setting(self, given: Parameters) -> Setting:
        return Setting(*(float(given.get(name, 0)) for name in Setting._fields))

    def _trainer(self, X: np.ndarray, y: np.ndarray) -> Trainer:
        features = self._features(X, kernel_width(X, self.gamma))
        prevalence = positive_share(y, self.prevalence)

        def train(rows: np.ndarray, settings: Sequence[Parameters]) -> Fits:
            weights, labels = fit_settings(
                features.values[rows],
                y[rows][y[rows] != UNLABELLED] == 1,
                self._hinge(),
                prevalence,
                [self._setting(given) for given in settings],
                self.tol,
            )
            return Fits(features.expansion(weights), labels, features.rank, features.residual)

        return train


class CisLDM(TwoStageLearner):
    """Cost-interval semi-supervised large margin distribution machine, at one setting.

    It trains at the interval's maximum, on X as given, and predicts the sign of its score.
    `CisLDMCV` also scales X, chooses the setting and calibrates.

    Parameters
    ----------
    cost_interval : bounds on the cost of a miss, in false alarms.
    C1, C2 : weights of the summed losses of the labelled and the unlabelled rows.
    lambda1, lambda2 : weights of the margins' variance and mean.
    gamma : of the kernel exp(-gamma |x - z|²); "scale" is 1 / (2 Σ var(x_j)), None is linear.
    fit_intercept : add 1 to the kernel, which gives a penalised intercept.
    prevalence : positive share of the unlabelled rows; by default that of the labelled ones.
    max_rank : most landmarks in the kernel's approximation.
    rank_tol : its largest error on a training row; None is 1e-11 up to 1,000 rows, else 1e-6.
    tol : duality gap at which the solver stops, relative to the objective's quadratic part.

    Attributes
    ----------
    expansion_ : the score as plain arrays.
    transduction_ : (n_rows,), the label used for each training row.
    rank_, residual_ : the number of landmarks, and the share of the kernel's trace they miss.
    """

    tunable = Setting._fields

    def __init__(
        self,
        cost_interval: Interval = DEFAULT_INTERVAL,
        C1: float = 1,
        C2: float = 1,
        lambda1: float = 1,
        lambda2: float = 1,
        gamma: float | str | None = "scale",
        fit_intercept: bool = True,
        prevalence: float | None = None,
        max_rank: int = 1000,
        rank_tol: float | None = None,
        tol: float = 1e-10,
    ) -> None:
        self.cost_interval = cost_interval
        self.C1, self.C2, self.lambda1, self.lambda2 = C1, C2, lambda1, lambda2
        self.gamma, self.fit_intercept, self.prevalence = gamma, fit_intercept, prevalence
        self.max_rank, self.rank_tol, self.tol = max_rank, rank_tol, tol

    def _hinge(self) -> Hinge:
        return Hinge(target=cost_at(self.cost_interval, "max"))
