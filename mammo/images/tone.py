"""Pixels to the greys of a screen."""

import numpy as np

from mammo.images.mammogram import Mammogram
from mammo.images.sampling import strided_sample


def display(mammogram: Mammogram, pixels: np.ndarray | None = None) -> np.ndarray:
    """The image as its maker meant it, in 8 bits; `pixels` is a crop or reduction of it."""
    if pixels is None:
        pixels = mammogram.pixels
    if pixels.dtype.kind == "f":
        pixels = np.rint(pixels).astype(np.int32)
    tone = _automatic_tone(mammogram.pixels) if mammogram.tone is None else mammogram.tone
    return tone.take(pixels, mode="clip")


def _automatic_tone(pixels: np.ndarray) -> np.ndarray:
    """Eight bits stay as they are; deeper images spread what is not padding over the greys."""
    if pixels.dtype == np.uint8:
        return np.arange(256, dtype=np.uint8)
    sample = strided_sample(pixels, 128)
    shown = sample[sample > 0]
    low, high = np.percentile(shown, (0.5, 99.9)) if shown.size else (0, 1)
    # Headroom, since calcifications are brighter than nearly all tissue.
    width = max(1.1 * (high - low), 1)
    values = np.arange(int(low + width) + 2, dtype=np.float32)
    return np.clip((values - low) * (255 / width), 0, 255).round().astype(np.uint8)
