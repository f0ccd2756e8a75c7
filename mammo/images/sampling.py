"""Whole-image statistics at next to no cost."""

import numpy as np


def strided_sample(pixels: np.ndarray, side: int = 256) -> np.ndarray:
    """A view of evenly spaced pixels, at most `side` along the longer axis."""
    step = -(-max(pixels.shape[:2]) // side)
    return pixels[::step, ::step]
