"""Markdown, for a ticket or a message."""

import re
from collections.abc import Iterator

from vedette.case.bpf import bpf_filter
from vedette.case.verdicts import is_confirmed
from vedette.model.findings import Finding, Incident
from vedette.model.text import plural, printable
from vedette.report import views
from vedette.report.exports.selection import Selection, answers, crossing_text
from vedette.report.masking import mask
from vedette.report.terminal import context, span

#: Words, numbers, times and technique ids, which no renderer takes for markup, a link or a mention.
_PLAIN = re.compile(r"\(?(\d+[\d,]*([.:]\d+)?%?|T\d{4}\.\d{3}|[^\W_]+(['-][^\W_]+)*)\)?[.,;:]?")


def write(selection: Selection) -> str:
    blocks = ["# Vedette report"]
    if selection.is_whole:
        blocks.append(" ".join(inert(mask(sentence)) for sentence in views.situation(selection.case)))
    for incident in selection.incidents:
        blocks += _incident(incident)
    if selection.crossings:
        blocks += ["## Risk thresholds crossed", _items([crossing_text(one) for one in selection.crossings])]
    blocks += ["## What was read", _items([mask(line) for line in context(selection.case)])]
    return "\n\n".join(blocks) + "\n"


def inert(text: str) -> str:
    """``text`` with every word that could be markup or a link set as code."""
    return " ".join(word if _PLAIN.fullmatch(word) else _code(word) for word in printable(text).split())


def _code(word: str) -> str:
    core = word.replace("`", "'").rstrip(".,;:") or word
    return f"`{core}`{word[len(core) :]}"


def _items(texts: list[str]) -> str:
    return "\n".join(f"- {inert(text)}" for text in texts)


def _incident(incident: Incident) -> Iterator[str]:
    yield f"## {incident.rank}. {inert(incident.title)}"
    confirmed = ", confirmed" if is_confirmed(incident) else ""
    facts = {
        "Incident": f"{incident.id}, {incident.severity} ({incident.score:.2f}){confirmed}",
        "When": f"{span(incident.start, incident.end)} UTC",
        "Suspects": ", ".join(incident.suspects),
        "Peers": ", ".join(incident.peers),
        "Stages": ", ".join(incident.stages),
    }
    yield "\n".join(f"- **{name}:** {inert(text)}" for name, text in facts.items() if text)
    for heading, texts in answers(incident).items():
        yield f"### {heading}"
        if heading == "CVEs":
            yield "\n".join(f"- [{name}]({url})" for name, url in incident.advice.cves.items())
        else:
            yield inert(texts[0]) if heading in ("What", "Why") else _items(texts)
    yield "### Evidence"
    yield "\n".join(map(_finding, sorted(incident.findings[: views.MOST_FINDINGS], key=lambda one: one.start)))
    if len(incident.findings) > views.MOST_FINDINGS:
        yield f"And {plural(len(incident.findings) - views.MOST_FINDINGS, 'weaker finding')}."


def _finding(finding: Finding) -> str:
    heading = f"{finding.subject}, {finding.detector} ({finding.technique}), score {finding.score:.2f}"
    lines = [f"- **{finding.start:%Y-%m-%d %H:%M}** {inert(heading)}: {inert(finding.summary)}"]
    lines += [f"  - Could be: {inert(text)}" for text in [views.look_alikes(finding)] if text]
    lines += [f"  - Packets: `{text}`" for text in [bpf_filter(finding)] if text]
    return "\n".join(lines)
