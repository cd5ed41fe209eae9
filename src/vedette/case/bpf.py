"""The capture filter that selects a finding's packets."""

from ipaddress import ip_address
from typing import Any

from vedette.model.findings import Finding

_PROTOCOLS = {"tcp": "tcp", "udp": "udp", "icmp": "(icmp or icmp6)"}


def bpf_filter(finding: Finding) -> str | None:
    """A filter for tcpdump or Wireshark, or None if no address is known. It holds only addresses and numbers."""
    selection = finding.evidence.get("events", {})
    sides = [_addresses(selection.get("src_ip")), _addresses(selection.get("dst_ip"))]
    if not any(sides):
        sides = [_addresses(finding.subject), _addresses(finding.peer)]
    elif not all(sides) and selection.get("kind") in ("auth", "alert") and not finding.evidence.get("peers"):
        sides.append([address for address in _addresses(finding.peer) if address not in sides[0] + sides[1]])
    terms = [_either("host", addresses) for addresses in sides if addresses]
    if not terms:
        return None
    if protocol := _PROTOCOLS.get(str(selection.get("protocol"))):
        terms.append(protocol)
    ports = selection.get("dst_port", 53 if selection.get("kind") == "dns" else None)
    if ports := [port for port in _listed(ports) if isinstance(port, int)]:
        terms.append(_either("port", ports))
    return " and ".join(terms)


def _addresses(value: Any) -> list[str]:
    addresses = []
    for text in _listed(value):
        try:
            addresses.append(str(ip_address(str(text).partition("%")[0])))
        except ValueError:
            continue
    return addresses


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _either(keyword: str, values: list[Any]) -> str:
    terms = " or ".join(f"{keyword} {value}" for value in values)
    return f"({terms})" if len(values) > 1 else terms
