"""Domain names: who registered one, and whether it belongs to a well-known service."""

from functools import cache
from importlib.resources import files
from importlib.util import find_spec
from pathlib import Path

import polars as pl


@cache
def _suffix_list() -> pl.Series:
    package = find_spec("publicsuffixlist")  # only its data is needed, and importing it is slow
    assert package and package.origin
    rules = pl.read_lines(Path(package.origin).with_name("public_suffix_list.dat").read_bytes()).to_series()
    return rules.filter(rules.str.contains("^[^/!]"))


@cache
def _public_suffixes() -> pl.Series:
    """The Public Suffix List, under which anyone can register: ``co.uk``, ``duckdns.org``, ``*.ck``."""
    return _suffix_list().filter(_suffix_list().str.contains(".", literal=True))


@cache
def top_level_domains() -> list[str]:
    """The endings that exist in the public DNS."""
    return _suffix_list().str.extract(r"([^.]+)$").unique().to_list()


@cache
def _well_known() -> pl.Series:
    lines = files(__package__).joinpath("well_known.txt").read_text().splitlines()
    return pl.Series([name for line in lines if not line.startswith("#") for name in line.split()])


def with_domains(rows: pl.DataFrame, name: str) -> pl.DataFrame:
    """Add the registered ``domain`` of each ``name``, and whether that is ``well_known``."""
    suffixes, labels = _public_suffixes(), pl.col("labels")
    plain = suffixes.filter(~suffixes.str.starts_with("*")).implode()
    wild = suffixes.filter(suffixes.str.starts_with("*.")).str.strip_prefix("*.").implode()
    tails = {f"last{count}": labels.list.tail(count).list.join(".") for count in range(1, 6)}
    domain = pl.coalesce(
        *(
            pl.when(pl.col(f"last{count}").is_in(plain) | pl.col(f"last{count - 1}").is_in(wild)).then(
                f"last{count + 1}"
            )
            for count in (4, 3, 2)
        ),
        "last2",
    )
    domains = (
        rows.lazy()
        .select(pl.col(name).unique())
        .with_columns(labels=pl.col(name).str.split("."))
        .with_columns(**tails)
        .select(name, domain=domain)
        .with_columns(well_known=pl.col("domain").is_in(_well_known().implode()))
    )
    joined = rows.lazy().join(domains, on=name, how="left", maintain_order="left")
    return joined.with_columns(pl.col("well_known").fill_null(False)).collect()
