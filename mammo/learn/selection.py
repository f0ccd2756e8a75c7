"""Which settings to keep, given their out-of-fold scores, (n_rows, n_settings)."""

import numpy as np
from scipy.stats import rankdata

from mammo.learn.costs import expected_cost


def auc(scores: np.ndarray, positive: np.ndarray) -> np.ndarray:
    """Area under the ROC curve, for each column of `scores`."""
    n_positive, n_negative = positive.sum(), (~positive).sum()
    mean_rank = rankdata(scores, axis=0)[positive].mean(axis=0)
    return (mean_rank - (n_positive + 1) / 2) / n_negative


def cheapest(
    scores: np.ndarray, positive: np.ndarray, cost: float, prevalence: float
) -> np.ndarray:
    """Algorithm 1: the settings whose signs have the least mean total cost."""
    costs = expected_cost(positive, scores > 0, cost, prevalence)
    return np.flatnonzero(costs <= costs.min() + 1e-12)


def best_ranking(scores: np.ndarray, positive: np.ndarray) -> np.ndarray:
    """The settings whose AUC is within one standard error of the best."""
    areas = auc(scores, positive)
    rarer = min(positive.sum(), (~positive).sum())
    shortfall = 1 - areas.max() + 1 / (rarer + 2)
    # Nearly all of a high AUC's variance comes from a few badly ranked rows of the rarer class.
    error = np.sqrt(shortfall / (3 * rarer))
    return np.flatnonzero(areas >= areas.max() - error)
