"""The paper's Algorithm 1: choose a setting by cross-validation, for a cost interval."""

import math
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np
from scipy import sparse
from scipy.special import expit, logit
from sklearn.base import clone
from sklearn.model_selection import ParameterGrid
from sklearn.utils import Tags, check_random_state, get_tags
from sklearn.utils.metaestimators import available_if

from mammo.errors import InputError
from mammo.learn.base import (
    UNLABELLED,
    CostClassifier,
    Learner,
    check_parameters,
    labelled_first,
    one_thread,
    positive_share,
)
from mammo.learn.calibration import Calibration, calibrate
from mammo.learn.cisldm import CisLDM
from mammo.learn.costs import DEFAULT_INTERVAL, Interval, constant_costs, cost_at, expected_cost
from mammo.learn.expansion import Expansion
from mammo.learn.folds import assign_folds, most_folds
from mammo.learn.selection import best_ranking, cheapest

PAPER_VALUES = (0.01, 0.1, 1, 10, 100)
REFERENCE_ROWS = 1000

Grid = Mapping[str, Sequence[float]] | Sequence[Mapping[str, Sequence[float]]]


class WeakModelWarning(UserWarning):
    """Cross-validation could not show that the model beats a constant answer."""


def fit_scaling(X: Any, scaling: str | None) -> tuple[np.ndarray, np.ndarray]:
    """Each column's offset and scale. Sparse columns are only divided by their largest size."""
    offset, scale = np.zeros(X.shape[1]), np.ones(X.shape[1])
    if scaling is not None and sparse.issparse(X):
        scale = abs(X).max(axis=0).toarray().ravel()
    elif scaling == "range":
        offset, scale = X.min(axis=0), np.ptp(X, axis=0)
    elif scaling == "standard":
        offset, scale = X.mean(axis=0, dtype=np.float64), X.std(axis=0, dtype=np.float64)
    varies = scale > 1e-12 * np.abs(offset)
    return offset.astype(np.float64), np.where(varies, scale, 1).astype(np.float64)


def _scaled(X: Any, offset: np.ndarray, scale: np.ndarray) -> Any:
    if sparse.issparse(X):
        return X @ sparse.diags_array(1 / scale)
    scaled = X - offset
    scaled /= scale
    return scaled


class IntervalSearch(CostClassifier):
    """Scale X, tune any estimator of this package for a cost interval, and calibrate it.

    The estimator's own `cost_interval` and `prevalence`, if it has them, are replaced by the
    search's. The other parameters and the attributes are those of `CisLDMCV`.
    """

    def __init__(
        self,
        estimator: Learner,
        cost_interval: Interval = DEFAULT_INTERVAL,
        calibrate: bool = True,
        param_grid: Grid | None = None,
        cv: int = 3,
        prevalence: float | None = None,
        scaling: str | None = "range",
        random_state: int | None = 0,
    ) -> None:
        self.estimator = estimator
        self.cost_interval, self.calibrate, self.param_grid = cost_interval, calibrate, param_grid
        self.cv, self.prevalence, self.scaling = cv, prevalence, scaling
        self.random_state = random_state

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = get_tags(self._learner()).input_tags.sparse
        return tags

    def _learner(self) -> Learner:
        return clone(self.estimator)

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """Fit to X and y (1, 0, or -1 for unlabelled). `groups` gives every row's patient.

        A held-out patient's unlabelled rows are held out too.
        """
        X, y = self._training_data(X, y)
        learner, settings = self._candidates()
        folds = self._folds(y, groups)
        self.prevalence_ = positive_share(y, self.prevalence)
        cost = cost_at(self.cost_interval, "mean")
        offset, scale = fit_scaling(X, self.scaling)
        X = _scaled(X, offset, scale) if self.scaling else X
        reference = X[:: math.ceil(len(y) / REFERENCE_ROWS)]

        with one_thread():
            train = learner._trainer(X, y)
            scored = np.flatnonzero((y != UNLABELLED) & (folds >= 0))
            scores = np.empty((len(scored), len(settings)))
            for fold in range(folds.max() + 1):
                fits = train(labelled_first(y, np.flatnonzero(folds != fold)), settings)
                held = folds[scored] == fold
                candidates = self._normalised(fits.expansion, reference)
                scores[held] = candidates.decision_function(X[scored[held]])

            positive = y[scored] == 1
            if not len(scored):
                kept = np.arange(len(settings))
            elif self.calibrate:
                kept = best_ranking(scores, positive)
            else:
                kept = cheapest(scores, positive, cost, self.prevalence_)
            fits = train(labelled_first(y, np.arange(len(y))), [settings[i] for i in kept])
            model = self._normalised(fits.expansion, reference).averaged()

        held_out = scores[:, kept].mean(axis=1)
        self.threshold_ = 0.0
        if self.calibrate:
            line = Calibration(1.0, logit(self.prevalence_))
            if len(scored):
                line = calibrate(held_out, positive, self.prevalence_)
            model, held_out = model.rescaled(line.slope, line.shift), line.log_odds(held_out)
            self.threshold_ = -math.log(cost)
        self.expansion_ = replace(model, offset=offset, scale=scale)
        self.rank_, self.residual_ = fits.rank, fits.residual
        self.selected_params_ = [
            {name: settings[i][name] for name in learner.tunable} for i in kept
        ]
        self.cv_scores_ = np.full(len(y), np.nan)
        self.cv_scores_[scored] = held_out
        self._compare_with_constants(positive, held_out > self.threshold_, cost)
        return self

    def decision_function(self, X: Any) -> np.ndarray:
        """Above 0 where flagging pays. If calibrated: log-odds + log(mean cost)."""
        return self._scores(X) - self.threshold_

    @available_if(lambda self: self.calibrate)
    def predict_proba(self, X: Any) -> np.ndarray:
        """Probabilities of the two classes at `prevalence_`, (n_rows, 2)."""
        return expit(np.outer(self._scores(X), [-1, 1]))

    def _candidates(self) -> tuple[Learner, list[dict[str, Any]]]:
        learner = self._learner()
        for name in {"cost_interval", "prevalence"} & set(learner.get_params()):
            learner.set_params(**{name: getattr(self, name)})
        fixed = learner.get_params()
        check_parameters(fixed)
        grid = self.param_grid
        if grid is None:
            grid = dict.fromkeys(learner.tunable, PAPER_VALUES)
        settings = list(ParameterGrid(grid))
        if not settings:
            raise InputError("param_grid holds no setting")
        for setting in settings:
            if unknown := set(setting) - set(learner.tunable):
                raise InputError(
                    f"param_grid may vary {', '.join(learner.tunable)}, not {min(unknown)!r}"
                )
            check_parameters(setting)
        return learner, [fixed | setting for setting in settings]

    def _folds(self, y: np.ndarray, groups: Any) -> np.ndarray:
        """Each row's fold, or -1 for a row that is never held out."""
        seed = check_random_state(self.random_state).randint(2**31)
        rows = np.arange(len(y))
        if groups is None:
            rows = np.flatnonzero(y != UNLABELLED)
        elif (groups := np.asarray(groups)).shape != y.shape:
            raise InputError(f"groups needs one entry for each of the {len(y)} rows of X")
        folds = np.full(len(y), -1)
        for n_folds in range(min(self.cv, most_folds(y, groups)), 1, -1):
            dealt = assign_folds(y[rows], groups, n_folds, seed)
            if most_folds(y[rows], dealt) >= 2:  # or some fold would train on one class
                folds[rows] = dealt
                break
        return folds

    def _normalised(self, candidates: Expansion, reference: Any) -> Expansion:
        """Give every candidate the same spread, so that folds pool and ties average fairly."""
        scores = candidates.decision_function(reference)
        centre = scores.mean(axis=0) if self.calibrate else 0.0  # the sign rule needs its zero
        spread = np.sqrt(np.mean((scores - centre) ** 2, axis=0))
        slope = 1 / np.where(spread > 1e-6 * np.abs(scores).max(axis=0), spread, np.inf)
        return candidates.rescaled(slope, -centre * slope)

    def _compare_with_constants(
        self, positive: np.ndarray, flagged: np.ndarray, cost: float
    ) -> None:
        self.constant_costs_ = constant_costs(cost, self.prevalence_)
        name = min(self.constant_costs_, key=self.constant_costs_.__getitem__)
        if len(positive):
            self.cv_cost_ = float(expected_cost(positive, flagged, cost, self.prevalence_))
            message = (
                f"the model's cross-validated cost per row, {self.cv_cost_:.3g}, "
                f"does not beat '{name}', {self.constant_costs_[name]:.3g}"
            )
        else:
            self.cv_cost_ = math.nan
            message = (
                "one class comes from a single row or group, so nothing could be "
                "cross-validated: the model averages every setting"
            )
        if not self.cv_cost_ < self.constant_costs_[name]:
            warnings.warn(message, WeakModelWarning, stacklevel=3)


class CisLDMCV(IntervalSearch):
    """cisLDM with its setting chosen by cross-validation.

    Parameters
    ----------
    cost_interval : bounds on the cost of a miss. It trains at the maximum, decides at the mean.
    calibrate : select by AUC, turn scores into log-odds and flag where that pays. False is the
        paper's rule: select by mean total cost and predict the sign.
    param_grid : values of C1, C2, lambda1 and lambda2; by default the paper's 625 settings.
    cv : number of stratified folds; fewer if a class has fewer rows or groups.
    prevalence : positive share of the unlabelled rows and of the rows to come; by default that
        of the labelled ones.
    scaling : "range" maps each feature to [0, 1], "standard" to unit variance; None leaves it.
    random_state : seeds the folds.
    gamma, fit_intercept, max_rank, rank_tol, tol : as in `CisLDM`.

    Attributes
    ----------
    expansion_ : the score of unscaled rows as plain arrays; if calibrated, their log-odds.
    threshold_ : the value of that score above which a row is flagged.
    selected_params_ : the settings that tied for best. The model is their average.
    cv_scores_ : (n_rows,), out-of-fold scores on the scale of `expansion_`; NaN if unlabelled.
    cv_cost_, constant_costs_ : cost per row of those scores, and of flagging all or none.
    prevalence_, rank_, residual_ : the prevalence used, and as in `CisLDM`.
    """

    def __init__(
        self,
        cost_interval: Interval = DEFAULT_INTERVAL,
        calibrate: bool = True,
        param_grid: Grid | None = None,
        cv: int = 3,
        prevalence: float | None = None,
        scaling: str | None = "range",
        random_state: int | None = 0,
        gamma: float | str | None = "scale",
        fit_intercept: bool = True,
        max_rank: int = 500,
        rank_tol: float | None = 1e-6,
        tol: float = 1e-6,
    ) -> None:
        self.cost_interval, self.calibrate, self.param_grid = cost_interval, calibrate, param_grid
        self.cv, self.prevalence, self.scaling = cv, prevalence, scaling
        self.random_state, self.gamma, self.fit_intercept = random_state, gamma, fit_intercept
        self.max_rank, self.rank_tol, self.tol = max_rank, rank_tol, tol

    def _learner(self) -> Learner:
        shared = ("gamma", "fit_intercept", "max_rank", "rank_tol", "tol")
        return CisLDM(**{name: getattr(self, name) for name in shared})
