"""Sessions written as Zeek would log them."""

from collections.abc import Iterator
from pathlib import Path

import polars as pl

from vedette.simulate.office import RESOLVER, sessions

col, lit = pl.col, pl.lit

_TYPES = {pl.Float64: "double", pl.Int64: "count", pl.String: "string"}
_SPECIAL_TYPES = {"ts": "time", "id.orig_h": "addr", "id.resp_h": "addr", "id.orig_p": "port", "id.resp_p": "port"}
_ENDS = {"ts": col("time"), "uid": col("uid"), "id.orig_h": col("src"), "id.orig_p": col("src_port")}
_ENDS |= {"id.resp_h": col("dst"), "id.resp_p": col("port")}


def write_logs(held: pl.DataFrame, folder: Path, suffix: str, seed: int) -> None:
    """Write ``conn.SUFFIX.log`` and the other logs that these sessions leave."""
    folder.mkdir(parents=True, exist_ok=True)
    for path, rows in _logs(held, seed):
        if rows.is_empty():
            continue
        types = [_SPECIAL_TYPES.get(name) or _TYPES.get(type(dtype), "string") for name, dtype in rows.schema.items()]
        header = ["#separator \\x09", "#set_separator\t,", "#empty_field\t(empty)", "#unset_field\t-", f"#path\t{path}"]
        header += ["\t".join(["#fields", *rows.columns]), "\t".join(["#types", *types]), ""]
        with (folder / f"{path}.{suffix}.log").open("wb") as file:
            file.write("\n".join(header).encode())
            rows.write_csv(
                file, separator="\t", include_header=False, null_value="-", quote_style="never", float_precision=6
            )


def _logs(held: pl.DataFrame, seed: int) -> Iterator[tuple[str, pl.DataFrame]]:
    asking = held.filter("looked_up")
    lookups = sessions(
        (asking["time"] - 0.03).clip(asking["time"] // 3600 * 3600),
        asking["src"],
        RESOLVER,
        protocol="udp",
        port=53,
        service="dns",
        sent=40,
        received=70,
        duration=0.02,
    ).with_columns(name=asking["name"], uri=asking["dst"])
    noise = pl.int_range(pl.len(), dtype=pl.UInt64).hash(seed)
    rows = pl.concat([held, lookups]).with_columns(
        uid="C" + (noise % 10**17).cast(pl.String).str.pad_start(17, "x"),
        src_port=(49152 + noise % 16384).cast(pl.Int64),
    )
    # Zeek writes a connection when it ends.
    yield "conn", _conn(rows.sort(col("time") + col("duration")))
    rows = rows.sort("time")
    service = col("service")
    yield "dns", _dns(rows.filter(service == "dns"))
    yield "http", _http(rows.filter(service == "http"))
    yield "ssl", _ssl(rows.filter(service == "ssl"))
    yield (
        "ssh",
        rows.filter(service == "ssh").select(
            **_ENDS, version=lit("2"), auth_success=_flag(col("success")), auth_attempts=lit(1, pl.Int64)
        ),
    )
    copies = rows.filter(service == "smb", col("uri") != "/")
    yield (
        "smb_files",
        copies.select(
            **_ENDS, action=lit("SMB::FILE_WRITE"), path=r"\\\\" + col("dst") + r"\\ADMIN$", name="uri", size="sent"
        ),
    )


def _flag(truth: pl.Expr) -> pl.Expr:
    return pl.when(truth).then(lit("T")).otherwise(lit("F"))


def _conn(rows: pl.DataFrame) -> pl.DataFrame:
    is_tcp, answered = col("protocol") == "tcp", col("state") != "S0"
    segments = {side: col(side) // 1400 for side in ("sent", "received")}
    handshake = pl.when(is_tcp & answered).then(5).otherwise(1)
    src_packets = handshake + segments["sent"] + segments["received"] // 4
    dst_packets = pl.when(answered).then(handshake + segments["received"] + segments["sent"] // 40).otherwise(0)
    header = pl.when(is_tcp).then(52).otherwise(28)
    return rows.select(
        **_ENDS,
        proto="protocol",
        service="service",
        duration="duration",
        orig_bytes="sent",
        resp_bytes="received",
        conn_state="state",
        local_orig=_flag(col("src").str.starts_with("10.")),
        local_resp=_flag(col("dst").str.starts_with("10.")),
        missed_bytes=lit(0, pl.Int64),
        history=pl.when(~answered).then(lit("S")).when(is_tcp).then(lit("ShADadFf")).otherwise(lit("Dd")),
        orig_pkts=src_packets,
        orig_ip_bytes=col("sent") + header * src_packets,
        resp_pkts=dst_packets,
        resp_ip_bytes=col("received") + header * dst_packets,
        tunnel_parents=lit(None, pl.String),
    )


def _dns(rows: pl.DataFrame) -> pl.DataFrame:
    question = {"query": col("name"), "qclass": lit(1, pl.Int64), "qclass_name": lit("C_INTERNET")}
    question |= {
        "qtype": lit(1, pl.Int64),
        "qtype_name": lit("A"),
        "rcode": lit(0, pl.Int64),
        "rcode_name": lit("NOERROR"),
    }
    flags = {"AA": lit("F"), "TC": lit("F"), "RD": lit("T"), "RA": lit("T"), "Z": lit(0, pl.Int64)}
    return rows.select(
        **_ENDS,
        proto="protocol",
        trans_id="src_port",
        rtt="duration",
        **question,
        **flags,
        answers="uri",
        TTLs=lit(300.0),
        rejected=lit("F"),
    )


def _http(rows: pl.DataFrame) -> pl.DataFrame:
    is_tunnel = col("method") == "CONNECT"
    return rows.select(
        **_ENDS,
        trans_depth=lit(1, pl.Int64),
        method="method",
        host=pl.coalesce("name", "dst"),
        uri=pl.when(is_tunnel).then(col("name") + ":443").otherwise("uri"),
        version=lit("1.1"),
        user_agent="agent",
        request_body_len=lit(0, pl.Int64),
        response_body_len=pl.when(is_tunnel).then(0).otherwise("received"),
        status_code=lit(200, pl.Int64),
        status_msg=lit("OK"),
        resp_mime_types=pl.when(~is_tunnel).then("mime"),
    )


def _ssl(rows: pl.DataFrame) -> pl.DataFrame:
    return rows.select(
        **_ENDS,
        version=pl.when("self_signed").then(lit("TLSv12")).otherwise(lit("TLSv13")),
        cipher=pl.when("self_signed")
        .then(lit("TLS_RSA_WITH_AES_128_GCM_SHA256"))
        .otherwise(lit("TLS_AES_128_GCM_SHA256")),
        server_name="name",
        resumed=lit("F"),
        established=lit("T"),
        validation_status=pl.when("self_signed").then(lit("self signed certificate")),
    )
