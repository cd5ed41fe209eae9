import bz2
import gzip
import json
import lzma
import os
import random
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

import pytest

import vedette
from vedette.case import spool
from vedette.simulate import simulate

CONTRACT = {"id", "rank", "severity", "score", "title", "suspects", "peers", "start", "end", "stages", "findings"}


def test_the_intrusion_is_the_first_incident_and_the_only_one_raised(cli, office):
    logs, truth = office
    run = cli("hunt", logs, "--format", "jsonl", "--fail-on", "high")
    first, *rest = map(json.loads, run.out.splitlines())
    assert run.code == 1 and first.keys() >= CONTRACT
    assert first["suspects"] == truth.compromised and set(truth.peers) <= set(first["peers"])
    assert set(first["stages"]) >= {step.stage for step in truth.steps}
    assert {incident["severity"] for incident in rest} == {"low"}
    assert "Home network: 10.0.0.0/8" in run.err and "No host logs" in run.err and "failed" not in run.err


def test_a_clean_day_raises_nothing(cli, tmp_path):
    simulate(tmp_path, hosts=30, clean=True)
    run = cli("hunt", tmp_path / "logs", "--fail-on", "medium")
    assert run.code == 0 and run.out.startswith("Nothing raised.")


def test_the_demo_fits_80_columns_and_show_gives_the_events(cli, tmp_path):
    table = cli("demo", "--out", tmp_path / "demo").out
    shown = cli("show", tmp_path / "demo", table.splitlines()[1].split()[1]).out
    assert max(map(len, table.splitlines() + shown.splitlines())) <= 80
    assert "uri=/invoice.exe" in shown


def test_every_finding_selects_its_events(office, tmp_path):
    case = vedette.hunt(office[0], out=tmp_path / "case")
    assert vedette.open_case(tmp_path / "case").ranked == case.ranked
    for finding in case.ranked[0].findings:
        assert case.evidence(finding).collect().height, finding.detector


def test_shuffled_split_duplicated_and_recompressed_logs_give_the_same_incidents(cli, office, tmp_path):
    headers, records, shuffler = {}, defaultdict(list), random.Random(0)
    for path in office[0].rglob("*.log"):
        lines = path.read_bytes().splitlines(keepends=True)
        headers[path.name.split(".")[0]] = lines[:7]
        records[path.name.split(".")[0]] += lines[7:]
    for number, (log, lines) in enumerate(records.items()):
        shuffler.shuffle(lines)
        parts = [lines[::2], lines[1::2], lines[::3]]
        for part, compress in zip(parts, (gzip.compress, bz2.compress, lzma.compress), strict=True):
            (tmp_path / f"{number}{compress.__module__}").write_bytes(compress(b"".join(headers[log] + part)))
    again = subprocess.run(
        [sys.executable, "-m", "vedette", "hunt", tmp_path, "--format", "jsonl"],
        env=os.environ | {"TZ": "Asia/Kathmandu", "POLARS_MAX_THREADS": "3"},
        capture_output=True,
        text=True,
    )
    assert again.stdout == cli("hunt", office[0], "--format", "jsonl").out


def test_a_default_hunt_loads_no_slow_library(office):
    code = f"import sys, vedette; vedette.hunt({str(office[0])!r}); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert not {"numba", "scipy", "sklearn", "sigma", "pydantic", "duckdb"} & set(loaded)


def test_allow_rules_and_assets_quiet_what_they_cover(office, tmp_path):
    logs, truth = office
    (tmp_path / "allow.txt").write_text(truth.peers[0])
    (tmp_path / "assets.csv").write_text(f"IP;Role\n{truth.compromised[0]};Scanner\n")
    case = vedette.hunt(logs, allow=tmp_path / "allow.txt", assets=tmp_path / "assets.csv")
    assert truth.peers[0] in {finding.peer for finding in case.suppressed}
    assert truth.peers[0] not in case.findings["peer"]
    assert case.findings.filter(detector="sweep", subject=truth.compromised[0])["score"].item() < 0.2


def test_the_settings_file_holds_lasting_options(office, tmp_path, monkeypatch):
    (tmp_path / "settings.toml").write_text('home = ["10.1.0.0/16"]\nuntil = 2027-01-04T09:00:00')
    monkeypatch.setenv("VEDETTE_SETTINGS", str(tmp_path / "settings.toml"))
    surveyed = vedette.hunt(office[0]).survey
    assert surveyed.home == ["10.1.0.0/16"] and surveyed.end.hour == 8


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["empty"], "holds no files"),
        (["absent"], "No such file"),
        (["notes.txt"], "no log or capture"),
        (["LOGS", "--home", "ten"], "not an address"),
        (["LOGS", "--timezone", "Mars/Base"], "unknown time zone"),
        (["LOGS", "--since", "2030-01-01"], "no events between"),
        (["LOGS", "--out", "."], "is not a case"),
    ],
)
def test_bad_input_is_one_line_and_exit_2(cli, office, tmp_path, monkeypatch, arguments, cause):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "empty").mkdir()
    (tmp_path / "notes.txt").write_text("Buy milk.\n")
    run = cli("hunt", *(office[0] if argument == "LOGS" else argument for argument in arguments))
    assert (run.code, run.out, run.err.count("\n")) == (2, "", 1) and cause in run.err


def test_no_room_to_spill_is_one_line_and_leaves_nothing(cli, office, tmp_path, monkeypatch):
    def full(*_, **__):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(spool, "MEMORY_BYTES", 0)
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    monkeypatch.setattr("polars.DataFrame.write_parquet", full)
    run = cli("hunt", office[0], "--out", tmp_path / "case")
    assert run.code == 2 and "no room" in run.err and not list(tmp_path.iterdir())


def test_a_failed_hunt_leaves_the_old_case(cli, office, tmp_path):
    before = vedette.hunt(office[0], out=tmp_path / "case")
    assert cli("hunt", tmp_path / "absent", "--out", tmp_path / "case").code == 2
    assert vedette.open_case(tmp_path / "case").ranked == before.ranked
    assert len(list((tmp_path / "case").glob("data-*"))) == 1


@pytest.mark.parametrize(("capture", "guilty"), [("iot23-34-1", ["192.168.1.195"]), ("ctu-43", [])])
def test_real_captures(shared, capture, guilty):
    case = vedette.hunt(shared / "captures" / capture)
    assert [suspect for incident in case if incident.raised for suspect in incident.suspects] == guilty


def test_a_stored_baseline_and_allow_list_of_format_1_still_work(office):
    stored = Path(__file__).parents[1] / "stored"
    case = vedette.hunt(office[0], baseline=stored / "baseline-1", allow=stored / "case-1" / "allow.txt")
    assert not any("Too little history" in spot or "failed" in spot for spot in case.survey.blind_spots)
    assert "unusual-amount" in {finding.detector for finding in case.ranked[0].findings}
