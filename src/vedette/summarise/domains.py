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
    suffixes, text = _public_suffixes(), pl.col(name)
    plain = suffixes.filter(~suffixes.str.starts_with("*")).implode()
    wild = suffixes.filter(suffixes.str.starts_with("*.")).str.strip_prefix("*.").implode()
    rows = rows.with_columns(domain=_tail(text, 2))
    # Nearly every name is registered under a top-level domain. Only the others need the longer tails.
    endings = suffixes.to_frame("suffix").select(_tail(pl.col("suffix"), 2)).to_series().implode()
    deeper = rows.filter(pl.col("domain").is_in(endings) | _tail(pl.col("domain"), 1).is_in(wild)).select(text.unique())
    longest = pl.coalesce(
        pl.when(_tail(text, count).is_in(plain) | _tail(text, count - 1).is_in(wild)).then(_tail(text, count + 1))
        for count in (4, 3, 2)
    )
    rows = rows.join(deeper.with_columns(deeper=longest), on=name, how="left", maintain_order="left")
    domain = pl.coalesce("deeper", "domain")
    return rows.with_columns(domain=domain, well_known=domain.is_in(_well_known().implode()).fill_null(False)).drop(
        "deeper"
    )


def _tail(name: pl.Expr, labels: int) -> pl.Expr:
    return name.str.split(".").list.tail(labels).list.join(".")
