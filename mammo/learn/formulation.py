"""The two stages of cisLDM and its relatives, stated for the Newton solver.

Stage 1 assigns labels to the unlabelled rows by their label means (the paper's Eq. 15).
Stage 2 optimises the margin distribution at that assignment (Eq. 22).
"""

import warnings
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.linalg import eigh
from sklearn.exceptions import ConvergenceWarning

from mammo.learn import newton

MAX_ALTERNATIONS = 50
COLD_STIFFNESS = 0.3
WARM_STIFFNESS = 0.3


class Setting(NamedTuple):
    C1: float
    C2: float
    lambda1: float
    lambda2: float


@dataclass(frozen=True)
class Hinge:
    """A positive row loses weight · [target - f]₊, and a negative one [1 + f]₊.

    cisLDM puts the cost in the target, and CS4VM in the weight.
    """

    target: float = 1.0
    weight: float = 1.0

    @property
    def cost(self) -> float:
        return self.target * self.weight

    def losses(
        self, positive: np.ndarray, labelled: np.ndarray, C1: float, C2: float
    ) -> np.ndarray:
        """The solver's table of losses. An unlabelled row also pays for passing the far kink."""
        weight = self.weight
        kinds = np.array(
            [
                [self.target, -1, -C2 * (weight + 1), -C2, 0],
                [self.target, -1, 0, C2 * weight, C2 * (weight + 1)],
                [self.target, -1, -C1, -C1, 0],
                [self.target, -1, 0, C1 * weight, C1 * weight],
            ],
            dtype=np.float64,
        )
        return kinds.T.take(2 * labelled + positive, axis=1)

    def signed_costs(self, positive: np.ndarray) -> np.ndarray:
        """What turns each score into its weighted margin."""
        return np.where(positive, self.cost, -1.0)


def minimise(
    Z: np.ndarray,
    D: np.ndarray,
    b: np.ndarray,
    losses: np.ndarray,
    w: np.ndarray,
    v: np.ndarray,
    tolerance: float,
) -> None:
    stiffness = WARM_STIFFNESS if w.any() else COLD_STIFFNESS
    steps = newton.minimise(Z, D, b, losses, w, v, stiffness, tolerance)
    if steps == newton.MAX_STEPS:
        warnings.warn(
            "the solver stopped short of `tol`; scale the features or lower C1 and C2",
            ConvergenceWarning,
            stacklevel=2,
        )


def positives_among(n_unlabelled: int, prevalence: float) -> int:
    """u₊: the balance constraint, leaving both label means defined where it can."""
    count = round(prevalence * n_unlabelled)
    return min(max(count, 1), n_unlabelled - 1) if n_unlabelled > 1 else count


def highest(scores: np.ndarray, count: int) -> np.ndarray:
    """Mark the `count` highest scores; among equals, the first ones."""
    if count == 0:
        return np.zeros(len(scores), dtype=bool)
    cut = np.partition(scores, -count)[-count]
    marked = scores > cut
    marked[np.flatnonzero(scores == cut)[: count - marked.sum()]] = True
    return marked


class LabelMeans:
    """Stage 1 on one training set, whose labelled rows come first."""

    def __init__(
        self, features: np.ndarray, positive: np.ndarray, hinge: Hinge, count: int, tolerance: float
    ) -> None:
        self.hinge, self.count, self.tolerance = hinge, count, tolerance
        self.unlabelled = features[len(positive) :]
        self.total = self.unlabelled.sum(axis=0)
        # Eliminating ρ leaves one more hinge, on m₋ + m₊ / c, which takes the last row.
        self.Z = np.vstack([features[: len(positive)], np.zeros(features.shape[1])])
        self.positive = np.append(positive, True)
        self.supervised: dict[float, tuple[np.ndarray, np.ndarray]] = {}

    def assign(self, C1: float, C2: float) -> np.ndarray:
        """Which unlabelled rows are positive, alternating from the labelled-only fit."""
        if not len(self.unlabelled):
            return np.zeros(0, dtype=bool)
        if C1 not in self.supervised:
            w, v = np.zeros(self.Z.shape[1]), np.zeros(len(self.Z))
            self._solve(C1, 0.0, np.zeros_like(w), w, v)
            self.supervised[C1] = w, v
        w, v = (start.copy() for start in self.supervised[C1])
        assigned = highest(self.unlabelled @ w, self.count)
        for _ in range(MAX_ALTERNATIONS if len(assigned) > 1 else 0):
            self.solve(assigned, C1, C2, w, v)
            previous, assigned = assigned, highest(self.unlabelled @ w, self.count)
            if np.array_equal(previous, assigned):
                break
        return assigned

    def solve(
        self, assigned: np.ndarray, C1: float, C2: float, w: np.ndarray, v: np.ndarray
    ) -> None:
        """Eq. 15 at a fixed assignment, in place from the start (w, v)."""
        positive_sum = self.unlabelled[assigned].sum(axis=0)
        negative_mean = (self.total - positive_sum) / (len(assigned) - self.count)
        self.Z[-1] = negative_mean + positive_sum / (self.count * self.hinge.cost)
        self._solve(C1, C2, -C2 * negative_mean, w, v)

    def _solve(self, C1: float, C2: float, b: np.ndarray, w: np.ndarray, v: np.ndarray) -> None:
        losses = self.hinge.losses(self.positive, np.ones_like(self.positive), C1, C2)
        losses[:, -1] = 0, -1, 0, C2, C2
        minimise(self.Z, np.ones_like(w), b, losses, w, v, self.tolerance)


class MarginMoments:
    """Mean and covariance of the rows c_i t_i Φ_i, updated as the assignment changes."""

    def __init__(self, features: np.ndarray, hinge: Hinge) -> None:
        self.features, self.hinge = features, hinge
        self.positive = np.zeros(len(features), dtype=bool)
        self.squares = features.T @ features

    def at(self, positive: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        joined = self.features[positive & ~self.positive]
        left = self.features[self.positive & ~positive]
        self.squares += (self.hinge.cost**2 - 1) * (joined.T @ joined - left.T @ left)
        self.positive = positive
        mean = self.hinge.signed_costs(positive) @ self.features / len(positive)
        return mean, self.squares / len(positive) - np.outer(mean, mean)


def fit_settings(
    features: np.ndarray,
    positive: np.ndarray,
    hinge: Hinge,
    prevalence: float,
    settings: Sequence[Setting],
    tolerance: float,
) -> tuple[np.ndarray, list[np.ndarray]]:
    """Weights (rank, n_settings), and the label that each setting used for each row.

    The first len(positive) rows of `features` are the labelled ones. Stage 1 does not depend
    on the λs, and one eigendecomposition serves every setting with the same assignment.
    """
    n_rows, rank = features.shape
    labelled = np.arange(n_rows) < len(positive)
    count = positives_among(n_rows - len(positive), prevalence)
    stage1 = LabelMeans(features, positive, hinge, count, tolerance)
    by_costs = defaultdict(list)
    for index, setting in enumerate(settings):
        by_costs[setting.C1, setting.C2].append(index)
    by_labels = defaultdict(list)
    for C1, C2 in sorted(by_costs):
        by_labels[np.append(positive, stage1.assign(C1, C2)).tobytes()].append((C1, C2))

    has_variance = any(setting.lambda1 for setting in settings)
    moments = MarginMoments(features, hinge) if has_variance else None
    weights = np.empty((rank, len(settings)))
    used = [positive] * len(settings)
    for key, pairs in by_labels.items():
        labels = np.frombuffer(key, dtype=bool)
        if moments is None:
            Z, spectrum, basis = features, np.zeros(rank), np.eye(rank)
        else:
            spectrum, basis = eigh(moments.at(labels)[1], driver="evd", check_finite=False)
            Z, spectrum = features @ basis, np.maximum(spectrum, 0)
        mean = hinge.signed_costs(labels) @ Z / n_rows
        for C1, C2 in pairs:
            losses = hinge.losses(labels, labelled, C1, C2)
            indices = sorted(by_costs[C1, C2], key=lambda i: (-settings[i][2], settings[i][3]))
            w, v = np.zeros(rank), np.zeros(n_rows)
            for index in indices:
                _, _, lambda1, lambda2 = settings[index]
                minimise(Z, 1 + 4 * lambda1 * spectrum, lambda2 * mean, losses, w, v, tolerance)
                weights[:, index], used[index] = basis @ w, labels
    return weights, used
