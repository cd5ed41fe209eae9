"""The three answers as text for a terminal."""

import textwrap
from collections.abc import Iterable, Iterator, Mapping
from typing import TYPE_CHECKING

from vedette.model.advice import Advice
from vedette.model.text import printable

if TYPE_CHECKING:
    from vedette.knowledge.explaining import Explanation

_NARROWEST = 60
_MOST_NOTES = 5


def advice_sections(advice: Advice) -> dict[str, list[str]]:
    """An incident's advice under headings, in the order in which to read it. Empty ones are left out."""
    sections = {
        "Notes": [str(note) for note in advice.notes[:_MOST_NOTES]],
        "What": [advice.what],
        "Why": [advice.why],
        "Contain": advice.contain,
        "Remove": advice.remove,
        "Prevent": advice.prevent,
        "CVEs": list(advice.cves.values()),
    }
    return {heading: texts for heading, texts in sections.items() if any(texts)}


def advice_lines(advice: Advice, width: int) -> Iterator[str]:
    """An incident's advice, aligned with the facts that ``show`` prints above it."""
    return _lines(advice_sections(advice), width, 10)


def explanation_lines(explanation: "Explanation", width: int) -> Iterator[str]:
    """What ``explain`` prints."""
    yield printable(" ".join(filter(None, [explanation.id, explanation.name, f"({explanation.kind})"])))
    yield ""
    answers = ("note", "what", "look_alikes", "why", "contain", "remove", "prevent")
    yield from _lines({key.replace("_", "-").capitalize(): [getattr(explanation, key)] for key in answers}, width, 16)
    yield ""
    links: dict[str, list[str]] = {}
    for link in explanation.links:
        label = link.name if link.kind in ("service", "mechanism") else f"{link.id} {link.name}"
        links.setdefault(link.kind.capitalize(), []).append(label)
    yield from _lines(links | {"More": [explanation.url or ""]}, width, 16)


def _lines(sections: Mapping[str, Iterable[str]], width: int, indent: int) -> Iterator[str]:
    for heading, texts in sections.items():
        for text in texts:
            for line in textwrap.wrap(
                printable(text), max(width, _NARROWEST) - indent, break_on_hyphens=False, break_long_words=False
            ):
                yield heading.ljust(indent) + line
                heading = ""
