"""JPEG, JPEG-LS and JPEG 2000 streams: the size that they claim, and their pixels."""

import io
import struct
from typing import BinaryIO, NamedTuple

import imagecodecs
import numpy as np

from mammo.errors import UnreadableImage

JPEG_START = b"\xff\xd8"
JPEG_2000_START = b"\xff\x4f\xff\x51"
END_OF_IMAGE = b"\xff\xd9"
START_OF_SCAN = 0xDA
JPEG_LS_FRAME = 0xF7
FRAME_MARKERS = {*range(0xC0, 0xD0), JPEG_LS_FRAME} - {0xC4, 0xC8, 0xCC}


class Frame(NamedTuple):
    marker: int
    bits: int
    rows: int
    columns: int
    channels: int


def jpeg_frame(stream: BinaryIO) -> Frame:
    """Read the frame header of a JPEG or JPEG-LS stream."""
    stream.seek(len(JPEG_START))
    return Frame(_skip_to(stream, FRAME_MARKERS), *struct.unpack(">2xBHHB", stream.read(8)))


def _skip_to(stream: BinaryIO, markers: set[int]) -> int:
    while stream.read(1) == b"\xff":
        marker = stream.read(1)[0]
        if marker in markers:
            return marker
        if marker == 0xFF:  # a fill byte
            stream.seek(-1, io.SEEK_CUR)
        else:
            stream.seek(max(int.from_bytes(stream.read(2)) - 2, 0), io.SEEK_CUR)
    raise ValueError("a JPEG marker is missing")


def decode_jpeg(data: bytes, colour_space: str | None = None) -> np.ndarray:
    stream = io.BytesIO(data)
    frame = jpeg_frame(stream)
    stream.seek(len(JPEG_START))
    _skip_to(stream, {START_OF_SCAN})  # past any thumbnail, which has an end of its own
    # The decoder would fill the missing part of a truncated stream with grey, and not say so.
    if data.rfind(END_OF_IMAGE) < stream.tell():
        raise UnreadableImage("the compressed pixel data ends early: the file is truncated")
    if frame.marker == JPEG_LS_FRAME:
        return imagecodecs.jpegls_decode(data)
    if frame.channels == 1:
        return imagecodecs.jpeg8_decode(data)
    return imagecodecs.jpeg8_decode(data, colorspace=colour_space, outcolorspace="RGB")


def decode_stream(data: bytes, shape: tuple[int, int], colour_space: str | None) -> np.ndarray:
    """Decode by content, since transfer syntaxes get mislabelled; check the size beforehand."""
    is_jpeg = data.startswith(JPEG_START)
    if is_jpeg:
        frame = jpeg_frame(io.BytesIO(data))
        rows, columns = frame.rows, frame.columns
    else:
        right, bottom, left, top = struct.unpack_from(">4I", data, data.index(JPEG_2000_START) + 8)
        rows, columns = bottom - top, right - left
    if (rows, columns) != shape:
        raise UnreadableImage(
            f"the header says {shape[1]} x {shape[0]} pixels, but the compressed data "
            f"holds {columns} x {rows}: the file is corrupt"
        )
    if is_jpeg:
        return decode_jpeg(data, colour_space)
    return imagecodecs.jpeg2k_decode(data, numthreads=1)
