"""From a cost interval and a prevalence to the marks worth flagging."""

from __future__ import annotations

import math
from dataclasses import dataclass

from mammo.errors import InputError

# Scores are log-odds at this many clusters per image in every model, so they are comparable.
REFERENCE_PREVALENCE = 0.05


@dataclass(frozen=True)
class OperatingPoint:
    """Flags a mark when that lowers mean cost x missed clusters + false marks."""

    interval: tuple[float, float] = (10.0, 25.0)
    prevalence: float = REFERENCE_PREVALENCE
    fixed_threshold: float | None = None  # the paper's sign rule, as a score

    def __post_init__(self) -> None:
        low, high = self.interval
        if not 0 < low <= high < math.inf:
            raise InputError(
                f"interval [{low:g}, {high:g}] must be two positive costs, the lower one first"
            )
        if not 0 < self.prevalence <= 10:
            raise InputError(
                f"prevalence {self.prevalence:g} must be above 0 and at most 10 clusters per image"
            )

    @property
    def mean_cost(self) -> float:
        return sum(self.interval) / 2

    @property
    def threshold(self) -> float:
        if self.fixed_threshold is not None:
            return self.fixed_threshold
        return self.threshold_at(self.mean_cost)

    def threshold_at(self, cost: float) -> float:
        """The score above which flagging pays when a miss costs `cost` false marks."""
        return -math.log(cost * self.prevalence / REFERENCE_PREVALENCE)

    def flags(self, score: float) -> bool:
        return score > self.threshold

    def break_even_cost(self, score: float) -> float:
        """The cost of a miss above which flagging this mark pays."""
        return math.exp(min(self.threshold_at(1) - score, 700))

    def probability(self, score: float) -> float:
        return 1 / (1 + self.break_even_cost(score))

    def moved(
        self, interval: tuple[float, float] | None = None, prevalence: float | None = None
    ) -> OperatingPoint:
        """This point with the user's overrides, which replace a sign rule by the cost rule."""
        if interval is None and prevalence is None:
            return self
        return OperatingPoint(
            self.interval if interval is None else interval,
            self.prevalence if prevalence is None else prevalence,
        )
