"""Prefect settings that keep it quiet and on this machine, unless the user chose otherwise."""

import os
from collections.abc import Mapping

NO_TELEMETRY = {
    "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
    "PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY": "false",
    "PREFECT_TELEMETRY_ENABLE_RESOURCE_METRICS": "false",
}


def apply_defaults(defaults: Mapping[str, str] = NO_TELEMETRY) -> set[str]:
    """Export the defaults that the user has not set, and return the settings that the user has.

    The environment outranks profiles, so `os.environ.setdefault` would override a profile.
    """
    os.environ.setdefault("DO_NOT_TRACK", "1")  # read as Prefect is imported
    from prefect.settings import get_current_settings

    chosen = set(get_current_settings().to_environment_variables(exclude_unset=True))
    export({name: value for name, value in defaults.items() if name not in chosen})
    return chosen


def export(settings: Mapping[str, str]) -> None:
    from prefect.context import refresh_global_settings_context

    os.environ.update(settings)
    refresh_global_settings_context()
