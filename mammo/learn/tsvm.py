"""The transductive SVM: cost-blind, with the unlabelled rows' weight raised by steps."""

from collections.abc import Sequence

import numpy as np

from mammo.learn.cisldm import TwoStageLearner
from mammo.learn.formulation import MAX_ALTERNATIONS, Setting, TrainingSet
from mammo.learn.solver import Solver, weighted

FIRST_WEIGHT, GROWTH = 1e-4, 4


def anneal_settings(
    data: TrainingSet, settings: Sequence[Setting], tolerance: float
) -> tuple[np.ndarray, list[np.ndarray]]:
    """As `fit_settings`. Settings with the same C1 share the steps below their C2."""
    solver = Solver(data.features)
    n_rows, rank = data.features.shape

    def settle(C1: float, C2: float, w: np.ndarray, v: np.ndarray) -> np.ndarray:
        """Switch labels and refit, in place, until no switch lowers the objective."""
        labels = data.labels_by(w)
        for _ in range(MAX_ALTERNATIONS):
            hinges = data.hinge.losses(labels, np.ones(n_rows, dtype=bool), 1, 0)
            factors = np.where(data.y < 0, C2, C1) * data.multiplicities(labels)
            solver.solve(weighted(hinges, factors), np.zeros(rank), w, v, tolerance)
            used, labels = labels, data.labels_by(w)
            if C2 == 0 or np.array_equal(used, labels):
                break
        return used

    fitted = {}
    for C1 in {setting.C1 for setting in settings}:
        w, v, level = np.zeros(rank), np.zeros(n_rows), 0.0
        for C2 in sorted({setting.C2 for setting in settings if setting.C1 == C1}):
            while level < C2 or level == 0:
                settle(C1, level, w, v)
                level = max(FIRST_WEIGHT, GROWTH * level)
            own_w = w.copy()
            fitted[C1, C2] = own_w, settle(C1, C2, own_w, v.copy())
    weights, labels = zip(*(fitted[setting[:2]] for setting in settings), strict=True)
    return np.column_stack(weights), list(labels)


class TSVM(TwoStageLearner):
    """Transductive SVM. The parameters are those of `CisLDM`."""

    tunable = ("C1", "C2")
    cost_interval = (1, 1)
    _fit_settings = staticmethod(anneal_settings)

    def __init__(
        self,
        C1: float = 1,
        C2: float = 1,
        gamma: float | str | None = "scale",
        fit_intercept: bool = True,
        prevalence: float | None = None,
        max_rank: int | None = None,
        rank_tol: float | None = None,
        tol: float = 1e-10,
    ) -> None:
        self.C1, self.C2 = C1, C2
        self.gamma, self.fit_intercept, self.prevalence = gamma, fit_intercept, prevalence
        self.max_rank, self.rank_tol, self.tol = max_rank, rank_tol, tol
