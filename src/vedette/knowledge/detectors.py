"""What each detector says about itself."""

from inspect import getdoc
from typing import NamedTuple

from vedette.detect.detector import Detector
from vedette.detect.registry import detectors


class Described(NamedTuple):
    """A detector's docstring in two parts, and each technique that it can name with its stage."""

    what: str
    look_alikes: str
    techniques: dict[str, str]


def described_detectors() -> dict[str, Described]:
    """Every detector by name, with those that only an option brings in."""
    registered = detectors()  # this imports every module that defines one
    classes = [Detector]
    for known in classes:
        classes += known.__subclasses__()
    described = {}
    for detector in (*classes, *registered):
        if hasattr(detector, "name"):
            what, _, look_alikes = " ".join((getdoc(detector) or "").replace("``", "").split()).partition(
                "Look-alikes: "
            )
            described[detector.name] = Described(
                what.strip(), look_alikes[:1].upper() + look_alikes[1:], dict(getattr(detector, "techniques", {}))
            )
    return described
