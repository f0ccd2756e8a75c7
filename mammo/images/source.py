"""What every file format offers to `read`."""

from typing import NamedTuple, Protocol

import numpy as np

from mammo.errors import UnreadableImage
from mammo.images.mammogram import Header

MAX_PIXELS = 100_000_000


class Decoded(NamedTuple):
    pixels: np.ndarray  # 2-D, writable, uint8 or uint16, in the polarity that the file declares
    corrections: tuple[str, ...] = ()
    tone: np.ndarray | None = None


class Source(Protocol):
    """An open file whose header has been parsed."""

    header: Header  # without the spacing
    spacing_mm: tuple[float, float] | None

    def check(self) -> None:
        """Raise if the header shows that the file is no mammogram or cannot be decoded."""

    def decode(self) -> Decoded: ...


def check_size(header: Header) -> None:
    if header.rows <= 0 or header.columns <= 0:
        raise UnreadableImage("the header gives no image size: the file is truncated or corrupt")
    if header.rows * header.columns > MAX_PIXELS:
        raise UnreadableImage(
            f"the header claims {header.columns} x {header.rows} pixels, "
            f"and the limit is {MAX_PIXELS // 1_000_000} megapixels"
        )
