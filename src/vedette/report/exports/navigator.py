"""An ATT&CK Navigator layer, version 4.5: each technique, coloured by its strongest finding."""

import json
from collections import defaultdict
from typing import Any

from vedette.model.findings import Finding, Incident
from vedette.model.text import printable
from vedette.report import views
from vedette.report.exports.selection import Selection, answers, crossing_text


def write(selection: Selection) -> str:
    seen: dict[tuple[str, str], list[tuple[Finding, Incident]]] = defaultdict(list)
    for incident in selection.incidents:
        for finding in incident.findings:
            seen[finding.technique, finding.stage].append((finding, incident))
    # The Navigator hides a sub-technique until its parent is unfolded.
    parents = {(name.partition(".")[0], stage) for name, stage in seen if "." in name}
    entries = [
        {"techniqueID": name, "tactic": stage, "showSubtechniques": (name, stage) in parents}
        | _scored(seen.get((name, stage), []))
        for name, stage in sorted({*seen, *parents})
    ]
    facts = [
        (f"{incident.id} {heading}", " ".join(texts))
        for incident in selection.incidents
        for heading, texts in answers(incident).items()
    ]
    facts += [("Risk threshold crossed", crossing_text(crossing)) for crossing in selection.crossings]
    layer = {
        "name": "Vedette",
        "versions": {"layer": "4.5", "navigator": "5.0.0"},
        "domain": "enterprise-attack",
        "description": "\n".join(f"{incident.id}: {printable(incident.title)}" for incident in selection.incidents),
        "techniques": entries,
        "gradient": {"colors": ["#fff3c4", "#e8684a"], "minValue": 0, "maxValue": 100},
        "metadata": [{"name": name, "value": value} for name, value in facts],
    }
    return json.dumps(layer, indent=1) + "\n"


def _scored(seen: list[tuple[Finding, Incident]]) -> dict[str, Any]:
    if not seen:
        return {}
    lines = [f"{incident.id} {one.subject}: {one.summary}" for one, incident in seen[: views.MOST_FINDINGS]]
    return {"score": round(100 * max(one.score for one, _ in seen)), "comment": "\n".join(map(printable, lines))}
