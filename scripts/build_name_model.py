"""Rebuild the model of domain names that ships in the package.

    python scripts/build_name_model.py LIST...

Each LIST has one domain a line, as opendns-top-domains.txt and opendns-random-domains.txt of
https://github.com/opendns/public-domain-lists do; they are in the public domain. From a CSV file with the
columns ``list,domain``, only the lists whose name starts with "opendns" are used.
"""

import sys
from pathlib import Path

import numpy as np
from publicsuffixlist import PublicSuffixList

from vedette.learn.names import TABLE, build_table
from vedette.readers.tables import read_bytes


def domains(path: Path) -> list[str]:
    lines = [line.rpartition(",") for line in read_bytes(path).decode().lower().split()]
    return [domain for source, _, domain in lines if not source or source.startswith("opendns")]


def main(paths: list[str]) -> None:
    suffixes = PublicSuffixList()
    registered = {suffixes.privatesuffix(domain) for path in paths for domain in domains(Path(path))}
    labels = sorted({domain.partition(".")[0] for domain in registered if domain})
    np.save(TABLE, build_table(labels))
    print(f"Wrote {TABLE} from {len(labels):,} labels")


if __name__ == "__main__":
    main(sys.argv[1:] or sys.exit(__doc__))
