"""Measures everything in ``docs/figures.md``, in its order. It takes about two hours and 30 GB of temporary space.

``python -m benchmarks hunt risk`` runs only those sections.
"""

import subprocess
import sys

SECTIONS = (
    "hunt formats packets stories rules novelty classifiers investigate watch cluster risk forecast cve iris pump"
)

failed = []
for section in sys.argv[1:] or SECTIONS.split():
    print(f"\n## {section}\n", flush=True)
    if subprocess.run([sys.executable, "-m", f"benchmarks.{section}"], check=False).returncode:
        failed.append(section)
sys.exit(f"failed: {', '.join(failed)}" if failed else 0)
