"""The examples on the pages of the specialist commands run as they are written."""

import json
import shutil
from datetime import date, timedelta
from pathlib import Path

import pytest

from tests.test_manual import ROOT, blocks, commands
from vedette import risk

DAYS = [date(2025, 1, 1) + timedelta(day) for day in range(70)]
CASE = ROOT / "tests" / "stored" / "case-1"


@pytest.fixture
def follow(cli, tmp_path, monkeypatch):
    """Runs a page's commands, but for those that hold a word of ``without``, and then its Python."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("VEDETTE_DATA", str(tmp_path / "data"))
    monkeypatch.setenv("VEDETTE_IRIS_KEY", str(tmp_path / "iris.key"))

    def run(name, without=()):
        page = ROOT / "docs" / f"{name}.md"
        for words in commands(page):
            if not {"fetch", *without} & set(words):
                words, target = (words[:-2], words[-1]) if ">" in words else (words, "output")
                done = cli(*(path for word in words for path in (sorted(Path().glob(word)) if "*" in word else [word])))
                assert done.code == 0, (words, done.err)
                Path(target).write_text(done.out)
        exec("".join(blocks(page, "python")), {})

    return run


def table(name, header, rows):
    Path(name).write_text("\n".join([header, *rows]))


def test_risk(follow):
    shutil.copytree(CASE, "CASE")
    follow("risk", without=["--acknowledge"])
    Path("tree.yaml").write_text(blocks(ROOT / "docs" / "risk.md", "yaml")[0])
    assert risk.assess(risk.load("tree.yaml")).probability == pytest.approx(0.002279, abs=1e-6)


def test_forecast(follow):
    table("attacks.csv", "date,type", (f"{day},phishing" for day in DAYS[::3]))
    table("kev.csv", "date,added", (f"{day},{day.day % 4}" for day in DAYS))
    Path("raw").mkdir()
    Path("raw/kev.json").write_text(json.dumps([{"cveID": f"{day}", "dateAdded": f"{day}"} for day in DAYS[::2]]))
    follow("forecast", without=["gdelt", "risk"])


def test_cve(follow, cli):
    texts = ["SQL injection in a camera's login page", "Heap overflow in OpenSSL before 1.0.1g when a font is parsed"]
    rows = (f"CVE-2024-{1000 + at},2024-01-01,{texts[at % 2]}" for at in range(20))
    table("reports.csv", "id,published,description", rows)
    Path("inventory.csv").write_text(blocks(ROOT / "docs" / "cve.md", "csv")[0])
    shutil.copytree(CASE, "CASE")
    assert cli("knowledge", "import", "reports.csv").code == 0
    follow("cve")


def test_knowledge(follow):
    shutil.copytree(CASE, "CASE")
    follow("knowledge", without=["CWE-89", "CVE-2014-0160"])


def test_pump(follow):
    table("history.csv", "time,dose", (f"{day} 08:00,{4 + day.day % 2}" for day in DAYS[:59]))
    table("march.csv", "time,dose", (f"{day} 08:00,{day.day}" for day in DAYS[59:]))
    follow("pump", without=["hunt"])


def test_iris(follow):
    pytest.importorskip("cv2")
    follow("iris", without=["frames", "hunt"])
