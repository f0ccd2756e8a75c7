"""Simulated things that a detector mistakes for clusters."""

from collections.abc import Callable

import cv2
import numpy as np

from mammo.blocks.tissue import CELL
from mammo.simulate.drawing import (
    HEIGHT_PER_CONTRAST,
    Lesion,
    add_blob,
    canvas,
    direction,
    distance_from,
    log_uniform,
    mottle,
    winding_path,
)


def draw_lookalike(rng: np.random.Generator, kind: str | None = None) -> Lesion:
    if kind is None:
        kind = str(rng.choice(list(LOOKALIKES), p=[share for _, share in LOOKALIKES.values()]))
    heights = HEIGHT_PER_CONTRAST * LOOKALIKES[kind][0](rng)
    bright = cv2.dilate(heights, np.ones((CELL, CELL), np.uint8))[::CELL, ::CELL]
    parts = CELL * np.argwhere(bright >= 0.2 * bright.max())[:, ::-1] - len(heights) // 2
    return Lesion(kind, heights, parts, is_cluster=False)


def _artery(rng: np.random.Generator) -> np.ndarray:
    """A tube's wall seen in projection, so brightest at its edges, and calcified in patches."""
    length = int(rng.uniform(160, 340))
    side, radius = length + 41, log_uniform(rng, 2.5, 13)
    distance = distance_from(winding_path(rng, length, rng.uniform(0.05, 0.4)), side) / radius
    lumen = np.sqrt(np.maximum(1 - distance**2, 0))
    wall = np.sqrt(np.maximum((1 + 1.2 / radius) ** 2 - distance**2, 0)) - lumen
    plaques = (
        mottle(rng, side, rng.uniform(2.5, 5))
        + rng.uniform(0.3, 1) * mottle(rng, side, 12)
        + rng.uniform(0.3, 1.2) * mottle(rng, side, 50)
    )
    calcium = np.clip(plaques / 2 + rng.uniform(-0.1, 0.9), 0, 1.5) * wall / wall.max()
    blood = rng.uniform(0, 0.5) * radius * lumen
    return cv2.GaussianBlur(calcium * log_uniform(rng, 4, 22) + blood, (0, 0), 0.7)


def _coarse(rng: np.random.Generator, hollow: bool = False) -> np.ndarray:
    radius = log_uniform(rng, 4.5, 22)
    side = 2 * int(2 * radius) + 11
    y, x = np.indices((side, side)) - side // 2
    aspect = rng.uniform(0.75, 1.3)
    distance = np.hypot(x * aspect, y / aspect) / radius
    distance = distance + rng.uniform(0, 0.1 if hollow else 0.25) * mottle(rng, side, radius / 1.5)
    body = np.sqrt(np.maximum(1 - distance**2, 0))
    if hollow:
        body = 2 * (body - np.sqrt(np.maximum(rng.uniform(0.5, 0.85) - distance**2, 0)))
    body *= np.maximum(1 + rng.uniform(0.03, 0.25) * mottle(rng, side, 4), 0)
    return cv2.GaussianBlur(body.astype(np.float32), (0, 0), 0.8) * log_uniform(rng, 11, 60)


def _rim(rng: np.random.Generator) -> np.ndarray:
    return _coarse(rng, hollow=True)


def _dystrophic(rng: np.random.Generator) -> np.ndarray:
    """A large, dense and ragged calcification, as in a scar or an old fibroadenoma."""
    radius = log_uniform(rng, 15, 55)
    side = 2 * int(1.6 * radius) + 11
    y, x = np.indices((side, side)) - side // 2
    aspect = log_uniform(rng, 0.6, 1.7)
    envelope = 1 - (np.hypot(x * aspect, y / aspect) / radius) ** 2
    body = envelope + 0.5 * mottle(rng, side, rng.uniform(6, 16)) + 0.2 * mottle(rng, side, 4)
    body = np.sqrt(np.maximum(body, 0)).astype(np.float32)
    return cv2.GaussianBlur(body, (0, 0), 0.8) * log_uniform(rng, 18, 70)


def _dots(rng: np.random.Generator) -> np.ndarray:
    """One to three benign calcifications, too few or too far apart to be a cluster."""
    heights = canvas(70)
    turn, count = rng.uniform(0, 2 * np.pi), rng.integers(1, 4)
    for index in range(count):
        offset = direction(turn + 2 * np.pi * index / count) * rng.uniform(10 * count, 55)
        width = log_uniform(rng, 0.8, 2.8)
        add_blob(heights, offset, width, width * 0.9, turn, log_uniform(rng, 5, 30))
    return heights


def _dust(rng: np.random.Generator) -> np.ndarray:
    """Specks on a film or screen, sharper than anything that X-rays drew."""
    heights = canvas(45)
    for _ in range(rng.integers(1, 6)):
        along = 0.45 * log_uniform(rng, 1, 2.5)
        peak = log_uniform(rng, 15, 120)
        add_blob(heights, rng.uniform(-38, 38, 2), along, 0.42, rng.uniform(0, np.pi), peak)
    return heights


def _fibres(rng: np.random.Generator) -> np.ndarray:
    heights = canvas(80)
    for _ in range(rng.integers(2, 7)):
        path = winding_path(rng, 120, 0.2) + rng.normal(0, 8, 2)
        profile = np.exp(-((distance_from(path, len(heights)) / rng.uniform(1.4, 4)) ** 2))
        heights += profile * log_uniform(rng, 1.5, 6)
    fading = cv2.getGaussianKernel(len(heights), 28, cv2.CV_32F)
    return cv2.GaussianBlur(heights, (0, 0), 0.7) * (fading @ fading.T) / fading.max() ** 2


def _clip(rng: np.random.Generator) -> np.ndarray:
    """Metal: a biopsy clip, a wire or a skin marker."""
    path = winding_path(rng, int(log_uniform(rng, 12, 90)), rng.uniform(0, 3))
    metal = distance_from(path, 111) < rng.uniform(1.2, 4)
    return cv2.GaussianBlur(metal.astype(np.float32), (0, 0), 0.8) * log_uniform(rng, 40, 150)


# How each kind is drawn, and its share of the draws.
LOOKALIKES: dict[str, tuple[Callable[[np.random.Generator], np.ndarray], float]] = {
    "artery": (_artery, 0.28),
    "coarse": (_coarse, 0.12),
    "rim": (_rim, 0.12),
    "dystrophic": (_dystrophic, 0.06),
    "dots": (_dots, 0.12),
    "dust": (_dust, 0.14),
    "fibres": (_fibres, 0.1),
    "clip": (_clip, 0.06),
}
