"""Putting simulated lesions into real tissue."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import cv2
import numpy as np

from mammo.blocks.tissue import CELL, WORKING_SPACING_MM, Tissue
from mammo.simulate.drawing import Lesion

PIXEL_BLUR = 0.45  # Gaussian sigma, in source pixels, that sampling and resampling add


@dataclass(frozen=True)
class Placed:
    lesion: Lesion
    centre: np.ndarray  # working (x, y)


def insert_lesions(
    tissue: Tissue,
    noise: np.ndarray,
    lesions: Iterable[Lesion],
    rng: np.random.Generator,
    allowed: np.ndarray | None = None,
    apart_mm: int = 20,
) -> tuple[Tissue, list[Placed]]:
    """A copy of the tissue with as many of the lesions as fit `apart_mm` from each other.

    `noise` and `allowed` hold one value for each cell. Heights are scaled by the noise where
    the lesion lands, so that it is equally visible at any dose and in any grey scale.
    """
    free = tissue.inside if allowed is None else tissue.inside & allowed
    free = cv2.erode(free.view(np.uint8), np.ones((5, 5), np.uint8), borderValue=(0,))
    pixels, placed = tissue.pixels.copy(), []
    blur = PIXEL_BLUR * tissue.source_spacing_mm / WORKING_SPACING_MM
    for lesion in lesions:
        if not free.any():
            break
        row, column = divmod(int(rng.choice(np.flatnonzero(free))), free.shape[1])
        cv2.circle(free, (column, row), apart_mm, (0,), cv2.FILLED)
        centre = np.array([column, row]) * CELL + rng.integers(CELL, size=2)
        add_at(pixels, cv2.GaussianBlur(lesion.heights, (0, 0), blur) * noise[row, column], centre)
        placed.append(Placed(lesion, centre))
    return replace(tissue, pixels=pixels), placed


def add_at(image: np.ndarray, square: np.ndarray, centre: np.ndarray) -> None:
    """Add the part of `square` that falls on the image when centred at (x, y)."""
    left, top = centre - len(square) // 2
    target = image[max(top, 0) : top + len(square), max(left, 0) : left + len(square)]
    target += square[max(-top, 0) :, max(-left, 0) :][: target.shape[0], : target.shape[1]]
