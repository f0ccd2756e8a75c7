"""Pixel Data to stored values, in each transfer syntax."""

import io
import struct
from collections.abc import Iterator

import imagecodecs
import numpy as np
from pydicom import uid

from mammo.errors import NotAMammogram, UnreadableImage
from mammo.images.codestreams import decode_stream
from mammo.images.dicom.layout import UNDEFINED_LENGTH, PixelData
from mammo.images.dicom.tags import Tags
from mammo.images.values import to_grey

ITEM = b"\xfe\xff\x00\xe0"
COMPRESSED_SYNTAXES = {
    *uid.JPEGTransferSyntaxes,
    *uid.JPEGLSTransferSyntaxes,
    *uid.JPEG2000TransferSyntaxes,
    uid.RLELossless,
}


def check(tags: Tags, syntax: str, pixel_data: PixelData) -> None:
    """Raise what can be foreseen of `decode` without reading the pixels."""
    if tags.text("PhotometricInterpretation") == "PALETTE COLOR":
        raise NotAMammogram("a colour picture")
    bits, channels = tags.short("BitsAllocated"), tags.short("SamplesPerPixel") or 1
    if bits not in (8, 16, 32) or channels not in (1, 3):
        raise UnreadableImage(
            f"BitsAllocated {bits} with SamplesPerPixel {channels} is not supported"
        )
    if pixel_data.length != UNDEFINED_LENGTH:
        _check_length(tags, pixel_data)
    elif syntax and syntax not in COMPRESSED_SYNTAXES | set(uid.UncompressedTransferSyntaxes):
        raise UnreadableImage(f"the transfer syntax is not supported: {uid.UID(syntax).name}")
    else:
        for length in _fragments(pixel_data):
            pixel_data.stream.seek(length, io.SEEK_CUR)


def _fragments(pixel_data: PixelData) -> Iterator[int]:
    """Each fragment's length, with the stream at its start. The first is a table of offsets.

    `pydicom.encaps` overlooks a last fragment that is cut short, and refuses a bad delimiter.
    """
    stream, end = pixel_data.stream, pixel_data.start + pixel_data.available
    stream.seek(pixel_data.start)
    while (item := stream.read(8)).startswith(ITEM):
        length = int.from_bytes(item[4:], "little")
        if len(item) < 8 or stream.tell() + length > end:
            raise UnreadableImage("the compressed pixel data ends early: the file is truncated")
        yield length


def _check_length(tags: Tags, pixel_data: PixelData) -> None:
    shape, dtype = _layout(tags)
    needed = shape[0] * shape[1] * shape[2] * dtype.itemsize
    if pixel_data.available < needed or pixel_data.length < needed:
        present = min(pixel_data.length, pixel_data.available)
        raise UnreadableImage(
            f"the file is truncated: it holds {present:,} of {needed:,} bytes of pixel data"
        )
    # Padding does no harm, but rows of another length would shear the image unnoticed.
    excess = pixel_data.length - needed
    if excess > 1 and excess % (needed // shape[1]) == 0:
        raise UnreadableImage(
            f"the header says {shape[1]} x {shape[0]} pixels ({needed:,} bytes), "
            f"but the pixel data has {pixel_data.length:,} bytes: the file is corrupt"
        )


def decode(tags: Tags, syntax: str, pixel_data: PixelData) -> np.ndarray:
    """One plane of stored values, signed where the header says so."""
    shape, dtype = _layout(tags)
    stream = pixel_data.stream
    photometric = tags.text("PhotometricInterpretation")
    if pixel_data.length != UNDEFINED_LENGTH:
        values = np.empty(shape, dtype)
        _check_length(tags, pixel_data)  # of a deflated file it was not known before
        stream.seek(pixel_data.start)
        stream.readinto(values.data.cast("B"))  # type: ignore[attr-defined]
        if tags.order == ">":
            values.byteswap(inplace=True)
        if tags.short("PlanarConfiguration"):
            values = _channels_last(values, shape)
    else:
        data = b"".join([stream.read(length) for length in _fragments(pixel_data)][1:])
        if syntax == uid.RLELossless:
            values = _decode_rle(data, shape, dtype)
        else:
            values = decode_stream(data, shape[:2], "YCbCr" if "YBR" in photometric else None)
            photometric = ""  # these decoders convert to RGB
    plane = values[..., 0] if photometric.startswith("YBR") else to_grey(values)
    return _stored_bits(np.ascontiguousarray(plane), tags)


def _layout(tags: Tags) -> tuple[tuple[int, int, int], np.dtype]:
    rows, columns = tags.short("Rows") or 0, tags.short("Columns") or 0
    dtype = np.dtype(f"u{(tags.short('BitsAllocated') or 16) // 8}")
    return (rows, columns, tags.short("SamplesPerPixel") or 1), dtype


def _channels_last(planes: np.ndarray, shape: tuple[int, int, int]) -> np.ndarray:
    return np.moveaxis(planes.reshape(shape[2], *shape[:2]), 0, -1)


def _decode_rle(data: bytes, shape: tuple[int, int, int], dtype: np.dtype) -> np.ndarray:
    """Each segment is one byte of one channel, most significant first (PS3.5, annex G).

    One by one, since some writers pad a segment, which must not shift the next.
    """
    count, *starts = struct.unpack_from("<16I", data)
    if count != shape[2] * dtype.itemsize:
        raise ValueError("wrong number of RLE segments")
    size = shape[0] * shape[1]
    values = np.empty((size, shape[2], dtype.itemsize), np.uint8)
    for index, end in enumerate([*starts[1:count], len(data)]):
        segment = imagecodecs.packbits_decode(data[starts[index] : end], out=size + 2)
        channel, byte = divmod(index, dtype.itemsize)
        values[:, channel, -1 - byte] = np.frombuffer(segment, np.uint8, size)
    return values.view(dtype.newbyteorder("<")).reshape(shape)


def _stored_bits(values: np.ndarray, tags: Tags) -> np.ndarray:
    """Drop the unused high bits, which can hold an overlay, and extend the sign."""
    width = 8 * values.itemsize
    bits = min(tags.short("BitsStored") or width, width)
    signed = bool(tags.short("PixelRepresentation"))
    values = values.view(f"{'i' if signed else 'u'}{values.itemsize}")
    limit = 1 << (bits - signed)
    if bits == width or (values.max() < limit and (not signed or values.min() >= -limit)):
        return values
    high_bit = tags.short("HighBit") or 0
    if bits <= high_bit < width:
        values >>= high_bit + 1 - bits
    cleaned = values << (width - bits) >> (width - bits)
    # Where it is BitsStored that is wrong, cleaning wraps the bright tissue around to black.
    return min(cleaned, values, key=_roughness)


def _roughness(values: np.ndarray) -> int:
    return int(np.abs(np.diff(values[:: len(values) // 64 + 1].astype(np.int64))).sum())
