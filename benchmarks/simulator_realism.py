"""Compare simulated clusters with real ones by their spots, and write the table into the manual.

python -m benchmarks.simulator_realism [DATA_FOLDER]
"""

import sys
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks.pages import DOCS, markdown, rewrite
from benchmarks.ratio import DEFAULT_DATA
from mammo.blocks.noise import measure_texture
from mammo.blocks.peaks import find_peaks
from mammo.blocks.tissue import CELL, cut_tissue
from mammo.images import read
from mammo.simulate.clusters import draw_cluster
from mammo.simulate.insertion import insert_lesions
from models.cbis_crops import list_crops

STATISTICS = (
    "Contrast of the strongest peak", "Of the third", "Of the tenth",
    "Peaks with a contrast over 4.5", "Spread of the strongest five, mm",
)  # fmt: skip
TYPICAL_CROP_MM, CROP_SPACING_MM = 15, 0.05


def describe(points: np.ndarray, contrasts: np.ndarray) -> list[float]:
    order = np.argsort(-contrasts)
    ranked = np.pad(contrasts[order], (0, 10))
    spread_mm = np.sqrt(points[order[:5]].var(axis=0).sum()) / CELL
    return [*ranked[[0, 2, 9]], (contrasts > 4.5).sum(), spread_mm]


def real(data: Path) -> list[list[float]]:
    tissues = (cut_tissue(read(c.path, c.spacing_mm)) for c in list_crops(data) if c.is_cluster)
    return [describe(*find_peaks(tissue, measure_texture(tissue))) for tissue in tissues]


def simulated(data: Path) -> list[list[float]]:
    film = cut_tissue(read(data / "native-truth" / "C_0238_1.LEFT_CC.jpg", 0.1))
    film = replace(film, source_spacing_mm=CROP_SPACING_MM)
    noise, rng, described = measure_texture(film).noise, np.random.default_rng(0), []
    for _ in range(30):
        altered, placed = insert_lesions(film, noise, (draw_cluster(rng) for _ in range(20)), rng)
        points, contrasts = find_peaks(altered, measure_texture(altered))
        for each in placed:
            near = np.abs(points - each.centre).max(axis=1) < CELL * TYPICAL_CROP_MM / 2
            described.append(describe(points[near], contrasts[near]))
    return described


if __name__ == "__main__":
    folder = Path(sys.argv[1]) if len(sys.argv) > 1 else DEFAULT_DATA
    samples = {"Real": real(folder), "Simulated": simulated(folder)}
    columns = [
        [f"{mid:.1f} ({low:.1f} to {high:.1f})" for low, mid, high in quantiles.T]
        for quantiles in (np.percentile(s, [10, 50, 90], axis=0) for s in samples.values())
    ]
    head = ["", *(f"{name}, {len(sample)} clusters" for name, sample in samples.items())]
    table = markdown(head, list(zip(STATISTICS, *columns, strict=True)))
    rewrite(DOCS / "detector.md", {"simulator": table})
