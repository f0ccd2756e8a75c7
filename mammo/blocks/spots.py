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
# How likely a peak must be to be anything but tissue, for the other members to see it, and to stay.
WORTH_A_VOTE, LEAST_INTEREST = 0.1, 0.15

Layers = list[tuple[np.ndarray, np.ndarray]]


@dataclass(frozen=True)
class Spots:
    points: np.ndarray  # (n, 2) working (x, y), in row order
    contrasts: np.ndarray  # in units of noise
    kinds: np.ndarray  # (n, 5) probabilities, TISSUE to DUST


def find_spots(tissue: Tissue, texture: Texture) -> Spots:
    points, contrasts = find_peaks(tissue, texture)
    patches = cut_patches(tissue, texture, points, contrasts)
    first, *others = _committee()
    kinds = classify(patches, first)
    doubtful = np.flatnonzero(kinds[:, TISSUE] < 1 - WORTH_A_VOTE)
    patches = patches[doubtful]
    kinds = np.mean([kinds[doubtful], *(classify(patches, member) for member in others)], axis=0)
    interesting = kinds[:, TISSUE] < 1 - LEAST_INTEREST
    kept = doubtful[interesting]
    return Spots(points[kept].astype(np.float32), contrasts[kept], kinds[interesting])


def classify(patches: np.ndarray, layers: Layers) -> np.ndarray:
    """One member of the spot filter: a small perceptron from a patch to each kind's chance."""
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
def _committee() -> list[Layers]:
    """Several perceptrons, whose mean varies less with where the pixel grid happens to fall."""
    with np.load(SPOT_FILTER) as arrays:
        stacked = [(arrays[f"weights{i}"], arrays[f"bias{i}"]) for i in range(len(arrays) // 2)]
    return [[(weights[m], bias[m]) for weights, bias in stacked] for m in range(len(stacked[0][0]))]
