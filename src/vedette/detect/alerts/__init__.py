"""Other sensors' alerts as findings: normalise, aggregate, prioritise, correlate (Salah et al., 2013)."""

from vedette.detect.alerts.detector import Alerts

DETECTORS = [Alerts()]
