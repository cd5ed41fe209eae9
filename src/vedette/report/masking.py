"""Passwords and tokens taken out of whatever is made for sharing."""

import re
from dataclasses import fields, is_dataclass, replace
from functools import lru_cache
from typing import Any, TypeVar

Value = TypeVar("Value")

_SECRET = (
    r"(?:pass(?:word|wd|phrase|code)?|pwd?|secret|token|(?:api|access|account|private)[_-]?key|auth(?:orization)?"
    r"|credentials?|sess(?:ion)?(?:[_-]?id)?|cookie|signature|jwt|otp|(?<![a-z])(?:key|sig|sid|ntlm|hashes))"
)
_WORD = r"""(?:"[^"]{0,500}"|'[^']{0,500}'|(?!\*{3})\S+)"""
_ARGUMENTS = r"(?:\.exe)?\"?(?: +\S{1,200}){0,12}? +"
#: In each pattern the first group stays, and the rest of the match is the secret.
_PATTERNS = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        r"(://[^\s/:@]{0,200}:)[^\s/]{1,200}(?=@)",
        r"(://)[\w-]{20,200}(?=@)",
        r"\b((?:authorization\W{1,3}basic|bearer)(?: |%20|\+))[\w.~+/=-]+",
        rf"""({_SECRET}(?:=|%3D))(?:"[^"]{{0,500}}"|'[^']{{0,500}}'|[^\s&"']+)""",
        r"([?&]code=)[^\s&]+",
        rf"""({_SECRET}\\?["']\s?:\s?){_WORD}""",
        rf"((?<!\S)(?:--?[\w-]{{0,20}}{_SECRET}(?: +|:)|/(?:p|rp|rc4|aes256|{_SECRET}):)){_WORD}",
        r"\b((?:x-[a-z-]{0,20}(?:key|token)|cookie): ?)[^\s\"']+",
        rf"\b((?:mysql\w*|mariadb|sshpass|psexec\w*|sqlcmd|7za?|docker|wmic|az){_ARGUMENTS}(?:-p ?|/rp ))(?!-){_WORD}",
        rf"\b(schtasks{_ARGUMENTS}/r?p +){_WORD}",
        rf"\b((?:curl|smbclient){_ARGUMENTS}(?:-u|--user) ?[\"']?[^\s:%]{{1,200}}[:%])[^\s\"']+",
        rf"\b(net1?(?:\.exe)?\"? +user +{_WORD} +)(?![/*]){_WORD}",
        rf"\b(net1?(?:\.exe)?\"? +use +(?:\w: +)?\\\\\S{{1,200}} +(?:/\S{{1,200}} +){{0,4}})(?![/*]){_WORD}",
        rf"\b(ConvertTo-SecureString +(?:-\w+ +){{0,3}})(?!-){_WORD}",
        r"()(?<![\w-])(?-i:eyJ[\w-]{8,}\.[\w.-]{8,}|AKIA[A-Z0-9]{16}|gh[pousr]_\w{30,}|xox[a-z]-[\w-]{10,})",
        r"(/bot\d{5,12}:|/api/webhooks/\d{5,25}/|/services/T\w{5,15}/B\w{5,15}/)[\w-]+",
    )
]


@lru_cache(10_000)
def mask(text: str) -> str:
    """``text`` with ``***`` for each password or token that its context gives away."""
    for pattern in _PATTERNS:
        text = pattern.sub(r"\1***", text)
    return text


def masked(value: Value) -> Value:
    """A copy of nested dataclasses, lists and dictionaries in which every text is masked."""
    return _masked(value)


def _masked(value: Any) -> Any:
    if type(value) is str:
        return mask(value)
    if type(value) in (list, tuple):
        return type(value)(map(_masked, value))
    if isinstance(value, dict):
        return {_masked(key): _masked(item) for key, item in value.items()}
    if is_dataclass(value) and not isinstance(value, type):
        return replace(value, **{field.name: _masked(getattr(value, field.name)) for field in fields(value)})
    return value
