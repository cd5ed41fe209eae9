"""Which techniques the logs of a case could reveal, and which further log would add most."""

from collections.abc import Collection

import polars as pl

from vedette.case.case import Case
from vedette.detect.registry import detectors
from vedette.knowledge.graph import Graph
from vedette.model.stages import STAGES

#: The kinds of event that a log can add, each with where to get it.
SOURCES = {
    "flow": "connection logs (Zeek, NetFlow, a firewall)",
    "dns": "DNS logs (Zeek, a resolver)",
    "http": "HTTP logs (Zeek, a proxy, a web server)",
    "tls": "TLS logs (Zeek, Suricata)",
    "file": "file transfer logs (Zeek's files and smb_files)",
    "call": "remote call logs (Zeek's dce_rpc and smb_mapping)",
    "lease": "DHCP logs",
    "alert": "alerts (Suricata, Snort, Wazuh)",
    "auth": "logon records (auth.log, the Windows Security log)",
    "host": "host logs (Sysmon, auditd)",
}


def coverage(case: Case) -> pl.DataFrame:
    """For each technique that Vedette knows: how well the logs of ``case`` cover it, and what is ``missing``.

    ``coverage`` is ``searched`` if a detector looked for it, ``recorded`` if it would leave traces that a rule or
    a query could find, and ``blind`` otherwise.
    """
    return _coverage(case.survey.kinds.keys(), Graph.shipped())


def useful_logs(case: Case) -> pl.DataFrame:
    """Each kind of log that ``case`` lacks, with how many more techniques it would make visible, and searched for."""
    graph, kinds = Graph.shipped(), case.survey.kinds.keys()
    counts = (pl.col("coverage") != "blind").sum(), (pl.col("coverage") == "searched").sum().alias("searched")
    visible, searched = _coverage(kinds, graph).select(counts).row(0)
    rows = []
    for kind in SOURCES.keys() - kinds:
        then_visible, then_searched = _coverage({*kinds, kind}, graph).select(counts).row(0)
        rows.append((kind, then_visible - visible, then_searched - searched, SOURCES[kind]))
    schema = {"log": pl.String, "more_visible": pl.Int64, "more_searched": pl.Int64, "source": pl.String}
    return pl.DataFrame(rows, schema, orient="row").sort(-pl.col("more_visible"), -pl.col("more_searched"), "log")


def _coverage(kinds: Collection[str], graph: Graph) -> pl.DataFrame:
    watchers: dict[str, list] = {name: [] for name in graph.names() if graph[name].kind == "technique"}
    for detector in detectors():
        for technique in detector.techniques:
            watchers.setdefault(graph.guidance(technique).id, []).append(detector)
    rows = []
    for name, able in watchers.items():
        entry = graph[name]
        logs = list(dict.fromkeys([*entry.logs, *(kind for detector in able for kind in detector.needs)]))
        running = sorted({detector.name for detector in able if set(detector.needs) & set(kinds)})
        level = "searched" if running else "recorded" if set(entry.logs) & set(kinds) else "blind"
        rows.append((name, entry.name, entry.stage, level, running, [kind for kind in logs if kind not in kinds]))
    schema = pl.Schema(
        dict.fromkeys(["technique", "name", "stage", "coverage"], pl.String())
        | dict.fromkeys(["detectors", "missing"], pl.List(pl.String))
    )
    table = pl.DataFrame(rows, schema, orient="row").filter(~pl.col("technique").str.starts_with("TA"))
    return table.sort(pl.col("stage").cast(pl.Enum(list(STAGES))), "technique")
