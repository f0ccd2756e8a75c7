"""Simulated microcalcification clusters, from obvious to barely visible."""

from dataclasses import dataclass

import numpy as np

from mammo.simulate.drawing import (
    HEIGHT_PER_CONTRAST,
    Lesion,
    add_blob,
    canvas,
    direction,
    log_uniform,
)


@dataclass(frozen=True)
class Morphology:
    share: float
    width: tuple[float, float]  # of a typical calcification: Gaussian sigma in pixels
    variety: float  # log standard deviation of size and contrast within a cluster
    longest: float  # greatest length over width
    most_lobes: int
    count: tuple[int, int]
    gap: tuple[float, float]  # about the pixels between neighbours
    contrast: tuple[float, float]  # of a typical calcification, in units of noise


MORPHOLOGIES = {
    "punctate": Morphology(0.11, (0.6, 1.4), 0.25, 1.3, 1, (6, 22), (3, 9), (5, 18)),
    "amorphous": Morphology(0.14, (0.8, 1.9), 0.25, 1.7, 2, (9, 50), (2, 7), (3.5, 7.5)),
    "pleomorphic": Morphology(0.3, (0.8, 2.0), 0.42, 2.0, 3, (6, 40), (2, 8.5), (4, 16)),
    "linear": Morphology(0.12, (0.7, 1.4), 0.35, 4.0, 2, (7, 35), (3, 8.5), (4.5, 16)),
    "tight": Morphology(0.11, (0.55, 1.2), 0.3, 1.7, 1, (6, 24), (1.5, 2.6), (4.5, 13)),
    "loose": Morphology(0.12, (0.8, 1.9), 0.5, 1.8, 2, (14, 45), (7, 12), (3.2, 7)),
    "extensive": Morphology(0.1, (0.7, 1.7), 0.42, 3.0, 2, (50, 400), (3, 8), (4, 16)),
}
WIDEST_SPREAD = 65


def draw_cluster(
    rng: np.random.Generator,
    kind: str | None = None,
    contrast: float | None = None,
    count: int | None = None,
) -> Lesion:
    """A random cluster; whatever is not given is drawn too."""
    if kind is None:
        kind = str(rng.choice(list(MORPHOLOGIES), p=[m.share for m in MORPHOLOGIES.values()]))
    shape = MORPHOLOGIES[kind]
    count = count or round(log_uniform(rng, *shape.count))
    contrast = contrast or log_uniform(rng, *shape.contrast)
    width, duct = log_uniform(rng, *shape.width), rng.uniform(0, np.pi)
    spread = min(log_uniform(rng, *shape.gap) * count**0.45, WIDEST_SPREAD)
    spots = _scatter(rng, count, spread, duct, stretch=3.0 if kind == "linear" else 2.0)
    heights = canvas(np.abs(spots).max() + 30)
    for spot in spots:
        size = rng.normal(0, shape.variety)
        across = np.clip(width * np.exp(0.6 * size), 0.5, 3)
        peak = HEIGHT_PER_CONTRAST * contrast * np.exp(0.8 * size + rng.normal(0, 0.18))
        angle = rng.normal(duct, 0.6 if kind == "linear" else 10)
        along = min(across * log_uniform(rng, 1, shape.longest), 6)
        add_blob(heights, spot, along, across, angle, peak)
        for _ in range(rng.integers(shape.most_lobes)):
            lobe = spot + direction(rng.uniform(0, 2 * np.pi)) * along * rng.uniform(1, 2.2)
            add_blob(heights, lobe, across, across * 0.8, angle, peak * rng.uniform(0.2, 0.6))
    if rng.random() < 0.4:  # the faint density in which many clusters lie
        add_blob(heights, np.zeros(2), spread * 0.7, spread * 0.5, duct, rng.uniform(0, 14))
    return Lesion(kind, heights, spots, is_cluster=True)


def _scatter(
    rng: np.random.Generator, count: int, spread: float, angle: float, stretch: float
) -> np.ndarray:
    """Positions in an elongated cloud, some of them in tight clumps as in a lobule."""
    aspect = np.sqrt(log_uniform(rng, 1, stretch))
    points = np.clip(rng.standard_normal((count, 2)), -2, 2) * [spread * aspect, spread / aspect]
    clumped = rng.random(count) < rng.uniform(0, 0.5)
    points[clumped] = rng.choice(points[: 3 + count // 8], clumped.sum()) + rng.normal(
        0, min(spread, 7), (clumped.sum(), 2)
    )
    cos, sin = direction(angle)
    return (points - points.mean(axis=0)) @ np.array([[cos, sin], [-sin, cos]])
