"""From out-of-fold scores to log-odds."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logit


@dataclass(frozen=True)
class Calibration:
    """log-odds = slope · score + shift."""

    slope: float
    shift: float

    def log_odds(self, scores: np.ndarray) -> np.ndarray:
        return self.slope * scores + self.shift


def calibrate(scores: np.ndarray, positive: np.ndarray, prevalence: float) -> Calibration:
    """Platt scaling, shifted from the sample's positive share to `prevalence`.

    The slope is never negative, so the order of the scores is kept.
    """
    if not len(scores):
        return Calibration(1.0, float(logit(prevalence)))
    positive = np.asarray(positive, dtype=bool)
    n_positive, n_negative = positive.sum(), (~positive).sum()
    targets = np.where(positive, (n_positive + 1) / (n_positive + 2), 1 / (n_negative + 2))
    centre, spread = scores.mean(), scores.std() or 1.0
    design = np.column_stack([(scores - centre) / spread, np.ones(len(scores))])
    line = np.zeros(2)
    for _ in range(100):
        fitted = expit(design @ line)
        hessian = (design.T * (fitted * (1 - fitted))) @ design + 1e-9 * np.eye(2)
        step = np.linalg.solve(hessian, design.T @ (targets - fitted))
        line += step / max(1, np.abs(step).max())
        if np.abs(step).max() < 1e-9:
            break
    if line[0] < 1e-3:
        line = np.array([1e-3, logit(positive.mean())])
    slope = line[0] / spread
    shift = line[1] - slope * centre + logit(prevalence) - logit(positive.mean())
    return Calibration(float(slope), float(shift))
