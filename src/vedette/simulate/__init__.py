"""A simulated office, written as real Zeek logs. It serves the demo, tests and benchmarks, and proves no detection."""

from vedette.simulate.run import Truth, simulate

__all__ = ["Truth", "simulate"]
