"""Rebuild the weakness model that ships: ``python scripts/build_weakness_model.py FOLDER``.

The folder holds two tables. ``cves.csv.gz`` has ``published``, ``description``, ``cwe`` and ``source`` (``nvd``
where the label is NVD's). ``cwe.csv.gz`` has ``id``, ``parents`` and ``in_view_1003``. Lists use semicolons.
"""

import sys
from pathlib import Path

import polars as pl

from vedette.knowledge.cve.training import examples_of, train_weakness_model
from vedette.knowledge.cve.weakness import SHIPPED_MODEL
from vedette.readers.tables import read_table


def read_examples(folder: Path) -> pl.DataFrame:
    catalogue = read_table(folder / "cwe.csv.gz")
    parents = {name: above.split(";") for name, above in catalogue.select("id", "parents").drop_nulls().rows()}
    return examples_of(read_table(folder / "cves.csv.gz"), parents, set(catalogue.filter(in_view_1003=1)["id"]))


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    train_weakness_model(read_examples(Path(sys.argv[1]))).save(SHIPPED_MODEL)
    print(f"{SHIPPED_MODEL}: {SHIPPED_MODEL.stat().st_size / 1e6:.1f} MB")
