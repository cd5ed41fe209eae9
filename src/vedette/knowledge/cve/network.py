"""The co-occurrence network of concepts, and the measures that Sönmez (2021) takes of it."""

from difflib import get_close_matches
from functools import cached_property
from itertools import islice

import networkx as nx
import numpy as np
import polars as pl

from vedette.model.errors import VedetteError

MOST_CLIQUES = 20_000


class ConceptNetwork:
    """Concepts, linked where reports mention both.

    A link's ``weight`` is the number of such reports, and its ``prominence`` is that number divided by what
    chance would give. Links below ``prominence`` are left out; 0 keeps them all, as the chapter does.
    """

    def __init__(
        self, names: list[str], groups: list[str], together: np.ndarray, reports: int, prominence: float
    ) -> None:
        frequency = together.diagonal()
        lift = together * (reports / np.outer(frequency, frequency))
        self.graph: nx.Graph = nx.Graph()
        for name, group, count in zip(names, groups, frequency.tolist(), strict=True):
            self.graph.add_node(name, group=group, reports=count)
        for a, b in np.argwhere(np.triu((together > 0) & (lift >= prominence), 1)):
            self.graph.add_edge(names[a], names[b], weight=int(together[a, b]), prominence=float(lift[a, b]))
        for number, members in enumerate(self._communities(), 1):
            nx.set_node_attributes(self.graph, dict.fromkeys(members, number), "community")

    @cached_property
    def measures(self) -> pl.DataFrame:
        """For each concept: its group, community, component, k-core and centralities."""
        graph = self.graph
        components = sorted(nx.connected_components(graph), key=len, reverse=True)
        columns = {
            **{key: dict(graph.nodes(data=key)) for key in ("group", "reports", "community")},
            "component": {name: number for number, members in enumerate(components, 1) for name in members},
            "core": nx.core_number(graph),
            "degree": dict(graph.degree),
            "strength": dict(graph.degree(weight="weight")),
            "closeness": nx.closeness_centrality(graph),
            "betweenness": nx.betweenness_centrality(graph),
            "eigenvector": self._eigenvector(),
        }
        return pl.DataFrame({"concept": list(graph)} | {key: [of[n] for n in graph] for key, of in columns.items()})

    def summary(self) -> pl.DataFrame:
        """One row about the whole network."""
        return self.measures.select(
            concepts=pl.len(),
            links=self.graph.number_of_edges(),
            density=float(nx.density(self.graph)),
            mean_degree=pl.col("degree").mean(),
            components=pl.col("component").max(),
            communities=pl.col("community").max(),
            deepest_core=pl.col("core").max(),
            in_deepest_core=(pl.col("core") == pl.col("core").max()).sum(),
        )

    def links(self, ego: str | None = None) -> pl.DataFrame:
        """The links, heaviest first; with ``ego``, only those among that concept and its neighbours."""
        graph = self.graph if ego is None else nx.ego_graph(self.graph, self._known(ego))
        rows = [(*sorted((a, b)), link["weight"], link["prominence"]) for a, b, link in graph.edges(data=True)]
        schema = {"concept": pl.String, "other": pl.String, "reports": pl.Int64, "prominence": pl.Float64}
        return pl.DataFrame(rows, schema, orient="row").sort(-pl.col("reports"), "concept", "other")

    def cliques(self, n: int = 1) -> pl.DataFrame:
        """The maximal n-cliques: sets of three or more concepts, all within ``n`` links of each other.

        A dense network has millions that differ in a member or two. Past :data:`MOST_CLIQUES`, one is grown
        around each concept instead, and ``exhaustive`` is false.
        """
        near = nx.power(self.graph, n)
        found = list(islice(nx.find_cliques(near), MOST_CLIQUES + 1))
        if not (exhaustive := len(found) <= MOST_CLIQUES):
            found = [_clique_around(name, near) for name in near]
        return _sets([members for members in found if len(members) > 2]).with_columns(exhaustive=exhaustive)

    def p_cliques(self, p: float = 0.8) -> pl.DataFrame:
        """Disjoint sets of three or more, in which each concept is linked to at least a share ``p`` of the rest.

        Each is what remains when the least connected concept is dropped again and again.
        """
        names, linked = np.array(list(self.graph)), nx.to_numpy_array(self.graph, weight=None)
        found, free = [], np.arange(len(names))
        while len(members := free) > 2:
            while (degree := linked[np.ix_(members, members)].sum(axis=1)).min() < p * (len(members) - 1):
                members = np.delete(members, degree.argmin())
            if len(members) > 2:
                found.append(names[members].tolist())
            free = np.setdiff1d(free, members)
        return _sets(found)

    @cached_property
    def linkage(self) -> np.ndarray:
        """SciPy's average linkage of the concepts, by the share of their neighbours that two do not share."""
        from scipy.cluster.hierarchy import linkage

        near = nx.to_numpy_array(self.graph, weight=None).astype(bool) | np.eye(len(self.graph), dtype=bool)
        return linkage(near, "average", "jaccard") if len(near) > 1 else np.empty((0, 4))

    def dendrogram(self) -> pl.DataFrame:
        """The merges of the hierarchy in order. Each joins two concepts, or earlier merges named by number."""
        names = [*self.graph, *(f"merge {number + 1}" for number in range(len(self.linkage)))]
        rows = [
            (number, names[int(left)], names[int(right)], height, int(size))
            for number, (left, right, height, size) in enumerate(self.linkage.tolist(), 1)
        ]
        return pl.DataFrame(rows, ["merge", "left", "right", "dissimilarity", "size"], orient="row")

    def communities(self) -> pl.DataFrame:
        """The communities that the links show, beside the groups of the thesaurus that their concepts are in."""
        shares = pl.col("group").sort().value_counts(sort=True)
        label = pl.format("{} {}", shares.struct.field("group"), shares.struct.field("count"))
        return (
            self.measures.group_by("community").agg(size=pl.len(), groups=label, concepts="concept").sort("community")
        )

    def shrunk(self, by: str = "group") -> pl.DataFrame:
        """The network with each ``group`` or ``community`` shrunk to one vertex, and the links summed."""
        part = dict(self.graph.nodes(data=by))
        a, b = (pl.col(end).replace_strict(part) for end in ("concept", "other"))
        ends = pl.min_horizontal(a, b).alias(by), pl.max_horizontal(a, b).alias("other")
        shrunk = self.links().group_by(*ends).agg(links=pl.len(), weight=pl.col("reports").sum())
        return shrunk.sort(-pl.col("weight"), by, "other")

    def graphml(self) -> str:
        """The network as GraphML, with every measure on its vertices."""
        graph = self.graph.copy()
        nx.set_node_attributes(graph, {row.pop("concept"): row for row in self.measures.to_dicts()})
        return "\n".join(['<?xml version="1.0" encoding="UTF-8"?>', *nx.generate_graphml(graph), ""])

    def pajek(self) -> tuple[str, str]:
        """The network as a Pajek ``.net`` file, and its groups as a ``.clu`` partition."""
        number = {name: place for place, name in enumerate(self.graph, 1)}
        vertices = ['{} "{}"'.format(place, " ".join(name.replace('"', "'").split())) for name, place in number.items()]
        edges = [f"{number[a]} {number[b]} {weight}" for a, b, weight in self.graph.edges(data="weight")]
        head, groups = f"*Vertices {len(number)}", self.measures["group"].rank("dense").cast(pl.String)
        return "\r\n".join([head, *vertices, "*Edges", *edges, ""]), "\r\n".join([head, *groups, ""])

    def _communities(self) -> list[set[str]]:
        """Louvain communities, largest first. Cosine weights keep the commonest concepts from joining all."""
        graph, reports = nx.Graph(), dict(self.graph.nodes(data="reports"))
        names = list(self.graph)
        graph.add_nodes_from(range(len(names)))  # sets of numbers have the same order in every process
        graph.add_weighted_edges_from(
            (names.index(a), names.index(b), weight / (reports[a] * reports[b]) ** 0.5)
            for a, b, weight in self.graph.edges(data="weight")
        )
        parts = nx.community.louvain_communities(graph, seed=0)
        return [{names[n] for n in part} for part in sorted(parts, key=lambda part: (-len(part), min(part)))]

    def _eigenvector(self) -> dict[str, float]:
        """Taken directly, since power iteration may not converge on a small network of several components."""
        _, vectors = np.linalg.eigh(nx.to_numpy_array(self.graph, weight=None))
        return dict(zip(self.graph, np.abs(vectors[:, -1]).round(12).tolist(), strict=True))

    def _known(self, concept: str) -> str:
        names = {name.lower(): name for name in self.graph}
        if concept.lower() not in names:
            nearest = ", ".join(get_close_matches(concept.lower(), names, cutoff=0))
            raise VedetteError(f"'{concept}' is not a concept of these reports; the nearest are {nearest}")
        return names[concept.lower()]


def _clique_around(name: str, graph: nx.Graph) -> list[str]:
    members = [name]
    for other in sorted(graph[name], key=lambda other: (-graph.degree[other], other)):
        if all(graph.has_edge(other, member) for member in members):
            members.append(other)
    return members


def _sets(found: list[list[str]]) -> pl.DataFrame:
    distinct = {tuple(sorted(members)) for members in found}
    rows = sorted(map(list, distinct), key=lambda members: (-len(members), members))
    return pl.DataFrame(
        {"size": list(map(len, rows)), "concepts": rows}, {"size": pl.Int64, "concepts": pl.List(pl.String)}
    )
