"""Shapes on the 0.1 mm working grid. Lengths are pixels; heights are in units of noise."""

from dataclasses import dataclass

import cv2
import numpy as np

# A blob of the spot filter's own width must be this high for a response of one.
HEIGHT_PER_CONTRAST = 4.0


@dataclass(frozen=True)
class Lesion:
    kind: str
    heights: np.ndarray  # a square with an odd side, to add to the tissue
    parts: np.ndarray  # (n, 2) offsets (x, y) from the centre; a cluster's are its calcifications
    is_cluster: bool


def log_uniform(rng: np.random.Generator, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def direction(angle: float) -> np.ndarray:
    return np.array([np.cos(angle), np.sin(angle)])


def canvas(reach: float) -> np.ndarray:
    side = 2 * int(reach) + 1
    return np.zeros((side, side), np.float32)


def add_blob(
    heights: np.ndarray, offset: np.ndarray, along: float, across: float, angle: float, peak: float
) -> None:
    """Add an elliptical Gaussian with these two widths at `offset` from the centre."""
    centre = offset + len(heights) // 2
    reach = int(3 * max(along, across)) + 2
    x0, y0 = np.clip(centre.astype(int) - reach, 0, len(heights))
    x1, y1 = np.clip(centre.astype(int) + reach + 1, 0, len(heights))
    x, y = np.arange(x0, x1) - centre[0], np.arange(y0, y1)[:, None] - centre[1]
    cos, sin = direction(angle)
    distance = ((x * cos + y * sin) / along) ** 2 + ((y * cos - x * sin) / across) ** 2
    heights[y0:y1, x0:x1] += peak * np.exp(-distance / 2)


def mottle(rng: np.random.Generator, side: int, grain: float) -> np.ndarray:
    """Smooth noise of unit variance whose features are about `grain` pixels wide."""
    knots = max(int(side / grain), 3)
    coarse = rng.standard_normal((knots, knots), np.float32)
    return cv2.resize(coarse, (side, side), interpolation=cv2.INTER_CUBIC)


def winding_path(rng: np.random.Generator, length: int, winding: float) -> np.ndarray:
    """(length, 2) points one pixel apart on a smooth curve whose middle is at the origin."""
    knots = rng.normal(0, winding, length // 40 + 2).cumsum()
    angles = rng.uniform(0, 2 * np.pi) + np.interp(
        np.arange(length) / 40, np.arange(len(knots)), knots
    )
    path = np.cumsum(np.c_[np.cos(angles), np.sin(angles)], axis=0)
    return path - path[length // 2]


def distance_from(path: np.ndarray, side: int) -> np.ndarray:
    """Each pixel's distance from a path through a square canvas."""
    off_path = np.ones((side, side), np.uint8)
    cv2.polylines(off_path, [np.rint(path + side // 2).astype(np.int32)], False, (0,))
    return cv2.distanceTransform(off_path, cv2.DIST_L2, 5)
