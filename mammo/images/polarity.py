"""Whether a picture is a negative."""

import numpy as np

from mammo.images.sampling import strided_sample


def air_is_bright(pixels: np.ndarray) -> bool:
    sample = strided_sample(pixels)
    return bool(np.mean(sample == sample.max()) > 0.3 and np.mean(sample == sample.min()) < 0.05)
