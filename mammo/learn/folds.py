"""Folds that keep each patient whole and spread every class evenly."""

import numpy as np

from mammo.errors import InputError


def most_folds(y: np.ndarray, groups: np.ndarray | None = None) -> int:
    """The number of groups that hold the rarer class: more folds would leave one without it."""
    y = np.asarray(y)
    groups = np.arange(len(y)) if groups is None else np.asarray(groups)
    return min(len(np.unique(groups[y == label])) for label in (0, 1))


def assign_folds(
    y: np.ndarray, groups: np.ndarray | None, n_folds: int, seed: int | None = 0
) -> np.ndarray:
    """The fold, from 0, of each row; y is 1, 0 or -1 (unlabelled).

    Groups with positives are dealt first, then those with negatives, then the rest. Each goes
    to the fold with the least of its class, larger groups first, so every fold gets positives
    when `n_folds` groups have some. The seed orders groups within a factor of two in size.
    """
    y = np.asarray(y)
    if n_folds < 2:
        raise InputError(f"cross-validation needs at least 2 folds, not {n_folds}")
    if groups is None:
        group_of = np.arange(len(y))
    else:
        group_of = np.unique(np.asarray(groups), return_inverse=True)[1]
    counts = np.column_stack([np.bincount(group_of, y == label) for label in (1, 0, -1)])
    if len(counts) < n_folds:
        raise InputError(f"{n_folds} folds need at least {n_folds} patients, not {len(counts)}")

    kind = np.argmax(counts > 0, axis=1)
    size = counts[np.arange(len(counts)), kind] * np.random.default_rng(seed).uniform(
        1, 2, len(counts)
    )
    loads = [[0.0] * n_folds for _ in range(3)]
    totals = [0.0] * n_folds
    fold_of = np.empty(len(counts), dtype=np.intp)
    order = np.lexsort((-size, kind))
    for group, own, rows in zip(order, kind[order].tolist(), counts[order].tolist(), strict=True):
        fold = fold_of[group] = min(zip(loads[own], totals, range(n_folds), strict=True))[2]
        for load, count in zip(loads, rows, strict=True):
            load[fold] += count
        totals[fold] += sum(rows)
    return fold_of[group_of]
