"""Where the breast is: not air, padding, frames, labels or film edges."""

import cv2
import numpy as np

from mammo.errors import UnreadableImage
from mammo.images.mammogram import Mammogram

CELL_MM = 1.0
NARROWEST_BREAST_MM = 9  # labels and film edges hang on by less than this
WIDEST_LABEL_MM = 26
AIR_RELIEF = 0.06  # air is at least this even, as a share of its step up to tissue
CROP_SIDE_MM = 50  # an image narrower than this holds no whole breast


def breast_outline(mammogram: Mammogram, part: tuple[slice, slice] = np.s_[:, :]) -> np.ndarray:
    """True on the breast, on a grid of about 1 mm that covers the image, or that part of it."""
    grey, flat = _cells(mammogram.pixels[part], mammogram.spacing_mm)
    breast = ~flat
    if min(mammogram.pixels.shape) * mammogram.spacing_mm >= CROP_SIDE_MM and breast.any():
        flat |= _film_edges(grey)
        breast = _largest_bodies(~flat & (grey > _air_ceiling(grey, flat)))
    if not breast.any():
        raise UnreadableImage("no breast tissue found: the image is blank or holds only labels")
    return breast


def _cells(pixels: np.ndarray, spacing_mm: float) -> tuple[np.ndarray, np.ndarray]:
    """Each cell's grey level, and whether it lies in constant padding or a frame."""
    rows, columns = (max(round(side * spacing_mm / CELL_MM), 1) for side in pixels.shape)
    samples = cv2.resize(pixels, (2 * columns, 2 * rows), interpolation=cv2.INTER_NEAREST_EXACT)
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


def _film_edges(grey: np.ndarray) -> np.ndarray:
    """Clear film along a side: a nearly white band that ends in a straight, sudden step."""
    edges, span = np.zeros(grey.shape, bool), np.ptp(grey)
    for turns in range(4):
        rows = np.rot90(grey, turns)[: WIDEST_LABEL_MM + 3]
        white = (rows[:-3] > grey.min() + 0.8 * span).mean(axis=1) > 0.75
        steps = (rows[:-3] - rows[3:] > 0.15 * span).mean(axis=1) > 0.55
        if (ends := np.flatnonzero(white & steps)).size:
            np.rot90(edges, turns)[: ends[-1] + 2] = True
    return edges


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
    low = np.percentile(levels[exposed], 1)
    # Labels and clear film edges are brighter than any breast, but narrower.
    window = np.ones((WIDEST_LABEL_MM // 2,) * 2, np.uint8)
    bulk = cv2.erode(np.where(exposed, levels, low), window, borderValue=(float(low),))
    bulk = cv2.dilate(bulk, window)
    bright = exposed & (bulk >= low + 0.3 * (bulk.max() - low))
    if not bright.any():
        return -np.inf
    air = exposed & ~bright & (relief < 0.25 * np.median(relief[bright]))
    air &= levels < low + 0.5 * (bulk.max() - low)
    if air.sum() < 0.04 * exposed.sum():
        return -np.inf
    air_level = np.percentile(levels[air], 70)
    step = np.median(levels[bright]) - air_level
    if np.median(relief[air]) > AIR_RELIEF * step:
        return -np.inf
    return float(air_level + 0.1 * step)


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
