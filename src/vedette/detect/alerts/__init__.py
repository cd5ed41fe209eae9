"""Other sensors' alerts as findings: normalise, aggregate, prioritise, correlate (Parrend et al., 2018, 5.1.2)."""

from vedette.detect.alerts.detector import Alerts

DETECTORS = [Alerts()]
