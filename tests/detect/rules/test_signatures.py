import re
from dataclasses import replace
from pathlib import Path

import pytest
import yaml

import vedette
from tests.builders import HOST, START, finding, flows, survey
from vedette.detect.rules import steps
from vedette.detect.rules.deriving import derive
from vedette.model.errors import VedetteError
from vedette.model.findings import Incident
from vedette.model.stages import Severity
from vedette.model.story import Hop
from vedette.simulate import simulate

MANUAL = (Path(__file__).parents[3] / "docs" / "rules.md").read_text()


def port(number, **more):
    return {"event": {"kind": "flow", "dst_port": number, "src_ip": "$a"}} | more


def signature(*parts, **more):
    return [{"signature": "Test", "steps": list(parts)} | more]


@pytest.mark.parametrize(
    ("document", "hit", "miss"),
    [
        (signature(port(1), port(2)), [1, 3, 2], [2, 1]),
        (signature(port(1), port(1)), [1, 1], [1, 2]),
        (signature(port(1), port(2, within="90s")), [1, 3, 1, 2], [1, 3, 2]),
        (signature(port(1), port(2), port(3, within="1m")), [1, 2, 2, 3], [1, 2, 4, 3]),
        (signature(port(1), port(2), port(3), within="2m"), [1, 1, 2, 3], [1, 2, 2, 3]),
        (signature(port(1), {"any": [port(2), [port(3), port(4)]]}, port(5)), [1, 3, 4, 5], [1, 3, 5]),
        (signature(port(1), {"all": [port(2), port(3)]}, port(4)), [1, 3, 2, 4], [1, 3, 4, 2]),
        (signature({"all": [port(1), port(2)]}, within="1m"), [2, 1], [2, 3, 1]),
        (signature(port(1), port(2, unless=port(9))), [1, 9, 1, 2], [1, 9, 2]),
        (signature(port(1), port(2, required=True), port(3), missing=1), [2, 3], [1, 3]),
    ],
)
def test_order_limits_branches_and_escapes(run, document, hit, miss):
    assert [one.subject for one in run(document, flows(dst_port=hit))[0]] == [HOST]
    assert run(document, flows(dst_port=miss))[0] == []


def test_variables_tie_steps_together(run):
    hops = [
        {"event": {"kind": "flow", "src_ip": source, "dst_ip": target}}
        for source, target in (("$a", "$b"), ("$b", "$c"))
    ]
    document = signature(*hops, suspect="$b")
    (match,), _ = run(document, flows(src_ip=[HOST, "10.0.0.6"], dst_ip=["10.0.0.6", "10.0.0.7"]))
    assert (match.detector, match.subject) == ("signature", "10.0.0.6")
    assert run(document, flows(src_ip=[HOST, "10.0.0.8"], dst_ip=["10.0.0.6", "10.0.0.7"]))[0] == []


def test_partial_matches_are_bounded_and_it_says_so(run, monkeypatch):
    monkeypatch.setattr(steps, "MOST_TRIES", 3000)
    loose = [{"event": {"kind": "flow", "dst_port": f"$port{number}"}} for number in range(6)]
    findings, (remark,) = run(signature(*loose), flows(dst_port=range(1, 400)))
    assert len(findings) == 1 and "too many partial matches" in remark


@pytest.mark.parametrize(
    "step",
    ["{finding: {stage: exfil}}", "{finding: {}, within: soon}", "{evnt: {}}", "{event: {kind: flows}}", "{any: 3}"],
)
def test_a_mistake_names_its_line(rule_file, step):
    with pytest.raises(VedetteError, match=r"rules\.yml, line 4: "):
        vedette.list_rules(rule_file(f"signature: Test\nsteps:\n- finding: {{}}\n- {step}"))


def test_the_examples_of_the_manual_can_run(rule_file):
    rules = vedette.list_rules(rule_file(*re.findall(r"```yaml\n(.*?)```", MANUAL, re.DOTALL)))
    assert "signature" in rules["type"] and rules["problem"].count() == 0


def test_a_derived_signature_finds_another_intrusion_and_nothing_in_a_clean_day(tmp_path, cli):
    first, second = simulate(tmp_path / "first", 12, seed=1), simulate(tmp_path / "second", 12, seed=2)
    simulate(tmp_path / "clean", 12, seed=3, clean=True)
    vedette.hunt(tmp_path / "first/logs", out=tmp_path / "case")
    text = cli("signature", tmp_path / "case", 1).out
    assert first.compromised != second.compromised and not any(name in text for name in first.compromised + first.peers)
    (tmp_path / "derived.yml").write_text(text)

    def matched(name):
        findings = vedette.hunt(tmp_path / name / "logs", rules=tmp_path / "derived.yml").findings
        return findings.filter(detector="signature")["subject"].to_list()

    assert matched("second") == second.compromised[:1]
    assert matched("clean") == []


def test_a_derived_signature_ties_names_to_addresses_and_branches_at_a_hop(rule_file):
    there = "10.0.0.6"
    found = [
        replace(finding(subject=subject, peer=None, hour=hour), technique=technique)
        for subject, hour, technique in (
            (HOST, 0, "T1059.001"),
            ("PC2", 2, "T1003"),
            (HOST, 3, "T1070"),
            ("pc9", 4, "T1485"),
        )
    ]
    hop = Hop(found[1].start, HOST, there, "host", "host", "logged on to", there)
    incident = Incident("a", 1, Severity.HIGH, 0.8, "", [HOST, there], [], START, START, [], found, path=[hop])
    text = derive(incident, survey(aliases={"pc2": there}))
    first, fork = yaml.safe_load(text)["steps"]
    (entry, theft), (cleaning,) = fork["all"]
    assert [step["finding"]["subject"] for step in (first, theft, cleaning)] == ["$host1", "$host2", "$host1"]
    assert entry["any"][0]["event"]["host"] == "$host2" and "T1485" not in text
    assert vedette.list_rules(rule_file(text))["problem"].to_list() == [None]
    with pytest.raises(VedetteError, match="too few"):
        derive(replace(incident, findings=found[:1], path=[]), survey())


def test_an_allowed_finding_is_no_step(tmp_path, rule_file, windows_log):
    commands = ["wevtutil cl System", "vssadmin delete shadows /all"]
    log = windows_log(*({"Image": "a.exe", "CommandLine": command} for command in commands))
    rules = rule_file(*signature(*({"finding": {"technique": name, "subject": "$a"}} for name in ("T1070", "T1490"))))
    (tmp_path / "allow.txt").write_text("technique=T1490\n")
    assert "signature" in vedette.hunt(log, rules=rules).findings["detector"]
    assert "signature" not in vedette.hunt(log, rules=rules, allow=tmp_path / "allow.txt").findings["detector"]
