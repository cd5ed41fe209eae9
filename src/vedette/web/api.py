"""The JSON API of a case. Each route is one call of the Python API."""

import json
from datetime import UTC, date, datetime
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Query, Response
from pydantic import AfterValidator, BaseModel, BeforeValidator, Field

import vedette
from vedette.case.case import finding_id
from vedette.case.timeline import earliest
from vedette.case.verdicts import is_confirmed
from vedette.model.documents import to_json
from vedette.model.findings import Incident
from vedette.report.case_report import report
from vedette.report.views import situation
from vedette.web.live import Live, looking_up

router = APIRouter(prefix="/api")

LeastSeverity = Literal["", "low", "medium", "high", "critical"]
Limit = Annotated[int, Query(ge=1, le=100_000)]
#: A form sends an empty field as "", and a time without a zone is UTC.
Since = Annotated[
    datetime | None,
    BeforeValidator(lambda text: text or None),
    AfterValidator(lambda time: time and time.replace(tzinfo=time.tzinfo or UTC).astimezone(UTC)),
]
_SUFFIXES = {"ocsf": "jsonl", "iocs": "txt", "markdown": "md"}


class Judgement(BaseModel):
    verdict: Literal["benign", "confirmed"]
    note: str = Field("", max_length=10_000)
    until: date | None = None


def as_json(value: Any) -> Response:
    """In the same spelling as ``--format jsonl``."""
    return Response(json.dumps(value, default=to_json), media_type="application/json")


@router.get("/revision")
def revision(live: Live) -> str:
    """A text that changes whenever the case does."""
    return live.revision


@router.get("/case")
def case(live: Live) -> Response:
    """The situation in three sentences, the survey of the network, and the files that were read."""
    return as_json({"situation": situation(live.case), "survey": live.case.survey, "files": live.case.files.to_dicts()})


@router.get("/incidents")
def incidents(
    live: Live, severity: LeastSeverity = "", stage: str = "", detector: str = "", text: str = ""
) -> Response:
    """The incidents of at least this severity, with this stage and detector, that mention this text."""
    return as_json([_document(one) for one in live.case.matching(severity, stage, detector, text)])


@router.get("/incidents/{name}")
def incident(live: Live, name: str) -> Response:
    """One incident, by id or rank. Each finding has an `id` and a `bpf` filter."""
    with looking_up():
        return as_json(_document(live.case.incident(name)))


@router.put("/incidents/{name}/verdict")
def give_verdict(live: Live, name: str, judgement: Judgement) -> dict[str, list[str]]:
    """Judge an incident. The answer lists the allow rules that were written."""
    given = vedette.verdict(live.folder, name, judgement.verdict, judgement.note, judgement.until)
    return {"rules": [str(rule) for rule in given.rules]}


@router.delete("/incidents/{name}/verdict", status_code=204)
def undo_verdict(live: Live, name: str) -> None:
    """Take back the verdicts on an incident."""
    vedette.undo_verdict(live.folder, name)


@router.get("/verdicts")
def verdicts(live: Live) -> Response:
    """The verdicts given, oldest first."""
    return as_json(vedette.verdicts(live.case).to_dicts())


@router.get("/suppressed")
def suppressed(live: Live) -> Response:
    """The findings that allow rules hide, each with its rule."""
    return as_json(vedette.suppressed(live.case).to_dicts())


@router.get("/findings/{name}/events")
def finding_events(live: Live, name: str, limit: Limit = 100) -> Response:
    """The first events behind a finding."""
    with looking_up():
        _, finding = live.case.finding(name)
    return as_json(earliest(live.case.evidence(finding), limit).collect().to_dicts())


@router.get("/pivot")
def pivot(live: Live, value: str, kind: str = "", since: Since = None, limit: Limit = 100) -> Response:
    """The findings that name an address, name, account or hash, and its first events in every log."""
    found = vedette.pivot(live.case, value)
    timeline = found.timeline(limit, since=since, kind=kind)
    return as_json({"names": found.names, "findings": found.findings.to_dicts(), "timeline": timeline.to_dicts()})


@router.get("/exports/{to}")
def export(live: Live, to: str, incident: str = "") -> Response:
    """A file for sharing, of one incident or of all that are raised; or `report`, the whole case as a page."""
    text = report(live.case) if to == "report" else vedette.export(live.case, to, [incident] if incident else [])
    name = "report.html" if to == "report" else f"vedette-{to}.{_SUFFIXES.get(to, 'json')}"
    return Response(text, media_type="text/plain", headers={"Content-Disposition": f'attachment; filename="{name}"'})


def _document(incident: Incident) -> dict[str, Any]:
    findings = [to_json(one) | {"id": finding_id(one), "bpf": vedette.bpf_filter(one)} for one in incident.findings]
    return to_json(incident) | {"findings": findings, "confirmed": is_confirmed(incident)}
