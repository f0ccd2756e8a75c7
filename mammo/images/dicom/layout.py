"""The parts of a DICOM file: meta information, data set and Pixel Data (PS3.10, section 7)."""

import io
import zlib
from typing import BinaryIO, NamedTuple

from pydicom.uid import DeflatedExplicitVRLittleEndian, ExplicitVRBigEndian

from mammo.images.dicom.tags import PIXEL_DATA, Tags

PREAMBLE_BYTES = 132
FIRST_TAG_AFTER_META = 0x00030000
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


def parse(file: BinaryIO, size: int, limit: int = USUAL_HEADER_BYTES) -> Parts:
    """Read `limit` bytes, and more only while the pixels have not been reached.

    Of a deflated file, `pixel_data.stream` holds no more than was read.
    """
    file.seek(0)
    data = file.read(min(limit, size))
    has_more = len(data) < size
    has_preamble = data[PREAMBLE_BYTES - 4 : PREAMBLE_BYTES] == b"DICM"
    meta = Tags(data, PREAMBLE_BYTES if has_preamble else 0, stop_at=FIRST_TAG_AFTER_META)
    syntax, start, stream, end = meta.text("TransferSyntaxUID"), meta.end, file, size
    if syntax == DeflatedExplicitVRLittleEndian:
        inflater = zlib.decompressobj(-zlib.MAX_WBITS)
        data, start = inflater.decompress(data[_meta_end(meta) :], limit), 0
        has_more = not inflater.eof and (has_more or len(data) == limit)
        stream = io.BytesIO(data)
        end = MAX_BYTES_READ if has_more else len(data)
    tags = Tags(data, start, ">" if syntax == ExplicitVRBigEndian else "<", stop_at=PIXEL_DATA)
    if not tags.stopper and has_more and limit < MAX_BYTES_READ:
        return parse(file, size, min(16 * limit, MAX_BYTES_READ))
    tag, start, length = tags.stopper or (0, 0, 0)
    pixel_data = PixelData(stream, start, length, end - start) if tag == PIXEL_DATA else None
    return Parts(meta, tags, syntax, pixel_data)


def _meta_end(meta: Tags) -> int:
    """Deflated bytes can look like another element, so go by the length that the group states."""
    length = meta.data("FileMetaInformationGroupLength")
    return PREAMBLE_BYTES + 12 + int.from_bytes(length, "little") if length else meta.end
