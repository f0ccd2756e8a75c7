"""Stored values to pixels in which calcifications are bright, and the maker's greys for them."""

import numpy as np

from mammo.images.dicom.tags import Tags
from mammo.images.source import Decoded
from mammo.images.values import TOP_16_BITS, invert, to_unsigned


def to_attenuation(stored: np.ndarray, tags: Tags, raw: bool) -> Decoded:
    """Apply padding, polarity and, for a raw image, the logarithm. `stored` is overwritten."""
    slope = tags.number("RescaleSlope", 1) or 1
    sign = tags.short("PixelIntensityRelationshipSign", signed=True)
    is_linear = raw and tags.text("PixelIntensityRelationship") != "LOG"
    # Exports of processed images often have the sign wrong, and viewers ignore it.
    inverted = sign == 1 if raw and sign else _shown_inverted(tags) != (slope < 0)
    padding = _take_padding(stored, tags, keeps_values=not (is_linear or inverted))
    pixels, scale, offset = to_unsigned(stored)
    corrections: tuple[str, ...] = ()
    tone = None
    bits = tags.short("BitsStored") or 16
    if is_linear:
        if sign == -1:
            invert(pixels, bits)
        pixels, corrections = _negative_logarithm(pixels), ("raw: took the logarithm",)
    else:
        # Sixteen bits are often only the container of fewer.
        top = invert(pixels, bits if bits < 16 else 12) if inverted else int(pixels.max())
        if not raw:
            levels = np.arange(top + 1.0)[:: -1 if inverted else 1] / scale + offset
            tone = _tone(levels * slope + tags.number("RescaleIntercept", 0), tags)
    if padding is not None:
        np.copyto(pixels, 0, where=padding)
    return Decoded(pixels, corrections, tone)


def _shown_inverted(tags: Tags) -> bool:
    """MONOCHROME1 and INVERSE state the same thing, so together they are one inversion."""
    return (
        tags.text("PhotometricInterpretation").upper() == "MONOCHROME1"
        or tags.text("PresentationLUTShape").upper() == "INVERSE"
    )


def _take_padding(stored: np.ndarray, tags: Tags, keeps_values: bool) -> np.ndarray | None:
    """Overwrite the padding, and return its mask unless it is at 0 for good."""
    signed = stored.dtype.kind == "i"
    value = tags.short("PixelPaddingValue", signed)
    if value is None:
        return None
    limit = tags.short("PixelPaddingRangeLimit", signed)
    low, high = sorted((value, value if limit is None else limit))
    if keeps_values and low == 0 and stored.dtype in (np.uint8, np.uint16):
        if high:  # the usual case, in a fifth of the time that a mask takes
            import cv2

            cv2.threshold(stored, high, 0, cv2.THRESH_TOZERO, dst=stored)
        return None
    padding = stored == low if low == high else (stored >= low) & (stored <= high)
    # Far outside the image's own range, padding would shift all other values.
    np.copyto(stored, stored.flat[padding.argmin()], where=padding)
    return padding


def _negative_logarithm(dose: np.ndarray) -> np.ndarray:
    """Attenuation, with the highest dose at 0 and a dose of 1 at the top of 16 bits."""
    log_dose = np.log(np.arange(max(int(dose.max()), 2) + 1).clip(1))
    table = np.rint(TOP_16_BITS * (1 - log_dose / log_dose[-1])).astype(np.uint16)
    table[0] = 0  # no dose at all is a dead pixel or a masked edge, not a calcification
    pixels = np.empty(dose.shape, np.uint16)
    for row in range(0, len(dose), 64):  # `take` widens its indices to 64 bits: keep them in cache
        table.take(dose[row : row + 64], out=pixels[row : row + 64], mode="clip")
    return pixels


def _tone(levels: np.ndarray, tags: Tags) -> np.ndarray | None:
    """The 8-bit grey of each level after rescaling, by the file's first VOI LUT or window."""
    brightness = _voi_lut(levels, tags)
    if brightness is None:
        brightness = _window(levels, tags)
    # A window left over from before a conversion would show the image all black or all white.
    if brightness is None or np.ptp(brightness) < 0.25:
        return None
    if _shown_inverted(tags):
        brightness = 1 - brightness
    return np.rint(255 * brightness).astype(np.uint8)


def _voi_lut(levels: np.ndarray, tags: Tags) -> np.ndarray | None:
    for item in tags.items("VOILUTSequence")[:1]:
        descriptor, data = item.data("LUTDescriptor"), item.data("LUTData")
        if len(descriptor) != 6:
            return None
        entries, first, bits = np.frombuffer(descriptor, f"{tags.order}u2").tolist()
        entries = entries or 65536
        if first >= 32768 and levels.min() < 0:
            first -= 65536
        if len(data) < entries:
            return None
        table = np.frombuffer(
            data, f"{tags.order}u2" if len(data) >= 2 * entries else "u1", entries
        )
        top = max((1 << min(bits, 16)) - 1, int(table.max()), 1)
        return table.take(np.rint(levels - first).astype(np.int64), mode="clip") / top
    return None


def _window(levels: np.ndarray, tags: Tags) -> np.ndarray | None:
    """PS3.3, C.11.2.1.2 and C.11.2.1.3."""
    centre, width = tags.number("WindowCenter", 0), tags.number("WindowWidth", 0)
    function = tags.text("VOILUTFunction")
    if function not in ("SIGMOID", "LINEAR_EXACT"):
        centre, width = centre - 0.5, width - 1
    if width <= 0:
        return None
    position = (levels - centre) / width
    if function == "SIGMOID":
        return (1 + np.tanh(2 * position)) / 2
    return np.clip(position + 0.5, 0, 1)
