"""What the detection benchmarks share: a real PNG, and the cost of a whole command."""

import os
import shutil
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import imagecodecs
import psutil

from mammo.images import read

MAMMO = (sys.executable, "-m", "mammo")
MAMMOGRAMS = Path("dicom/mammograms")
PNG_SHAPE = (2294, 1914)
PNG_OPTIONS = ("--spacing-mm", "0.1")


@dataclass(frozen=True)
class Cost:
    wall_s: float
    cpu_s: float  # of the command and all its processes
    peak_mb: float  # their resident memory, summed; 0 unless watched


def real_png(data: Path, folder: Path) -> Path:
    """The paper's image size in 12 bits, cut from the GE file where it has most tissue."""
    pixels = read(data / MAMMOGRAMS / "ge_essential_jpeg_lossless.dcm").pixels
    rows, columns = PNG_SHAPE
    top = (pixels.shape[0] - rows) // 2
    band = pixels[top : top + rows]
    crop = max(band[:, :columns], band[:, -columns:], key=lambda part: part.mean())
    path = folder / "real.png"
    path.write_bytes(imagecodecs.png_encode(crop.copy()))
    return path


def copies(file: Path, count: int) -> Path:
    """A folder of `count` links to `file`. Only DICOM files are recognised as duplicates."""
    folder = file.with_name(f"{file.stem}-{count}")
    folder.mkdir()
    for number in range(count):
        (folder / f"{number:05}{file.suffix}").hardlink_to(file)
    return folder


def detect(inputs: Path, *options: str, resume: bool = False, watch_memory: bool = False) -> Cost:
    out = inputs.with_name("out")
    if not resume:
        shutil.rmtree(out, ignore_errors=True)
    return run((*MAMMO, "detect", inputs, "--out", out, *options), inputs.parent, watch_memory)


def run(command: Sequence[str | Path], folder: Path, watch_memory: bool = False) -> Cost:
    """Run a command with an empty Prefect profile, kept in `folder`."""
    environment = {k: v for k, v in os.environ.items() if not k.startswith("PREFECT")}
    environment |= {
        "PREFECT_HOME": str(folder / "prefect"),
        "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
        "PREFECT_SERVER_EPHEMERAL_STARTUP_TIMEOUT_SECONDS": "120",
        "DO_NOT_TRACK": "1",
    }
    before, start = os.times(), time.perf_counter()
    process = psutil.Popen(command, env=environment, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
    samples, ended = [0.0], threading.Event()

    def watch() -> None:
        while not ended.wait(0.25):
            with suppress(psutil.Error):
                family = process, *process.children(recursive=True)
                samples.append(sum(member.memory_info().rss for member in family) / 1e6)

    if watch_memory:
        threading.Thread(target=watch, daemon=True).start()
    output = process.communicate()
    wall_s, after = time.perf_counter() - start, os.times()
    ended.set()
    if process.returncode:
        raise RuntimeError(b"".join(output).decode())
    return Cost(wall_s, sum(after[2:4]) - sum(before[2:4]), max(samples))


def best(measure: Callable[[], Cost], repeats: int) -> Cost:
    costs = [measure() for _ in range(repeats)]
    return Cost(min(c.wall_s for c in costs), min(c.cpu_s for c in costs), costs[0].peak_mb)


def per_further(few: Cost, many: Cost, n_further: int) -> Cost:
    return Cost((many.wall_s - few.wall_s) / n_further, (many.cpu_s - few.cpu_s) / n_further, 0)
