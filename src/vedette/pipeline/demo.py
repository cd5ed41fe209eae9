"""The demo: a simulated day, hunted."""

from pathlib import Path

from vedette.case.case import Case
from vedette.case.folder import claim
from vedette.pipeline.batch import hunt
from vedette.simulate import simulate


def demo(out: str | Path = "vedette-demo", seed: int = 0) -> Case:
    """Simulate an office day with an intrusion and hunt it. The case goes to ``out``, the logs to ``out/logs``."""
    out = Path(out)
    claim(out)
    simulate(out, seed=seed)
    return hunt(out / "logs", out=out)
