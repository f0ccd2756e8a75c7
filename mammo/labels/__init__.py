"""Data sets and importers of marks."""

from mammo.labels.dataset import DataSet, LabelledImage, Mark
from mammo.labels.reading import read_dataset
from mammo.labels.writing import write_dataset

__all__ = ["DataSet", "LabelledImage", "Mark", "read_dataset", "write_dataset"]
