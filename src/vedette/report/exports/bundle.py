"""A STIX 2.1 bundle under construction."""

import hashlib
import json
from datetime import UTC, datetime
from typing import Any
from uuid import UUID

from vedette.model.text import printable


def timestamp(time: datetime) -> str:
    return time.isoformat(timespec="milliseconds").replace("+00:00", "Z")


class Bundle:
    """Ids come from each object's type and key, so a second export updates the objects of the first."""

    def __init__(self, changed: datetime) -> None:
        self.changed = changed
        self.objects: dict[str, dict[str, Any]] = {}
        self.author = ""
        self.author = self.add("identity", "vedette", name="Vedette", identity_class="system")

    def add(self, kind: str, key: object, created: datetime | None = None, **properties: Any) -> str:
        """Add an object and return its id. Empty properties, which STIX forbids, are left out."""
        created = created or datetime.fromtimestamp(0, UTC)
        identifier = _identifier(kind, (key, created.timestamp()))
        common = {"type": kind, "spec_version": "2.1", "id": identifier, "created_by_ref": self.author}
        common |= {"created": timestamp(created), "modified": timestamp(max(created, self.changed))}
        if "name" in properties:
            properties["name"] = printable(properties["name"])
        self.objects[identifier] = {name: value for name, value in (common | properties).items() if value or value == 0}
        return identifier

    def relate(self, source: str, how: str, target: str, description: str = "") -> None:
        properties = {"source_ref": source, "relationship_type": how, "target_ref": target}
        self.add("relationship", (source, how, target), None, description=printable(description), **properties)

    def __str__(self) -> str:
        bundle = {"type": "bundle", "id": _identifier("bundle", [*self.objects, self.changed.timestamp()])}
        return json.dumps(bundle | {"objects": list(self.objects.values())}, indent=1) + "\n"


def _identifier(kind: str, key: object) -> str:
    """In the shape of a version 4 UUID, as STIX asks of all but observables."""
    return f"{kind}--{UUID(bytes=hashlib.sha256(ascii((kind, key)).encode()).digest()[:16], version=4)}"
