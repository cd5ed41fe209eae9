"""Stories as a user meets them: from files, through the commands."""

import json
from datetime import timedelta

import vedette
from tests.builders import START
from vedette.devices.alerts import Alert, write_alerts


def eve(path, *rows):
    records = [
        {
            "timestamp": (START + timedelta(seconds=second)).strftime("%Y-%m-%dT%H:%M:%S.%f%z"),
            **{"event_type": "alert", "src_ip": source, "dest_ip": target, "src_port": 50000, "dest_port": 80},
            "alert": {"signature": signature, "severity": 1},
        }
        for second, source, target, signature in rows
    ]
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
    return path


def test_show_tells_the_story_and_the_rules_of_noise_hide_only_noise(tmp_path, cli):
    log = eve(
        tmp_path / "eve.json",
        *((second, "10.0.0.9", "203.0.113.1", "ET POLICY Bob's \x1b[2J updater") for second in range(0, 400_000, 3000)),
        (100, "203.0.113.9", "10.0.0.80", "ET SCAN Nikto"),
        (200, "203.0.113.9", "10.0.0.80", "ET EXPLOIT Acme overflow"),
        (300, "10.0.0.80", "203.0.113.77", "ET MALWARE Quokka CnC"),
    )
    case = vedette.hunt(log, out=tmp_path / "case")
    assert vedette.open_case(case.folder).ranked == case.ranked
    story = cli("show", case.folder, "1").out
    assert "Path from the first foothold" in story and "203.0.113.9 attacked 10.0.0.80" in story
    assert "Likely next" in story

    rules = cli("noise", case.folder).out
    assert "hides 134 alerts" in rules and "\x1b" not in rules
    (tmp_path / "allow.txt").write_text(rules)
    quieter = vedette.hunt(log, allow=tmp_path / "allow.txt")
    assert [incident.findings for incident in quieter] == [case.ranked[0].findings]


def test_a_spoofed_door_and_a_break_in_as_the_same_person_meet(tmp_path):
    door = Alert("iris", START, "door-1", "alice", "Iris reader: spoofed eye", 0.8, "initial-access", "T1078", "")
    write_alerts(tmp_path / "door.jsonl", [door])
    line = "2027-01-04T00:20:{:02}+00:00 files sshd[7]: {} password for alice from 10.0.0.5 port 5000 ssh2\n"
    (tmp_path / "auth.log").write_text("".join(line.format(n, "Failed" if n < 12 else "Accepted") for n in range(13)))
    (incident,) = [incident for incident in vedette.hunt(tmp_path) if incident.raised]
    assert incident.suspects == ["alice", "10.0.0.5"]
    assert {"alert", "break-in"} <= {finding.detector for finding in incident.findings}
