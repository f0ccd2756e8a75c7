"""Files that show an exposure which another file shows too."""

from collections import defaultdict, deque
from collections.abc import Iterable
from typing import NamedTuple

from mammo.images.mammogram import Header


class _Image(NamedTuple):
    name: str
    raw_instance: tuple[str, str]  # patient, and the UID of the raw image: its own or its source's
    exposure: str


def twins(files: Iterable[tuple[str, Header]]) -> dict[str, str]:
    """Map each file that need not be analysed to the reason, which names the file that is."""
    reasons: dict[str, str] = {}
    first_copies: dict[tuple[object, ...], tuple[str, str]] = {}
    same_bytes: dict[tuple[object, ...], str] = {}
    raw: list[_Image] = []
    processed: list[_Image] = []
    originals: dict[str, str] = {}
    for name, header in files:
        if not header.sop_instance:
            continue
        # Anonymisers can give different images one UID, so a duplicate must agree in all else.
        identity = (
            header.sop_instance, header.patient, header.side, header.view,
            header.rows, header.columns, header.raw,
        )  # fmt: skip
        first, syntax = first_copies.setdefault(identity, (name, header.transfer_syntax))
        if syntax == header.transfer_syntax:
            first = same_bytes.setdefault((identity, header.pixel_digest), name)
        if first != name:
            originals[name] = first
        elif header.raw:
            raw.append(_Image(name, (header.patient, header.sop_instance), header.exposure))
        elif "synthetic" not in header.view_label:
            processed.append(
                _Image(name, (header.patient, header.source_instance), header.exposure)
            )
    processed_twins = _pair(raw, processed)
    for name, twin in processed_twins.items():
        reasons[name] = f"raw twin of {twin}"
    for name, first in originals.items():
        reasons[name] = reasons.get(first, f"duplicate of {first}")
    return reasons


def _pair(raw: list[_Image], processed: list[_Image]) -> dict[str, str]:
    """Pair one to one, by reference first: a repeated view with no twin must not be lost."""
    by_instance = {image.raw_instance: image.name for image in raw}
    pairs: dict[str, str] = {}
    unclaimed: dict[str, deque[str]] = defaultdict(deque)
    for image in processed:
        if image.raw_instance in by_instance:
            pairs.setdefault(by_instance[image.raw_instance], image.name)
        elif image.exposure:
            unclaimed[image.exposure].append(image.name)
    for image in raw:
        if image.name not in pairs and unclaimed.get(image.exposure):
            pairs[image.name] = unclaimed[image.exposure].popleft()
    return pairs
