"""The kinds of value in a tree's document. Each function converts one, or raises `ValueError`."""

import math
import re
from collections.abc import Callable, Mapping
from datetime import timedelta
from difflib import get_close_matches
from typing import Any

Convert = Callable[[Any], Any]

_SECONDS = {"d": 86400, "h": 3600, "m": 60, "s": 1}
_LONGEST_WINDOW = timedelta(days=3660)


def text(value: Any) -> str:
    if isinstance(value, dict | list) or value is None:
        raise ValueError("must be text")
    return str(value)


def amount(value: Any) -> float:
    """A number that is not negative, also written ``1/2995``, ``1 in 2,995`` or ``5%``."""
    written = re.sub(r"(?<=[0-9]),(?=[0-9]{3}\b)", "", text(value).strip())
    top, *bottom = re.split("/| in ", written.replace("%", "/100"), maxsplit=1)
    try:
        number = float(top) / float(bottom[0] if bottom else 1)
    except (ValueError, ZeroDivisionError):
        number = math.nan
    if re.match("0+,", str(value)) or not math.isfinite(number):
        raise ValueError(f"'{value}' is not a number such as 0.25")
    if number < 0:
        raise ValueError(f"{value} is negative")
    return number


def probability(value: Any) -> float:
    if text(value).startswith("-") or amount(value) > 1:
        raise ValueError(f"{value} is outside [0, 1]")
    return amount(value)


def whole(value: Any) -> int:
    if not amount(value).is_integer():
        raise ValueError(f"{value} is not a whole number")
    return int(amount(value))


def window(value: Any) -> timedelta:
    match = re.fullmatch(r"(\d{1,9}) *(d|h|m|s)(?:ays?|ours?|in|inutes?|econds?)?", text(value).lower())
    seconds = int(match[1]) * _SECONDS[match[2]] if match else 0
    if not 0 < seconds <= _LONGEST_WINDOW.total_seconds():
        raise ValueError(f"'{value}' is not a length of time such as 90m, 24h or 7d, up to ten years")
    return timedelta(seconds=seconds)


def window_text(length: timedelta) -> str:
    """The inverse of `window`."""
    seconds = int(length.total_seconds())
    return next(f"{seconds // size}{unit}" for unit, size in _SECONDS.items() if seconds % size == 0)


def one_of(*choices: str) -> Convert:
    def convert(value: Any) -> str:
        if text(value).lower() not in choices:
            raise ValueError(f"'{value}' is not one of {', '.join(choices)}")
        return text(value).lower()

    return convert


def several(convert: Convert) -> Convert:
    """A list, or one value that stands for a list of one."""
    return lambda value: tuple(map(convert, value if isinstance(value, list) else [value]))


def by_name(convert: Convert, noun: str = "") -> Convert:
    """A mapping from names that the user chooses."""
    return lambda value: {
        text(name): _at(f"{noun} '{name}'".strip(), convert, item) for name, item in mapping(value).items()
    }


def record(value: Any, fields: Mapping[str, Convert]) -> dict[str, Any]:
    """A mapping with known keys, in any letter case."""
    converted = {}
    for written, item in mapping(value).items():
        key = text(written).lower()
        if key not in fields:
            close = get_close_matches(key, fields, n=1)
            hint = f"did you mean '{close[0]}'?" if close else f"the keys are {', '.join(fields)}"
            raise ValueError(f"unknown key '{written}'; {hint}")
        converted[key] = _at(key, fields[key], item)
    return converted


def mapping(value: Any) -> dict[Any, Any]:
    if not isinstance(value, dict):
        raise ValueError("must be a mapping of names to values")
    return value


def _at(place: str, convert: Convert, value: Any) -> Any:
    try:
        return convert(value)
    except ValueError as error:
        raise ValueError(f"{place}: {error}") from None
