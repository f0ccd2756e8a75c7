"""The parts of a DICOM file: meta information, data set and Pixel Data (PS3.10, section 7)."""

import io
import zlib
from contextlib import suppress
from typing import BinaryIO, NamedTuple

from pydicom.filereader import data_element_generator
from pydicom.uid import DeflatedExplicitVRLittleEndian, ExplicitVRBigEndian

from mammo.images.dicom.tags import BROKEN_ELEMENT, TAGS, Tags

PIXEL_DATA = 0x7FE00010
UNDEFINED_LENGTH = 0xFFFFFFFF
PREAMBLE_BYTES = 132
FIRST_TAG_AFTER_META = 0x00030000
LONGEST_ELEMENT_HEAD_BYTES = 12
USUAL_HEADER_BYTES = 1 << 16
MAX_BYTES_READ = 420_000_000  # 100 megapixels of 32 bits, and a header


class PixelData(NamedTuple):
    stream: BinaryIO
    start: int
    length: int  # UNDEFINED_LENGTH where the pixels are compressed
    available: int  # bytes from `start` to the end of the file


class Parts(NamedTuple):
    meta: Tags
    tags: Tags
    syntax: str
    pixel_data: PixelData | None


class _Stop(NamedTuple):
    """The element before which reading stopped."""

    tag: int
    value_start: int
    length: int


def parse(file: BinaryIO, size: int, limit: int = USUAL_HEADER_BYTES) -> Parts:
    """Read `limit` bytes, and more only while the pixels have not been reached.

    `dcmread` would inflate a deflated file whole and without limit, and allocate whatever length
    a damaged element claims. Of a deflated file, `pixel_data.stream` holds no more than was read.
    """
    file.seek(0)
    data = file.read(min(limit, size))
    has_more = len(data) < size
    has_preamble = data[PREAMBLE_BYTES - 4 : PREAMBLE_BYTES] == b"DICM"
    meta, start, _ = _read(data, PREAMBLE_BYTES if has_preamble else 0, "<", FIRST_TAG_AFTER_META)
    syntax, stream, end = meta.text("TransferSyntaxUID"), file, size
    if syntax == DeflatedExplicitVRLittleEndian:
        inflater = zlib.decompressobj(-zlib.MAX_WBITS)
        data, start = inflater.decompress(data[_meta_end(meta, start) :], limit), 0
        has_more = not inflater.eof and (has_more or len(data) == limit)
        stream = io.BytesIO(data)
        end = MAX_BYTES_READ if has_more else len(data)
    tags, _, stop = _read(data, start, ">" if syntax == ExplicitVRBigEndian else "<", PIXEL_DATA)
    if not stop and has_more and limit < MAX_BYTES_READ:
        return parse(file, size, min(16 * limit, MAX_BYTES_READ))
    tag, start, length = stop or (0, 0, 0)
    pixel_data = PixelData(stream, start, length, end - start) if tag == PIXEL_DATA else None
    return Parts(meta, tags, syntax, pixel_data)


def _read(data: bytes, start: int, order: str, stop_at: int) -> tuple[Tags, int, _Stop | None]:
    """The elements before the tag `stop_at`, where they end, and the element that follows."""
    # An interrupted copy can end in megabytes of zeros, which would each read as an empty item.
    stream = io.BytesIO(data[: len(data.rstrip(b"\0")) + LONGEST_ELEMENT_HEAD_BYTES])
    stream.seek(start)
    elements, stop = [], None

    def stops(tag: int, _vr: str | None, length: int) -> bool:
        nonlocal stop
        if int(tag) >= stop_at or not (tag or length):
            stop = _Stop(int(tag), stream.tell(), length)
        return stop is not None

    # Go by the first element, since files get the wrong transfer syntax or none.
    vr = data[start + 4 : start + 6]
    is_implicit = not (vr.isalpha() and vr.isupper())
    reader = data_element_generator(
        stream, is_implicit, order == "<", stops, specific_tags=list(TAGS.values())
    )
    with suppress(*BROKEN_ELEMENT):  # what precedes the damage still tells what the file is
        for element in reader:
            elements.append(element)
    return Tags(elements, order), stream.tell(), stop


def _meta_end(meta: Tags, end_as_read: int) -> int:
    """Deflated bytes can look like another element, so go by the length that the group states."""
    length = meta.data("FileMetaInformationGroupLength")
    return PREAMBLE_BYTES + 12 + int.from_bytes(length, "little") if length else end_as_read
