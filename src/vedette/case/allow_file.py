"""The file of allow rules: one rule to a line, as ``field=value`` pairs or one bare address, network or domain."""

import shlex
from datetime import date
from pathlib import Path

from vedette.correlate.allow import FIELDS, AllowRule
from vedette.model.errors import VedetteError


def read_allow_rules(path: Path) -> list[AllowRule]:
    """The rules in a file. Text after ``#`` is a note."""
    rules = []
    for number, line in enumerate(path.read_text("utf-8-sig", errors="replace").splitlines(), 1):
        try:
            if rule := _parse(line):
                rules.append(rule)
        except ValueError as error:
            raise VedetteError(f"{path}, line {number}: {error}") from error
    return rules


def _parse(line: str) -> AllowRule | None:
    words = shlex.split(line, comments=True)
    if not words:
        return None
    pairs = [word.split("=", 1) if "=" in word else ["any", word] for word in words]
    conditions = tuple((field.lower(), value) for field, value in pairs if field.lower() != "until")
    if unknown := [field for field, _ in conditions if field not in FIELDS]:
        raise ValueError(f"unknown field {unknown[0]!r}: use {', '.join(FIELDS[:-1])} or until")
    if not conditions or len(dict(conditions)) < len(conditions):
        raise ValueError("write one address, network or domain, or pairs such as detector=beacon peer=example.com")
    until = next((date.fromisoformat(value) for field, value in pairs if field.lower() == "until"), None)
    return AllowRule(conditions, until, line.partition(" #")[2].strip())
