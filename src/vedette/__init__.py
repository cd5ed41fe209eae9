"""Cyber situation awareness from the logs and captures you already have."""

from importlib import import_module
from typing import Any

__version__ = "0.1.0"

# Loaded on first use, so that ``vedette --help`` imports nothing heavy.
_PUBLIC = {
    "Case": "vedette.case.case",
    "Verdict": "vedette.pipeline.verdicts",
    "VedetteError": "vedette.model.errors",
    "bpf_filter": "vedette.case.bpf",
    "demo": "vedette.pipeline.demo",
    "diff": "vedette.case.diff",
    "export": "vedette.report.exports",
    "hunt": "vedette.pipeline.batch",
    "open_case": "vedette.case.folder",
    "pivot": "vedette.case.pivot",
    "query": "vedette.case.query",
    "read": "vedette.pipeline.reading",
    "suppressed": "vedette.case.verdicts",
    "undo_verdict": "vedette.pipeline.verdicts",
    "verdict": "vedette.pipeline.verdicts",
    "verdicts": "vedette.case.verdicts",
}
__all__ = list(_PUBLIC)


def __getattr__(name: str) -> Any:
    if name not in _PUBLIC:
        raise AttributeError(f"module 'vedette' has no attribute {name!r}")
    return getattr(import_module(_PUBLIC[name]), name)
