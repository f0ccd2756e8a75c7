"""The supervised methods that reduce to scikit-learn's SVC, with its free intercept."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from sklearn.svm import SVC
from sklearn.utils import check_random_state

from mammo.errors import InputError
from mammo.learn.base import Fits, Learner, Parameters, Trainer
from mammo.learn.costs import DEFAULT_INTERVAL, Interval, cost_at
from mammo.learn.expansion import Expansion
from mammo.learn.features import kernel_width


class SVM(Learner):
    """Cost-blind SVM on the labelled rows. `gamma` is as in `CisLDM`, `tol` as in `SVC`."""

    tunable = ("C",)
    semi_supervised = False

    def __init__(
        self, C: float = 1, gamma: float | str | None = "scale", tol: float = 1e-3
    ) -> None:
        self.C, self.gamma, self.tol = C, gamma, tol

    def _row_weights(self, y: np.ndarray) -> Iterator[np.ndarray]:
        """One vector for each SVM to fit; their scores are averaged."""
        yield np.where(y == 1, self._assumed_cost(), 1.0)

    def _target(self) -> float:
        """The score that a positive row should reach."""
        return 1.0

    def _trainer(self, X: np.ndarray, y: np.ndarray) -> Trainer:
        gamma = kernel_width(X, self.gamma)
        kernel = {"kernel": "linear"} if gamma is None else {"gamma": gamma}
        # Margins at -1 and c are those at ±1, stretched and shifted.
        stretch = (self._target() + 1) / 2

        def train(rows: np.ndarray, settings: Sequence[Parameters]) -> Fits:
            own_X, draws = X[rows].astype(np.float64), list(self._row_weights(y[rows]))
            duals, intercepts = np.zeros((len(rows), len(settings))), np.zeros(len(settings))
            for column, setting in enumerate(settings):
                for weights in draws:
                    svc = SVC(C=setting["C"] / stretch, tol=self.tol, random_state=0, **kernel)
                    svc.fit(own_X, y[rows], sample_weight=weights)
                    duals[svc.support_, column] += svc.dual_coef_[0] / len(draws)
                    intercepts[column] += svc.intercept_[0] / len(draws)
            support = duals.any(axis=1)
            if gamma is None:
                expansion = Expansion.linear(own_X.T @ duals, intercepts)
            else:
                expansion = Expansion.gaussian(own_X[support], duals[support], intercepts, gamma)
            return Fits(expansion.rescaled(stretch, stretch - 1), rank=len(expansion.coefficients))

        return train


class CSSVM(SVM):
    """SVM whose positives weigh the interval's "min", "mean" or "max", as `cost` says."""

    def __init__(
        self,
        cost_interval: Interval = DEFAULT_INTERVAL,
        cost: str = "mean",
        C: float = 1,
        gamma: float | str | None = "scale",
        tol: float = 1e-3,
    ) -> None:
        super().__init__(C, gamma, tol)
        self.cost_interval, self.cost = cost_interval, cost

    def _assumed_cost(self) -> float:
        return cost_at(self.cost_interval, self.cost)


class CISVM(SVM):
    """Cost-interval SVM: positives should score the interval's maximum, and negatives -1."""

    def __init__(
        self,
        cost_interval: Interval = DEFAULT_INTERVAL,
        C: float = 1,
        gamma: float | str | None = "scale",
        tol: float = 1e-3,
    ) -> None:
        super().__init__(C, gamma, tol)
        self.cost_interval = cost_interval

    def _assumed_cost(self) -> float:
        return cost_at(self.cost_interval, "mean")

    def _row_weights(self, y: np.ndarray) -> Iterator[np.ndarray]:
        yield np.ones(len(y))

    def _target(self) -> float:
        return cost_at(self.cost_interval, "max")


class CODIS(SVM):
    """SVM for a distribution of costs: a reconstruction, since only slides describe it.

    Each of `n_draws` SVMs weights every positive row by a cost of its own, and they vote with
    their scores. `distribution` is a frozen scipy.stats distribution or a list of equally
    likely costs, such as experts' estimates; by default it is uniform on `cost_interval`.
    """

    def __init__(
        self,
        cost_interval: Interval = DEFAULT_INTERVAL,
        distribution: Any = None,
        n_draws: int = 10,
        C: float = 1,
        gamma: float | str | None = "scale",
        tol: float = 1e-3,
        random_state: int | None = 0,
    ) -> None:
        super().__init__(C, gamma, tol)
        self.cost_interval, self.distribution = cost_interval, distribution
        self.n_draws, self.random_state = n_draws, random_state

    def _assumed_cost(self) -> float:
        if self.distribution is None:
            return cost_at(self.cost_interval, "mean")
        if hasattr(self.distribution, "rvs"):
            return float(self.distribution.mean())
        return float(_checked_costs(self.distribution).mean())

    def _row_weights(self, y: np.ndarray) -> Iterator[np.ndarray]:
        rng = check_random_state(self.random_state)
        for _ in range(self.n_draws):
            if self.distribution is None:
                costs = rng.uniform(*self.cost_interval, len(y))
            elif hasattr(self.distribution, "rvs"):
                costs = _checked_costs(self.distribution.rvs(size=len(y), random_state=rng))
            else:
                costs = rng.choice(_checked_costs(self.distribution), len(y))
            yield np.where(y == 1, costs, 1.0)


def _checked_costs(values: Any) -> np.ndarray:
    costs = np.ravel(values)
    if not (costs.size and costs.dtype.kind in "iuf" and np.all((costs > 0) & (costs < np.inf))):
        raise InputError("distribution must give only positive, finite costs")
    return costs
