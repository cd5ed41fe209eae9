"""Everything that a user can tell a hunt. None of it is needed."""

import os
import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from datetime import datetime
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from platformdirs import user_config_path

from vedette.model.errors import VedetteError

_PATHS = {"assets", "baseline", "model"}
_PATH_LISTS = {"allow", "intel", "rules"}


@dataclass(frozen=True)
class Settings:
    """The options of ``vedette hunt``, under the same names as in the settings file."""

    home: Sequence[str] = ()
    allow: Sequence[Path] = ()
    intel: Sequence[Path] = ()
    rules: Sequence[Path] = ()
    assets: Path | None = None
    baseline: Path | None = None
    model: Path | None = None
    since: datetime | None = None
    until: datetime | None = None
    timezone: str = "UTC"
    #: For tables whose column names do not say what they are: Vedette's name for a column, then the table's.
    columns: Mapping[str, str] = field(default_factory=dict)
    #: Sites whose private addresses overlap: a name for each, then the folders, files or patterns of its logs.
    sites: Mapping[str, Sequence[Path]] = field(default_factory=dict)
    #: Changes to the taint policy, and an expert's corrections to the concept lattice.
    taint: Mapping[str, Any] = field(default_factory=dict)
    lattice: Sequence[Mapping[str, Any]] = ()


def settings_path() -> Path:
    """Where lasting settings live: ``$VEDETTE_SETTINGS``, or the user's configuration folder."""
    return Path(os.environ.get("VEDETTE_SETTINGS") or user_config_path("vedette") / "settings.toml")


def load_settings(**given: Any) -> Settings:
    """The settings file, if there is one, overridden by whatever is ``given`` and not empty."""
    path = settings_path()
    values = {name: _typed(name, value, path.parent) for name, value in _stored(path).items()}
    values |= {name: _typed(name, value, Path()) for name, value in given.items() if value}
    try:
        zone = ZoneInfo(values.get("timezone", "UTC"))
    except (ZoneInfoNotFoundError, ValueError, OSError) as error:
        raise VedetteError(f"unknown time zone {values['timezone']!r}; try one like Europe/Prague") from error
    for name in values.keys() & {"since", "until"}:
        values[name] = _moment(name, values[name], zone)
    return Settings(**values)


def _stored(path: Path) -> dict[str, Any]:
    if not path.exists() and "VEDETTE_SETTINGS" not in os.environ:
        return {}
    try:
        stored = tomllib.loads(path.read_text("utf-8-sig"))
    except ValueError as error:
        raise VedetteError(f"{path}: {error}") from error
    if unknown := stored.keys() - {known.name for known in fields(Settings)}:
        raise VedetteError(f"{path}: unknown setting {min(unknown)!r}")
    return stored


def _typed(name: str, value: Any, folder: Path) -> Any:
    several = [value] if isinstance(value, str | Path) else value
    if name in _PATHS:
        return folder / Path(value).expanduser()
    if name in _PATH_LISTS:
        return tuple(folder / Path(path).expanduser() for path in several)
    if name in ("columns", "sites", "taint") and not isinstance(value, Mapping):
        raise VedetteError(f"the setting {name!r} must be a table: put its entries under [{name}]")
    if name == "lattice" and not isinstance(value, list | tuple):
        raise VedetteError("the setting 'lattice' must be a list: put each correction under [[lattice]]")
    if name == "columns":
        return {column: str(written) for column, written in value.items()}
    if name == "sites":
        return {site: _typed("allow", paths, folder) for site, paths in value.items()}
    if name == "home":
        return tuple(part.strip() for text in several for part in str(text).split(","))
    return value


def _moment(name: str, value: Any, zone: ZoneInfo) -> datetime:
    try:
        moment = datetime.fromisoformat(str(value))
    except ValueError as error:
        raise VedetteError(f"--{name}: {value!r} is not a time like 2027-01-31T14:00") from error
    return moment.replace(tzinfo=moment.tzinfo or zone).astimezone(ZoneInfo("UTC"))
