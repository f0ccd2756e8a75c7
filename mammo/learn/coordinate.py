"""Dual coordinate descent, for stage 1 on sparse rows. Each loss has one kink."""

import numpy as np
from scipy import sparse

from mammo.learn.newton import HIGH, LOW, LOWER, MIDDLE, UPPER, compiled, complementarity
from mammo.learn.solver import warn_unconverged

MAX_ROUNDS = 300
SWEEPS_PER_ROUND = 10


@compiled
def _sweep(
    data: np.ndarray,
    indices: np.ndarray,
    indptr: np.ndarray,
    order: np.ndarray,
    losses: np.ndarray,
    w: np.ndarray,
    v: np.ndarray,
) -> None:
    for i in order:
        f, norm = 0.0, 1e-100
        for k in range(indptr[i], indptr[i + 1]):
            f += data[k] * w[indices[k]]
            norm += data[k] ** 2
        kink = losses[UPPER if losses[LOW, i] < losses[MIDDLE, i] else LOWER, i]
        change = min(max(v[i] + (kink - f) / norm, losses[LOW, i]), losses[HIGH, i]) - v[i]
        if change:
            v[i] += change
            for k in range(indptr[i], indptr[i + 1]):
                w[indices[k]] += change * data[k]


def descend(
    rows: sparse.csr_array, losses: np.ndarray, b: np.ndarray, v: np.ndarray, tolerance: float
) -> np.ndarray:
    """The weights that solve the Newton solver's problem, improving the duals v in place."""
    rng = np.random.default_rng(0)
    w = b + v @ rows
    for _ in range(MAX_ROUNDS):
        for _ in range(SWEEPS_PER_ROUND):
            _sweep(rows.data, rows.indices, rows.indptr, rng.permutation(len(v)), losses, w, v)
        if complementarity(losses, rows @ w, v) <= max(tolerance, 1e-6) * (w @ w) / 2 + 1e-18:
            return w
    warn_unconverged()
    return w
