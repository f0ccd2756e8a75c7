"""Lenient, quick access to a DICOM file's attributes.

pydicom splits the file into elements. Its conversion of values is bypassed: that costs more
than the parsing, and raises on malformed values that a research export may well hold.
"""

from __future__ import annotations

import io
import math
import zlib
from functools import cache
from typing import Any, BinaryIO, NamedTuple

from pydicom.dataelem import RawDataElement
from pydicom.dataset import Dataset
from pydicom.filereader import data_element_generator
from pydicom.tag import Tag
from pydicom.uid import DeflatedExplicitVRLittleEndian, ExplicitVRBigEndian

from mammo.errors import UnreadableImage

PIXEL_DATA = 0x7FE00010
UNDEFINED_LENGTH = 0xFFFFFFFF
MAX_INFLATED_BYTES = 420_000_000  # 100 megapixels of 32 bits, and a header
INFLATED_HEADER_BYTES = 1 << 20


@cache
def _tag(keyword: str) -> int:
    return int(Tag(keyword))


class Tags:
    """One data set. A missing or malformed value reads as empty."""

    def __init__(self, elements: dict[int, Any]) -> None:
        self._elements = elements

    def __contains__(self, keyword: str) -> bool:
        return _tag(keyword) in self._elements

    def data(self, keyword: str) -> bytes:
        element = self._elements.get(_tag(keyword))
        return element.value if element is not None and isinstance(element.value, bytes) else b""

    def text(self, keyword: str) -> str:
        """A code string, UID, date or number as written: these are ASCII."""
        return self.data(keyword).decode("ascii", "replace").strip("\0 ")

    def name(self, keyword: str) -> str:
        """Free text, in the file's character set."""
        if self.data(keyword).isascii() and b"\x1b" not in self.data(keyword):
            return self.text(keyword)
        return str(self._converted(keyword))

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
        little = self._elements[_tag(keyword)].is_little_endian
        return int.from_bytes(data, "little" if little else "big", signed=signed)

    def items(self, keyword: str) -> list[Tags]:
        if keyword not in self:
            return []
        element = self._elements[_tag(keyword)]
        if not isinstance(element, RawDataElement):
            return [Tags({int(tag): value for tag, value in item.items()}) for item in element]
        stream, items = io.BytesIO(element.value or b""), []
        # A sequence that an anonymiser left as UN is implicit little endian inside.
        unknown = element.VR == "UN"
        implicit, little = unknown or element.is_implicit_VR, unknown or element.is_little_endian
        while len(start := stream.read(8)) == 8:
            length = int.from_bytes(start[4:], "little" if little else "big")
            body = stream if length == UNDEFINED_LENGTH else io.BytesIO(stream.read(length))
            items.append(Tags(_elements(body, implicit, little)))
        return items

    def _converted(self, keyword: str) -> Any:
        return Dataset(self._elements).get(keyword)  # type: ignore[arg-type]


class PixelData(NamedTuple):
    stream: BinaryIO
    start: int
    length: int  # UNDEFINED_LENGTH where the pixels are compressed
    available: int  # bytes from `start` to the end of the file


class Parsed(NamedTuple):
    meta: Tags
    tags: Tags
    syntax: str
    pixel_data: PixelData | None


def parse(file: BinaryIO, size: int, whole: bool = False) -> Parsed:
    """Parse up to the pixels. A deflated file is inflated to its end only if `whole`."""
    file.seek(128)
    if file.read(4) != b"DICM":
        file.seek(0)
    meta = Tags(_elements(file, _is_implicit(file), True, lambda tag, *_: tag >> 16 != 2))
    syntax = meta.text("TransferSyntaxUID")
    if syntax != DeflatedExplicitVRLittleEndian:
        return Parsed(meta, *_body(file, size, syntax))
    inflater = zlib.decompressobj(-zlib.MAX_WBITS)
    limit = MAX_INFLATED_BYTES if whole else INFLATED_HEADER_BYTES
    data = inflater.decompress(file.read(limit), limit)
    cut_short = not inflater.eof and not whole
    try:
        body = _body(io.BytesIO(data), MAX_INFLATED_BYTES if cut_short else len(data), syntax)
        if body[-1] or not cut_short:
            return Parsed(meta, *body)
    except (EOFError, OSError):
        if not cut_short:
            raise
    if len(data) < limit:
        raise UnreadableImage("the deflated data ends early: the file is truncated")
    return parse(file, size, whole=True)


def _body(stream: BinaryIO, size: int, syntax: str) -> tuple[Tags, str, PixelData | None]:
    found: list[PixelData] = []

    def at_pixels(tag: int, _vr: str | None, length: int) -> bool:
        if int(tag) != PIXEL_DATA:
            return False
        found.append(PixelData(stream, stream.tell(), length, size - stream.tell()))
        return True

    elements = _elements(stream, _is_implicit(stream), syntax != ExplicitVRBigEndian, at_pixels)
    return Tags(elements), syntax, found[0] if found else None


def _is_implicit(stream: BinaryIO) -> bool:
    """Go by the first element, since files get the wrong transfer syntax or none."""
    start = stream.read(6)
    stream.seek(-len(start), io.SEEK_CUR)
    return not (start[4:].isalpha() and start[4:].isupper())


def _elements(stream: BinaryIO, implicit: bool, little: bool, stop: Any = None) -> dict[int, Any]:
    return {
        int(element.tag): element
        for element in data_element_generator(stream, implicit, little, stop)
    }
