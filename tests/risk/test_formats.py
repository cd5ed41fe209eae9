import gzip
import json
import math

import pytest

from vedette import risk
from vedette.model.errors import VedetteError

EVERY_GATE = """
nodes:
  goal: {or: [votes, one, looked-up, no], weights: {one: 0.5}, leak: 0.01, alarm: 0.9}
  votes: {of: [a, b, c], at_least: 2}
  one: {xor: [a, b, c]}
  looked-up: {given: [a, absent], table: [0, 0.1, 0.2, 0.9]}
  absent: {not: c}
  a: {prior: 10%, label: A <b> & c, evidence: {technique: t1566, hit: 0.8, false_alarm: 1e-3, window: 90m}}
  b: {rate: "1 in 2,995", exposure: 1200}
  c: 1/4
  no: 0.02
defences:
  filter: {cost: 2, blocks: {b: 0.5}}
"""


def probabilities(tree, **options):
    return dict(risk.assess(tree, **options).nodes.select("node", "probability").iter_rows())


@pytest.mark.parametrize("form", ["yaml", "json", "xml"])
def test_what_is_written_reads_back_whole(form):
    for tree in [risk.loads(EVERY_GATE), *risk.scenarios().values()]:
        assert risk.dump(risk.loads(risk.dumps(tree, form))) == risk.dump(tree)


def test_the_chapters_xml_alone_carries_the_whole_network():
    tree = risk.loads(EVERY_GATE)
    bare = risk.loads(risk.dumps(tree, "xml").replace(" vedette=", " ignored="))
    assert probabilities(bare) == pytest.approx(probabilities(tree))


def test_a_prior_edited_in_the_chapters_xml_is_used():
    written = risk.dumps(risk.loads(EVERY_GATE), "xml")
    edited = written.replace('"true">0.1<', '"true">0.3<').replace('"false">0.9<', '"false">0.7<')
    leaf = risk.loads(edited).nodes["a"]
    assert (leaf.prior, len(leaf.evidence)) == (0.3, 1)


@pytest.mark.parametrize("arc", ['parent="{}" child="top"', 'parent="top" child="{}"'])
def test_the_chapters_xml_is_read_with_arcs_either_way(arc):
    tree = risk.loads(f"""<bayes_network>
      <node type="leaf" id="a">First</node><node type="leaf" id="b"/><node type="root" id="top"/>
      <relation {arc.format("a")} configuration="XOR"/><relation {arc.format("b")} configuration="XOR"/>
      <probability node="a"><state label="True">0.1</state><state label="False">0.9</state></probability>
      <probability node="b"><state label="F">0.8</state></probability></bayes_network>""")
    assert risk.assess(tree).probability == pytest.approx(0.1 * 0.8 + 0.9 * 0.2)


def test_pyagrum_reads_the_export_and_agrees(tmp_path):
    import pyagrum

    document = risk.dump(risk.loads(EVERY_GATE))
    leaves = {f"{n} wide": 0.01 for n in range(20)}
    document["nodes"] |= {"no": {"or": list(leaves), "weights": {"3 wide": 0.5}, "leak": 0.1}, **leaves}
    tree = risk.parse(document)
    (tmp_path / "tree.bif").write_text(risk.dumps(tree, "bif"))
    theirs = pyagrum.LazyPropagation(pyagrum.loadBN(str(tmp_path / "tree.bif")))
    theirs.setEvidence({"looked_up": "yes"})
    assert theirs.posterior("goal")[1] == pytest.approx(1)
    assert theirs.posterior("c")[1] == pytest.approx(probabilities(tree, observed=["looked-up"])["c"], abs=1e-6)
    theirs.eraseAllEvidence()
    assert theirs.posterior("goal")[1] == pytest.approx(risk.assess(tree).probability, abs=1e-6)


def test_adtool_counters_are_not_operands_and_a_second_file_gives_priors(tmp_path):
    (tmp_path / "bank.xml").write_text("""<adtree><node refinement="conjunctive"><label>Rob</label>
      <node refinement="disjunctive"><label>Card</label><parameter domainId="P1">0.4</parameter></node>
      <node refinement="disjunctive"><label>PIN</label>
        <node refinement="disjunctive" switchRole="yes"><label>Shield</label></node></node>
      </node><domain id="P1"><class>lu.uni.adtool.domains.adtpredefined.ProbSucc</class></domain></adtree>""")
    (tmp_path / "priors.yaml").write_text("nodes: {Shield: 0.9}")
    result = risk.assess(risk.load(tmp_path / "bank.xml", tmp_path / "priors.yaml"))
    assert result.probability == pytest.approx(0.4 * 0.5 * 0.1)
    assert risk.rank_defences(result).row(0)[:3] == ("Shield", 1, pytest.approx(0.02))


def test_open_psa_over_two_files_with_nested_formulas_and_private_names(tmp_path):
    (tmp_path / "tree.xml.gz").write_bytes(
        gzip.compress(b"""<opsa-mef><define-fault-tree name="T">
      <define-gate name="top"><and><gate name="part.top"/><not><event name="d"/></not></and></define-gate>
      <define-component name="part" role="private"><define-gate name="top">
        <xor><event name="a"/><event name="b"/><event name="c"/></xor></define-gate></define-component>
      </define-fault-tree></opsa-mef>""")
    )
    certain = "".join(f'<define-house-event name="{n}"><constant value="true"/></define-house-event>' for n in "abc")
    (tmp_path / "data.xml").write_text(f"""<opsa-mef><model-data>{certain}
      <define-parameter name="rate"><float value="1e-4"/></define-parameter><define-basic-event name="d">
      <exponential><parameter name="rate"/><system-mission-time/></exponential></define-basic-event>
      </model-data></opsa-mef>""")
    tree = risk.load(tmp_path / "data.xml", tmp_path / "tree.xml.gz")
    assert risk.assess(tree).probability == pytest.approx(math.exp(-0.876))


def test_attack_flow_follows_both_branches_and_drops_loops():
    def step(kind, name, **arrows):
        return {"type": f"attack-{kind}", "id": name, "name": name, **arrows}

    objects = [
        step("flow", "Raid", start_refs=["phish"]),
        step("action", "phish", technique_id="T1566", effect_refs=["clicked"]),
        step("condition", "clicked", on_true_refs=["either"], on_false_refs=["guess"]),
        step("action", "guess", effect_refs=["either", "phish"]),
        step("operator", "either", operator="OR", effect_refs=["steal"]),
        step("action", "steal"),
    ]
    tree = risk.loads(json.dumps({"type": "bundle", "objects": objects}))
    assert risk.assess(tree).probability == pytest.approx(0.5 * (0.5 + 0.5 * 0.5) * 0.5)
    assert tree.nodes["phish"].evidence[0].technique == ("T1566",)


def test_every_published_attack_tree_and_flow_is_read(shared):
    paths = [*shared.glob("risk/attack-trees/*.xml"), *shared.glob("risk/attack-flow/*.json")]
    assert len(paths) > 10
    for path in paths:
        tree = risk.load(path)
        assert 0 < risk.assess(tree).probability < 1, path
        assert len(tree.below(tree.goal)) > 0.9 * len(tree.nodes), path


def test_a_file_saved_on_windows_with_other_letter_case_is_the_same(tmp_path):
    (tmp_path / "t.yaml").write_bytes(b"\xef\xbb\xbfNodes:\r\n  g: {AND: [a, b]}\r\n\r\n  a: 0.5\r\n  b: 50%\r\n")
    assert risk.assess(risk.load(tmp_path / "t.yaml")).probability == 0.25


ALIASES = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}, *a{n}]\n" for n in range(40))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("nodes: {a: {or: b}, b: {and: [a, c]}, c: 0.1}", "node 'a' is part of a cycle: a -> b -> a"),
        ("nodes: {a: {or: [ghost]}}", "node 'a': unknown child 'ghost'"),
        ("nodes: {a: 1.5}", "node 'a': prior: 1.5 is outside [0, 1]"),
        ("nodes: {a: -0.1}", "node 'a': prior: -0.1 is outside [0, 1]"),
        ("nodes: {a: nan}", "node 'a': prior: 'nan' is not a number"),
        ("nodes:\n  a: 0,001", "node 'a': prior: '0,001' is not a number"),
        ("nodes: {a: {prio: 0.1}}", "node 'a': unknown key 'prio'; did you mean 'prior'?"),
        ("nodes: {a: 0.1, a: 0.2}", "'a' is defined twice"),
        ("nodes: {a: {given: b, table: [0.1]}, b: 0.1}", "node 'a': 'given' goes with a 'table'"),
        ("nodes: {a: {of: [b], at_least: 2}, b: 0.1}", "node 'a': 'of' goes with 'at_least'"),
        ("nodes: {a: {prior: 0.1, evidence: {stage: impact}}}", "node 'a': evidence: needs the detector's hit"),
        ("nodes: {a: 0.1}\ndefences: {d: {blocks: {b: 1}}}", "defence 'd': 'b' is not a leaf"),
        ("nodes: [", "line 2"),
        ("", "not an attack tree"),
        (ALIASES, "expands to more than"),
        ("nodes: &loop {a: *loop}", "the alias *loop"),
        ("a: " + "[" * 30 + "]" * 30, "nested more than"),
        ("[" * 100_000, "nested too deeply"),
        ("nodes: {a: !!python/object/apply:math.sqrt [0.25]}", "node 'a': prior: must be text"),
        ('<!DOCTYPE a [<!ENTITY e SYSTEM "tree">]><adtree>&e;</adtree>', "declares XML entities"),
        ('<!DOCTYPE a [<!ENTITY e "ee"><!ENTITY f "&e;&e;">]><adtree>&f;</adtree>', "declares XML entities"),
        ("<adtree>" + "<node>" * 5000 + "</node>" * 5000 + "</adtree>", "nested too deeply"),
        ("<opsa-mef><define-CCF-group/></opsa-mef>", "<define-CCF-group> is not supported"),
        ('{"type": "bundle", "objects": [3]}', "not a valid Attack Flow"),
    ],
    ids=lambda value: value[:30],
)
def test_bad_input_names_the_file_and_the_cause(tmp_path, content, message):
    (tmp_path / "tree").write_text(content)
    with pytest.raises(VedetteError) as error:
        risk.load(tmp_path / "tree")
    assert str(error.value).startswith(str(tmp_path / "tree"))
    assert message in str(error.value)
