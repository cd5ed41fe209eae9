"""The user's table of hosts and their roles."""

import re
from collections import defaultdict
from collections.abc import Collection
from pathlib import Path

from vedette.model.errors import VedetteError
from vedette.readers.tables import read_table, require_column

_SYNONYMS = {"dns": "resolver", "mail-server": "mail", "smtp": "mail", "jump-host": "jump", "bastion": "jump"}


def read_roles(path: Path, known: Collection[str]) -> dict[str, list[str]]:
    """The addresses and networks that hold each of the ``known`` roles. Other roles excuse nothing."""
    table = read_table(path, as_text=True)
    columns = [
        require_column(table, str(path), *names) for names in (("address", "ip", "host", "network"), ("role", "roles"))
    ]
    holders = defaultdict(list)
    for address, roles in table.select(columns).drop_nulls().iter_rows():
        for word in re.split(r"\s*[,;|+/]\s*", roles.lower()):
            role = re.sub(r"[\s_]+", "-", word)
            if (role := _SYNONYMS.get(role, role.removesuffix("-server"))) in known:
                holders[role].append(address)
    if table.is_empty():
        raise VedetteError(f"{path}: lists no hosts")
    return holders
