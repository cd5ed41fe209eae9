"""A monitor for insulin doses: learn a patient's habits, then alarm on doses that break them."""

from vedette.devices.pump.alarms import pump_alerts
from vedette.devices.pump.guard import PumpGuard
from vedette.devices.pump.records import read_records

__all__ = ["PumpGuard", "pump_alerts", "read_records"]
