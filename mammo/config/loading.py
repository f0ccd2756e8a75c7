"""Reading a configuration, with errors that name the key."""

import difflib
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from mammo.config.experts import interval_from_experts
from mammo.config.schema import CardSettings, Config
from mammo.errors import InputError

PACKAGE = Path(__file__).parents[1]
# A wheel carries the presets inside the package; a checkout has them beside it.
PRESETS = PACKAGE / "presets" if (PACKAGE / "presets").is_dir() else PACKAGE.parent / "configs"
LARGEST_CONFIG_BYTES = 1_000_000

Settings = dict[str, Any]


def load_config(
    source: str | Path | None = "default",
    interval: tuple[float, float] | None = None,
    prevalence: float | None = None,
    base: Config | None = None,
) -> Config:
    """A preset or TOML file, laid over `base` or the default preset, then the two overrides."""
    settings = _settings(PRESETS / "default.toml")
    if base:
        settings |= base.model_dump(exclude_none=True)
    if source is not None:
        settings = _validated(_overlaid(settings, _settings(_located(source))), f"{source}: ")
    overrides = {"interval": interval, "prevalence": prevalence}
    settings |= {key: value for key, value in overrides.items() if value is not None}
    return Config.model_validate(_validated(settings, "--"))


def _located(source: str | Path) -> Path:
    presets = {path.stem: path for path in sorted(PRESETS.glob("*.toml"))}
    path = presets.get(str(source).lower(), Path(source))
    if not path.is_file():
        raise InputError(f"config {source} is neither a file nor a preset ({', '.join(presets)})")
    return path


def _settings(path: Path) -> Settings:
    if path.stat().st_size > LARGEST_CONFIG_BYTES:
        raise InputError(f"{path} is too large for a config: the limit is 1 MB")
    try:
        settings = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text, as TOML must be; save it as UTF-8") from None
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path} is not valid TOML: {error}") from None
    if "preset" in settings:
        if not (PRESETS / f"{settings['preset']}.toml").is_file():
            raise InputError(f"{path}: preset must be default or paper")
        settings = _overlaid(_settings(_located(settings.pop("preset"))), settings, ("interval",))
    if "experts" in settings:
        if "interval" in settings:
            raise InputError(f"{path} gives both interval and experts; keep one")
        settings["interval"] = interval_from_experts(path.parent / str(settings.pop("experts")))
    return settings


def _overlaid(base: Settings, changes: Settings, dropped: tuple[str, ...] = ()) -> Settings:
    merged = {key: value for key, value in base.items() if key not in dropped}
    for key, value in changes.items():
        nested = isinstance(value, dict) and isinstance(base.get(key), dict)
        merged[key] = _overlaid(base[key], value) if nested else value
    return merged


def _validated(settings: Settings, prefix: str) -> Settings:
    try:
        return Config.model_validate(settings).model_dump()
    except ValidationError as error:
        raise InputError(prefix + "; ".join(map(_problem, error.errors()))) from None


def _problem(error: Any) -> str:
    key = ".".join(part for part in error["loc"] if isinstance(part, str))
    if error["type"] != "extra_forbidden":
        message = error["msg"].removeprefix("Value error, ").removeprefix("Input ")
        return f"{key} {error['input']!r} {message}".replace("tuple", "list")
    known = _settings(PRESETS / "default.toml") | {"card": CardSettings().model_dump()}
    names = {name.split(".")[-1].lower(): name for name in ["experts", "preset", *_keys(known)]}
    close = difflib.get_close_matches(error["loc"][-1].lower(), names, n=1)
    return f"unknown key {key}" + (f" (did you mean {names[close[0]]}?)" if close else "")


def _keys(settings: Settings) -> Iterator[str]:
    for key, value in settings.items():
        yield key
        if isinstance(value, dict):
            yield from (f"{key}.{inner}" for inner in _keys(value))
