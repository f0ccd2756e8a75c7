"""Lenient, quick access to the values of the elements that pydicom has read.

A `Dataset` converts values strictly, and slowly for an inventory. A research export may well hold
malformed ones, so the elements stay raw here and only those asked for are converted.
"""

from __future__ import annotations

import math
import struct
from collections.abc import Iterable
from contextlib import suppress

from pydicom.charset import convert_encodings, decode_bytes
from pydicom.dataelem import DataElement, RawDataElement
from pydicom.tag import Tag
from pydicom.valuerep import TEXT_VR_DELIMS
from pydicom.values import convert_SQ

# What pydicom raises where elements are cut short or damaged.
BROKEN_ELEMENT = (OSError, EOFError, ValueError, struct.error)

# Passing over all other elements is what makes reading quick. Asking for one is a KeyError.
_KEYWORDS = """
    FileMetaInformationGroupLength MediaStorageSOPClassUID TransferSyntaxUID SpecificCharacterSet
    ImageType SOPClassUID SOPInstanceUID AcquisitionDateTime AcquisitionTime Modality
    ConversionType PresentationIntentType Manufacturer CodeValue SeriesDescription
    ManufacturerModelName ReferencedSOPInstanceUID SourceImageSequence IrradiationEventUID
    PatientID BodyPartExamined EstimatedRadiographicMagnificationFactor ImagerPixelSpacing
    NominalScannedPixelSpacing ViewPosition StudyInstanceUID SeriesInstanceUID Laterality
    ImageLaterality SamplesPerPixel PhotometricInterpretation PlanarConfiguration NumberOfFrames
    Rows Columns PixelSpacing BitsAllocated BitsStored HighBit PixelRepresentation
    PixelPaddingValue PixelPaddingRangeLimit QualityControlImage PixelSpacingCalibrationType
    PixelIntensityRelationship PixelIntensityRelationshipSign WindowCenter WindowWidth
    RescaleIntercept RescaleSlope VOILUTFunction BreastImplantPresent LUTDescriptor LUTData
    VOILUTSequence ViewCodeSequence ViewModifierCodeSequence PresentationLUTShape
"""
TAGS = {keyword: int(Tag(keyword)) for keyword in _KEYWORDS.split()}


class Tags:
    """A data set in which a missing or malformed value reads as empty."""

    def __init__(self, elements: Iterable[RawDataElement | DataElement], order: str) -> None:
        self.order = order
        self._elements = {int(element.tag): element for element in elements}

    def __contains__(self, keyword: str) -> bool:
        return TAGS[keyword] in self._elements

    def data(self, keyword: str) -> bytes:
        element = self._elements.get(TAGS[keyword])
        if not isinstance(element, RawDataElement) or not element.value:
            return b""
        return element.value if len(element.value) == element.length else b""

    def text(self, keyword: str) -> str:
        """A code string, UID, date or number as written: these are ASCII."""
        return self.data(keyword).decode("ascii", "replace").strip("\0 ")

    def name(self, keyword: str) -> str:
        """Free text, in the file's character set."""
        encodings = convert_encodings(self.text("SpecificCharacterSet").split("\\"))
        return decode_bytes(self.data(keyword), encodings, TEXT_VR_DELIMS).strip("\0 ")

    def numbers(self, keyword: str) -> list[float]:
        text = self.text(keyword)
        try:
            values = [float(part) for part in text.replace(",", ".").split("\\")] if text else []
        except ValueError:
            return []
        return values if all(map(math.isfinite, values)) else []

    def number(self, keyword: str, default: float) -> float:
        return next(iter(self.numbers(keyword)), default)

    def short(self, keyword: str, signed: bool = False) -> int | None:
        """The first value of a US or SS attribute."""
        data = self.data(keyword)[:2]
        if not data:
            return None
        return int.from_bytes(data, "little" if self.order == "<" else "big", signed=signed)

    def items(self, keyword: str) -> list[Tags]:
        element = self._elements.get(TAGS[keyword])
        # A sequence of undefined length has been read already, to find its end.
        items = element.value if isinstance(element, DataElement) else ()
        if isinstance(element, RawDataElement) and element.length:
            with suppress(*BROKEN_ELEMENT):
                items = convert_SQ(self.data(keyword), element.is_implicit_VR, self.order == "<")
        return [Tags(item.values(), self.order) for item in items]
