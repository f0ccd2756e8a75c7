"""Lenient, quick access to the attributes of a DICOM data set (PS3.5, section 7).

`pydicom.dcmread` builds an object for each element and converts values strictly. An inventory
needs 40 attributes of some 200, and a research export may well hold malformed ones. So the
elements are only split here; names, UIDs and character sets are pydicom's.
"""

from __future__ import annotations

import math
from functools import cache
from struct import Struct

from pydicom.charset import convert_encodings, decode_bytes
from pydicom.tag import Tag
from pydicom.valuerep import EXPLICIT_VR_LENGTH_32, TEXT_VR_DELIMS

PIXEL_DATA = 0x7FE00010
ITEM = 0xFFFEE000
UNDEFINED_LENGTH = 0xFFFFFFFF

_LONG_VRS = frozenset(vr.encode() for vr in EXPLICIT_VR_LENGTH_32)
_LAYOUTS = {
    order: tuple(Struct(order + fields).unpack_from for fields in ("HHI", "HH2sH", "I"))
    for order in "<>"
}


@cache
def _tag(keyword: str) -> int:
    return int(Tag(keyword))


class Tags:
    """The data set in `data` from `start` up to `stop_at`, a delimiter or the end of the bytes.

    A missing or malformed value reads as empty.
    """

    def __init__(
        self,
        data: bytes,
        start: int = 0,
        order: str = "<",
        implicit: bool = False,
        stop_at: int = ITEM,
    ) -> None:
        self.order = order
        # Go by the first element, since files get the wrong transfer syntax or none.
        vr = data[start + 4 : start + 6]
        self._implicit = implicit or not (vr.isalpha() and vr.isupper())
        self._values: dict[int, bytes] = {}
        # The tag that ended the data set, with where its value starts and its length.
        self.stopper: tuple[int, int, int] | None = None
        self.end = self._split(data, start, stop_at)

    def _split(self, data: bytes, position: int, stop_at: int) -> int:
        """Fill in the values, and return where the element that follows them starts."""
        without_vr, with_vr, long_length = _LAYOUTS[self.order]
        values, size, implicit = self._values, len(data), self._implicit
        while position + 8 <= size:
            start = position + 8
            group, element, vr, length = with_vr(data, position)
            if implicit or not b"AA" <= vr <= b"ZZ":
                length = without_vr(data, position)[2]
            elif vr in _LONG_VRS:
                start += 4
                length = long_length(data, position + 8)[0] if start <= size else 0
            tag = group << 16 | element
            if start > size or not tag:
                break
            if tag >= stop_at:
                self.stopper = tag, start, length
                return position
            position = self._items(data, start)[1] if length == UNDEFINED_LENGTH else start + length
            if position <= size:
                values[tag] = data[start:position]
        return size

    def _items(self, data: bytes, position: int) -> tuple[list[Tags], int]:
        """A sequence's items, and the position after its delimiter."""
        items: list[Tags] = []
        while position + 8 <= len(data):
            group, element, length = _LAYOUTS[self.order][0](data, position)
            position += 8
            if group << 16 | element != ITEM:
                return items, position
            if length == UNDEFINED_LENGTH:
                items.append(Tags(data, position, self.order, self._implicit))
                position = items[-1].end + 8
            else:
                items.append(
                    Tags(data[position : position + length], 0, self.order, self._implicit)
                )
                position += length
        return items, len(data) + 1

    def __contains__(self, keyword: str) -> bool:
        return _tag(keyword) in self._values

    def data(self, keyword: str) -> bytes:
        return self._values.get(_tag(keyword), b"")

    def text(self, keyword: str) -> str:
        """A code string, UID, date or number as written: these are ASCII."""
        return self._values.get(_tag(keyword), b"").decode("ascii", "replace").strip("\0 ")

    def name(self, keyword: str) -> str:
        """Free text, in the file's character set."""
        data = self.data(keyword)
        if data.isascii() and b"\x1b" not in data:
            return self.text(keyword)
        encodings = convert_encodings(self.text("SpecificCharacterSet").split("\\"))
        return decode_bytes(data, encodings, TEXT_VR_DELIMS).strip("\0 ")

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
        return self._items(self.data(keyword), 0)[0]
