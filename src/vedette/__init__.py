"""Cyber situation awareness from the logs and captures you already have."""

from vedette.lazy import on_first_use

__version__ = "0.1.0"

# Loaded on first use, so that ``vedette --help`` imports nothing heavy.
_PUBLIC = {
    "Case": "case.case",
    "Verdict": "pipeline.verdicts",
    "VedetteError": "model.errors",
    "Watch": "pipeline.watch",
    "bpf_filter": "case.bpf",
    "demo": "pipeline.demo",
    "derive_signature": "pipeline.rules",
    "diff": "case.diff",
    "export": "report.exports",
    "hunt": "pipeline.batch",
    "noise": "correlate.noise",
    "list_rules": "pipeline.rules",
    "open_case": "case.folder",
    "pivot": "case.pivot",
    "query": "case.query",
    "read": "pipeline.reading",
    "suppressed": "case.verdicts",
    "undo_verdict": "pipeline.verdicts",
    "verdict": "pipeline.verdicts",
    "verdicts": "case.verdicts",
    "watch": "pipeline.watch",
}
__all__ = list(_PUBLIC)
__getattr__ = on_first_use(__name__, _PUBLIC)
