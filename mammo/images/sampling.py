"""Whole-image statistics at next to no cost."""

import numpy as np


def sampling_step(pixels: np.ndarray, side: int = 256) -> int:
    return -(-max(pixels.shape[:2]) // side)


def strided_sample(pixels: np.ndarray, side: int = 256) -> np.ndarray:
    """A view of evenly spaced pixels, at most `side` along the longer axis."""
    step = sampling_step(pixels, side)
    return pixels[::step, ::step]
