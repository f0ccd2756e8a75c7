"""Draws of blocks, and their folds, on which every method is trained and tested alike."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mammo.config import Config
from mammo.config.schema import EvaluationSettings
from mammo.errors import InputError
from mammo.evaluation.feature_table import FeatureTable
from mammo.learn.folds import assign_folds, most_folds
from mammo.training.block_sets import NEGATIVE, POSITIVE, UNLABELLED, draw_block_set
from mammo.training.collection import TrainingImage, extractor_of
from mammo.training.cross_validation import splits
from mammo.training.folds import patient_folds
from mammo.training.store import FeatureStore

SIZES = {POSITIVE: "max_positive", NEGATIVE: "max_negative", UNLABELLED: "max_unlabelled"}


@dataclass(frozen=True)
class Sample:
    feature_names: tuple[str, ...]
    features: np.ndarray  # (n, d)
    labels: np.ndarray  # POSITIVE, NEGATIVE or UNLABELLED
    patients: np.ndarray  # the units of resampling: in a table without patients, its rows
    groups: np.ndarray  # what folds keep whole: patients or, failing those, equal rows
    folds: np.ndarray  # from 0
    training: np.ndarray  # (n_folds, n): whether each fold trains on each row
    origin: dict[str, np.ndarray]  # columns that say where each row came from

    def tested(self, fold: int) -> np.ndarray:
        return (self.folds == fold) & (self.labels != UNLABELLED)


def settings_of(config: Config) -> EvaluationSettings:
    assert config.evaluation, "only a stored run's config lacks them"
    return config.evaluation


def check_enough_patients(count: int, config: Config, what: str) -> None:
    if count < config.folds:
        advice = f", or set folds = {count} in a --config file" if count > 1 else ""
        raise InputError(
            f"{config.folds} folds need at least {config.folds} {what}, so that each fold tests on "
            f"one, and the data has {count}. Add more{advice}"
        )


def sample_images(
    images: Sequence[TrainingImage], store: FeatureStore, config: Config, in_folds: bool = True
) -> list[Sample]:
    """Real blocks, chosen by geometry alone: choosing by spots would favour the spot features.

    The first draw has the folds of `mammo train`. Without `in_folds`, all is one test fold.
    """
    settings = settings_of(config)
    sizes = {name: getattr(settings, name) for name in SIZES.values()}
    unsimulated = config.simulation.model_copy(update={"max_positive": 0, "max_negative": 0})
    by_geometry = config.blocks.model_copy(update=sizes | {"choice": "geometry"})
    drawing = config.model_copy(update={"blocks": by_geometry, "simulation": unsimulated})
    names = np.array([image.name for image in images])
    patients = np.array([image.patient for image in images])
    samples = []
    for seed in _seeds(config):
        blocks = draw_block_set(images, store, drawing, seed)
        folds, training = np.zeros(len(images), int), np.zeros((1, len(images)), bool)
        if in_folds:
            dealt = patient_folds(images, config.folds, seed)
            folds = np.array([dealt[image.patient] for image in images])
            trained = ([image.name for image in part] for part, _ in splits(images, dealt, config))
            training = np.array([np.isin(names, part) for part in trained])
        own, (x, y) = blocks.images, blocks.centres.astype(float).round(1).T
        samples.append(
            Sample(
                extractor_of(config).names,
                blocks.features,
                blocks.labels,
                patients[own],
                patients[own],
                folds[own],
                training[:, own],
                {"image": names[own], "patient": patients[own], "x": x, "y": y},
            )
        )
    return samples


def sample_table(table: FeatureTable, config: Config) -> list[Sample]:
    """If the table has no unlabelled row, those that a draw leaves over lose their labels."""
    origin = {"line": table.lines, "image": table.images}
    if table.patients is None:
        patients, unit = table.lines, "distinct {} rows"
        groups = np.unique(table.features, axis=0, return_inverse=True)[1]
    else:
        patients = groups = origin["patient"] = table.patients
        unit = "patients with a {} row"
    for label, kind in ((POSITIVE, "positive"), (NEGATIVE, "negative")):
        check_enough_patients(len(set(groups[table.labels == label])), config, unit.format(kind))

    samples = []
    for seed in _seeds(config):
        rows, labels = _draw_rows(table.labels, settings_of(config), seed)
        folds = assign_folds(labels, groups[rows], config.folds, seed)
        shared = (labels == UNLABELLED) & config.blocks.unlabelled_in_every_fold
        samples.append(
            Sample(
                table.feature_names,
                table.features[rows],
                labels,
                patients[rows],
                groups[rows],
                folds,
                np.array([(folds != fold) | shared for fold in range(config.folds)]),
                {name: column[rows] for name, column in origin.items()},
            )
        )
    return samples


def check_trainable(sample: Sample) -> None:
    if most_folds(sample.labels, sample.folds) < 2:
        raise InputError(
            "a draw of blocks has all its positives, or all its negatives, in one fold, which "
            "leaves none to train on: add patients, or raise evaluation.max_positive and "
            "evaluation.max_negative in a --config file"
        )


def _seeds(config: Config) -> list[int]:
    """Later draws get unrelated seeds, or seeds 0 and 1 would share most of theirs."""
    later = np.random.default_rng(config.seed).integers(2**31, size=settings_of(config).repeats - 1)
    return [config.seed, *later.tolist()]


def _draw_rows(
    labels: np.ndarray, settings: EvaluationSettings, seed: int
) -> tuple[np.ndarray, np.ndarray]:
    order = np.random.default_rng(seed).permutation(len(labels))
    drawn = {
        label: order[labels[order] == label][: getattr(settings, size)]
        for label, size in SIZES.items()
    }
    if not (labels == UNLABELLED).any():
        left_over = ~np.isin(order, np.concatenate(list(drawn.values())))
        drawn[UNLABELLED] = order[left_over][: settings.max_unlabelled]
    counts = [len(rows) for rows in drawn.values()]
    return np.concatenate(list(drawn.values())), np.repeat(list(drawn), counts)
