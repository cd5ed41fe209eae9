import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.builders import HOST, START, events, flows, network
from vedette.detect.rules import Sigma
from vedette.pipeline.rules import load_rules


def base(name, kind="flow", **selection):
    source = {"product": "vedette", "category": kind}
    return {"title": name, "name": name, "logsource": source, "detection": {"one": selection, "condition": "one"}}


def correlation(kind, rules, condition=None, name="whole", **more):
    body = {"type": kind, "rules": rules, "group-by": ["src_ip"], "timespan": "1m"} | more
    return {"title": name, "name": name, "correlation": body | ({"condition": condition} if condition else {})}


TCP, A, B = base("tcp", protocol="tcp"), base("a", dst_port=1), base("b", dst_port=2)


@pytest.mark.parametrize(
    ("kind", "condition", "fires"),
    [
        ("event_count", {"gte": 4}, True),
        ("event_count", {"gt": 4}, False),
        ("event_count", {"lt": 4}, False),
        ("event_count", {"eq": 4}, True),
        ("value_count", {"field": "src_bytes", "gte": 3}, True),
        ("value_count", {"field": "src_bytes", "gte": 4}, False),
        ("value_sum", {"field": "src_bytes", "gt": 139}, True),
        ("value_sum", {"field": "src_bytes", "gt": 140}, False),
        ("value_avg", {"field": "src_bytes", "eq": 35}, True),
        ("value_avg", {"field": "src_bytes", "gt": 35}, False),
        ("value_median", {"field": "src_bytes", "eq": 15}, True),
        ("value_percentile", {"field": "src_bytes", "percentile": 75, "eq": 40}, True),
        ("value_percentile", {"field": "src_bytes", "percentile": 25, "gt": 10}, False),
    ],
)
def test_each_measure(run, kind, condition, fires):
    batch = flows(src_bytes=[100, 10, 10, 20], at=[0, 5, 5, 30], src_port=[1, 2, 3, 4])
    findings, _ = run([TCP, correlation(kind, ["tcp"], condition)], batch)
    assert [(one.evidence["signatures"], one.count) for one in findings] == [(["whole"], 4)] * fires


def test_a_sliding_window_agrees_with_counting_by_hand(rule_file):
    counts = [correlation("value_count", ["tcp"], {"field": "dst_port", "gte": 3}, "values")]
    counts += [correlation("event_count", ["tcp"], {"gte": 4}, "events")]
    detector = Sigma(load_rules([rule_file(TCP, *counts)]).sigma)

    @given(st.lists(st.tuples(st.integers(3550, 3750), st.integers(1, 4)), min_size=1, max_size=10))
    def check(seen):
        times, ports = map(list, zip(*seen, strict=True))
        found = detector.detect(network(flows(at=times, dst_port=ports), summaries=detector.summaries))
        windows = [[port for time, port in seen if end - 60 <= time <= end] for end in times]
        wanted = {"values": any(len(set(one)) >= 3 for one in windows), "events": max(map(len, windows)) >= 4}
        assert {one.evidence["signatures"][0] for one in found} == {name for name in wanted if wanted[name]}

    check()


@pytest.mark.parametrize(
    ("kind", "condition", "ports", "times", "fires"),
    [
        ("temporal", None, [2, 1], [3590, 3610], True),
        ("temporal", None, [1, 2], [0, 61], False),
        ("temporal", None, [1, 1], [0, 1], False),
        ("temporal_ordered", None, [1, 2], [0, 60], True),
        ("temporal_ordered", None, [2, 1], [0, 10], False),
        ("temporal_ordered", None, [1, 1, 2], [0, 100, 110], True),
        ("temporal", "a and not b", [1, 2], [0, 30], False),
        ("temporal", "a and not b", [1, 2], [0, 90], True),
    ],
)
def test_the_temporal_types(run, kind, condition, ports, times, fires):
    findings, _ = run([A, B, correlation(kind, ["a", "b"], condition)], flows(dst_port=ports, at=times))
    assert len(findings) == fires


def test_groups_do_not_mix_and_aliases_join_them(run):
    batch = flows(dst_port=[1, 2], src_ip=[HOST, "10.0.0.6"], dst_ip=["10.0.0.6", "10.0.0.7"], every=5)
    assert run([A, B, correlation("temporal", ["a", "b"])], batch)[0] == []
    through = {"group-by": ["middle"], "aliases": {"middle": {"a": "dst_ip", "b": "src_ip"}}}
    findings, _ = run([A, B, correlation("temporal", ["a", "b"], **through)], batch)
    assert {finding.subject for finding in findings} == {HOST, "10.0.0.6"}


def test_a_correlation_of_correlations_and_generate(run):
    documents = [
        correlation("temporal_ordered", ["many", "won"], name="break-in"),
        correlation("event_count", ["failed"], {"gte": 3}, "many", generate=True),
        base("failed", "auth", success=False),
        base("won", "auth", success=True),
    ]
    findings, _ = run(documents, events("auth", success=[False, False, False, True], every=10))
    ends = {one.evidence["signatures"][0]: (one.end - START).seconds for one in findings}
    assert ends == {"failed": 20, "break-in": 30}
    findings, _ = run(documents, events("auth", success=[False, False, True, False], every=10))
    assert len(findings) == 1


def test_a_missing_or_circular_reference_is_named(run):
    documents = [correlation("event_count", [inner], {"gte": 1}, name) for name, inner in ("xy", "yx", "zw")]
    remarks = " ".join(run(documents, flows())[1])
    assert "refers to itself" in remarks and "'w', which is not among those given" in remarks
