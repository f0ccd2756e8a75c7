"""Telling whether a model was trained on a patient, without the model naming anyone."""

import hashlib
from collections.abc import Iterable, Sequence

from mammo.detection.model import Model
from mammo.training.collection import TrainingImage

HASH_ROUNDS = 2000  # ids are short, so make guessing them slow


def training_tokens(model: Model, images: Iterable[TrainingImage]) -> list[str]:
    """Salted hashes of the patients' ids and of the files, for the model's card."""
    return sorted({_token(model, name) for i in images for name in (i.patient, i.digest)})


def seen_in_training(model: Model, images: Sequence[TrainingImage]) -> set[str]:
    """The patients whose id, or one of whose files, was in the model's training data."""
    tokens = set(model.card.get("training_tokens", ()))
    return {
        image.patient
        for image in images
        if tokens & {_token(model, image.patient), _token(model, image.digest)}
    }


def _token(model: Model, name: str) -> str:
    text = name.encode(errors="backslashreplace")
    return hashlib.pbkdf2_hmac("sha256", text, model.fingerprint.encode(), HASH_ROUNDS, 8).hex()
