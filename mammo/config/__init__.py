"""Settings for training and evaluation, from a preset or a TOML file."""

from mammo.config.loading import load_config
from mammo.config.schema import Config

__all__ = ["Config", "load_config"]
