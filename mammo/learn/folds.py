"""Folds that keep each patient whole and spread every class evenly."""

from typing import Any

import numpy as np

from mammo.errors import InputError

Split = tuple[np.ndarray, np.ndarray]  # indices of the training rows and of the test rows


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


def stratified_splits(y: np.ndarray, groups: Any, n_folds: int, seed: int) -> list[Split]:
    """Up to `n_folds` splits that all train on both classes; none if the labels allow none.

    Without groups, the unlabelled rows are in every training set.
    """
    if n_folds < 2:
        raise InputError(f"cv must be at least 2, not {n_folds}")
    dealt = np.flatnonzero(y >= 0) if groups is None else np.arange(len(y))
    if groups is not None and np.shape(groups) != y.shape:
        raise InputError(f"groups needs one entry for each of the {len(y)} rows of X")
    folds = np.full(len(y), -1)
    for count in range(min(n_folds, most_folds(y, groups)), 1, -1):
        folds[dealt] = assign_folds(y[dealt], groups, count, seed)
        if most_folds(y, folds) >= 2:
            return [(np.flatnonzero(folds != k), np.flatnonzero(folds == k)) for k in range(count)]
    return []


def checked_splits(given: Any, y: np.ndarray) -> list[Split]:
    """A caller's own splits, with their indices sorted."""
    rows = np.arange(len(y))
    try:
        splits = [(np.unique(rows[train]), np.unique(rows[test])) for train, test in given]
    except (TypeError, ValueError, IndexError) as error:
        raise InputError(
            f"cv must be a number of folds or (train, test) pairs of row indices: {error}"
        ) from error
    if any(np.intersect1d(train, test).size for train, test in splits):
        raise InputError("cv has a split that tests on its own training rows")
    if any(most_folds(y[train]) == 0 for train, _ in splits):
        raise InputError("cv has a split that does not train on both classes")
    if splits and most_folds(y[np.concatenate([test for _, test in splits])]) == 0:
        raise InputError("cv never tests on one of the classes")
    return splits
