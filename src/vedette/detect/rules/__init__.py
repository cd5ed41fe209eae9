"""Rules: the shipped ones for host logs, the user's Sigma rules, and signatures of several steps.

Every hunt imports this, so nothing here may need pySigma or YAML: see :mod:`vedette.pipeline.rules`.
"""

from vedette.detect.rules.detector import HostRules, Sigma
from vedette.detect.rules.signature import Signatures

__all__ = ["DETECTORS", "HostRules", "Sigma", "Signatures"]

DETECTORS = [HostRules()]
