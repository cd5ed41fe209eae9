import json
from datetime import timedelta

import pytest
import yaml

from tests.builders import START, events, network
from vedette.detect.registry import run_detectors
from vedette.detect.rules import Sigma, Signatures
from vedette.pipeline.rules import load_rules


@pytest.fixture
def rule_file(tmp_path):
    def write(*documents):
        path = tmp_path / "rules.yml"
        texts = (one if isinstance(one, str) else yaml.safe_dump(one, sort_keys=False) for one in documents)
        path.write_text("\n---\n".join(texts))
        return path

    return write


@pytest.fixture
def run(rule_file):
    """The findings of some rules in batches of events, and the remarks on them."""

    def run(documents, *batches):
        rules = load_rules([rule_file(*documents)])
        chosen = [Sigma(rules.sigma, rules.unusable), Signatures(rules.signatures)]
        seen = network(
            *batches, summaries=[summary for one in chosen for summary in one.summaries], home=["10.0.0.0/8"]
        )
        findings, remarks = run_detectors(chosen, seen)
        assert not [remark for remark in remarks if "detector failed" in remark]
        return findings, remarks

    return run


@pytest.fixture
def processes():
    """Sysmon's events of new processes, given each one's fields."""

    def processes(*records):
        columns = {"process": "Image", "command_line": "CommandLine", "parent": "ParentImage"}
        values = {column: [one.get(name, "x") for one in records] for column, name in columns.items()}
        fields = [json.dumps(one) for one in records]
        return events("host", host="pc", provider="sysmon", action="process_creation", fields=fields, **values)

    return processes


@pytest.fixture
def windows_log(tmp_path):
    """A file of Windows events, one second apart unless they say ``at``. They are Sysmon's unless they say not."""

    def write(*records):
        lines = []
        for number, record in enumerate(records):
            time = START + timedelta(seconds=record.get("at", number))
            usual = {"Channel": "Microsoft-Windows-Sysmon/Operational", "EventID": 1, "Hostname": "PC1"}
            lines.append(json.dumps(usual | {"TimeCreated": time.isoformat()} | record))
        (tmp_path / "windows.json").write_text("\n".join(lines))
        return tmp_path / "windows.json"

    return write
