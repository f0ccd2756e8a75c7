"""The two stages of cisLDM and its relatives, stated for the Newton solver.

Stage 1 assigns labels to the unlabelled rows by their label means (the paper's Eq. 15).
Stage 2 optimises the margin distribution at that assignment (Eq. 22).
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from mammo.learn.solver import Solver, take_rows, weighted

MAX_ALTERNATIONS = 50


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
    """Stage 1 on one training set; y is 1, 0 or -1 (unlabelled)."""

    def __init__(
        self, features: np.ndarray, y: np.ndarray, hinge: Hinge, prevalence: float, tolerance: float
    ) -> None:
        self.features, self.y, self.hinge, self.tolerance = features, y, hinge, tolerance
        self.unlabelled, labelled = np.flatnonzero(y < 0), np.flatnonzero(y >= 0)
        self.count = positives_among(len(self.unlabelled), prevalence)
        # Eliminating ρ leaves one more hinge, on m₋ + m₊ / c, which takes the last row.
        self.rows = np.zeros((len(labelled) + 1, features.shape[1]))
        self.rows[:-1] = take_rows(features, labelled)
        self.positive = np.append(y[labelled] == 1, True)
        self.total = (y < 0).astype(float) @ features
        self.supervised: dict[float, tuple[np.ndarray, np.ndarray]] = {}

    def assign(self, C1: float, C2: float) -> np.ndarray:
        """Whether each row counts as positive, alternating from the labelled-only fit."""
        if not len(self.unlabelled):
            return self.y == 1
        if C1 not in self.supervised:
            w, v = np.zeros(self.rows.shape[1]), np.zeros(len(self.rows))
            self._solve(C1, 0.0, np.zeros_like(w), w, v)
            self.supervised[C1] = w, v
        w, v = (start.copy() for start in self.supervised[C1])
        labels = self._labels(w)
        for _ in range(MAX_ALTERNATIONS if len(self.unlabelled) > 1 else 0):
            self.solve(labels, C1, C2, w, v)
            previous, labels = labels, self._labels(w)
            if np.array_equal(previous, labels):
                break
        return labels

    def solve(self, labels: np.ndarray, C1: float, C2: float, w: np.ndarray, v: np.ndarray) -> None:
        """Eq. 15 at fixed labels, in place from the start (w, v)."""
        positive_sum = (labels & (self.y < 0)).astype(float) @ self.features
        negative_mean = (self.total - positive_sum) / (len(self.unlabelled) - self.count)
        self.rows[-1] = negative_mean + positive_sum / (self.count * self.hinge.cost)
        self._solve(C1, C2, -C2 * negative_mean, w, v)

    def _labels(self, w: np.ndarray) -> np.ndarray:
        labels = self.y == 1
        labels[self.unlabelled] = highest((self.features @ w)[self.unlabelled], self.count)
        return labels

    def _solve(self, C1: float, C2: float, b: np.ndarray, w: np.ndarray, v: np.ndarray) -> None:
        losses = self.hinge.losses(self.positive, np.ones_like(self.positive), C1, C2)
        losses[:, -1] = 0, -1, 0, C2, C2
        Solver(self.rows).solve(losses, b, w, v, self.tolerance)


class MarginSquares:
    """The second moment of the rows c_i Φ_i, updated as the labels change."""

    def __init__(self, features: np.ndarray, hinge: Hinge) -> None:
        self.features, self.hinge = features, hinge
        self.labels = np.zeros(len(features), dtype=bool)
        self.total = features.T @ features

    def at(self, labels: np.ndarray) -> np.ndarray:
        for sign, moved in (1, labels & ~self.labels), (-1, self.labels & ~labels):
            if self.hinge.cost != 1 and moved.any():
                rows = take_rows(self.features, np.flatnonzero(moved))
                self.total += sign * (self.hinge.cost**2 - 1) * (rows.T @ rows)
        self.labels = labels
        return self.total / len(labels)


def _multiplicities(keys: np.ndarray) -> np.ndarray:
    """How often each key occurs, at its first occurrence; 0 at the others."""
    _, first, counts = np.unique(keys, return_index=True, return_counts=True)
    return np.bincount(first, counts, len(keys))


def fit_settings(
    features: np.ndarray,
    y: np.ndarray,
    identity: np.ndarray,
    hinge: Hinge,
    prevalence: float,
    settings: Sequence[Setting],
    tolerance: float,
) -> tuple[np.ndarray, list[np.ndarray]]:
    """Weights (rank, n_settings), and the label that each setting used for each row.

    Rows with the same `identity` have the same features, and are solved as one. Stage 1 does
    not depend on the λs, and settings with the same labels and λ1 share a factorisation.
    """
    n_rows, rank = features.shape
    stage1 = LabelMeans(features, y, hinge, prevalence, tolerance)
    labels_of = {pair: stage1.assign(*pair).tobytes() for pair in sorted({s[:2] for s in settings})}
    plan: dict[bytes, dict[float, list[int]]] = defaultdict(lambda: defaultdict(list))
    for index in sorted(range(len(settings)), key=settings.__getitem__):
        plan[labels_of[settings[index][:2]]][settings[index].lambda1].append(index)

    squares = MarginSquares(features, hinge) if any(s.lambda1 for s in settings) else None
    weights = np.empty((rank, len(settings)))
    for key, by_lambda1 in plan.items():
        labels = np.frombuffer(key, dtype=bool)
        counts = _multiplicities(4 * identity + 2 * (y >= 0) + labels)
        mean = hinge.signed_costs(labels) @ features / n_rows
        covariance = squares.at(labels) - np.outer(mean, mean) if squares else 0.0
        states = {}
        for lambda1 in sorted(by_lambda1, reverse=True):
            solver = Solver(features, np.eye(rank) + 4 * lambda1 * covariance if lambda1 else None)
            for index in by_lambda1[lambda1]:
                C1, C2, _, lambda2 = settings[index]
                if (C1, C2) not in states:
                    losses = weighted(hinge.losses(labels, y >= 0, C1, C2), counts)
                    states[C1, C2] = losses, np.zeros(rank), np.zeros(n_rows)
                losses, w, v = states[C1, C2]
                solver.solve(losses, lambda2 * mean, w, v, tolerance)
                weights[:, index] = w
    return weights, [np.frombuffer(labels_of[s[:2]], dtype=bool) for s in settings]
