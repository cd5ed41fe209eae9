"""The manual stays true: its links lead somewhere, its commands exist, and its first examples run."""

import re
import shlex
from pathlib import Path

import pytest

from vedette.cli.main import COMMANDS

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def blocks(page, language):
    return re.findall(f"```{language}\n(.*?)```", page.read_text(), re.DOTALL)


def commands(page):
    lines = "".join(blocks(page, "sh")).replace("\\\n", " ").splitlines()
    return [shlex.split(line, comments=True)[1:] for line in lines if line.startswith("vedette ")]


@each_page
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", linked.read_text())
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


@each_page
def test_commands_and_their_options_exist(cli, page):
    for words in commands(page):
        manual = cli(words[0], "--help").out
        if "Commands:" in manual:
            manual = cli(*words[:2], "--help").out
        assert manual and all(word in manual for word in words if word.startswith("--")), words


def test_every_command_and_page_is_mentioned():
    text = "".join(page.read_text() for page in PAGES)
    assert [name for section in COMMANDS.values() for name in section if f"vedette {name}" not in text] == []
    assert [page.name for page in PAGES[1:] if f"docs/{page.name}" not in PAGES[0].read_text()] == []


def test_the_readme_shows_the_real_demo_and_the_hunt_page_runs(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COLUMNS", "80")
    assert cli("demo").out == blocks(PAGES[0], "text")[0]
    exec(blocks(ROOT / "docs" / "hunt.md", "python")[0], {})
    Path("vedette-demo/logs").rename("logs")
    for words in commands(ROOT / "docs" / "hunt.md"):
        assert cli(*words).code == 0, words
