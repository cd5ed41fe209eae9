"""Stored cases made from a few findings and events, without a hunt."""

from dataclasses import replace
from datetime import timedelta

import polars as pl

from tests import builders
from vedette.case.case import Case
from vedette.case.folder import drafting
from vedette.correlate.incidents import correlate
from vedette.knowledge.advice import advise
from vedette.pipeline.publishing import publish

SCRIPT, ESCAPE, FLIP = "<script>alert(1)</script>", "\x1b]0;owned\x07", "\u202egpj.exe"
HOSTILE = f"=cmd|' /C calc'!A0 {SCRIPT}{ESCAPE}{FLIP}\n[x](http://evil.example) `www.evil.example`"
SECRET = "hunter2secret"
_FILES = {"file": "test.log", "format": "zeek", "records": 1, "used": 1, "duplicate": 0, "skipped": 0, "rejected": 0}


def stored(folder, findings, *batches):
    batches = batches or [builders.flows(3)]
    network = builders.network(*batches, home=["10.0.0.0/8"])
    survey = replace(builders.survey(), end=builders.START + timedelta(hours=9), kinds=network.kinds)
    files = pl.DataFrame([_FILES]).with_columns(notes=pl.lit([], pl.List(pl.String)))
    with drafting(folder) as draft:
        for kind, rows in batches:
            draft.add_events(kind, rows)
        case = Case(advise(correlate(findings, survey), network), survey, files)
        return publish(draft, case, network.summaries.filled())


def hostile_case(folder):
    """An attacker chose the peer, the user agent and the path, and a password is in the URL."""
    uri = f"/login?password={SECRET}&next={HOSTILE}"
    finding = builders.finding("odd-http", 0.8, peer=HOSTILE, events={"kind": "http", "src_ip": builders.HOST})
    finding = replace(finding, summary=f"Fetched http://ada:{SECRET}@evil.example{uri}.", deed=f"calls {HOSTILE}")
    return stored(folder, [finding], builders.events("http", 3, uri=uri, user_agent=HOSTILE, server_name=HOSTILE))
