"""Cost intervals and total cost. A false alarm costs 1, and a miss `cost`."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from mammo.errors import InputError

Interval = tuple[float, float]

DEFAULT_INTERVAL = (10, 25)
POINT_NAMES = ("P1", "P2", "P3", "P4", "P5")
_POINT_OF = {"min": "P1", "mean": "P3", "max": "P5"}


def cost_points(interval: Sequence[float]) -> dict[str, float]:
    """The interval's ends and quartiles, P1 to P5, each taken in turn as the true cost."""
    try:
        low, high = map(float, interval)
    except (TypeError, ValueError):
        low = high = math.nan
    if not 0 < low <= high < math.inf:
        raise InputError(
            f"cost_interval {interval!r} must be two positive costs, the lower one first"
        )
    return dict(zip(POINT_NAMES, np.linspace(low, high, 5).tolist(), strict=True))


def cost_at(interval: Sequence[float], where: str) -> float:
    """The interval's "min", "mean" or "max"."""
    return cost_points(interval)[_POINT_OF[where]]


@dataclass(frozen=True)
class Mistakes:
    misses: float
    false_alarms: float

    @classmethod
    def count(cls, y: np.ndarray, flagged: np.ndarray) -> "Mistakes":
        """Compare predictions with labels; rows labelled -1 count for nothing."""
        y, flagged = np.asarray(y), np.asarray(flagged, dtype=bool)
        return cls(int(np.sum((y == 1) & ~flagged)), int(np.sum((y == 0) & flagged)))

    def total_cost(self, cost: float) -> float:
        return cost * self.misses + self.false_alarms


def expected_cost(positive: np.ndarray, flagged: np.ndarray, cost: float, prevalence: float) -> Any:
    """Cost per row where a share `prevalence` is positive, for each column of `flagged`."""
    miss_rate = 1 - flagged[positive].mean(axis=0)
    return prevalence * cost * miss_rate + (1 - prevalence) * flagged[~positive].mean(axis=0)


def constant_costs(cost: float, prevalence: float) -> dict[str, float]:
    """Cost per row of the two answers that need no model."""
    return {"flag all": 1 - prevalence, "flag none": prevalence * cost}
