"""Entry point of the retrain deployment."""

from mammo.flows.deployments import retrain

__all__ = ["retrain"]
