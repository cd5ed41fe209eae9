"""What a watch tells its user, and how it avoids telling anything twice."""

import re
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Literal

from vedette.case.watch_state import State, Trace
from vedette.model.findings import Incident
from vedette.model.stages import Severity
from vedette.model.text import duration

#: An incident that is active again after this many seconds is news again.
_RELAPSE = 7 * 86_400
_GAPS_KEPT = 8
#: Folders that a sensor's logs pass through, which say nothing about which sensor it is.
_ROTATION = re.compile(r"current|archive|[0-9][0-9T:_-]*")


@dataclass(frozen=True)
class Notice:
    """An ``incident`` was ``raised`` or got ``worse``; a sensor fell ``silent`` or ``resumed``; or a ``warning``."""

    event: Literal["raised", "worse", "silent", "resumed", "warning"]
    text: str
    incident: Incident | None = None
    time: datetime = field(default_factory=lambda: datetime.now(UTC))


def news_of(incident: Incident, state: State) -> Notice | None:
    """What the user has yet to hear of an incident. Worse is more severe, on another host, or back after a week."""
    if not incident.raised:
        return None
    told, now = _told(incident, state), _facts(incident)
    if told and now["floor"] <= told["floor"] and now["last"] - told["last"] < _RELAPSE:
        spread = len(now["suspects"]) > len(told["suspects"]) and not set(now["suspects"]) <= set(told["suspects"])
        if not spread:
            return None
    return Notice("worse" if told else "raised", incident.title, incident)


def remember(incident: Incident, state: State) -> None:
    """Record that the user knows of a raised incident as it now is."""
    state.told[incident.id] = _merged([_facts(incident), *filter(None, [_told(incident, state)])])


def _facts(incident: Incident) -> dict[str, Any]:
    raising = [finding.end for finding in incident.findings if finding.score >= Severity.MEDIUM.floor]
    last = max(raising, default=incident.start).timestamp()
    return {"floor": incident.severity.floor, "suspects": incident.suspects, "last": last}


def _told(incident: Incident, state: State) -> dict[str, Any] | None:
    known = [state.told[name] for name in (incident.id, *incident.aliases) if name in state.told]
    return _merged(known) if known else None


def _merged(facts: list[dict[str, Any]]) -> dict[str, Any]:
    suspects = sorted({suspect for one in facts for suspect in one["suspects"]})
    return {"suspects": suspects} | {name: max(one[name] for one in facts) for name in ("floor", "last")}


class Sensors:
    """A sensor is the files of one format in one folder. It is silent after ``patience`` seconds without a record.

    One that is used to pausing, as a quiet host or an hourly capture does, gets three times its usual pause.
    """

    def __init__(self, folder: Path, state: State, patience: float) -> None:
        self.folder, self.known, self.patience = folder, state.sensors, patience

    def hear(self, trace: Trace) -> None:
        """Record that a file has new records."""
        path = Path(trace.path)
        folders = path.parts[len(self.folder.parts) : -1] if path.is_relative_to(self.folder) else ()
        place = self.folder.joinpath(*(name for name in folders if not _ROTATION.fullmatch(name)))
        now = time.time()
        sensor = self.known.setdefault(f"{trace.account.format} in {place}", {"heard": now, "gaps": [], "silent": 0})
        if (gap := now - sensor["heard"]) > self.patience / 100:
            sensor["gaps"] = [*sensor["gaps"], gap][-_GAPS_KEPT:]
        sensor["heard"] = now

    def changes(self) -> Iterator[Notice]:
        """A notice for each sensor that has fallen silent, or is back."""
        for name, sensor in self.known.items():
            quiet = time.time() - sensor["heard"]
            # One long pause is an outage; the second longest is a habit.
            usual = sorted([0, 0, *sensor["gaps"]])[-2]
            if sensor["silent"] and sensor["heard"] > sensor["silent"]:
                sensor["silent"] = 0
                yield Notice("resumed", f"The sensor {name} is writing again.")
            elif not sensor["silent"] and quiet > max(self.patience, 3 * usual):
                sensor["silent"] = time.time()
                yield Notice("silent", f"The sensor {name} has written nothing for {duration(quiet)}.")

    def blind_spots(self) -> list[str]:
        return [
            f"The sensor {name} has been silent since {datetime.fromtimestamp(sensor['heard'], UTC):%Y-%m-%d %H:%M}."
            for name, sensor in self.known.items()
            if sensor["silent"]
        ]
