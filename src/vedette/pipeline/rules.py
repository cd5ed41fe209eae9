"""Loading, listing and deriving rules. Only this brings pySigma and YAML into a hunt."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

import polars as pl

from vedette.case.case import Case
from vedette.detect.rules.compiling import Compiler
from vedette.detect.rules.deriving import derive
from vedette.detect.rules.documents import Document, read_documents
from vedette.detect.rules.edl import parse_signature
from vedette.detect.rules.rule import SHIPPED, CannotRun, Correlation, Label, Rule
from vedette.detect.rules.steps import Signature
from vedette.knowledge.graph import Graph

_COLUMNS = ["title", "type", "level", "technique", "stage", "problem", "place"]


@dataclass
class RuleSet:
    sigma: list[Rule | Correlation] = field(default_factory=list)
    signatures: list[Signature] = field(default_factory=list)
    #: A sentence for each rule that cannot run, with its place and the reason.
    unusable: list[str] = field(default_factory=list)
    rows: list[list[str | None]] = field(default_factory=list)

    def accept(self, document: Document, label: Label, kind: str) -> None:
        self.rows.append([label.title, kind, label.level, label.technique, label.stage, None, document.place])

    def refuse(self, document: Document, title: str, reason: str) -> None:
        self.unusable.append(f'The rule "{title}" ({document.place}) cannot run: {reason}.')
        self.rows.append([title, None, None, None, None, reason, document.place])


def load_rules(paths: Iterable[Path]) -> RuleSet:
    """The Sigma rules and signatures in these files and folders. A syntax error is a :class:`VedetteError`."""
    graph, documents, loaded = Graph.shipped(), read_documents(paths), RuleSet()

    def stage_of(technique: str) -> str:
        return graph.guidance(technique).stage

    compiler = Compiler([document for document in documents if "signature" not in document.content], stage_of)
    loaded.sigma = list(compiler.rules.values())
    for key, (document, title) in compiler.origins.items():
        if rule := compiler.rules.get(key):
            kind = rule.type if isinstance(rule, Correlation) else "part" if rule.silent else rule.kind
            loaded.accept(document, rule.label, kind)
        else:
            loaded.refuse(document, title, compiler.reasons[key])
    for number, document in enumerate(documents):
        if "signature" in document.content:
            try:
                loaded.signatures.append(signature := parse_signature(f"signature {number}", document, stage_of))
            except CannotRun as reason:
                loaded.refuse(document, str(document.content["signature"]), str(reason))
            else:
                untagged = Label(signature.label.title, signature.label.level, "", "")
                loaded.accept(document, signature.label if signature.tagged else untagged, "signature")
    return loaded


def derive_signature(case: Case, incident: str, title: str | None = None) -> str:
    """A signature, in YAML, that finds intrusions like the incident with this id or rank. Give it to ``--rules``."""
    return derive(case.incident(str(incident)), case.survey, title)


def list_rules(*paths: str | Path) -> pl.DataFrame:
    """One row for each rule in these files and folders, with its ``problem`` if it cannot run.

    Without paths, the rules that Vedette ships.
    """
    rows = load_rules([Path(path) for path in paths] or [SHIPPED.parent]).rows
    return pl.DataFrame(rows, dict.fromkeys(_COLUMNS, pl.String), orient="row")
