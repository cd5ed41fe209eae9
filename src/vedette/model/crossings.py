"""What the risk of an attack tree leaves in a case."""

from dataclasses import dataclass
from datetime import datetime


@dataclass(frozen=True)
class Crossing:
    """A watched node went from the level ``previous`` to ``level``, up or down.

    Each item of ``evidence`` has the ``node`` that it bears on, and its finding's ``detector``, ``technique``,
    ``subject``, ``peer`` and ``summary``.
    """

    id: str
    time: datetime
    tree: str
    node: str
    asset: str | None
    previous: str
    level: str
    probability: float
    countermeasure: str
    evidence: list[dict[str, str | None]]
    acknowledged: datetime | None = None
    note: str = ""
