"""Windows event logs: flat JSON (NXLog and its like), Winlogbeat's JSON, and ``.evtx`` files."""

import io
import json
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from typing import Any

import polars as pl

from vedette.model.events import TEXT, TIME
from vedette.model.settings import Settings
from vedette.readers.blocks import Block, blocks, rewritten
from vedette.readers.contract import Batch, Format
from vedette.readers.heads import json_keys
from vedette.readers.records import json_records
from vedette.readers.sources import CUT_OFF, Source
from vedette.readers.times import read_times
from vedette.readers.windows_events import FIELDS, batches

col = pl.col
_STAMPS = ["TimeCreated", "SystemTime", "@timestamp", "EventTime"]
_SYSTEM = ["EventID", "Channel", "SourceName", "ProviderName", "Hostname", "Computer", "UtcTime", *_STAMPS]
_SYSTEM += ["RecordNumber", "EventRecordID"]
_STRING = r'"(?:[^"\\]|\\.)*"'
#: Research data marks its attacks under such keys, and no rule may see them.
_LABEL = rf'"(?i:(?:[a-z]+[_-])?labels?|misuse)"\s*:\s*(?:{_STRING}|\[(?:{_STRING}|[\s\w.,-])*\]|[\w.+-]+)'
#: Where Winlogbeat and its modules put what Windows calls by the first name.
_WINLOGBEAT = {"EventID": "winlog/event_id", "Channel": "winlog/channel", "SourceName": "winlog/provider_name"}
_WINLOGBEAT |= {"Computer": "winlog/computer_name", "EventRecordID": "winlog/record_id", "TimeCreated": "@timestamp"}
_WINLOGBEAT |= {"Image": "process/executable", "CommandLine": "process/command_line", "ProcessId": "process/pid"}
_WINLOGBEAT |= {"ParentImage": "process/parent/executable", "ParentProcessId": "process/parent/pid"}
_WINLOGBEAT |= {"ParentCommandLine": "process/parent/command_line", "User": "user/name", "SourceIp": "source/ip"}
_WINLOGBEAT |= {"SourcePort": "source/port", "DestinationIp": "destination/ip", "Protocol": "network/transport"}
_WINLOGBEAT |= {"DestinationPort": "destination/port", "TargetFilename": "file/path", "TargetObject": "registry/path"}
_WINLOGBEAT |= {"QueryName": "dns/question/name"}
_EVTX_HEADER, _EVTX_CHUNK = 1 << 12, 1 << 16


def is_flat(head: bytes) -> bool:
    keys = json_keys(head)
    return "EventID" in keys and not keys.isdisjoint({"Channel", "SourceName", "ProviderName"})


def read_flat(sources: Sequence[Source], _: Settings) -> Iterator[Batch]:
    return _read(blocks(sources))


def read_winlogbeat(sources: Sequence[Source], _: Settings) -> Iterator[Batch]:
    return _read(map(_flattened, blocks(sources)))


def read_evtx(sources: Sequence[Source], _: Settings) -> Iterator[Batch]:
    return _read(blocks(sources, _evtx_blocks))


def _read(flat: Iterable[Block]) -> Iterator[Batch]:
    for block in flat:
        records = json_records(block, dict.fromkeys([*_SYSTEM, *FIELDS], TEXT))
        origin = pl.concat_str("Channel", "SourceName", "ProviderName", ignore_nulls=True).str.to_lowercase()
        records = records.with_columns(
            fields=_without_labels(block.lines()["line"]),
            host=pl.coalesce("Computer", "Hostname"),
            event_id="EventID",
            provider=pl.coalesce(
                origin.str.extract("sysmon|powershell|^security|security-auditing", 0).str.strip_suffix("-auditing"),
                pl.coalesce("Channel", "SourceName", "ProviderName").str.to_lowercase(),
            ),
        ).with_columns(id=col("provider") + ":" + pl.coalesce("EventRecordID", "RecordNumber"))
        yield from batches(_timed(records))


def _without_labels(lines: pl.Series) -> pl.Series:
    if not lines.str.contains_any(['label"', 'labels"', '"Label', '_Label"', 'misuse"']).any():
        return lines
    return lines.str.replace_all(rf",\s*{_LABEL}", "").str.replace(rf"^\s*\{{\s*{_LABEL}\s*,", "{")


def _timed(records: pl.DataFrame) -> pl.DataFrame:
    """Sysmon's ``UtcTime`` is right. Shippers often write local time, some calling it UTC: set those by it."""
    stamps = read_times(records.select(pl.when(col("EventID").is_not_null()).then(pl.coalesce(_STAMPS))).to_series())
    utc = read_times(records["UtcTime"]).select(pl.coalesce("time", col("clock").dt.replace_time_zone("UTC")))
    written = pl.coalesce("time", col("clock").dt.replace_time_zone("UTC"))
    quarters = ((col("utc") - written).dt.total_seconds() / 900).median().over("file", "host").round()
    shifted = (written + pl.duration(minutes=15 * col("quarters").cast(pl.Int64))).cast(TIME)
    return (
        records.with_columns(*stamps, utc=utc.to_series())
        .with_columns(quarters=quarters)
        .with_columns(
            time=pl.coalesce("utc", shifted, "time"),
            clock=pl.when(col("utc").is_null() & col("quarters").is_null()).then("clock"),
            note=pl.when(col("utc").is_null() & (col("quarters") != 0))
            .then(pl.lit("times disagree with Sysmon's UtcTime: set by it"))
            .otherwise("note"),
        )
    )


def _flattened(block: Block) -> Block:
    """Winlogbeat's records, with their fields under the names that Windows gives them."""
    records = json_records(block, dict.fromkeys(_WINLOGBEAT.values(), TEXT))
    members = rf'"(?:event_data|user_data)"\s*:\s*\{{((?:[^{{}}"]|{_STRING})*)\}}'
    records = records.with_columns(own=block.lines()["line"].str.extract(members).str.strip_chars())
    own = pl.when(col("own") != "").then("own")
    moved = [
        pl.when(col(path).is_not_null() & ~own.str.contains(f'"{name}"', literal=True).fill_null(False)).then(
            pl.struct(col(path).alias(name)).struct.json_encode().str.slice(1).str.head(-1)
        )
        for name, path in _WINLOGBEAT.items()
        if records[path].count()
    ]
    flat = pl.when(col("winlog/event_id").is_not_null()).then(
        pl.concat_str(*moved, own, separator=",", ignore_nulls=True)
    )
    return rewritten(block, records.select("file", "record", line="{" + flat.fill_null("") + "}"))


def _evtx_blocks(source: Source) -> Iterator[Block]:
    """The file's records as flat JSON. Its chunks stand alone, so a damaged one costs only its own records."""
    first = 1
    with source.open() as stream:
        header = source.read(stream, _EVTX_HEADER)
        while chunk := source.read(stream, _EVTX_CHUNK):
            if any(chunk[:8]) and (lines := list(_evtx_lines(header, chunk, source))):
                yield Block("".join(f"{line}\n" for line in lines).encode(), ((source.name, first, len(lines)),))
                first += len(lines)


def _evtx_lines(header: bytes, chunk: bytes, source: Source) -> Iterator[str]:
    from evtx import PyEvtxParser

    try:
        records = PyEvtxParser(io.BytesIO(header + chunk.ljust(_EVTX_CHUNK, b"\0")), 1, indent=False).records_json()
        for _ in range(_EVTX_CHUNK // 28):  # no record is shorter
            with suppress(RuntimeError):
                yield _flat_record((next(records) or {}).get("data", ""))
                continue
            yield "{}"  # counted as rejected
    except StopIteration:
        return
    except (OSError, RuntimeError, ValueError):
        source.account.notes.add(CUT_OFF)


def _flat_record(text: str) -> str:
    """An event as the ``evtx`` library renders its XML, flattened."""

    def value(node: Any) -> Any:
        return node.get("#text") if isinstance(node, dict) else node

    try:
        event = json.loads(text)["Event"]
        system = event["System"]
        flat = {name: value(system.get(name)) for name in ("EventID", "Channel", "Computer", "EventRecordID")}
        flat["SourceName"] = system["Provider"]["#attributes"].get("Name")
        flat["TimeCreated"] = system["TimeCreated"]["#attributes"]["SystemTime"]
        sections = [event.get("EventData"), *(event.get("UserData") or {}).values()]
    except (KeyError, TypeError, AttributeError, ValueError, RecursionError):
        return "{}"
    data = {name: value(node) for section in sections if isinstance(section, dict) for name, node in section.items()}
    return json.dumps({name: node for name, node in (data | flat).items() if not name.startswith("#")})


FORMATS = [
    Format("windows-json", is_flat, read_flat, priority=8),
    Format("winlogbeat", lambda head: "winlog/event_id" in json_keys(head), read_winlogbeat, priority=8),
    Format("evtx", lambda head: head.startswith(b"ElfFile\0"), read_evtx, priority=20),
]
