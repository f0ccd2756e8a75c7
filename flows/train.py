"""Entry point of the train deployment."""

from mammo.flows.deployments import train

__all__ = ["train"]
