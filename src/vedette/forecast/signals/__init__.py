"""Daily signals from raw exports. A day without data has no row: it is missing, not zero."""

from vedette.forecast.signals.fetch import fetch_signals
from vedette.forecast.signals.sources import SOURCES, make_signals
from vedette.forecast.signals.topics import Interests

__all__ = ["SOURCES", "Interests", "fetch_signals", "make_signals"]
