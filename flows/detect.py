"""Entry point of the detect deployment."""

from mammo.flows.deployments import detect

__all__ = ["detect"]
