"""Marks for a PACS: a Mammography CAD SR and a presentation state for each study."""

from mammo.reports.dicom.sources import refusal
from mammo.reports.dicom.study import write_study

__all__ = ["refusal", "write_study"]
