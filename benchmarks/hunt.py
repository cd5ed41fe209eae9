"""The hunt: detection, speed, memory and awkward shapes.

python -m benchmarks.hunt [detection] [speed] [shapes] [scale]
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import vedette
from benchmarks import shapes
from benchmarks.measure import DATA, VEDETTE, cost
from vedette.simulate import simulate

_BARE = """
import pathlib, sys, polars
for path in pathlib.Path(sys.argv[1]).rglob("*.log"):
    polars.read_csv(path, separator="\\t", has_header=False, comment_prefix="#", null_values="-", quote_char=None,
                    infer_schema_length=1000, ignore_errors=True)
"""


def _records(folder: Path) -> int:
    return sum(path.read_bytes().count(b"\n") - 7 for path in folder.rglob("*.log"))


def detection() -> None:
    subprocess.run(
        [sys.executable, DATA.parent / "tools" / "score_hunt.py", "--vedette", " ".join(VEDETTE)], check=True
    )
    with tempfile.TemporaryDirectory() as folder:
        simulate(folder, hosts=2000, clean=True, seed=11)
        raised = [incident.title for incident in vedette.hunt(Path(folder) / "logs") if incident.raised]
    print(f"\nA clean day of 2,000 hosts raises {len(raised)}: {raised}\n")


def speed() -> None:
    print("| Command | Seconds | Bare parse | Ratio |\n|---|--:|--:|--:|")
    for folder in map(shapes.logs, (shapes.office_day, shapes.small)):
        bare = cost(sys.executable, "-c", _BARE, folder, repeats=3).seconds
        whole = cost(*VEDETTE, "hunt", folder, repeats=3).seconds
        print(f"| `hunt`, {_records(folder):,} records | {whole:.2f} | {bare:.2f} | {whole / bare:.2f} |")
    print(f"| `--help` | {cost(*VEDETTE, '--help', repeats=9).seconds:.2f} | | |\n")


def _compare(*others) -> None:
    print("| Shape | Records | Seconds | GB | Cost per record |\n|---|--:|--:|--:|--:|")
    usual = None
    for shape in (shapes.office_day, *others):
        folder = shapes.logs(shape)
        records, measured = _records(folder), cost(*VEDETTE, "hunt", folder)
        usual = usual or measured.seconds / records
        name, ratio = shape.__name__.replace("_", " "), measured.seconds / records / usual
        print(f"| {name} | {records:,} | {measured.seconds:.1f} | {measured.gigabytes:.2f} | {ratio:.2f} |", flush=True)
    print()


def awkward_shapes() -> None:
    _compare(shapes.small_files, shapes.million_hosts, shapes.one_pair, shapes.million_domains, shapes.sparse_year)


def scale() -> None:
    _compare(shapes.office_ten_days, shapes.one_host_owns_half)


if __name__ == "__main__":
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    parts = {"detection": detection, "speed": speed, "shapes": awkward_shapes, "scale": scale}
    for name in sys.argv[1:] or parts:
        parts[name]()
