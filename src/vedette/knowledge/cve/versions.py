"""Software versions, compared as versions, and the ranges of them that a vulnerability affects."""

import re
from typing import NamedTuple

_PART = re.compile(r"\d{1,18}|[a-z]+")
_EARLY = {"dev": 0, "snapshot": 0, "alpha": 1, "beta": 2, "m": 3, "pre": 4, "preview": 4, "rc": 5, "cr": 5}
_EARLY_IF_NUMBERED = {"a": 1, "b": 2}
_PRERELEASE, _END, _LETTERS, _NUMBER = range(4)

_VERSION = r"(?:versions? )?v?(\d+(?:\.\d+)+(?:[a-z]+\d*|[-.](?:alpha|beta|rc)\d*)?|\d+(?=[ ,]))(?!\.?[\dx])"
_PHRASE = re.compile(
    rf"(?:v?(?P<branch>\d+(?:\.\d+)*)\.x |(?:from )?{_VERSION} )?"
    rf"(?P<bound>before|prior to|earlier than|<=?|through|to|up to(?: and including|, and including,)?) ?{_VERSION}"
    rf"|{_VERSION},? (?P<below>and|or) (?:earlier|prior|below|before|older)"
    rf"|(?<![\w.-])v?(?P<exact>\d+(?:\.\d+)+[a-z]?\d*)(?!\.?\w)"
)


def version_key(version: str) -> tuple[tuple[int, int | str], ...]:
    """What versions sort by: 1.9 < 1.10, 2.0-rc1 < 2.0 = 2.0.0 < 2.0p1, and 1.0.1 < 1.0.1f < 1.0.2.

    A package's epoch (``1:``) and build metadata (``+...``) are ignored.
    """
    parts = _PART.findall(re.sub(r"^(\d+:|v(?=\d))|\+.*", "", version.strip().lower()))
    key: list[tuple[int, int | str]] = []
    for place, part in enumerate([*parts, ""]):
        if part.isdigit():
            key.append((_NUMBER, int(part)))
            continue
        while key and key[-1] == (_NUMBER, 0):
            key.pop()
        numbered = place + 1 < len(parts) and parts[place + 1].isdigit()
        early = _EARLY.get(part, _EARLY_IF_NUMBERED.get(part)) if numbered or len(part) > 1 else None
        key.append((_END, 0) if not part else (_LETTERS, part) if early is None else (_PRERELEASE, early))
    return tuple(key)


class Range(NamedTuple):
    """Affected versions. A missing end is open; ``2.*`` as the last version ends with that branch."""

    first: str | None = None
    last: str | None = None
    with_first: bool = True
    with_last: bool = True

    def holds(self, version: str) -> bool:
        """Whether ``version`` is in the range. A package of an upstream version (``2.4-1ubuntu2``) is too."""
        key = version_key(re.sub(r"(?<=\w)-\d[\w.+~]*$", "", version) if self._upstream else version)
        if self.first and (key < _bound(self.first, "") if self.with_first else key <= _bound(self.first)):
            return False
        return not self.last or (key <= _bound(self.last) if self.with_last else key < _bound(self.last))

    @property
    def _upstream(self) -> bool:
        return not re.search(r"-\d", f"{self.first} {self.last}")

    def __str__(self) -> str:
        if self.first == self.last:
            return self.first or "any version"
        start = f"{'from' if self.with_first else 'after'} {self.first}" if self.first else ""
        end = f"{'through' if self.with_last else 'before'} {self.last}" if self.last else ""
        return f"{start} {end}".strip()


def _bound(version: str, wildcard: str = "9" * 18) -> tuple[tuple[int, int | str], ...]:
    return version_key(re.sub(r"(\*|(?<=\.)x)$", wildcard, version))


def ranges_in(text: str) -> list[Range]:
    """The ranges that a sentence states: "2.4.x before 2.4.50", "1.2 through 1.9", "3.1 and earlier", "7.0"."""
    ranges = []
    for match in _PHRASE.finditer(text.lower()):
        branch, first, bound, last, highest, _, exact = match.groups()
        if bound:
            ranges.append(
                Range(branch or first, last, with_last=bound not in ("before", "prior to", "earlier than", "<"))
            )
        else:
            ranges.append(Range(exact, exact or highest))
    return ranges
