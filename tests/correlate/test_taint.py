from itertools import pairwise

import pytest

from tests.builders import HOST, PEER, events, finding, flows, hosts, network, survey
from vedette.correlate.incidents import correlate
from vedette.correlate.policy import TaintPolicy
from vedette.model.errors import VedetteError

OTHER = "10.0.0.6"


def incidents(*findings, seen=None, **policy):
    return correlate(findings, survey(), seen, TaintPolicy.of(policy))


def entry(source, target, hour, score=0.6, detector="remote-execution"):
    stage = "lateral-movement"
    return finding(detector, score, subject=source, peer=target, stage=stage, hour=hour, entered=target, victim=True)


def route(incident):
    return [(hop.source, hop.target) for hop in incident.path]


CHAIN = [finding(), entry(HOST, OTHER, 1), entry(OTHER, "10.0.0.7", 2), finding(subject="10.0.0.7", hour=3)]


def test_the_path_runs_from_the_first_foothold():
    (incident,) = incidents(*reversed(CHAIN))
    assert incident.suspects == [HOST, OTHER, "10.0.0.7"]
    assert route(incident) == [(HOST, OTHER), (OTHER, "10.0.0.7")]
    assert [incident.findings[hop.finding].subject for hop in incident.path] == [HOST, OTHER]


@pytest.mark.parametrize(
    ("policy", "count"), [({"stop_hosts": [OTHER]}, 3), ({"follow": ["account"]}, 3), ({"forward_hours": 0.5}, 3)]
)
def test_the_policy_decides_what_is_followed(policy, count):
    assert len(incidents(*CHAIN, **policy)) == count


@pytest.mark.parametrize("policy", [{"folow": []}, {"follow": ["dns"]}, {"forward_hours": "3"}, {"stop_hosts": "a"}])
def test_a_bad_policy_is_refused(policy):
    with pytest.raises(VedetteError, match=r"\[taint\]"):
        TaintPolicy.of(policy)


@pytest.mark.parametrize(("clients", "count"), [(0, 1), (20, 2)])
def test_a_session_carries_taint_unless_everyone_has_one(clients, count):
    seen = network(flows(src_ip=[HOST, *hosts(clients)], dst_ip=OTHER, dst_port=445, at=3600, every=0))
    assert len(incidents(finding(), finding(subject=OTHER, hour=2), seen=seen)) == count


def test_the_last_visitor_is_in_the_path_but_not_accused():
    visit = entry(HOST, OTHER, 1.9, 0.3, "lateral-movement")
    first = incidents(visit, finding(subject=OTHER, hour=2))[0]
    assert first.suspects == [OTHER] and route(first) == [(HOST, OTHER)]


@pytest.mark.parametrize(("account", "count"), [("CORP\\Ada", 1), ("root", 2)])
def test_an_account_joins_machines_unless_it_is_everyones(account, count):
    found = incidents(finding(user=account), finding("first-sight", 0.3, subject=OTHER, hour=2, users=[account]))
    assert len(found) == count
    assert route(found[0]) == ([(HOST, "ada"), ("ada", OTHER)] if count == 1 else [])


def test_a_process_is_traced_back_through_its_parents_and_its_file():
    log = events(
        "host",
        host="desk",
        action=["process_creation", "process_creation", "file_event", "process_creation", "process_creation"],
        process=[r"C:\explorer.exe", r"C:\mail.exe", r"C:\mail.exe", r"C:\Temp\bill.exe", r"C:\cmd.exe"],
        process_id=["1", "2", "2", "3", "4"],
        parent_id=[None, "1", None, "1", "3"],
        target=[None, None, r"c:\temp\BILL.exe", None, None],
    )
    flagged = finding("rule", subject="desk", peer=PEER, hour=1, process_id="4")
    (incident,) = incidents(flagged, seen=network(log))
    chain = ["desk", "mail.exe (2)", r"c:\temp\BILL.exe", "bill.exe (3)", "cmd.exe (4)"]
    assert route(incident) == list(pairwise(chain))
    assert route(incidents(flagged, seen=network(log), follow=["process"])[0])[0] == ("desk", "bill.exe (3)")
