from dataclasses import replace

import numpy as np
import pytest

from mammo.detection.matching import gap_to_boxes
from mammo.training.block_sets import NEGATIVE, POSITIVE, UNLABELLED, draw_block_set
from mammo.training.run import Run


@pytest.fixture(scope="module")
def run(trained_run):
    return Run.load(trained_run)


def statuses(images, blocks, label, simulated=False):
    chosen = (blocks.labels == label) & (blocks.simulated == simulated)
    return {images[index].status for index in blocks.images[chosen]}


def unlabelled(images, which):
    return [replace(i, status="unlabelled", marks=()) if i.status in which else i for i in images]


def test_each_label_comes_from_where_the_rules_say(run):
    blocks = draw_block_set(run.images, run.store, run.config, seed=0)
    assert statuses(run.images, blocks, POSITIVE) == {"marked"}
    assert statuses(run.images, blocks, NEGATIVE) == {"marked", "normal"}
    assert statuses(run.images, blocks, UNLABELLED) == {"unlabelled"}
    assert statuses(run.images, blocks, NEGATIVE, simulated=True) >= {"normal", "unlabelled"}
    for index, centre, label, simulated in zip(
        blocks.images, blocks.centres, blocks.labels, blocks.simulated, strict=True
    ):
        gap_mm = 0.1 * gap_to_boxes(centre, run.images[index].marks).min(initial=np.inf)
        assert gap_mm < 5 if label == POSITIVE and not simulated else gap_mm >= 10


def test_samples_are_bounded_seeded_and_blind_to_the_order_of_images(run):
    first, other = (draw_block_set(run.images, run.store, run.config, seed) for seed in (0, 1))
    backwards = draw_block_set(run.images[::-1], run.store, run.config, 0)
    assert ((first.labels == NEGATIVE) & ~first.simulated).sum() == run.config.blocks.max_negative
    assert (first.labels == UNLABELLED).sum() == run.config.blocks.max_unlabelled
    np.testing.assert_array_equal(first.features, backwards.features)
    assert not np.array_equal(first.features, other.features)


def test_without_normal_images_only_marked_ones_give_negatives(run):
    images = unlabelled(run.images, {"normal"})
    assert statuses(images, draw_block_set(images, run.store, run.config, 0), NEGATIVE) == {
        "marked"
    }


def test_a_few_labelled_images_among_many_still_fill_the_sample(run):
    images = [*run.images[:2], *unlabelled(run.images[2:], {"normal", "marked"})]
    blocks = draw_block_set(images, run.store, run.config, 0)
    assert ((blocks.labels == NEGATIVE) & ~blocks.simulated).sum() > 150


def test_with_nothing_labelled_the_most_suspicious_images_give_no_negatives(run):
    images = unlabelled(run.images, {"normal", "marked"})
    config = run.config.model_copy(update={"prevalence": 0.17})
    blocks = draw_block_set(images, run.store, config, 0)
    assert statuses(run.images, blocks, POSITIVE) == set()
    assert statuses(run.images, blocks, NEGATIVE) == {"normal", "unlabelled"}
