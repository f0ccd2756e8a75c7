"""Entry point of the evaluate deployment."""

from mammo.flows.deployments import evaluate

__all__ = ["evaluate"]
