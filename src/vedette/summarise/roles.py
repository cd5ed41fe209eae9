"""The roles of home hosts. Each explains one behaviour that would be suspicious in any other host."""

from collections.abc import Iterator

import polars as pl

col = pl.col

ROLES = ("resolver", "proxy", "mail", "scanner", "backup", "jump", "file-sharing")
BITTORRENT_PORTS = [*range(6881, 6890), 6969, 51413]
_PROXY_PORTS = [3128, 8080, 8888, 1080]
_SHELL_PORTS = [22, 3389]
_SCANNER_NAMES = r"^(nessus|qualys|openvas|nexpose|tenable|greenbone|(vuln-?)?scan(ner)?)[-.0-9]"
#: How many hosts must rely on a machine before its role counts as the organisation's choice.
_CLIENTS = 5
_BACKUP_BYTES = 50_000_000


def infer_roles(
    internal: pl.DataFrame, outbound: pl.DataFrame, inbound: pl.DataFrame, proxies: pl.Series, names: pl.DataFrame
) -> Iterator[tuple[str, pl.Series]]:
    """Each role with its addresses, from the channels in each direction and the ``name`` of each ``address``."""
    served, port = internal.filter(col("accepted") > 0), col("dst_port")
    yield "resolver", served.filter(port == 53)["dst_ip"]
    yield "proxy", proxies
    yield "proxy", _shared(served.filter(port.is_in(_PROXY_PORTS)), "dst_ip", "src_ip")
    yield (
        "mail",
        _shared(pl.concat([served, inbound]).filter(port.is_in([25, 587]), col("carried") > 0), "dst_ip", "src_ip", 2),
    )
    yield "file-sharing", _shared(outbound.filter(port.is_in(BITTORRENT_PORTS)), "src_ip", "dst_ip")

    yield "backup", _shared(served.filter(col("dst_bytes") > _BACKUP_BYTES), "src_ip", "dst_ip", 2 * _CLIENTS)
    yield "backup", _shared(served.filter(col("src_bytes") > _BACKUP_BYTES), "dst_ip", "src_ip")

    shells = served.filter(port.is_in(_SHELL_PORTS))
    entered = _shared(shells, "dst_ip", "src_ip", 3)
    yield "jump", entered.filter(entered.is_in(_shared(shells, "src_ip", "dst_ip", 3).implode()))

    yield "scanner", names.filter(col("name").str.contains(_SCANNER_NAMES))["address"]
    yield "scanner", _shared(internal.filter(_on_a_schedule()), "src_ip", "dst_ip", 20)


def _shared(channels: pl.DataFrame, host: str, other: str, least: int = _CLIENTS) -> pl.Series:
    """The hosts that have at least ``least`` others on these channels."""
    return channels.group_by(host).agg(col(other).n_unique()).filter(col(other) >= least)[host]


def _on_a_schedule() -> pl.Expr:
    """Probes that come back on several days and are idle in between; a worm does not rest."""
    span = (col("end") - col("start")).dt.total_hours()
    return (col("failed") == col("count")) & (col("hours") >= 3) & (span >= 12 * (col("hours") - 1))
