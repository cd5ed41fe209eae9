from datetime import date

import pytest

from vedette import risk
from vedette.model.errors import VedetteError
from vedette.risk import Situation

TREE = risk.loads("""
window: 6h
nodes:
  theft: {and: [control, upload], countermeasure: Pull the plug.}
  control:
    prior: 0.1
    evidence:
      - {technique: T1071, hit: 0.9, false_alarm: 0.01, min_score: 0.5}
      - {stage: command-and-control, hit: 0.4, false_alarm: 0.1}
  upload: {prior: 0.3, evidence: {stage: exfiltration, technique: T1048, hit: 0.7, false_alarm: 0.01}}
""")
CONTROL = 0.09 / (0.09 + 0.009)
UPLOAD = 0.21 / (0.21 + 0.007)


def goal(findings, tree=TREE, **options):
    return risk.assess(tree, Situation(findings), **options).probability


@pytest.fixture
def upload(finding):
    return lambda **changes: finding("exfiltration", technique="T1048", **changes)


def test_a_finding_moves_its_leaf_by_bayes_rule(finding):
    assert goal([finding()]) == pytest.approx(CONTROL * 0.3)
    assert goal([finding(score=0.3)]) == pytest.approx(0.04 / (0.04 + 0.09) * 0.3)


def test_ten_copies_are_one_witness(finding):
    copies = [finding(peer=f"203.0.113.{n}", score=n / 10) for n in range(10)]
    assert goal(copies) == goal([finding()])


def test_two_detectors_on_the_same_events_are_one_witness(finding, upload):
    assert goal([finding(), upload()]) == pytest.approx(CONTROL * UPLOAD)
    assert goal([finding(evidence={"basis": "flows"}), upload(evidence={"basis": "flows"})]) == goal([finding()])


def test_evidence_counts_from_its_start_until_a_window_after_its_end(finding, hour):
    seen = [finding(at=2, lasts=1)]
    over_time = [goal(seen, at=hour(hours)) for hours in (1.9, 2, 8.9, 9)]
    assert over_time == pytest.approx([0.03, CONTROL * 0.3, CONTROL * 0.3, 0.03])


def test_findings_about_two_machines_do_not_make_one_attack(finding, upload):
    seen = Situation([finding(subject="10.0.0.7"), upload()])
    worst = risk.assess(TREE, seen)
    assert (worst.asset, worst.probability) == ("10.0.0.7", pytest.approx(CONTROL * 0.3))
    assert risk.assess(TREE, seen, asset="10.0.0.5").probability == pytest.approx(0.1 * UPLOAD)


def test_signs_that_name_their_assets_join_across_machines(finding):
    tree = risk.loads("""nodes:
      goal: {and: [desk, server]}
      desk: {prior: 0.1, evidence: {asset: 10.0.0.0/24, hit: 1, false_alarm: 0}}
      server: {prior: 0.2, evidence: {asset: "db-*", role: victim, hit: 1, false_alarm: 0}}""")
    attack = finding(subject="10.9.9.9", peer="DB-1", evidence={"victim": True})
    assert goal([finding(), attack], tree) == 1
    assert goal([finding(subject="10.0.1.5"), finding(subject="db-1")], tree) == pytest.approx(0.02)


def test_evidence_can_be_toggled(finding):
    assert goal([finding()], observed={"control": None}) == pytest.approx(0.03)
    assert goal([finding()], observed={"control": False}) == 0
    assert goal([finding()], observed=["upload"]) == pytest.approx(CONTROL)


def test_the_chapters_example_and_an_exposure_that_the_case_counts(hour):
    tree = risk.loads("nodes: {phish: {rate: 1/2995, exposure: 1200, counts: mails}}")
    assert round(risk.assess(tree).probability, 4) == 0.3302
    counted = Situation(exposures={"mails": [(hour(1), 5000), (hour(20), 100), (hour(30), 200), (hour(40), 9)]})
    assert risk.assess(tree, counted, at=hour(30)).probability == pytest.approx(1 - (1 - 1 / 2995) ** 300)


def test_confirmed_incidents_raise_the_priors_that_they_bear_on_and_only_afterwards(finding, hour):
    situation = Situation(confirmed=[[finding(at=10)], [finding(at=20)]], start=hour(0), end=hour(60))
    assert risk.assess(TREE, situation).priors == pytest.approx({"control": (3 + 2) / (30 + 10), "upload": 0.3})
    assert risk.assess(TREE, situation, at=hour(9)).priors["control"] == 0.1


def test_a_leaf_takes_its_prior_from_a_saved_forecast(tmp_path, hour):
    (tmp_path / "f.csv").write_text("Date;Type;Probability\n2027-01-05;Mail;0,4\n2027-01-06;Mail;0,7\n")
    situation = Situation(forecast=risk.read_forecast(tmp_path / "f.csv"))
    assert situation.forecast == {"mail": {date(2027, 1, 5): 0.4, date(2027, 1, 6): 0.7}}
    tree = risk.loads("nodes: {lure: {forecast: mail}}")
    by_day = [risk.assess(tree, situation, at=at).probability for at in (None, hour(1), hour(25), hour(49))]
    assert by_day == pytest.approx([0.4, 0.4, 0.4, 0.7])
    with pytest.raises(VedetteError, match="node 'lure': the forecast of 'mail' ends on 2027-01-06"):
        risk.assess(tree, situation, at=hour(100))


def test_each_change_of_level_is_a_crossing_with_its_evidence(finding, upload, hour):
    found = risk.crossings(TREE, Situation([finding(at=1), finding(at=1.5), upload(at=3)], end=hour(24)))
    assert [(one.time, one.previous, one.level) for one in found] == [
        (hour(1), "normal", "warning"),
        (hour(3), "warning", "alarm"),
        (hour(7.5), "alarm", "normal"),
    ]
    assert (found[1].asset, found[1].countermeasure) == ("10.0.0.5", "Pull the plug.")
    assert [item["node"] for item in found[1].evidence] == ["control", "upload"]


def test_the_timeline_is_the_assessment_at_each_time(finding, upload, hour):
    seen = [finding(at=1), upload(at=3), finding(at=2, subject="10.0.0.7")]
    situation = Situation(seen, confirmed=[[upload(at=3, lasts=1)]], start=hour(0), end=hour(24))
    rows = risk.timeline(TREE, situation)
    assert set(rows["asset"]) == {None, "10.0.0.5", "10.0.0.7"}
    for time, asset, probability in rows.select("time", "asset", "probability").iter_rows():
        assert risk.assess(TREE, situation, at=time, asset=asset or "other").probability == pytest.approx(probability)


def test_the_log_drops_what_is_no_longer_supported_but_keeps_what_was_acknowledged(tmp_path, finding, upload, hour):
    situation = Situation([finding(at=1), upload(at=3)], start=hour(0))
    warning, alarm = risk.record(tmp_path, [TREE], situation)
    seen = risk.acknowledge(tmp_path, alarm.id, "on it")
    assert risk.record(tmp_path, [TREE], situation) == risk.logged(tmp_path) == [warning, seen]
    assert risk.record(tmp_path, [TREE], Situation(start=hour(0), end=hour(4))) == [seen]
    with pytest.raises(VedetteError, match="no crossing has the id 'nope'"):
        risk.acknowledge(tmp_path, "nope")


def test_every_shipped_prior_names_its_source_and_starts_below_the_warning():
    assert len(risk.scenarios()) == 6
    for tree in risk.scenarios().values():
        assert all(tree.nodes[name].source for name in tree.leaves)
        assert tree.nodes[tree.goal].countermeasure
        assert risk.assess(tree).level == "normal"
