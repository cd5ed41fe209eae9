"""The time that the logs cover."""

from collections.abc import Mapping
from datetime import UTC, datetime
from itertools import pairwise

#: A few events this many hours from all others carry a wrong time.
_STRAY_GAP = 7 * 24
_STRAY_SHARE = 0.002


def covered_hours(hours: Mapping[int, int]) -> tuple[int, int]:
    """The first and last hour, given the events in each, leaving out stray timestamps at either end."""
    ordered = sorted(hours)
    runs = [[ordered[0]]]
    for earlier, hour in pairwise(ordered):
        if hour - earlier > _STRAY_GAP:
            runs.append([])
        runs[-1].append(hour)
    sizes = [sum(hours[hour] for hour in run) for run in runs]
    few = min(max(1, _STRAY_SHARE * sum(sizes)), max(sizes) - 1)
    solid = [run for run, size in zip(runs, sizes, strict=True) if size > few]
    return solid[0][0], solid[-1][-1]


def hour_start(hour: int) -> datetime:
    return datetime.fromtimestamp(hour * 3600, UTC)
