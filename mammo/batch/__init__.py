"""Plan chunks of images, run one, merge their shards."""

from mammo.batch.folder import claim
from mammo.batch.outcome import Outcome
from mammo.batch.runner import DEFAULT_TIMEOUT_S, Runner

__all__ = ["DEFAULT_TIMEOUT_S", "Outcome", "Runner", "claim"]
