"""A `DataSet` to images.csv and marks.csv."""

import os
from dataclasses import asdict
from pathlib import Path

from mammo.labels.dataset import DataSet
from mammo.labels.reading import IMAGE_COLUMNS, MARK_COLUMNS
from mammo.tables import write_table


def write_dataset(dataset: DataSet, folder: Path) -> None:
    """Write both tables into `folder`, naming each image by its path from there."""
    base = folder.resolve()
    named = [(relative_name(image.path, base), image) for image in dataset.images]
    write_table(
        folder / "marks.csv",
        MARK_COLUMNS,
        (
            {"image": name, **{key: _short(value) for key, value in asdict(mark).items()}}
            for name, image in named
            for mark in image.marks
        ),
    )
    write_table(
        folder / "images.csv",
        IMAGE_COLUMNS,
        ({**vars(image), "image": name} for name, image in named),
    )


def relative_name(path: Path, resolved_folder: Path) -> str:
    return os.path.relpath(path, resolved_folder).replace(os.sep, "/")


def _short(value: object) -> object:
    if isinstance(value, float):
        return int(value) if value.is_integer() else round(value, 2)
    return value
