"""What each further image costs `mammo detect`, report included, beside decoding it."""

import tempfile
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path

import imagecodecs
import numpy as np
import psutil
import pydicom
from pydicom.encaps import get_frame
from pydicom.uid import generate_uid

from benchmarks.detect_harness import (
    MAMMOGRAMS,
    PNG_OPTIONS,
    Cost,
    best,
    copies,
    detect,
    per_further,
    real_png,
)
from benchmarks.ratio import Ratio, cpu_seconds, report
from mammo.blocks.mask import breast_outline
from mammo.images import read

N_FEW, N_PNG = 4, 124
DICOM_SECONDS = 4  # of decoding, for each file's batch
DECODERS = ("jpeg8", "ljpeg", "jpegsof3", "jpegls", "jpeg2k", "htj2k")


def measure(data: Path) -> Iterator[Ratio]:
    with tempfile.TemporaryDirectory() as scratch:
        png = real_png(data, Path(scratch))
        batches = copies(png, N_FEW), copies(png, N_PNG)
        one, two = (further_png(*batches, n_cores) for n_cores in (1, 2))
        decoding_s = cpu_seconds(partial(imagecodecs.png_decode, png.read_bytes()), 15)
        yield Ratio(
            "`detect`, CPU per further 1914 x 2294 PNG",
            1e3 * one.cpu_s, "imagecodecs", 1e3 * decoding_s, "ms", at_most=2,
        )  # fmt: skip
        yield Ratio(
            "`detect` on two cores",
            1 / two.wall_s, "one core", 1 / one.wall_s, "images/s", at_least=1.8,
        )  # fmt: skip
        analysis_s_per_mm2 = (one.cpu_s - decoding_s) / tissue_mm2(png, 0.1)
        for file in sorted((data / MAMMOGRAMS).iterdir()):
            yield further_dicom(file, Path(scratch), analysis_s_per_mm2)


def further_png(few: Path, many: Path, n_cores: int) -> Cost:
    this = psutil.Process()
    cores = this.cpu_affinity()
    this.cpu_affinity(cores[:n_cores])  # the command inherits it
    try:
        costs = [best(partial(detect, f, "--no-prefect", *PNG_OPTIONS), 2) for f in (few, many)]
    finally:
        this.cpu_affinity(cores)
    return per_further(costs[0], costs[1], N_PNG - N_FEW)


def further_dicom(file: Path, scratch: Path, analysis_s_per_mm2: float) -> Ratio:
    dataset = pydicom.dcmread(file)
    decoder, decoding_s = fastest_decoder(get_frame(dataset.PixelData, 0, number_of_frames=1))
    n_further = max(3, min(40, round(DICOM_SECONDS / decoding_s)))
    costs = []
    for count in (1, 1 + n_further):
        folder = scratch / f"{file.stem}-{count}"
        folder.mkdir()
        for number in range(count):
            dataset.SOPInstanceUID = generate_uid()
            dataset.save_as(folder / f"{number}.dcm")
        costs.append(detect(folder, "--no-prefect", "--workers", "1"))
    megapixels = dataset.Rows * dataset.Columns / 1e6
    syntax = dataset.file_meta.TransferSyntaxUID.keyword
    return Ratio(
        f"`detect`, CPU per further {megapixels:.0f}-megapixel DICOM ({syntax})",
        1e3 * per_further(costs[0], costs[1], n_further).cpu_s,
        f"1.3 x {decoder} ({1e3 * decoding_s:.0f} ms), plus the PNG's analysis by tissue area",
        1e3 * (1.3 * decoding_s + analysis_s_per_mm2 * tissue_mm2(file)),
        "ms",
        at_most=1,
    )


def fastest_decoder(frame: bytes) -> tuple[str, float]:
    seconds, reference = {}, None
    for name in DECODERS:
        decode = partial(getattr(imagecodecs, f"{name}_decode"), frame)
        with suppress(RuntimeError, ValueError):  # it is for another format
            pixels = decode()
            reference = pixels if reference is None else reference
            if np.array_equal(pixels, reference):  # some return nonsense instead of raising
                seconds[name] = cpu_seconds(decode, 2)
    return min(seconds.items(), key=lambda pair: pair[1])


def tissue_mm2(file: Path, spacing_mm: float | None = None) -> float:
    mammogram = read(file, spacing_mm)
    return breast_outline(mammogram).mean() * mammogram.pixels.size * mammogram.spacing_mm**2


if __name__ == "__main__":
    report(measure)
