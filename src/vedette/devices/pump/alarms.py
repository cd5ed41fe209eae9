"""The reasons for an alarm, and the alerts that they become."""

from datetime import UTC, datetime

import polars as pl

from vedette.devices.alerts import Alert

UNREADABLE, REPLAYED, ABOVE_LIMIT, ADDS_UP, LOW_GLUCOSE = (
    "unreadable dose",
    "replayed command",
    "above the limit",
    "doses add up",
    "low glucose",
)
#: Genuine doses now and then break a habit, so one such alarm is less severe than a replay.
_SEVERITIES = {UNREADABLE: 0.4, REPLAYED: 0.8, ABOVE_LIMIT: 0.7, ADDS_UP: 0.8, LOW_GLUCOSE: 0.7}
_TRANSMITTED_DATA_MANIPULATION = "T1565.002"


def pump_alerts(checked: pl.DataFrame, *, patient: str | None, device: str = "insulin-pump") -> list[Alert]:
    """An alert for each alarm of :meth:`PumpGuard.check`. A dose with no time takes its neighbour's."""
    time = pl.col("time").forward_fill().backward_fill().fill_null(datetime.now(UTC))
    alarms = checked.with_columns(time).filter("alarm").select("time", "reason")
    return [
        Alert(
            guard="pump",
            time=moment,
            host=device,
            user=patient,
            signature=f"Insulin pump: {reason.partition(':')[0]}",
            severity=_SEVERITIES[reason.partition(":")[0]],
            stage="impact",
            technique=_TRANSMITTED_DATA_MANIPULATION,
            message=reason,
        )
        for moment, reason in alarms.iter_rows()
    ]
