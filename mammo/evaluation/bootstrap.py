"""Confidence intervals from resampling patients, since one patient's images are alike."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

RESAMPLES = 1000
CONFIDENCE = 0.95


@dataclass(frozen=True)
class Estimate:
    """Three arrays of the statistic's shape."""

    value: np.ndarray
    low: np.ndarray
    high: np.ndarray

    def __getitem__(self, index: int | tuple[int, ...]) -> "Estimate":
        return Estimate(self.value[index], self.low[index], self.high[index])


def bootstrap(
    statistic: Callable[[np.ndarray], np.ndarray], has_positive: np.ndarray, seed: int
) -> Estimate:
    """Percentile interval of a statistic, which is told how many times each patient counts.

    Patients with and without a positive are resampled apart, so no resample lacks positives.
    """
    rng = np.random.default_rng(seed)
    strata = np.flatnonzero(has_positive), np.flatnonzero(~has_positive)
    resampled = []
    for _ in range(RESAMPLES):
        drawn = np.concatenate([rng.choice(members, len(members)) for members in strata])
        resampled.append(statistic(np.bincount(drawn, minlength=len(has_positive))))
    tail = (1 - CONFIDENCE) / 2
    low, high = np.nanquantile(resampled, [tail, 1 - tail], axis=0)
    return Estimate(statistic(np.ones(len(has_positive), int)), low, high)
