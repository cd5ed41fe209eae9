"""The file of allow rules: one rule to a line, as ``field=value`` pairs or one bare address, network or domain."""

import re
import shlex
from datetime import date
from pathlib import Path

from vedette.correlate.allow import FIELDS, AllowRule
from vedette.model.errors import VedetteError

_BEFORE_NOTE = re.compile(r"""(?:'[^']*'|"(?:\\.|[^"\\])*"|\\.|[^#])*+""")


def read_allow_rules(path: Path) -> list[AllowRule]:
    """The rules in a file. Text after ``#`` is a note."""
    rules = []
    for number, line in enumerate(path.read_text("utf-8-sig", errors="replace").splitlines(), 1):
        try:
            if rule := parse_rule(line):
                rules.append(rule)
        except ValueError as error:
            raise VedetteError(f"{path}, line {number}: {error}") from error
    return rules


def parse_rule(line: str) -> AllowRule | None:
    """The rule on one line, if there is one. A bad line raises ``ValueError``."""
    text = _BEFORE_NOTE.findall(line)[0]
    words = shlex.split(text)
    if not words:
        return None
    pairs = [word.split("=", 1) if "=" in word else ["any", word] for word in words]
    conditions = tuple((field.lower(), value) for field, value in pairs if field.lower() != "until")
    if unknown := [field for field, _ in conditions if field not in FIELDS]:
        raise ValueError(f"unknown field {unknown[0]!r}: use {', '.join(FIELDS[:-1])} or until")
    if not conditions or sum(field == "any" for field, _ in conditions) > 1:
        raise ValueError("write one address, network or domain, or pairs such as detector=beacon peer=example.com")
    until = next((date.fromisoformat(value) for field, value in pairs if field.lower() == "until"), None)
    return AllowRule(conditions, until, line[len(text) + 1 :].strip())
