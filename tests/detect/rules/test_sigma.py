import base64

import pytest

import vedette
from tests.builders import HOST, PEER, events, flows
from vedette.model.errors import VedetteError

PROCESSES = {"product": "windows", "category": "process_creation"}


def rule(selection, source=PROCESSES, condition="one", **more):
    return {"title": "Test", "logsource": source, "detection": {"one": selection, "condition": condition}} | more


@pytest.mark.parametrize(
    ("selection", "hit", "miss"),
    [
        ({"Image|endswith": "\\CMD.exe"}, {"Image": "C:\\cmd.exe"}, {"Image": "C:\\cmdxexe"}),
        ({"Image": "a?c*e"}, {"Image": "abcde"}, {"Image": "abcdef"}),
        ({"Image|cased": "Abc"}, {"Image": "Abc"}, {"Image": "abc"}),
        ({"CommandLine|contains|all": ["a(", "b$"]}, {"CommandLine": "b$\na("}, {"CommandLine": "a("}),
        ({"CommandLine|contains|windash": " -s "}, {"CommandLine": "x /s y"}, {"CommandLine": "x s y"}),
        ({"CommandLine|re": r"^a\d+\>\\"}, {"CommandLine": "a12>\\"}, {"CommandLine": "A12>\\"}),
        ({"CommandLine|re|i": "ab?c.*d"}, {"CommandLine": "ACxxD"}, {"CommandLine": "abbcd"}),
        (
            {"CommandLine|base64offset|contains": "secret"},
            {"CommandLine": base64.b64encode(b"a secret!").decode()},
            {"CommandLine": "secret"},
        ),
        ({"CommandLine|re": "a{2}{b}"}, {"CommandLine": "aa{b}"}, {"CommandLine": "a{b}"}),
        ({"Company": None}, {}, {"Company": "Acme"}),
        ({"Company|exists": True}, {"Company": "Acme"}, {}),
        ({"Company|neq": "Acme"}, {"Company": "Other"}, {"Company": "acme"}),
        ({"Level|gte": 10}, {"Level": "0x10"}, {"Level": 9}),
        ({"Level": [3, 4]}, {"Level": "4"}, {"Level": 44}),
        ({"Signed": True}, {"Signed": "True"}, {"Signed": False}),
        ({"Ip|cidr": ["10.0.0.0/9", "fd00::/8"]}, {"Ip": "::ffff:10.1.2.3"}, {"Ip": "10.128.0.1"}),
        ({"Ip|cidr": "fd00::/8"}, {"Ip": "fd00::1"}, {"Ip": "no:address"}),
        ({"Image|fieldref": "ParentImage"}, {"Image": "a", "ParentImage": "A"}, {"Image": "a", "ParentImage": "ab"}),
        ({"When|hour": 3}, {"When": "2027-01-04 03:10:00.1"}, {"When": "2027-01-03T04:03:03Z"}),
        (["temp\\evil"], {"Other": "C:\\Temp\\evil.exe"}, {"Other": "evil"}),
    ],
    ids=str,
)
def test_a_modifier_matches_what_sigma_says(run, processes, selection, hit, miss):
    (finding,), _ = run([rule(selection)], processes(miss, hit))
    assert finding.count == 1 and finding.start.minute == 1


def test_repeated_values_give_the_same_matches(run, processes):
    records = [{"Image": f"{number % 7}.exe"} | ({"Company": "Acme"} if number % 2 else {}) for number in range(2800)]
    detection = {"a": {"Image": ["1.exe", "2.exe"]}, "b": {"Company": "Acme"}, "condition": "a and not b"}
    assert run([rule({}) | {"detection": detection}], processes(*records))[0][0].count == 400


def test_level_and_tags_make_the_finding_and_a_filter_removes_matches(run, processes):
    tagged = rule(
        {"Image": "*.exe"}, name="programs", level="high", tags=["attack.defense_evasion", "attack.t1218.011"]
    )
    exception = {"rules": ["programs"], "ours": {"Image": "ours.exe"}, "condition": "not ours"}
    documents = [tagged, {"title": "Ours", "logsource": PROCESSES, "filter": exception}]
    (finding,), _ = run(documents, processes({"Image": "ours.exe"}, {"Image": "theirs.exe"}))
    assert (finding.stage, finding.technique, finding.score, finding.subject) == ("stealth", "T1218.011", 0.75, "pc")
    assert finding.evidence["events"]["process"] == "theirs.exe"


@pytest.mark.parametrize(
    ("source", "selection", "batch", "peer"),
    [
        ({"product": "zeek", "service": "conn"}, {"id.resp_p": 23}, flows(dst_port=[22, 23]), PEER),
        ({"category": "dns"}, {"query|endswith": ".top"}, events("dns", query=["a.org", "b.top"]), "b.top"),
        ({"category": "dns"}, {"answer": "b"}, events("dns", answers=[["ab"], ["a", "b"]]), "www.example.org"),
        ({"category": "proxy"}, {"c-uri": "*.org/a"}, events("http", uri=["/a", "/b"]), "www.example.org"),
        ({"category": "webserver"}, ["../"], events("http", uri=["/a", "/../b"], dst_ip="10.0.0.9"), "10.0.0.9"),
    ],
)
def test_network_logs_are_sources_too(run, source, selection, batch, peer):
    (finding,), _ = run([rule(selection, source)], batch)
    assert (finding.subject, finding.peer, finding.count) == (HOST, peer, 1)
    assert finding.evidence.get("victim", False) == peer.startswith("10.")


@pytest.mark.parametrize(
    ("document", "reason"),
    [
        (rule({"a": 1}, {"product": "aws", "service": "cloudtrail"}), "no log source aws/cloudtrail"),
        (rule({"TTLs": 1}, {"category": "dns"}), "no field 'TTLs'"),
        (rule({"query": "a"}, {"category": "dns"}), "no dns events"),
        (rule({"Image|re": "a(?=b)"}), "look-around"),
        (rule({"Image|re": "((a{900}){900}){900}"}), "too large"),
        (rule({"^.*$": "a"}), "name of a field"),
        (rule({"Image|expand": "%admins%"}), "placeholder"),
        (rule({"Image" + "|base64offset" * 30: "a"}), "modifiers"),
        (rule({"Image": "a"}, condition="(" * 200 + "one" + ")" * 200), "brackets"),
        (rule({"Image": "a"}, condition="one | count() > 5"), "old syntax"),
    ],
)
def test_a_rule_that_cannot_run_is_named_and_the_others_run(run, processes, document, reason):
    findings, (remark,) = run([rule({"Image": "a"}), document | {"title": "Odd one"}], processes({"Image": "a"}))
    assert len(findings) == 1 and "Odd one" in remark and reason in remark


def test_a_pattern_that_would_backtrack_for_ever_just_fails_to_match(run, processes):
    assert run([rule({"Image|re": "^(a+)+$"})], processes({"Image": "a" * 5000 + "!"})) == ([], [])


SOUND = "title: A\nlogsource: {category: dns}\ndetection:\n  one: {query: a}\n  condition: one\n"
BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40))


@pytest.mark.parametrize(
    ("text", "line"),
    [
        (SOUND.replace("  condition", "\tcondition"), 5),
        (SOUND.replace("query", "query|nonsense"), 4),
        (SOUND.replace("query: a", "query|re: '(a'"), 4),
        (SOUND.replace("condition: one", "condition: one and"), 5),
        (SOUND.replace("condition: one", "condition: other"), 5),
        (SOUND + "---\n" + SOUND + "level: dire\n", 12),
        ("title: A\ndetection: 5\nlogsource: {category: dns}", 1),
        ("- a list", 1),
        ("a: " + "[" * 100_000, 1),
        (BOMB, 1),
    ],
    ids=range(10),
)
def test_a_syntax_error_names_the_file_and_line(rule_file, text, line):
    with pytest.raises(VedetteError, match=rf"rules\.yml, line {line}: "):
        vedette.list_rules(rule_file(text))


def test_the_command_line_runs_and_lists_rules(cli, rule_file, windows_log):
    path = rule_file(rule({"Image": "odd.exe"}), rule({"a": 1}, {"product": "okta"}, title="Cloud"))
    run = cli("hunt", windows_log({"Image": "odd.exe"}), "--rules", path, "--rules", path.parent, "--fail-on", "medium")
    assert run.code == 1 and 'PC1 matches the rule "Test"' in run.out and run.err.count('"Cloud"') == 1
    assert "no log source okta" in cli("rules", path).out
    assert cli("rules", path.with_name("absent.yml")).code == 2
