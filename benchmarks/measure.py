"""What every benchmark shares: where the research data is, and how a whole command is measured."""

import os
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

DATA = Path(__file__).parents[2] / "shared" / "data"
VEDETTE = [sys.executable, "-m", "vedette"]


class Cost(NamedTuple):
    seconds: float
    gigabytes: float


def cost(*command: object, repeats: int = 1) -> Cost:
    """Wall time and peak memory of a command, from its fastest run."""
    costs = []
    for _ in range(repeats):
        started = time.perf_counter()
        process = subprocess.Popen([str(part) for part in command], stdout=subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
        if status:
            raise SystemExit(f"failed: {command}")
        costs.append(Cost(time.perf_counter() - started, usage.ru_maxrss * 1024 / 1e9))
    return min(costs)
