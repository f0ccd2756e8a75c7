"""`mammo.detect`: detection on one image from Python."""

from os import PathLike

from mammo.detection.cluster import Cluster
from mammo.detection.model import Model
from mammo.images import Mammogram, read


def detect(
    image_or_path: Mammogram | str | PathLike[str],
    model: Model | str | PathLike[str] | None = None,
) -> list[Cluster]:
    """The clusters flagged at the model's operating point, best first.

    An image that cannot be analysed raises `InputError`; an empty list means no findings.
    """
    detector = model if isinstance(model, Model) else Model.load(model)
    image = image_or_path if isinstance(image_or_path, Mammogram) else read(image_or_path)
    return [c for c in detector.find_clusters(image) if detector.operating_point.flags(c.score)]
