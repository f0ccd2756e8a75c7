"""From out-of-fold scores to log-odds, cautiously when there are few labels."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np
from scipy.special import expit, logit

SLOPE_PER_LABEL = 0.06  # tuned on ten-label tasks; see docs/method.md
STEEPEST_PRIOR = 10.0
FLATTEST_SLOPE = 1e-3  # above 0, so that the order of the scores is always kept


@dataclass(frozen=True)
class Calibration:
    """log-odds = slope · score + shift."""

    slope: float
    shift: float

    def log_odds(self, scores: np.ndarray) -> np.ndarray:
        return self.slope * scores + self.shift


def agreement(scores: Sequence[np.ndarray]) -> float:
    """Mean correlation between different models' scores of the same rows."""
    centred = [each - each.mean() for each in scores]
    units = [each / (np.linalg.norm(each) or 1) for each in centred]
    return float(np.mean([a @ b for a, b in combinations(units, 2)] or [0]))


def plausible_slope(positive: np.ndarray, correlation: float) -> float:
    """The standard deviation of the slope's prior, for scores of about unit variance.

    Ten well-ranked labels can be luck. A steep slope needs more labels of the rarer class, or
    folds whose models agree: r / (1 - r) is their ratio of signal to noise.
    """
    rarer = min(positive.sum(), (~positive).sum())
    r = min(max(correlation, 0.5), 0.99)
    return float(min(SLOPE_PER_LABEL * rarer * np.sqrt(r / (1 - r)), STEEPEST_PRIOR))


def calibrate(
    scores: np.ndarray, positive: np.ndarray, prevalence: float, slope_prior: float
) -> Calibration:
    """Logistic regression with a normal prior on the slope, shifted to `prevalence`.

    As the slope shrinks, every row gets the prevalence, and so the best constant answer.
    """
    flat = Calibration(FLATTEST_SLOPE, float(logit(prevalence)))
    if not len(scores):
        return flat
    design = np.column_stack([scores, np.ones(len(scores))])
    precision = np.diag([slope_prior**-2, 1e-9])
    line = np.array([0, logit(positive.mean())])
    for _ in range(200):
        fitted = expit(design @ line)
        hessian = (design.T * (fitted * (1 - fitted))) @ design + precision
        step = np.linalg.solve(hessian, design.T @ (positive - fitted) - precision @ line)
        line += step / max(1, np.abs(step).max())
        if np.abs(step).max() < 1e-9:
            break
    if line[0] < FLATTEST_SLOPE:
        return flat
    return Calibration(float(line[0]), float(line[1] + logit(prevalence) - logit(positive.mean())))
