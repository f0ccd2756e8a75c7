"""A DICOM file as a source of a header and pixels."""

import zlib
from typing import BinaryIO

from pydicom.uid import DeflatedExplicitVRLittleEndian

from mammo.errors import NotAMammogram, UnreadableImage
from mammo.images.dicom import identity, stored
from mammo.images.dicom.intensity import to_attenuation
from mammo.images.dicom.layout import MAX_BYTES_READ, PixelData, parse
from mammo.images.dicom.tags import Tags
from mammo.images.mammogram import Header
from mammo.images.source import Decoded, check_size
from mammo.images.spacing import is_plausible

DIGEST_BYTES = 16384  # a few rows


class DicomFile:
    def __init__(self, file: BinaryIO, size: int) -> None:
        self.file, self.size = file, size
        meta, self.tags, self.syntax, self.pixel_data = parse(file, size)
        tags = self.tags
        sop_class = tags.text("SOPClassUID") or meta.text("MediaStorageSOPClassUID")
        view, view_label = identity.view_and_label(tags)
        patient, study = tags.name("PatientID"), tags.text("StudyInstanceUID")
        side = (tags.text("ImageLaterality") or tags.text("Laterality")).upper()[:1]
        sources = tags.items("SourceImageSequence")
        moment = tags.text("IrradiationEventUID") or _acquisition_time(tags)
        self.spacing_mm = _spacing_mm(tags)
        self.header = Header(
            kind="DICOM",
            rows=tags.short("Rows") or 0,
            columns=tags.short("Columns") or 0,
            bits=tags.short("BitsStored") or tags.short("BitsAllocated") or 0,
            patient=patient,
            study=study,
            series=tags.text("SeriesInstanceUID"),
            sop_instance=tags.text("SOPInstanceUID"),
            sop_class=sop_class,
            side=side,
            view=view,
            view_label=view_label,
            scanner=f"{tags.name('Manufacturer')} {tags.name('ManufacturerModelName')}".strip(),
            raw=identity.is_raw(tags, sop_class),
            source_instance=sources[0].text("ReferencedSOPInstanceUID") if sources else "",
            exposure=f"{study} {side} {view} {moment}" if study and moment else "",
            transfer_syntax=self.syntax,
            pixel_digest=_digest(self.pixel_data) if self.pixel_data else "",
        )

    def check(self) -> None:
        header = self.header
        if reason := identity.why_not_a_mammogram(self.tags, header.sop_class, header.view):
            raise NotAMammogram(reason)
        if self.pixel_data is None:
            if header.sop_class in identity.POSSIBLE_CLASSES or header.rows or not header.series:
                raise UnreadableImage("no pixel data: the file is truncated, or a header alone")
            raise NotAMammogram("a DICOM object with no image")
        check_size(header)
        stored.check(self.tags, self.syntax, self.pixel_data)

    def decode(self) -> Decoded:
        pixel_data = self.pixel_data
        if self.syntax == DeflatedExplicitVRLittleEndian:
            pixel_data = parse(self.file, self.size, MAX_BYTES_READ).pixel_data
        assert pixel_data is not None
        values = stored.decode(self.tags, self.syntax, pixel_data)
        return to_attenuation(values, self.tags, self.header.raw)


def _acquisition_time(tags: Tags) -> str:
    return tags.text("AcquisitionDateTime")[8:14] or tags.text("AcquisitionTime")[:6]


def _digest(pixel_data: PixelData) -> str:
    """Tells apart different images that were given one UID."""
    stream, start, length, available = pixel_data
    length = min(length, available)
    stream.seek(start + max(length - DIGEST_BYTES, 0) // 2)
    return f"{length}-{zlib.crc32(stream.read(min(length, DIGEST_BYTES))):x}"


def _spacing_mm(tags: Tags) -> tuple[float, float] | None:
    """The spacing at the breast, between rows and between columns (PS3.3, 10.7)."""
    stated = _plausible_pair(tags, "PixelSpacing")
    at_detector = _plausible_pair(tags, "ImagerPixelSpacing") or _plausible_pair(
        tags, "NominalScannedPixelSpacing"
    )
    if at_detector is None:
        return stated
    # A PixelSpacing that merely repeats the detector's has not been calibrated.
    if stated and (
        tags.text("PixelSpacingCalibrationType") or abs(stated[0] / at_detector[0] - 1) > 0.01
    ):
        return stated
    magnification = tags.number("EstimatedRadiographicMagnificationFactor", 1)
    if not 1 <= magnification <= 4:
        magnification = 1
    return at_detector[0] / magnification, at_detector[1] / magnification


def _plausible_pair(tags: Tags, keyword: str) -> tuple[float, float] | None:
    values = tags.numbers(keyword)
    return (values[0], values[-1]) if values and all(map(is_plausible, values)) else None
