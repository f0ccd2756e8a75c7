from dataclasses import replace

import numpy as np
import pytest

from mammo.blocks.extraction import extract_blocks
from mammo.blocks.noise import measure_texture
from mammo.blocks.tissue import cut_tissue
from mammo.detection.model import Model
from mammo.simulate.clusters import MORPHOLOGIES, draw_cluster
from mammo.simulate.insertion import insert_lesions
from mammo.simulate.lookalikes import LOOKALIKES, draw_lookalike
from mammo.simulate.phantom import make_phantom


@pytest.fixture(scope="module")
def host():
    return cut_tissue(make_phantom(5, shape=(1500, 1300))[0])


def insert(tissue, draw, count=10):
    rng = np.random.default_rng(0)
    lesions = [draw(rng) for _ in range(count)]
    return insert_lesions(tissue, measure_texture(tissue).noise, lesions, rng, apart_mm=30)


def flagged_share(host, draw):
    model = Model.load()
    altered, placed = insert(host, draw)
    clusters = model.clusters_in(extract_blocks(altered, model.extractor))
    marks = np.array([(c.x, c.y) for c in clusters if model.operating_point.flags(c.score)])
    centres = host.to_file(np.array([each.centre for each in placed]))
    return np.mean([(np.abs(marks.reshape(-1, 2) - at).max(axis=1) < 120).any() for at in centres])


@pytest.mark.parametrize("kind", MORPHOLOGIES)
def test_the_starter_model_flags_plain_clusters_of_every_kind(host, kind):
    assert flagged_share(host, lambda rng: draw_cluster(rng, kind, contrast=11, count=18)) >= 0.8


@pytest.mark.parametrize("kind", LOOKALIKES)
def test_the_starter_model_passes_over_lookalikes(host, kind):
    assert flagged_share(host, lambda rng: draw_lookalike(rng, kind)) <= 0.2


def test_lesions_land_apart_on_tissue_and_leave_the_original_alone(host):
    before = host.pixels.copy()
    altered, placed = insert(host, draw_cluster, count=100)
    centres = np.array([each.centre for each in placed])
    gaps = np.hypot(*(centres[:, None] - centres).T) + 1e9 * np.eye(len(centres))
    assert 5 < len(placed) < 100
    assert gaps.min() > 280
    assert host.inside[centres[:, 1] // 10, centres[:, 0] // 10].all()
    assert (altered.pixels >= before).all()
    np.testing.assert_array_equal(host.pixels, before)


def test_a_lesion_scales_with_the_grey_levels_of_its_host(host):
    added = insert(host, draw_cluster)[0].pixels - host.pixels
    brighter = replace(host, pixels=host.pixels * 4)
    np.testing.assert_allclose(
        insert(brighter, draw_cluster)[0].pixels - brighter.pixels, 4 * added, atol=0.05
    )


def test_a_phantom_is_12_bit_and_fixed_by_its_seed():
    (first, marks), (again, _), (other, _) = (make_phantom(s, 2, (1100, 900)) for s in (1, 1, 2))
    assert len(marks) == 2
    assert first.pixels.shape == (1100, 900)
    assert 255 < first.pixels.max() < 4096
    np.testing.assert_array_equal(first.pixels, again.pixels)
    assert (first.pixels != other.pixels).any()
