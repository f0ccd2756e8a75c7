"""DICOM output for each study of a batch, written again only when the study's results change."""

import hashlib
import json
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from mammo.batch import Runner
from mammo.detection.operating_point import OperatingPoint
from mammo.detection.result import ImageResult
from mammo.files import write_text
from mammo.jobs.detect_batch import Batch
from mammo.jobs.detect_work import Entry
from mammo.reports.dicom import refusal, write_study
from mammo.reports.dicom.sources import REFUSED


@dataclass(frozen=True)
class WriteStudy:
    out: Path
    receipts: Path
    point: OperatingPoint
    model_name: str
    fingerprint: str

    def __call__(self, results: Sequence[ImageResult]) -> dict[str, str]:
        study = results[0].header.study
        receipt = self.receipts / f"{_digest(study)}.json"
        content = _digest((self.point, self.model_name, self.fingerprint, results))
        with suppress(OSError, ValueError):
            written, reasons = json.loads(receipt.read_bytes())
            if written == content and (self.out / "dicom" / study / "sr.dcm").exists():
                return reasons
        receipt.unlink(missing_ok=True)
        reasons = write_study(self.out, results, self.point, self.model_name, self.fingerprint)
        write_text(receipt, json.dumps([content, reasons]))
        return reasons


@dataclass(frozen=True)
class Studies(Sequence[Any]):
    """Loads a study's results only when its chunk is due, so that memory stays bounded."""

    batch: Batch
    members: list[list[Entry]]

    def __len__(self) -> int:
        return len(self.members)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return [self[i] for i in range(len(self))[index]]
        return [self.batch.result(entry) for entry in self.members[index]]


def write_dicom(batch: Batch, work: WriteStudy, runner: Runner) -> tuple[dict[str, str], int]:
    """Return why each file that is left out is, and the number of studies that failed."""
    members: dict[str, list[Entry]] = defaultdict(list)
    reasons: dict[str, str] = {}
    for entry in batch.entries:
        if batch.headers.status(entry) == "skipped":
            continue
        if study := batch.header(entry).study:
            members[study].append(entry)
        elif (result := batch.result(entry)).status == "ok":
            reasons[entry.image] = refusal(result)
    studies = Studies(batch, list(members.values()))
    n_failed = 0
    outcomes = runner.map("Writing DICOM", work, studies)
    for entries, outcome in zip(studies.members, outcomes, strict=True):
        if outcome.status == "ok":
            reasons.update(outcome.payload)
        else:
            reasons.update((entry.image, REFUSED + outcome.reason) for entry in entries)
            n_failed += 1
    return reasons, n_failed


def _digest(value: object) -> str:
    return hashlib.sha256(ascii(value).encode()).hexdigest()[:32]
