from dataclasses import replace

import numpy as np
import pytest
from scipy import fft, ndimage

from mammo.blocks.anchors import block_centres
from mammo.blocks.extraction import extract_blocks
from mammo.blocks.extractor import Extractor
from mammo.blocks.noise import SPOT_SIGMA, measure_texture
from mammo.blocks.paper_features import paper_features
from mammo.blocks.patches import cut_patches
from mammo.blocks.peaks import LEAST_CONTRAST, find_peaks
from mammo.blocks.tissue import Tissue, cut_tissue
from mammo.simulate.phantom import make_phantom


def whole(pixels):
    inside = np.ones((pixels.shape[0] // 10, pixels.shape[1] // 10), bool)
    return Tissue(np.ascontiguousarray(pixels, np.float32), inside, (0, 0), (1, 1), 0.1)


@pytest.fixture(scope="module")
def tissue():
    return cut_tissue(make_phantom(1, n_clusters=1, shape=(800, 700))[0])


def test_peaks_are_the_local_maxima_of_the_smaller_hessian_eigenvalue():
    tissue = whole(np.random.default_rng(0).normal(100, 5, (120, 150)))
    texture = measure_texture(tissue)
    smooth = texture.smooth.astype(float)
    xx, yy = (-ndimage.correlate1d(smooth, [1, -2, 1], axis) for axis in (1, 0))
    xy = -np.gradient(np.gradient(smooth, axis=0), axis=1)
    hessian = np.stack([xx, xy, xy, yy], axis=-1).reshape(*xx.shape, 2, 2)
    response = np.linalg.eigvalsh(hessian)[..., 0] * SPOT_SIGMA**2
    contrast = response / np.kron(texture.noise, np.ones((10, 10)))
    expected = (response == ndimage.maximum_filter(response, 3)) & (contrast > LEAST_CONTRAST)
    expected[:2] = expected[-2:] = expected[:, :2] = expected[:, -2:] = False
    points, contrasts = find_peaks(tissue, texture)
    assert len(points) > 20
    np.testing.assert_array_equal(points[:, ::-1], np.argwhere(expected))
    np.testing.assert_allclose(contrasts, contrast[expected], rtol=1e-3)


def test_a_spot_is_a_strong_peak_and_an_equally_bright_line_is_not():
    y, x = np.indices((200, 200))
    spot, line = (x - 50) ** 2 + (y - 60) ** 2, (x - 140 + 0.2 * y) ** 2
    noise = np.random.default_rng(0).normal(0, 1, x.shape)
    tissue = whole(100 + 8 * np.exp(-spot / 4.5) + 8 * np.exp(-line / 4.5) + noise)
    points, contrasts = find_peaks(tissue, measure_texture(tissue))
    assert points[contrasts > 6].tolist() == [[50, 60]]


def test_noise_is_equalised_between_dark_and_bright_tissue():
    grey = np.tile(np.linspace(500, 3000, 900), (600, 1))
    tissue = whole(grey + np.random.default_rng(0).normal(0, grey / 100))
    points, _ = find_peaks(tissue, measure_texture(tissue))
    dark, middle, bright = np.bincount(points[:, 0] // 300)
    assert max(dark, middle, bright) < 1.3 * min(dark, middle, bright)


@pytest.mark.parametrize("turn", [np.fliplr, np.flipud, np.transpose, np.rot90])
def test_patches_do_not_change_when_the_image_is_mirrored_or_turned(tissue, turn):
    def patches(change):
        """By the pixel of the original at which each was cut."""
        part = whole(change(tissue.pixels[200:500, :300]))
        origins = change(np.arange(300 * 300).reshape(300, 300))
        texture = measure_texture(part)
        points, contrasts = find_peaks(part, texture)
        cut = cut_patches(part, texture, points, contrasts)
        return dict(zip(origins[points[:, 1], points[:, 0]], cut, strict=True))

    turned, plain = patches(turn), patches(np.copy)
    shared = turned.keys() & plain.keys()
    assert len(shared) > 0.99 * len(plain) > 100  # rounding may break a tie between two pixels
    np.testing.assert_allclose([turned[k] for k in shared], [plain[k] for k in shared], atol=1e-3)


def test_spot_features_do_not_depend_on_the_grey_scale(tissue):
    plain = extract_blocks(tissue, Extractor())
    rescaled = extract_blocks(replace(tissue, pixels=tissue.pixels * 7 + 300), Extractor())
    assert plain.features.shape[1] == len(Extractor().names)
    assert np.isfinite(plain.features).all()
    np.testing.assert_allclose(rescaled.features, plain.features, atol=0.02)


def test_paper_features_follow_their_definitions():
    pixels = np.random.default_rng(0).uniform(0, 4000, (200, 300)).astype(np.float32)
    block = pixels[100:200, 200:300].astype(float) / pixels.max()
    spectrum = np.abs(fft.dctn(block, norm="ortho")).ravel()[1:]
    shares = spectrum / spectrum.sum()
    expected = block.mean(), block.var(), (block**2).var(), spectrum.sum(), -shares @ np.log(shares)
    np.testing.assert_allclose(paper_features(pixels, np.array([[250, 150]]))[0], expected, 1e-4)


def test_blocks_overlap_by_half_or_not_at_all():
    inside = np.ones((20, 30), bool)
    assert len(block_centres(inside, Extractor().stride)[0]) == 4 * 6
    centres, _ = block_centres(inside, Extractor("paper", overlap=False).stride)
    assert centres.tolist() == [[x, y] for y in (50, 150) for x in (50, 150, 250)]
