"""Plan chunks of images, run one, merge their shards."""

from mammo.batch.folder import claim
from mammo.batch.outcome import Outcome
from mammo.batch.runner import Runner

__all__ = ["Outcome", "Runner", "claim"]
