"""The look-ups that hosts made for themselves, with the registered domain of each."""

import polars as pl

from vedette.summarise.domains import with_domains
from vedette.summarise.network import Network
from vedette.summarise.tables import LOOKUPS

col = pl.col


def client_lookups(network: Network) -> pl.DataFrame:
    """Unicast look-ups of public names from home, with ``domain`` and ``well_known``.

    A resolver's own look-ups are left out where one of its clients is seen to ask under the same domain.
    """
    lookups = network[LOOKUPS].filter(
        network.is_home("src_ip"),
        ~col("dst_port").is_in([137, 5353, 5355]).fill_null(False),
        col("query").str.contains(".", literal=True),
        ~col("query").str.contains(r"\.(arpa|local)$"),
    )
    lookups = with_domains(lookups, "query")
    relays = network.has_role("src_ip", "resolver", "proxy")
    asked = lookups.filter(~relays)["domain"].unique()
    return lookups.filter(~(relays & col("domain").is_in(asked.implode())))
