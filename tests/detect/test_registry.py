"""What holds for every detector, just by its being registered."""

import json
import re
from pathlib import Path

import pytest

import vedette
from tests.builders import flows, network, unanswered
from vedette.detect.detector import Detector
from vedette.detect.registry import detectors, run_detectors
from vedette.model.events import SCHEMAS
from vedette.model.stages import STAGES

MANUAL = (Path(__file__).parents[2] / "docs" / "detectors.md").read_text()
PLUGIN = re.search(r"```python\n(.*?)```", MANUAL, re.DOTALL)[1]


@pytest.mark.parametrize("detector", detectors(), ids=lambda detector: detector.name)
def test_a_detector_describes_itself(detector):
    assert "Look-alikes:" in detector.__doc__
    assert set(detector.needs) <= SCHEMAS.keys()
    for technique, stage in detector.techniques.items():
        assert re.fullmatch(r"T\d{4}(\.\d{3})?", technique) and stage in STAGES


def test_housekeeping_raises_nothing_and_breaks_no_detector():
    chatter = [
        unanswered(500, src_ip="0.0.0.0", dst_ip="255.255.255.255", protocol="udp", dst_port=67),
        unanswered(500, dst_ip="224.0.0.251", protocol="udp", dst_port=5353),
        unanswered(500, src_ip="fe80::1", dst_ip="ff02::c", protocol="udp", dst_port=3702),
        unanswered(500, dst_ip="10.0.0.255", protocol="udp", dst_port=17500),
        flows(500, dst_ip="10.0.0.1", protocol="udp", dst_port=53, service="dns"),
        flows(500, protocol="udp", dst_port=123, service="ntp"),
    ]
    seen = network(*chatter, summaries=[summary for one in detectors() for summary in one.summaries])
    assert [finding for detector in detectors() for finding in detector.detect(seen)] == []


def test_a_detector_that_fails_is_named_and_the_others_go_on():
    class Broken(Detector):
        name, needs = "broken", ("flow",)

    sweep = next(one for one in detectors() if one.name == "sweep")
    scan = unanswered(dst_ip=[f"10.0.1.{number}" for number in range(1, 60)])
    findings, remarks = run_detectors([Broken(), sweep], network(scan))
    assert len(findings) == 1 and "broken detector failed" in remarks[0]


def test_another_package_adds_a_detector_with_one_file(tmp_path, monkeypatch):
    (tmp_path / "telnet_detector.py").write_text(PLUGIN)
    metadata = tmp_path / "telnet_detector-1.0.dist-info"
    metadata.mkdir()
    (metadata / "METADATA").write_text("Name: telnet-detector\nVersion: 1.0\n")
    (metadata / "entry_points.txt").write_text("[vedette.detect]\ntelnet = telnet_detector:Telnet\n")
    monkeypatch.syspath_prepend(tmp_path)
    record = {"ts": 1.8e9, "uid": "C1", "id.orig_h": "10.0.0.5", "id.resp_h": "10.0.0.6", "id.resp_p": 23}
    (tmp_path / "conn.log").write_text(json.dumps(record | {"proto": "tcp", "conn_state": "SF"}))
    assert vedette.hunt(tmp_path / "conn.log").ranked[0].title == "10.0.0.5 uses Telnet on 10.0.0.6."
