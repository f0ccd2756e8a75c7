"""Pixel Data to stored values, in each transfer syntax."""

import struct

import imagecodecs
import numpy as np
from pydicom import uid
from pydicom.encaps import generate_fragments, parse_basic_offsets

from mammo.errors import NotAMammogram, UnreadableImage
from mammo.images.codestreams import decode_stream
from mammo.images.dicom.tags import UNDEFINED_LENGTH, PixelData, Tags
from mammo.images.values import to_grey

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
    if pixel_data.length == UNDEFINED_LENGTH and syntax not in COMPRESSED_SYNTAXES:
        raise UnreadableImage(f"the transfer syntax is not supported: {uid.UID(syntax).name}")


def check_complete(tags: Tags, pixel_data: PixelData) -> None:
    if pixel_data.length == UNDEFINED_LENGTH:
        return
    shape, dtype = _layout(tags)
    needed = shape[0] * shape[1] * shape[2] * dtype.itemsize
    if pixel_data.available < needed or pixel_data.length < needed:
        present = min(pixel_data.length, pixel_data.available)
        raise UnreadableImage(
            f"the file is truncated: it holds {present:,} of {needed:,} bytes of pixel data"
        )
    # Rows of the wrong length would shear the image, and nothing else would show it.
    if pixel_data.length >= needed + max(needed // shape[0], 4):
        raise UnreadableImage(
            f"the header says {shape[1]} x {shape[0]} pixels ({needed:,} bytes), "
            f"but the pixel data has {pixel_data.length:,} bytes: the file is corrupt"
        )


def decode(tags: Tags, syntax: str, pixel_data: PixelData) -> np.ndarray:
    """One plane of stored values, signed where the header says so."""
    check_complete(tags, pixel_data)
    shape, dtype = _layout(tags)
    stream = pixel_data.stream
    stream.seek(pixel_data.start)
    photometric = tags.text("PhotometricInterpretation")
    if pixel_data.length != UNDEFINED_LENGTH:
        values = np.empty(shape, dtype)
        stream.readinto(values.data.cast("B"))  # type: ignore[attr-defined]
        if syntax == uid.ExplicitVRBigEndian:
            values.byteswap(inplace=True)
        if tags.short("PlanarConfiguration"):
            values = _channels_last(values, shape)
    else:
        parse_basic_offsets(stream)
        data = b"".join(generate_fragments(stream))  # type: ignore[arg-type]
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
    """Each segment is one byte of one channel, most significant first (PS3.5, annex G)."""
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
    if tags.short("PixelRepresentation"):
        values = values.view(f"i{values.itemsize}")
        if bits < width:
            values <<= width - bits
            values >>= width - bits
        return values
    values = values.view(f"u{values.itemsize}")
    if bits < width and values.max() >> bits:
        high_bit = tags.short("HighBit") or 0
        if bits <= high_bit < width:
            values >>= high_bit + 1 - bits
        elif np.bitwise_or.reduce(values, axis=None) >> bits != _all_set(values, bits):
            values &= (1 << bits) - 1
    return values


def _all_set(values: np.ndarray, bits: int) -> int:
    return (1 << (int(values.max()).bit_length() - bits)) - 1
