import re
import shlex
from pathlib import Path

import vedette

DOCS = Path(__file__).parents[2] / "docs"


def test_the_tutorial_and_the_python_example_run_as_written(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    printed = []
    for line in "".join(re.findall("```sh\n(.*?)```", (DOCS / "tutorial.md").read_text(), re.DOTALL)).splitlines():
        command, _, file = line.partition(" > ")
        run = cli(*shlex.split(command)[1:])
        assert run.code == 0 and (run.out.count("\n") > 1 or "confirmed" in line or "--since" in line), line
        printed.append(run.out)
        if file:
            Path(file).write_text(run.out)
    first = vedette.open_case("case").ranked[0]
    assert first.suspects[:2] == ["10.1.0.32", "10.1.0.46"] and re.search(f"gone +{first.id}", printed[-1])
    assert "203.0.113.201" in Path("block.txt").read_text() and "both hosts isolated" in Path("ticket.md").read_text()

    Path("case").rename("vedette-demo")
    exec(re.search("```python\n(.*?)```", (DOCS / "investigate.md").read_text(), re.DOTALL)[1], {})
    assert vedette.open_case("vedette-demo").ranked[0].id == first.id
