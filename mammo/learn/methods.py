"""Every method that can be compared, by name, as an estimator that tunes itself."""

from collections.abc import Mapping
from typing import Any

from mammo.errors import InputError
from mammo.learn.base import CostClassifier, Learner
from mammo.learn.baselines import Constant, Logistic
from mammo.learn.cisldm import CS4VM, LDM, CisLDM, CisSVM
from mammo.learn.costs import Interval
from mammo.learn.linear import LinearCisLDM
from mammo.learn.search import SEARCH_PRECISION, Grid, IntervalSearch
from mammo.learn.svm import CISVM, CODIS, CSSVM, SVM
from mammo.learn.tsvm import TSVM

_COSTS = ("min", "mean", "max")
_SIGN_RULE: dict[str, Learner] = {
    "SVM": SVM(),
    "LDM": LDM(),
    "TSVM": TSVM(),
    **{f"CSSVM-{cost}": CSSVM(cost=cost) for cost in _COSTS},
    **{f"CS4VM-{cost}": CS4VM(cost=cost) for cost in _COSTS},
    "CODIS": CODIS(),
    "CISVM": CISVM(),
    "cisSVM": CisSVM(),
    "cisLDM": CisLDM(),
    "linear cisLDM": LinearCisLDM(),
}
_CALIBRATED: dict[str, Learner] = {
    "calibrated cisLDM": CisLDM(),
    "calibrated linear cisLDM": LinearCisLDM(),
    "calibrated CSSVM": CSSVM(),
    "calibrated logistic": Logistic(),
}
CONSTANTS = {"flag all": True, "flag none": False}

NAMES = (*_SIGN_RULE, *_CALIBRATED, *CONSTANTS)
COST_BLIND = ("SVM", "LDM", "TSVM", *CONSTANTS)  # the same model for every interval
TABLE_8 = ("LDM", "CS4VM-min", "CS4VM-mean", "CS4VM-max", "CISVM", "cisLDM")


def make_method(
    name: str,
    cost_interval: Interval,
    *,
    param_grid: Grid | None = None,
    gamma: float | str | None = "scale",
    fit_intercept: bool = True,
    max_rank: int | None = None,
    **search: Any,
) -> CostClassifier:
    """An unfitted estimator with `fit(X, y, groups)`, `predict` and `decision_function`.

    One set of options serves every method: each takes those that it has, and the part of
    `param_grid` that it can tune, with C1 standing for C. Without a grid, each parameter takes
    the paper's five values. `search` holds further parameters of `IntervalSearch`.
    """
    if name in CONSTANTS:
        return Constant(CONSTANTS[name])
    if name not in NAMES:
        raise InputError(f"there is no method {name!r}; choose from {', '.join(NAMES)}")
    template = (_SIGN_RULE | _CALIBRATED)[name]
    parameters = template.get_params()
    options: dict[str, Any] = {
        "gamma": gamma,
        "fit_intercept": fit_intercept,
        "random_state": search.get("random_state", 0),
    }
    if not isinstance(template, SVM):
        options |= SEARCH_PRECISION | ({} if max_rank is None else {"max_rank": max_rank})
    learner = type(template)(**{key: options.get(key, own) for key, own in parameters.items()})
    grid = None if param_grid is None else _part_for(learner, param_grid)
    return IntervalSearch(learner, cost_interval, name in _CALIBRATED, grid, **search)


def _part_for(learner: Learner, grid: Grid) -> Grid:
    parts: list[Any] = []
    for whole in [grid] if isinstance(grid, Mapping) else grid:
        if unknown := set(whole) - {"C", *CisLDM.tunable}:
            raise InputError(f"no method has a parameter {min(unknown)!r} to tune")
        values = {"C": whole.get("C1"), **whole}
        part = {key: values[key] for key in learner.tunable if values.get(key) is not None}
        if part not in parts:
            parts.append(part)
    return parts
