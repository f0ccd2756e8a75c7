"""What every file format offers to `read`."""

from typing import NamedTuple, Protocol

import numpy as np

from mammo.images.mammogram import Header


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
