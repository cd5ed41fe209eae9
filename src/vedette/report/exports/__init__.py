"""A case in the formats that other tools and people read. Passwords and tokens are masked in all of them."""

from collections.abc import Callable, Iterable

from vedette.case.case import Case
from vedette.model.errors import VedetteError
from vedette.report.exports import attack_flow, markdown, navigator, ocsf, stix
from vedette.report.exports.selection import Selection, indicators, select


def _iocs(selection: Selection) -> str:
    """One address or domain to a line, as a firewall or ``hunt --intel`` takes them."""
    names = dict.fromkeys(name for incident in selection.incidents for name in indicators(incident))
    return "".join(f"{name}\n" for name in names)


FORMATS: dict[str, Callable[[Selection], str]] = {
    "ocsf": ocsf.write,
    "stix": stix.write,
    "navigator": navigator.write,
    "attack-flow": attack_flow.write,
    "iocs": _iocs,
    "markdown": markdown.write,
}


def export(case: Case, to: str, incidents: Iterable[str] = (), *, low: bool = False) -> str:
    """The text of ``case`` as ``ocsf``, ``stix``, ``navigator``, ``attack-flow``, ``iocs`` or ``markdown``.

    It holds the ``incidents`` with these ids or ranks; by default those that are raised or confirmed, and with
    ``low`` all.
    """
    if to not in FORMATS:
        raise VedetteError(f"no export is called {to!r}: choose from {', '.join(FORMATS)}")
    return FORMATS[to](select(case, incidents, low))
