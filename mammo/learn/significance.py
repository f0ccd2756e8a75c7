"""Whether one method's costs are really lower than another's."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import ArrayLike
from scipy import stats

LEVEL = 0.05


def paired_t_test(first: ArrayLike, second: ArrayLike) -> float:
    """Two-sided p-value. Identical costs give 1, and a constant difference 0."""
    differences = np.subtract(first, second, dtype=float)
    if len(differences) < 2 or not differences.any():
        return 1.0
    error = differences.std(ddof=1) / np.sqrt(len(differences))
    if error == 0:
        return 0.0
    return float(2 * stats.t.sf(abs(differences.mean()) / error, len(differences) - 1))


def outcome(first: ArrayLike, second: ArrayLike, level: float = LEVEL) -> str:
    """For the first of two paired lists of costs: "win", "tie" or "loss"."""
    if paired_t_test(first, second) >= level:
        return "tie"
    return "win" if np.subtract(first, second).mean() < 0 else "loss"


def sign_test(wins: int, losses: int) -> float:
    """Two-sided p-value; ties are left out."""
    return float(stats.binomtest(wins, wins + losses).pvalue) if wins + losses else 1.0


def significantly_best(costs: Mapping[str, np.ndarray], level: float = LEVEL) -> list[str]:
    """The method of least mean cost, and those that it does not beat significantly."""
    best = min(costs.values(), key=np.mean)
    return [name for name, own in costs.items() if outcome(best, own, level) != "win"]
