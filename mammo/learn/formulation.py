"""The two stages of cisLDM and its relatives, stated for the Newton solver.

Stage 1 assigns labels to the unlabelled rows by their label means (the paper's Eq. 15).
Stage 2 optimises the margin distribution at that assignment (Eq. 22).
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from mammo.learn.coordinate import descend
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


def highest(scores: np.ndarray, count: int) -> np.ndarray:
    """Mark the `count` highest scores; among equals, the first ones."""
    if count == 0:
        return np.zeros(len(scores), dtype=bool)
    cut = np.partition(scores, -count)[-count]
    marked = scores > cut
    marked[np.flatnonzero(scores == cut)[: count - marked.sum()]] = True
    return marked


@dataclass(frozen=True, eq=False)
class TrainingSet:
    features: Any  # Φ, (n_rows, rank); stage 1 also takes a linear operator
    y: np.ndarray  # 1, 0 or -1 (unlabelled)
    identity: np.ndarray  # rows with the same number have the same features
    hinge: Hinge
    prevalence: float

    @cached_property
    def unlabelled(self) -> np.ndarray:
        return np.flatnonzero(self.y < 0)

    @property
    def n_assigned(self) -> int:
        """u₊: the balance constraint, leaving both label means defined where it can."""
        total = len(self.unlabelled)
        count = round(self.prevalence * total)
        return min(max(count, 1), total - 1) if total > 1 else count

    def labels_by(self, w: np.ndarray) -> np.ndarray:
        """Whether each row counts as positive: its label, or being among the u₊ best scored."""
        labels = self.y == 1
        labels[self.unlabelled] = highest((self.features @ w)[self.unlabelled], self.n_assigned)
        return labels

    def multiplicities(self, labels: np.ndarray) -> np.ndarray:
        """How many rows are alike in every way, at the first of them; 0 at the others."""
        keys = 4 * self.identity + 2 * (self.y >= 0) + labels
        _, first, counts = np.unique(keys, return_index=True, return_counts=True)
        return np.bincount(first, counts, len(keys))


class LabelMeans:
    """Stage 1. `labelled_rows` are the features of the labelled rows, in order."""

    def __init__(self, data: TrainingSet, labelled_rows: Any, tolerance: float) -> None:
        self.data, self.labelled_rows, self.tolerance = data, labelled_rows, tolerance
        # Eliminating ρ leaves one more hinge, on m₋ + m₊ / c, which takes a last row.
        self.positive = np.append(data.y[data.y >= 0] == 1, True)
        self.total = (data.y < 0).astype(float) @ data.features
        self.supervised: dict[float, tuple[np.ndarray, np.ndarray]] = {}

    def assign(self, C1: float, C2: float) -> np.ndarray:
        """Whether each row counts as positive, alternating from the labelled-only fit."""
        data = self.data
        if not len(data.unlabelled):
            return data.y == 1
        if C1 not in self.supervised:
            w, v = np.zeros_like(self.total), np.zeros(len(self.positive))
            self._solve(C1, 0.0, np.zeros_like(w), np.zeros_like(w), w, v)
            self.supervised[C1] = w, v
        w, v = (start.copy() for start in self.supervised[C1])
        labels = data.labels_by(w)
        for _ in range(MAX_ALTERNATIONS if len(data.unlabelled) > 1 else 0):
            self.solve(labels, C1, C2, w, v)
            previous, labels = labels, data.labels_by(w)
            if np.array_equal(previous, labels):
                break
        return labels

    def solve(self, labels: np.ndarray, C1: float, C2: float, w: np.ndarray, v: np.ndarray) -> None:
        """Eq. 15 at fixed labels, in place from the start (w, v)."""
        data = self.data
        positive_sum = (labels & (data.y < 0)).astype(float) @ data.features
        negative_mean = (self.total - positive_sum) / (len(data.unlabelled) - data.n_assigned)
        last_row = negative_mean + positive_sum / (data.n_assigned * data.hinge.cost)
        self._solve(C1, C2, last_row, -C2 * negative_mean, w, v)

    def _solve(
        self,
        C1: float,
        C2: float,
        last_row: np.ndarray,
        b: np.ndarray,
        w: np.ndarray,
        v: np.ndarray,
    ) -> None:
        losses = self.data.hinge.losses(self.positive, np.ones_like(self.positive), C1, C2)
        losses[:, -1] = 0, -1, 0, C2, C2
        if sparse.issparse(self.labelled_rows):
            rows = sparse.vstack([self.labelled_rows, sparse.csr_array(last_row[None])], "csr")
            w[:] = descend(rows, losses, b, v, self.tolerance)
        else:
            Solver(np.vstack([self.labelled_rows, last_row])).solve(losses, b, w, v, self.tolerance)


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


def fit_settings(
    data: TrainingSet, settings: Sequence[Setting], tolerance: float
) -> tuple[np.ndarray, list[np.ndarray]]:
    """Weights (rank, n_settings), and the label that each setting used for each row.

    Stage 1 does not depend on the λs, and settings with the same labels and λ1 share a
    factorisation. Each solve starts from the last one with its C1 and C2.
    """
    features, y, hinge = data.features, data.y, data.hinge
    n_rows, rank = features.shape
    stage1 = LabelMeans(data, take_rows(features, np.flatnonzero(y >= 0)), tolerance)
    labels_of = {pair: stage1.assign(*pair).tobytes() for pair in sorted({s[:2] for s in settings})}
    plan: dict[bytes, dict[float, list[int]]] = defaultdict(lambda: defaultdict(list))
    for index in sorted(range(len(settings)), key=settings.__getitem__):
        plan[labels_of[settings[index][:2]]][settings[index].lambda1].append(index)

    squares = MarginSquares(features, hinge) if any(s.lambda1 for s in settings) else None
    weights = np.empty((rank, len(settings)))
    for key, by_lambda1 in plan.items():
        labels = np.frombuffer(key, dtype=bool)
        counts = data.multiplicities(labels)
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
