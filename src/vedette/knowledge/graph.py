"""The knowledge graph: techniques, attack patterns, weaknesses, vulnerabilities, services and defences."""

import json
import re
import tomllib
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cache, cached_property
from pathlib import Path
from typing import Any

from vedette.knowledge.files import SHIPPED, data_folder
from vedette.model.errors import VedetteError
from vedette.model.stages import STAGES

FORMAT = 1
KINDS = {
    "tactic": r"TA\d{4}",
    "technique": r"T\d{4}(\.\d{3})?",
    "attack pattern": r"CAPEC-\d+",
    "weakness": r"CWE-\d+",
    "vulnerability": r"CVE-\d{4}-\d{4,19}",
    "mitigation": r"M\d{4}|D3-[A-Z]+",
}
_PAGES = {
    "TA": "https://attack.mitre.org/tactics/{id}/",
    "T": "https://attack.mitre.org/techniques/{path}/",
    "M": "https://attack.mitre.org/mitigations/{id}/",
    "CAPEC": "https://capec.mitre.org/data/definitions/{number}.html",
    "CWE": "https://cwe.mitre.org/data/definitions/{number}.html",
    "CVE": "https://nvd.nist.gov/vuln/detail/{id}",
}

#: Entries by id, as plain JSON: any of the fields of :class:`Entry`.
Entries = dict[str, dict[str, Any]]


@dataclass(frozen=True)
class Entry:
    """One vertex, with know-what (``what``), know-why (``why``) and know-how (``contain`` to ``prevent``)."""

    id: str
    kind: str
    name: str = ""
    what: str = ""
    why: str = ""
    contain: str = ""
    remove: str = ""
    prevent: str = ""
    stage: str = ""
    links: list[str] = field(default_factory=list)
    parents: list[str] = field(default_factory=list)
    logs: list[str] = field(default_factory=list)
    replaced_by: str = ""
    retired: bool = False
    exploited: bool = False


def kind_of(name: str) -> str | None:
    """What an id names, judged by its shape."""
    return next((kind for kind, shape in KINDS.items() if re.fullmatch(shape, name)), None)


def page_of(name: str) -> str | None:
    """The address of the public page about an id."""
    page = _PAGES.get(re.split(r"[-\d]", name)[0]) if kind_of(name) else None
    return page and page.format(id=name, path=name.replace(".", "/"), number=name.partition("-")[2])


def catalogue_path() -> Path:
    """The file that ``knowledge fetch`` and ``knowledge import`` keep."""
    return data_folder() / "catalogues.json"


def imported_entries() -> Entries:
    """What has been imported from the public catalogues."""
    path = catalogue_path()
    if not path.exists():
        return {}
    try:
        stored = json.loads(path.read_bytes())
        if stored["format"] > FORMAT:
            raise VedetteError(f"{path}: was written by a later Vedette (format {stored['format']})")
        return stored["entries"]
    except (ValueError, KeyError, TypeError) as error:
        raise VedetteError(f"{path}: is damaged: delete it, and import the catalogues again") from error


class Graph:
    """Layers of entries. A later layer's texts replace an earlier one's, and the links of all are kept."""

    def __init__(self, *layers: Mapping[str, Mapping[str, Any]]) -> None:
        self._entries = merged(*layers)

    @classmethod
    def shipped(cls) -> "Graph":
        """Only what comes with Vedette, and so the same on every machine."""
        return cls(shipped_entries())

    @classmethod
    def load(cls) -> "Graph":
        """What comes with Vedette, over whatever catalogues have been imported."""
        return cls(imported_entries(), shipped_entries())

    def __contains__(self, name: str) -> bool:
        return name in self._entries

    def __getitem__(self, name: str) -> Entry:
        return Entry(**{"id": name, "kind": kind_of(name), **self._entries.get(name, {})})

    def names(self) -> dict[str, str]:
        """The name of every id that has one."""
        return {key: entry["name"] for key, entry in self._entries.items() if entry.get("name")}

    def exploited(self) -> set[str]:
        """The vulnerabilities that a catalogue lists as exploited."""
        return {name for name, entry in self._entries.items() if entry.get("exploited")}

    def current(self, name: str) -> str:
        """The id that has taken the place of a retired one, or else the same id."""
        seen = {name}
        while (successor := self[name].replaced_by) and successor not in seen and not self[name].contain:
            seen.add(name := successor)
        return name

    def linked(self, names: Iterable[str], kind: str) -> list[str]:
        """The neighbours of some ids that are of one kind, those that the ids themselves name first."""
        names = list(names)
        near = [link for name in names for link in self[name].links]
        near += [link for name in names for link in self._backlinks.get(name, [])]
        return [link for link in dict.fromkeys(near) if self[link].kind == kind and not self[link].retired]

    def lineage(self, name: str) -> list[str]:
        """An id and its ancestors, nearest first."""
        line = [name]
        for member in line:
            above = [member.partition(".")[0]] if kind_of(member) == "technique" else self[member].parents
            line += [parent for parent in above if parent not in line]
        return line

    def guidance(self, technique: str, stage: str = "") -> Entry:
        """The nearest entry that has all three answers: the technique's, its parent's, or its tactic's."""
        line = [self.current(name) for name in self.lineage(self.current(technique))]
        tactic = STAGES.get(stage or self[line[0]].stage, STAGES["execution"])
        return next(self[name] for name in [*line, tactic] if self[name].contain)

    @cached_property
    def _backlinks(self) -> dict[str, list[str]]:
        backlinks = defaultdict(list)
        for name, entry in self._entries.items():
            for link in entry.get("links", []):
                backlinks[link].append(name)
        return backlinks


def merged(*layers: Mapping[str, Mapping[str, Any]]) -> Entries:
    """One entry for each id, with the last value of each field and the links of all."""
    entries: Entries = {}
    for layer in layers:
        for name, entry in layer.items():
            old = entries.get(name, {})
            links = list(dict.fromkeys([*entry.get("links", []), *old.get("links", [])]))
            entries[name] = {**old, **entry, "links": links}
    return entries


@cache
def shipped_entries() -> Entries:
    """Vedette's own texts on techniques, with the services and defences that they link to."""
    entries, defences = (
        tomllib.loads((SHIPPED / name).read_text("utf-8")) for name in ("techniques.toml", "defences.toml")
    )
    for name, entry in list(entries.items()):
        entries |= {alias: {"replaced_by": name} for alias in entry.pop("also", [])}
    for name, meaning in defences["meanings"].items():
        kind = "service" if name in defences["services"] else "mechanism"
        title = re.sub("(?<!non)-", " ", name).capitalize()
        entries[name] = {"kind": kind, "name": title, "what": meaning, "links": defences["services"].get(name, [])}
    return entries | {name: {"name": title} for name, title in defences["mitigations"].items()}
