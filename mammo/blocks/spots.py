"""What each peak is: tissue, a microcalcification or one of its look-alikes."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from mammo.blocks.noise import Texture
from mammo.blocks.patches import cut_patches
from mammo.blocks.peaks import find_peaks
from mammo.blocks.tissue import Tissue

TISSUE, CALCIFICATION, ARTERY, COARSE, DUST = range(5)
SPOT_FILTER = Path(__file__).with_name("spot_filter.npz")
LEAST_INTEREST = 0.15  # a peak less likely than this to be anything but tissue is dropped

Layers = list[tuple[np.ndarray, np.ndarray]]


@dataclass(frozen=True)
class Spots:
    points: np.ndarray  # (n, 2) working (x, y), in row order
    contrasts: np.ndarray  # in units of noise
    kinds: np.ndarray  # (n, 5) probabilities, TISSUE to DUST


def find_spots(tissue: Tissue, texture: Texture) -> Spots:
    points, contrasts = find_peaks(tissue, texture)
    kinds = classify(cut_patches(tissue, texture, points, contrasts), _layers())
    kept = kinds[:, TISSUE] < 1 - LEAST_INTEREST
    return Spots(points[kept].astype(np.float32), contrasts[kept], kinds[kept])


def classify(patches: np.ndarray, layers: Layers) -> np.ndarray:
    """The spot filter: a small fixed perceptron from a patch to the probability of each kind."""
    values = patches
    for weights, bias in layers[:-1]:
        values = values @ weights
        values += bias
        np.maximum(values, 0, out=values)
    weights, bias = layers[-1]
    logits = weights.T @ values.T + bias[:, None]
    odds = np.exp(logits - logits.max(axis=0))
    return np.ascontiguousarray((odds / odds.sum(axis=0)).T)


@cache
def _layers() -> Layers:
    with np.load(SPOT_FILTER) as arrays:
        return [(arrays[f"weights{i}"], arrays[f"bias{i}"]) for i in range(len(arrays) // 2)]
