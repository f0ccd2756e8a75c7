"""Entry point of the demo deployment."""

from mammo.flows.deployments import demo

__all__ = ["demo"]
