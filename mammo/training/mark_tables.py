"""candidates.csv and detections.csv from stored features."""

from collections.abc import Callable, Sequence
from pathlib import Path

from mammo.detection.cluster import CANDIDATES_PER_IMAGE
from mammo.detection.columns import CLUSTER_COLUMNS, cluster_row
from mammo.detection.model import Model
from mammo.tables import table_writer
from mammo.training.collection import TrainingImage
from mammo.training.store import FeatureStore

MARK_TABLES = ("candidates.csv", "detections.csv")


def write_mark_tables(
    out: Path,
    images: Sequence[TrainingImage],
    store: FeatureStore,
    model_for: Callable[[TrainingImage], Model],
) -> None:
    with (
        table_writer(out / MARK_TABLES[0], CLUSTER_COLUMNS) as write_candidate,
        table_writer(out / MARK_TABLES[1], CLUSTER_COLUMNS) as write_detection,
    ):
        for image in images:
            model = model_for(image)
            for rank, cluster in enumerate(model.clusters_in(store.load(image.key).real)):
                row = cluster_row(image.name, cluster, model.operating_point)
                if rank < CANDIDATES_PER_IMAGE:
                    write_candidate(row)
                if model.operating_point.flags(cluster.score):
                    write_detection(row)
