"""Explicit features Φ with ΦΦᵀ ≈ K, so that kernel problems become small linear ones."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import lapack, solve_triangular

from mammo.errors import InputError
from mammo.learn.expansion import Expansion, gaussian_kernel

MAX_FEATURE_ENTRIES = 10**9
CANDIDATES_PER_ROUND = 128
ROWS_AT_ONCE = 1024
SMALLEST_PIVOT_SHARE = 0.03  # of the round's largest; smaller ones wait, for stability


@dataclass(frozen=True, eq=False)
class Features:
    values: np.ndarray  # Φ, (n_rows, rank), then a column of ones if there is an intercept
    rank: int
    residual: float  # mean of k(x, x) - |Φ(x)|² over the rows: 0 is exact, 1 is nothing
    gamma: float | None
    landmarks: np.ndarray  # the pivot rows; when linear, the basis that X was projected on
    factor: np.ndarray  # lower Cholesky factor of the landmarks' kernel

    def expansion(self, weights: np.ndarray) -> Expansion:
        """The scores Φ(x) · w as functions of x, for each column w of `weights`."""
        weights, intercept = weights[: self.rank], weights[self.rank :].sum(axis=0)
        if self.gamma is None:
            return Expansion.linear(self.landmarks.T @ weights, intercept)
        coefficients = solve_triangular(
            self.factor, weights, lower=True, trans="T", check_finite=False
        )
        return Expansion.gaussian(self.landmarks, coefficients, intercept, self.gamma)


def kernel_width(X: np.ndarray, gamma: float | str | None) -> float | None:
    """Resolve "scale" to the inverse of the mean squared distance between two rows."""
    if not isinstance(gamma, str):
        return gamma
    spread = 2 * float(X.var(axis=0, dtype=np.float64).sum())
    return 1 / spread if spread > 0 else 1.0


def row_identities(X: np.ndarray) -> np.ndarray:
    """A number for each row, which its exact copies share."""
    rows = np.ascontiguousarray(X).view(np.dtype((np.void, X.shape[1] * X.itemsize)))
    return np.unique(rows.ravel(), return_inverse=True)[1]


def linear_features(X: np.ndarray, intercept: bool) -> Features:
    """X itself, or its coordinates in the span of its rows if it is wider than tall."""
    wide = X.shape[1] > len(X)
    basis = np.linalg.qr(X.T.astype(np.float64)).Q.T if wide else np.eye(X.shape[1])
    values = np.ones((len(X), len(basis) + intercept))
    values[:, : len(basis)] = X @ basis.T if wide else X
    return Features(values, len(basis), 0.0, None, basis, np.empty((0, 0)))


def gaussian_features(
    X: np.ndarray, gamma: float, intercept: bool, max_rank: int, tolerance: float
) -> Features:
    """Pivoted Cholesky, until the mean residual is within `tolerance` or the rank is used up.

    Each round draws candidate pivots in proportion to their residuals: always taking the
    largest would spend a capped rank on outliers. A round costs a few matrix products.
    """
    X = np.asarray(X, dtype=np.float64)
    max_rank = min(max_rank, len(X))
    if max_rank * len(X) > MAX_FEATURE_ENTRIES:
        raise InputError(
            f"{len(X):,} rows at rank {max_rank} need more than {8 * MAX_FEATURE_ENTRIES / 1e9:g} "
            "GB of kernel features; lower max_rank, sample the rows or use linear cisLDM"
        )
    rng = np.random.default_rng(0)
    columns = np.empty((max_rank + 1, len(X)))  # Φᵀ; the pages of unused rows are never touched
    residual = np.ones(len(X))
    pivots: list[int] = []
    while (rank := len(pivots)) < max_rank and residual.mean() > tolerance:
        rows = np.flatnonzero(residual > tolerance)
        if len(rows) > CANDIDATES_PER_ROUND:
            waits = rng.exponential(size=len(rows)) / residual[rows]
            rows = rows[np.argpartition(waits, CANDIDATES_PER_ROUND)[:CANDIDATES_PER_ROUND]]
        known = columns[:rank, rows]
        block = gaussian_kernel(X[rows], X[rows], gamma) - known.T @ known
        np.fill_diagonal(block, residual[rows])
        floor = max(tolerance, SMALLEST_PIVOT_SHARE * residual[rows].max())
        factor, order, count, _ = lapack.dpstrf(block, tol=floor, lower=True)
        count = min(count, max_rank - rank)
        chosen = order[:count] - 1
        inverse = np.tril(lapack.dtrtri(factor[:count, :count], lower=1)[0])

        new = columns[rank : rank + count]
        for start in range(0, len(X), ROWS_AT_ONCE):
            strip = slice(start, start + ROWS_AT_ONCE)
            unexplained = gaussian_kernel(X[strip], X[rows[chosen]], gamma).T
            unexplained -= known[:, chosen].T @ columns[:rank, strip]
            np.matmul(inverse, unexplained, out=new[:, strip])
        residual -= np.einsum("ij,ij->j", new, new)
        residual[rows[chosen]] = 0
        pivots.extend(rows[chosen])

    columns[rank] = 1
    values = columns[: rank + intercept].T
    mean_residual = float(np.maximum(residual, 0).mean())
    return Features(values, rank, mean_residual, gamma, X[pivots], np.tril(values[pivots, :rank]))
