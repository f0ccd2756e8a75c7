"""A reconstruction of the five block features that the cisLDM paper uses."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from mammo.blocks.extractor import BLOCK


def paper_features(pixels: np.ndarray, centres: np.ndarray) -> np.ndarray:
    """(n, 5) for the blocks at these working (x, y), on grey levels scaled to a maximum of 1."""
    padded = np.pad(pixels / max(pixels.max(), 1e-6), BLOCK, mode="reflect")
    left, top = (centres + BLOCK // 2).astype(int).T
    blocks = sliding_window_view(padded, (BLOCK, BLOCK))[top, left]
    basis = _dct_basis()
    spectrum = np.abs(basis @ blocks @ basis.T).reshape(len(blocks), -1)[:, 1:]
    activity = spectrum.sum(axis=1)
    shares = np.maximum(spectrum / np.maximum(activity, 1e-12)[:, None], 1e-30)
    columns = [
        blocks.mean(axis=(1, 2)),
        blocks.var(axis=(1, 2)),
        (blocks**2).var(axis=(1, 2)),
        activity,
        -(shares * np.log(shares)).sum(axis=1),
    ]
    return np.stack(columns, axis=1).astype(np.float32)


def _dct_basis() -> np.ndarray:
    basis = np.cos(np.pi / BLOCK * np.outer(np.arange(BLOCK), np.arange(BLOCK) + 0.5))
    return (basis / np.linalg.norm(basis, axis=1, keepdims=True)).astype(np.float32)
