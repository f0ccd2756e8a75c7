"""cisLDM, and the methods that are special cases of its two stages."""

from collections.abc import Sequence

import numpy as np

from mammo.learn.base import Fits, Learner, Parameters, Trainer, positive_share
from mammo.learn.costs import DEFAULT_INTERVAL, Interval, cost_at
from mammo.learn.features import (
    Features,
    gaussian_features,
    kernel_width,
    linear_features,
    row_identities,
)
from mammo.learn.formulation import Hinge, Setting, TrainingSet, fit_settings
from mammo.learn.solver import take_rows

EXACT_UP_TO = 1000  # rows


class TwoStageLearner(Learner):
    """A method on explicit kernel features, which every fold and setting share."""

    cost_interval: Interval
    gamma: float | str | None
    fit_intercept: bool
    prevalence: float | None
    max_rank: int | None
    rank_tol: float | None
    tol: float
    _fit_settings = staticmethod(fit_settings)

    def _assumed_cost(self) -> float:
        return cost_at(self.cost_interval, "mean")

    def _hinge(self) -> Hinge:
        return Hinge(target=cost_at(self.cost_interval, "max"))

    def _setting(self, given: Parameters) -> Setting:
        return Setting(*(float(given.get(name, 0)) for name in Setting._fields))

    def _features(self, X: np.ndarray) -> Features:
        gamma = kernel_width(X, self.gamma)
        if gamma is None:
            return linear_features(X, self.fit_intercept)
        max_rank, tolerance = (EXACT_UP_TO, 1e-12) if len(X) <= EXACT_UP_TO else (500, 1e-5)
        return gaussian_features(
            X, gamma, self.fit_intercept, self.max_rank or max_rank, self.rank_tol or tolerance
        )

    def _trainer(self, X: np.ndarray, y: np.ndarray) -> Trainer:
        features = self._features(X)
        identity, prevalence = row_identities(X), positive_share(y, self.prevalence)

        def train(rows: np.ndarray, settings: Sequence[Parameters]) -> Fits:
            values = features.values if len(rows) == len(y) else take_rows(features.values, rows)
            weights, labels = self._fit_settings(
                TrainingSet(values, y[rows], identity[rows], self._hinge(), prevalence),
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
    max_rank, rank_tol : the kernel's approximation stops at this many landmarks, or when it
        misses this share of the trace. By default it is exact up to 1,000 rows, and beyond
        that stops at 500 or 1e-5.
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
        max_rank: int | None = None,
        rank_tol: float | None = None,
        tol: float = 1e-10,
    ) -> None:
        self.cost_interval = cost_interval
        self.C1, self.C2, self.lambda1, self.lambda2 = C1, C2, lambda1, lambda2
        self.gamma, self.fit_intercept, self.prevalence = gamma, fit_intercept, prevalence
        self.max_rank, self.rank_tol, self.tol = max_rank, rank_tol, tol


class CisSVM(TwoStageLearner):
    """`CisLDM` without the margin distribution: lambda1 = lambda2 = 0."""

    tunable = ("C1", "C2")

    def __init__(
        self,
        cost_interval: Interval = DEFAULT_INTERVAL,
        C1: float = 1,
        C2: float = 1,
        gamma: float | str | None = "scale",
        fit_intercept: bool = True,
        prevalence: float | None = None,
        max_rank: int | None = None,
        rank_tol: float | None = None,
        tol: float = 1e-10,
    ) -> None:
        self.cost_interval, self.C1, self.C2 = cost_interval, C1, C2
        self.gamma, self.fit_intercept, self.prevalence = gamma, fit_intercept, prevalence
        self.max_rank, self.rank_tol, self.tol = max_rank, rank_tol, tol


class CS4VM(TwoStageLearner):
    """Cost-sensitive semi-supervised SVM: the cost weights the positives' hinge loss.

    It assumes that the true cost is the interval's "min", "mean" or "max", as `cost` says.
    The other parameters are those of `CisLDM`.
    """

    tunable = ("C1", "C2")

    def __init__(
        self,
        cost_interval: Interval = DEFAULT_INTERVAL,
        cost: str = "mean",
        C1: float = 1,
        C2: float = 1,
        gamma: float | str | None = "scale",
        fit_intercept: bool = True,
        prevalence: float | None = None,
        max_rank: int | None = None,
        rank_tol: float | None = None,
        tol: float = 1e-10,
    ) -> None:
        self.cost_interval, self.cost, self.C1, self.C2 = cost_interval, cost, C1, C2
        self.gamma, self.fit_intercept, self.prevalence = gamma, fit_intercept, prevalence
        self.max_rank, self.rank_tol, self.tol = max_rank, rank_tol, tol

    def _assumed_cost(self) -> float:
        return cost_at(self.cost_interval, self.cost)

    def _hinge(self) -> Hinge:
        return Hinge(weight=self._assumed_cost())


class LDM(TwoStageLearner):
    """Large margin distribution machine: `CisLDM` at cost 1, on the labelled rows alone."""

    tunable = ("C", "lambda1", "lambda2")
    semi_supervised = False
    cost_interval, prevalence = (1, 1), None

    def __init__(
        self,
        C: float = 1,
        lambda1: float = 1,
        lambda2: float = 1,
        gamma: float | str | None = "scale",
        fit_intercept: bool = True,
        max_rank: int | None = None,
        rank_tol: float | None = None,
        tol: float = 1e-10,
    ) -> None:
        self.C, self.lambda1, self.lambda2 = C, lambda1, lambda2
        self.gamma, self.fit_intercept = gamma, fit_intercept
        self.max_rank, self.rank_tol, self.tol = max_rank, rank_tol, tol

    def _setting(self, given: Parameters) -> Setting:
        return super()._setting({**given, "C1": given["C"]})
