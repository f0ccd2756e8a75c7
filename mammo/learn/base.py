"""What every estimator shares: labels, parameter checks and prediction from an expansion."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import cache
from math import inf
from numbers import Integral, Real
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags, get_tags
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data
from threadpoolctl import ThreadpoolController

from mammo.errors import InputError
from mammo.learn.costs import cost_points
from mammo.learn.expansion import Expansion

UNLABELLED = -1

Parameters = Mapping[str, Any]
Rule = tuple[str, Callable[[Any], bool]]


def _between(low: float, high: float) -> Callable[[Any], bool]:
    return lambda value: isinstance(value, Real) and low < float(value) < high


def _one_of(*choices: object) -> Rule:
    return " or ".join(map(repr, choices)), lambda value: value in choices


def _whole(least: int) -> Rule:
    return (
        f"a whole number, at least {least}",
        lambda value: isinstance(value, Integral) and int(value) >= least,
    )


def _or_none(rule: Rule) -> Rule:
    return f"None or {rule[0]}", lambda value: value is None or rule[1](value)


_positive = _between(0, inf)
_RULES: dict[str, Rule] = {
    **dict.fromkeys(("C", "C1", "gamma_factor", "tol"), ("a positive number", _positive)),
    **dict.fromkeys(
        ("C2", "lambda1", "lambda2"), ("0 or more", lambda value: value == 0 or _positive(value))
    ),
    **dict.fromkeys(("prevalence", "rank_tol"), _or_none(("between 0 and 1", _between(0, 1)))),
    **dict.fromkeys(("fit_intercept", "calibrate", "flag"), _one_of(True, False)),
    **dict.fromkeys(("max_rank", "epochs"), _or_none(_whole(1))),
    "n_draws": _whole(1),
    "gamma": (
        "a positive number, 'scale' or None (linear)",
        lambda value: value in ("scale", None) or _positive(value),
    ),
    "cost": _one_of("min", "mean", "max"),
    "scaling": _one_of("range", "standard", None),
    "solver": _one_of("auto", "exact", "asgd"),
}


def check_parameters(parameters: Parameters) -> None:
    for name, value in parameters.items():
        if name == "cost_interval":
            cost_points(value)
        elif name in _RULES and not (np.ndim(value) == 0 and _RULES[name][1](value)):
            raise InputError(f"{name} must be {_RULES[name][0]}, not {value!r}")


@cache
def _thread_pools() -> ThreadpoolController:
    return ThreadpoolController()


def one_thread() -> AbstractContextManager:
    """The solvers make thousands of small products, which BLAS threads only slow down."""
    return _thread_pools().limit(limits=1, user_api="blas")


class CostClassifier(ClassifierMixin, BaseEstimator):
    """A binary classifier whose greater label is the costly one; -1 marks unlabelled rows."""

    expansion_: Expansion

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags

    def _validated(self, X: Any, *y: Any, reset: bool) -> Any:
        sparse = "csr" if get_tags(self).input_tags.sparse else False
        dtype = [np.float64, np.float32]
        return validate_data(self, X, *y, reset=reset, accept_sparse=sparse, dtype=dtype, order="C")

    def _training_data(self, X: Any, y: Any) -> tuple[Any, np.ndarray]:
        """Check everything, set `classes_` and return X with labels of 1, 0 and -1."""
        check_parameters(self.get_params(deep=False))
        X, y = self._validated(X, y, reset=True)
        labelled = y != UNLABELLED
        check_classification_targets(y[labelled])
        self.classes_ = np.unique(y[labelled])
        if len(self.classes_) > 2:
            raise InputError(
                f"Only binary classification is supported. y has {len(self.classes_)} classes."
            )
        if len(self.classes_) < 2:
            found = "one class" if len(self.classes_) else "none"
            raise InputError(
                f"y needs labelled rows of two classes but has {found}; "
                "use 1 for positive, 0 for negative and -1 for unlabelled"
            )
        return X, np.where(labelled, y == self.classes_[1], np.int8(UNLABELLED))

    def _scores(self, X: Any) -> np.ndarray:
        check_is_fitted(self, "expansion_")
        return self.expansion_.decision_function(self._validated(X, reset=False))

    def decision_function(self, X: Any) -> np.ndarray:
        """Scores, (n_rows,): a row is flagged when its score is above 0."""
        return self._scores(X)

    def predict(self, X: Any) -> np.ndarray:
        flagged = self.decision_function(X) > 0
        return self.classes_[flagged.astype(np.intp)]


@dataclass(frozen=True, eq=False)
class Fits:
    """Models of one training set, one for each setting."""

    expansion: Expansion  # with a column for each
    labels: Sequence[np.ndarray] = ()  # if semi-supervised: each one's label for each row
    rank: int = 0
    residual: float = 0.0


# From the indices of the training rows, in increasing order, and the settings to try.
Trainer = Callable[[np.ndarray, Sequence[Parameters]], Fits]


def positive_share(y: np.ndarray, prevalence: float | None) -> float:
    """The stated prevalence, or else that of the labelled rows."""
    return float(np.mean(y[y != UNLABELLED])) if prevalence is None else prevalence


class Learner(CostClassifier, ABC):
    """An estimator that can share work between the folds and settings of a search."""

    tunable: tuple[str, ...]  # the parameters that a setting may give
    semi_supervised = True

    @abstractmethod
    def _trainer(self, X: Any, y: np.ndarray) -> Trainer:
        """Do the work that needs no labels, and return what does the rest."""

    def _assumed_cost(self) -> float:
        """The cost of a miss at which the method judges its settings; 1 is cost-blind."""
        return 1.0

    def _prepare(self, X: Any, y: np.ndarray) -> Trainer:
        if self.semi_supervised:
            return self._trainer(X, y)
        known = np.flatnonzero(y != UNLABELLED)
        train = self._trainer(X[known], y[known])
        return lambda rows, settings: train(np.flatnonzero(np.isin(known, rows)), settings)

    def fit(self, X: Any, y: Any) -> Self:
        """Fit to X, (n_rows, n_features), and y, (n_rows,), of 1, 0 and -1 (unlabelled)."""
        X, y = self._training_data(X, y)
        try:
            with one_thread():
                fits = self._prepare(X, y)(np.arange(len(y)), [self.get_params()])
            if not np.isfinite(fits.expansion.coefficients).all():
                raise np.linalg.LinAlgError
        except np.linalg.LinAlgError as error:
            raise InputError("X's values are too large to solve for; scale the features") from error
        self.expansion_ = fits.expansion.averaged()
        self.rank_, self.residual_ = fits.rank, fits.residual
        if self.semi_supervised:
            self.transduction_ = self.classes_[fits.labels[0].astype(np.intp)]
        return self
