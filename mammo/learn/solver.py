"""Brings a problem into the Newton solver's form, and shows it only the rows that matter.

The problem is min ½ wᵀDw - b·w + Σ loss_i(Φ_i·w). Whitening by D's Cholesky factor makes D the
identity. A row far from its kinks adds only a linear term, so a large problem is solved on the
rows near one, and the others are checked afterwards (as Portnoy and Koenker do for quantiles).
"""

import warnings

import numpy as np
from scipy.linalg import blas, lapack
from sklearn.exceptions import ConvergenceWarning

from mammo.learn import newton
from mammo.learn.newton import HIGH, LOW, LOWER, MIDDLE, UPPER

ALL_ROWS_UP_TO = 1500
THINNING = 4  # a cold start comes from a problem this many times smaller
WORKING_SHARE, FEWEST_WORKING_ROWS = 1 / 6, 750
# The augmented Lagrangian starts stiffer, and so ends sooner, the better the start.
COLD_STIFFNESS, NEAR_STIFFNESS, WARM_STIFFNESS = 0.3, 3.0, 10.0


class Solver:
    """Solves problems that share the features Φ and the matrix D (None is the identity)."""

    def __init__(self, features: np.ndarray, D: np.ndarray | None = None) -> None:
        self.features = features
        self.factor = self.inverse = None
        if D is not None:
            self.factor = np.linalg.cholesky(D)
            self.inverse = lapack.dtrtri(self.factor, lower=1)[0]
        self._rows = np.empty(0, dtype=np.intp)
        self._Z = features[:0]

    def solve(
        self, losses: np.ndarray, b: np.ndarray, w: np.ndarray, v: np.ndarray, tolerance: float
    ) -> None:
        """Improve the weights w and the duals v in place; zeros are a cold start."""
        live = np.flatnonzero(losses[HIGH] > losses[LOW])
        stiffness = WARM_STIFFNESS if w.any() else COLD_STIFFNESS
        if len(live) <= ALL_ROWS_UP_TO:
            self._solve_rows(live, losses, b, w, v, stiffness, tolerance)
            return
        cold = not w.any()
        if cold:
            self.solve(_thinned(losses, live), b, w, np.zeros_like(v), 1e-3)
            stiffness = NEAR_STIFFNESS
        f = self.features @ w
        distance = _distance_to_kink(losses, f)
        size = max(FEWEST_WORKING_ROWS, int(WORKING_SHARE * len(live)))
        working = _nearest(distance, size)
        if cold:
            v[:] = _slopes(losses, f)
        else:
            working |= v != _slopes(losses, f)
        start_w, start_v = w.copy(), v.copy()
        while True:
            fixed = np.where(working, 0, v) @ self.features
            self._solve_rows(np.flatnonzero(working), losses, b + fixed, w, v, stiffness, tolerance)
            crossed = ~working & (v != _slopes(losses, self.features @ w))
            if not crossed.any():
                return
            if crossed.sum() > working.sum() / 2:  # too few rows held the solution in place
                size *= 2
                working |= _nearest(distance, size)
                w[:], v[:] = start_w, start_v
            else:
                working |= crossed
                stiffness = WARM_STIFFNESS

    def _solve_rows(
        self,
        rows: np.ndarray,
        losses: np.ndarray,
        b: np.ndarray,
        w: np.ndarray,
        v: np.ndarray,
        stiffness: float,
        tolerance: float,
    ) -> None:
        if not np.array_equal(rows, self._rows):
            self._rows, self._Z = rows, take_rows(self.features, rows)
            if self.inverse is not None:
                self._Z = blas.dtrmm(1.0, self.inverse, self._Z.T, lower=1, overwrite_b=1).T
        white, duals = w, v[rows]
        if self.inverse is not None:
            white, b = w @ self.factor, self.inverse @ b
        steps = newton.minimise(
            self._Z, b, losses.take(rows, axis=1), white, duals, stiffness, tolerance
        )
        w[:], v[rows] = white if self.inverse is None else white @ self.inverse, duals
        if steps == newton.MAX_STEPS:
            warn_unconverged()


def warn_unconverged() -> None:
    warnings.warn(
        "the solver stopped short of `tol`; scale the features or lower C1 and C2",
        ConvergenceWarning,
        stacklevel=2,
    )


def take_rows(matrix: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """matrix[rows] in row-major order, also fast if the matrix is column-major."""
    return matrix[rows] if matrix.flags.c_contiguous else _take_transposed(matrix.T, rows)


@newton.compiled
def _take_transposed(columns: np.ndarray, rows: np.ndarray) -> np.ndarray:
    taken = np.empty((len(rows), len(columns)))
    for first in range(0, len(columns), 8):  # a cache line of the result at a time
        for k in range(len(rows)):
            for j in range(first, min(first + 8, len(columns))):
                taken[k, j] = columns[j, rows[k]]
    return taken


def _slopes(losses: np.ndarray, f: np.ndarray) -> np.ndarray:
    """The dual of each row that is not on a kink."""
    inside = np.where(f < losses[LOWER], losses[HIGH], losses[MIDDLE])
    return np.where(f > losses[UPPER], losses[LOW], inside)


def _distance_to_kink(losses: np.ndarray, f: np.ndarray) -> np.ndarray:
    upper = np.where(losses[LOW] < losses[MIDDLE], np.abs(f - losses[UPPER]), np.inf)
    lower = np.where(losses[MIDDLE] < losses[HIGH], np.abs(f - losses[LOWER]), np.inf)
    return np.minimum(upper, lower)


def _nearest(distance: np.ndarray, count: int) -> np.ndarray:
    count = min(count, np.isfinite(distance).sum())
    return distance <= np.partition(distance, count - 1)[count - 1]


def _thinned(losses: np.ndarray, live: np.ndarray) -> np.ndarray:
    """A smaller problem with a similar solution: rows are kept in proportion to their weight."""
    live = live[np.argsort(losses[MIDDLE, live], kind="stable")]
    weight = losses[HIGH, live] - losses[LOW, live]
    share = (weight / weight.mean() + 1) / (2 * THINNING)
    copies = np.diff(np.floor(np.cumsum(share)), prepend=0)
    factor = np.zeros(losses.shape[1])
    factor[live] = copies / share
    return weighted(losses, factor)


def weighted(losses: np.ndarray, factor: np.ndarray) -> np.ndarray:
    """The table with each row's loss multiplied by `factor`."""
    return np.vstack([losses[:LOW], losses[LOW:] * factor])
