"""What each command is asked to do, and what it answers."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True, kw_only=True)
class Request:
    out: Path
    interval: tuple[float, float] | None = None
    prevalence: float | None = None


@dataclass(frozen=True, kw_only=True)
class DetectRequest(Request):
    inputs: tuple[Path, ...]
    model: Path | None = None
    spacing_mm: float | None = None
    dicom: bool = False


@dataclass(frozen=True, kw_only=True)
class TrainRequest(Request):
    datasets: tuple[Path, ...]
    config: str = "default"  # a preset's name or a TOML file


@dataclass(frozen=True, kw_only=True)
class RetrainRequest(Request):
    run: Path
    datasets: tuple[Path, ...] = ()
    config: str | None = None  # None keeps the run's own


@dataclass(frozen=True, kw_only=True)
class EvaluateRequest(TrainRequest):
    model: Path | None = None


@dataclass(frozen=True)
class Summary:
    line: str  # counts only: no file name or patient attribute, since Prefect keeps it
    report: Path | None = None
    exit_status: int = 0
    notes: tuple[str, ...] = ()  # for the terminal alone
