"""Folds of patients."""

from collections.abc import Mapping, Sequence

import numpy as np

from mammo.errors import InputError
from mammo.learn.folds import assign_folds
from mammo.training.collection import TrainingImage

STATUS_LABELS = {"marked": 1, "normal": 0, "unlabelled": -1}


def patient_folds(
    images: Sequence[TrainingImage], count: int, seed: int, kept: Mapping[str, int] | None = None
) -> dict[str, int]:
    """Each patient's fold, stratified by status. Patients in `kept` stay where they are."""
    patients = [image.patient for image in images]
    if len(set(patients)) < count:
        raise InputError(f"{count} folds need at least {count} patients, not {len(set(patients))}")
    labels = np.array([STATUS_LABELS[image.status] for image in images])
    dealt = assign_folds(labels, np.array(patients), count, seed).tolist()
    return {p: (kept or {}).get(p, fold) for p, fold in zip(patients, dealt, strict=True)}
