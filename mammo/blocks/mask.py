"""Where the breast is: not air, padding, frames, labels or film edges."""

import cv2
import numpy as np

from mammo.errors import UnreadableImage
from mammo.images.mammogram import Mammogram

CELL_MM = 1.0
NARROWEST_BREAST_MM = 9  # labels and film edges hang on by less than this
CROP_SIDE_MM = 50  # an image narrower than this holds no whole breast


def breast_outline(mammogram: Mammogram) -> np.ndarray:
    """True on the breast, on a grid of about 1 mm that covers the whole image."""
    grey, flat = _cells(mammogram)
    breast = ~flat
    if min(grey.shape) * CELL_MM >= CROP_SIDE_MM and breast.any():
        breast = _largest_bodies(breast & (grey > _air_ceiling(grey, flat)))
    if not breast.any():
        raise UnreadableImage("no breast tissue found: the image is blank or holds only labels")
    return breast


def _cells(mammogram: Mammogram) -> tuple[np.ndarray, np.ndarray]:
    """Each cell's grey level, and whether it lies in constant padding or a frame."""
    rows, columns = (
        max(round(side * mammogram.spacing_mm / CELL_MM), 1) for side in mammogram.pixels.shape
    )
    samples = cv2.resize(
        mammogram.pixels, (2 * columns, 2 * rows), interpolation=cv2.INTER_NEAREST_EXACT
    )
    corners = [samples[y::2, x::2].astype(np.float32) for y in (0, 1) for x in (0, 1)]
    darkest, brightest = np.minimum.reduce(corners), np.maximum.reduce(corners)
    grey = np.add.reduce(corners) / 4
    constant = darkest == brightest
    # Smooth 8-bit film is constant here and there too, but not at the ends of its range.
    black = constant & (grey == darkest.min())
    white = constant & (grey == brightest.max())
    return grey, _touching_border(black) | _touching_border(white)


def _touching_border(cells: np.ndarray) -> np.ndarray:
    framed = np.pad(cells, 1, constant_values=True).astype(np.uint8)
    cv2.floodFill(framed, None, (0, 0), (2,))
    return framed[1:-1, 1:-1] == 2


def _air_ceiling(grey: np.ndarray, flat: np.ndarray) -> float:
    """The grey level that parts air from skin; below every cell where there is no air.

    Air is told from dark fat by having no texture, so tissue that fills the frame is kept.
    """
    smooth = cv2.blur(grey, (3, 3))
    window = np.ones((5, 5), np.uint8)
    relief = (cv2.dilate(smooth, window) - cv2.erode(smooth, window))[::2, ::2]
    levels, exposed = grey[::2, ::2], ~flat[::2, ::2]
    if not exposed.any():
        return -np.inf
    low, high = np.percentile(levels[exposed], [1, 95])
    bright = exposed & (levels >= low + 0.3 * (high - low))
    air = exposed & ~bright & (relief < 0.25 * np.median(relief[bright]))
    if air.sum() < 0.04 * exposed.sum():
        return -np.inf
    air_level = np.percentile(levels[air], 70)
    return float(air_level + 0.1 * (np.median(levels[bright]) - air_level))


def _largest_bodies(cells: np.ndarray) -> np.ndarray:
    """The largest compact region, and any of like size, with holes filled."""
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (NARROWEST_BREAST_MM,) * 2)
    # The image's own edge counts as outside, or a thin frame along it would survive.
    core = cv2.erode(cells.astype(np.uint8), disc, borderValue=(0,))
    count, labels, stats, _ = cv2.connectedComponentsWithStats(core, connectivity=4)
    if count == 1:
        return np.zeros_like(cells)
    areas = stats[:, cv2.CC_STAT_AREA]
    areas[0] = 0
    kept = (areas >= 0.5 * areas.max()).astype(np.uint8)[labels]
    return ~_touching_border(~cells | (cv2.dilate(kept, np.ones_like(disc)) == 0))
