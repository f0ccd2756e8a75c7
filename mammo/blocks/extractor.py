"""The description of a feature extractor, and what it yields. Light enough for any process."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

# Raise this with any change that moves a feature: features of two versions are never mixed.
EXTRACTOR_VERSION = 1
BLOCK = 100  # working pixels
BLOCK_MM = 10.0

FEATURE_NAMES = {
    "paper": (
        "average_density", "density_variance", "energy_variance",
        "block_activity", "spectral_entropy",
    ),
    "spots": (
        "certainty_1", "certainty_2", "certainty_3", "certainty_4", "certainty_6", "certainty_10",
        "count_1mm", "count_2mm", "count_6mm", "count_10mm", "sure_count", "third_distance",
        "contrast_1", "contrast_3", "contrast_6", "contrast_mean", "length", "width",
        "count_near", "count_far", "artery_here", "artery_share", "artery_near",
        "line_beyond", "coarse_share", "coarse_here", "dust_share", "busyness", "relief",
    ),
}  # fmt: skip


@dataclass(frozen=True)
class Extractor:
    features: Literal["spots", "paper"] = "spots"
    overlap: bool = True
    version: int = EXTRACTOR_VERSION

    @property
    def names(self) -> tuple[str, ...]:
        return FEATURE_NAMES[self.features]

    @property
    def stride(self) -> int:
        return BLOCK // 2 if self.overlap else BLOCK


@dataclass(frozen=True)
class Blocks:
    """All that is kept of an image. Positions are (x, y) in the file's pixels."""

    centres: np.ndarray  # (n, 2)
    anchors: np.ndarray  # (n, 2): the middle of each block's densest group of spots
    evidence: np.ndarray  # (n,): about how many calcifications lie there
    features: np.ndarray  # (n, d)
    spots: np.ndarray  # (m, 3) in row order: x, y and the chance of being a microcalcification
    spacing_mm: float
    far_corner: np.ndarray  # (2,): the last pixel of the tissue's bounding box
