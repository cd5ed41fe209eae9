"""Snort's alerts as fast text, CSV or JSON, and Suricata's ``fast.log``, which is written like Snort's."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial

import polars as pl

from vedette.model.events import TEXT
from vedette.model.settings import Settings
from vedette.readers.alerts import from_opener, from_priority
from vedette.readers.blocks import Block, blocks
from vedette.readers.contract import Batch, Format
from vedette.readers.heads import json_keys, lines_match
from vedette.readers.protocols import protocol_names
from vedette.readers.records import json_records
from vedette.readers.sources import Source
from vedette.readers.times import CLOCK, from_epoch
from vedette.readers.years import ANY_YEAR, Calendar

col = pl.col
_STAMP = r"[0-9]{2}/[0-9]{2}(?:/[0-9]{2,4})?-[0-9]{2}:[0-9]{2}:[0-9]{2}\.[0-9]+"
_FAST = rf"{_STAMP} +(?:\[[\w ]+\] +)?\[\*\*\] "
_ADDRESS = r"(?:[0-9]+\.[0-9]+\.[0-9]+\.[0-9]+|[0-9a-f]*::[0-9a-f:.]*|(?:[0-9a-f]+:){7}[0-9a-f]+)"
_JSON = ["timestamp", "seconds", "msg", "rule", "gid", "sid", "class", "priority", "proto", "dir"]
_JSON += ["src_ap", "dst_ap", "src_addr", "dst_addr", "src_port", "dst_port"]


def _read(parse: Callable[[Block], pl.DataFrame], sources: Sequence[Source], _: Settings) -> Iterator[Batch]:
    calendar = Calendar(sources)
    for block in blocks(sources):
        rows = parse(block)
        rows = rows.with_columns(*_clocks(rows["stamp"]), protocol_names(rows["protocol"]))
        alerts = calendar.dated(rows).with_columns(
            # With a year of four digits the writer is Suricata.
            sensor=pl.when(col("stamp").str.find("-") == 10).then(pl.lit("suricata")).otherwise(pl.lit("snort")),
            signature=pl.coalesce(_stated(col("signature").str.strip_chars('" ')), "rule"),
            signature_id=col("rule").str.split_exact(":", 1).struct[1],
            category=_stated(col("category")),
            severity=from_priority(col("priority")),
        )
        stated = col("dir").replace_strict({"S2C": True, "C2S": False}, default=None) if "dir" in rows.columns else None
        yield Batch("alert", from_opener(alerts, stated))


def _stated(text: pl.Expr) -> pl.Expr:
    return pl.when(~text.is_in(["", "(null)", "none"])).then(text)


def _clocks(stamps: pl.Series) -> pl.DataFrame:
    """``clock`` for times with a year, and ``yearless`` for those without."""

    def parse(text: pl.Series, day: str) -> pl.Series:
        return text.str.to_datetime(f"{day}-%H:%M:%S%.f", time_unit="us", strict=False, cache=False)

    def where_day_has(characters: int) -> pl.Series:
        return stamps.set((stamps.str.find("-") != characters).fill_null(True), None)

    clock = parse(where_day_has(10), "%m/%d/%Y")
    # Snort 3 puts a short year first, and Snort 2 last. Snort 3 is newer than 2012, so its years are no months.
    for day in ("%m/%d/%y", "%y/%m/%d"):
        clock = clock.fill_null(parse(where_day_has(8), day))
    return pl.DataFrame({"clock": clock.cast(CLOCK), "yearless": parse(f"{ANY_YEAR}/" + where_day_has(5), "%Y/%m/%d")})


def _ends(side: str, text: pl.Expr, has_port: pl.Expr) -> list[pl.Expr]:
    """``address:port``, in which IPv6 has no brackets."""
    port = pl.when(has_port).then(text.str.split(":").list.last())
    address = text.str.head(text.str.len_chars() - (port.str.len_chars() + 1).fill_null(0))
    return [address.alias(f"{side}_ip"), port.alias(f"{side}_port")]


def _fast(block: Block) -> pl.DataFrame:
    """``time [**] [rule] message [**] [Classification: c] [Priority: p] {PROTOCOL} source -> destination``"""

    def between(text: str, opening: str, closing: str) -> pl.Expr:
        return col(text).str.splitn(opening, 2).struct[1].str.splitn(closing, 2).struct[0]

    thirds = col("line").str.strip_chars().str.splitn("[**]", 3).struct.rename_fields(["head", "named", "rest"])
    ends = col("ends").struct
    # Snort leaves out ICMP's ports; Suricata writes its type and code there.
    has_ports = col("protocol").is_in(["TCP", "UDP", "SCTP"])
    has_suffix = has_ports | (col("stamp").str.find("-") == 10) | ends[0].str.contains(r"\.[0-9]+:")
    return (
        block.lines()
        .lazy()
        .select("file", "record", thirds.struct.unnest())
        .with_columns(
            stamp=col("head").str.splitn(" ", 2).struct[0],
            rule=between("named", "[", "]"),
            signature=col("named").str.splitn("] ", 2).struct[1],
            category=between("rest", "[Classification: ", "]"),
            priority=between("rest", "[Priority: ", "]"),
            protocol=between("rest", "{", "}"),
            ends=col("rest").str.splitn("} ", 2).struct[1].str.splitn(" -> ", 2),
        )
        .with_columns(*_ends("src", ends[0], has_suffix), *_ends("dst", ends[1], has_suffix))
        .with_columns(
            pl.when(has_ports).then("src_port"),
            pl.when(has_ports).then("dst_port"),
            pl.when(col("rest").is_not_null() & (col("protocol").is_null() == col("dst_ip").is_null())).then("stamp"),
        )
        .drop("head", "named", "rest", "ends")
        .collect(engine="in-memory")
    )


def _csv(block: Block) -> pl.DataFrame:
    """There is no header and the user chooses the columns, so each is known by its form."""
    line, bare = col("line"), col("bare")
    port = r"(?:[:,] ?([0-9]*))?"
    ends = bare.str.extract_groups(rf", ?({_ADDRESS}){port}, ?({_ADDRESS}){port} ?(?:,|$)")
    return (
        block.lines()
        .with_columns(line.str.strip_chars())
        .with_columns(parts=line.str.splitn('"', 3))
        .with_columns(
            signature=col("parts").struct[1], bare=col("parts").struct[0] + col("parts").struct[2].fill_null("")
        )
        .select(
            "file",
            "record",
            "signature",
            ends.struct.rename_fields(["src_ip", "src_port", "dst_ip", "dst_port"]).struct.unnest(),
            stamp=bare.str.extract(_STAMP, 0),
            rule=pl.coalesce(
                bare.str.extract(r", ?[0-9]+:[0-9]+:[0-9]+ ?(?:,|$)", 0),
                col("parts").struct[0].str.extract(r",[0-9]+,[0-9]+,[0-9]+,$", 0),
            )
            .str.strip_chars(", ")
            .str.replace_all(",", ":", literal=True),
            protocol=bare.str.extract(r", ?(?:TCP|UDP|ICMP),", 0).str.strip_chars(", "),
            dir=bare.str.extract("C2S|S2C", 0),
            category=pl.lit(None, TEXT),
            priority=pl.lit(None, TEXT),
        )
        .with_columns(pl.when(col("protocol").ne_missing("ICMP")).then(name) for name in ("src_port", "dst_port"))
    )


def _json(block: Block) -> pl.DataFrame:
    records = json_records(block, dict.fromkeys(_JSON, TEXT))
    has_ports = col("proto").ne_missing("ICMP")
    written = {
        name: pl.coalesce(own, part)
        for side in ("src", "dst")
        for name, own, part in zip(
            (f"{side}_ip", f"{side}_port"),
            (f"{side}_addr", f"{side}_port"),
            _ends(side, col(f"{side}_ap"), pl.lit(True)),
            strict=True,
        )
    }
    return records.with_columns(
        **written,
        time=pl.when(col("timestamp").is_null()).then(from_epoch(col("seconds").cast(pl.Float64, strict=False))),
        stamp="timestamp",
        rule=pl.coalesce("rule", col("gid").fill_null("1") + ":" + col("sid")),
        signature="msg",
        category="class",
        protocol="proto",
    ).with_columns(pl.when(has_ports).then(name) for name in ("src_port", "dst_port"))


def _is_fast(head: bytes, stamp: str = "") -> bool:
    return lines_match(head, stamp + _FAST)


def _is_csv(head: bytes) -> bool:
    return lines_match(head, rf'(?:[^,]*,)*? ?"?{_STAMP}"? ?,')


def _is_json(head: bytes) -> bool:
    keys = json_keys(head)
    return all(
        keys & either for either in ({"timestamp", "seconds"}, {"rule", "sid"}, {"src_ap", "src_addr", "pkt_num"})
    )


FORMATS = [
    Format("suricata-fast", partial(_is_fast, stamp=r"(?=../../\d{4})"), partial(_read, _fast), priority=3),
    Format("snort-fast", _is_fast, partial(_read, _fast), priority=2, yearless=True),
    Format("snort-csv", _is_csv, partial(_read, _csv), yearless=True),
    Format("snort-json", _is_json, partial(_read, _json), yearless=True),
]
