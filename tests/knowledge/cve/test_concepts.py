import json

import networkx as nx
import numpy as np
import polars as pl
import pytest

from vedette.knowledge.cve import Thesaurus, map_concepts, read_cves, select_cves, similar_cves
from vedette.knowledge.cve.network import ConceptNetwork
from vedette.model.errors import VedetteError

WEB = "Cross-Site Scripting in a widget of Acme Blog for WordPress allows attackers to steal cookies."
MEMORY = "A buffer overflow in the Linux kernel could crash a scheduler, causing a denial of service."
DOOR = "The doorbell of a router has a default password."


@pytest.fixture
def table(write):
    texts = [(2029, MEMORY)] * 30 + [(2029, DOOR)] * 5 + [(2030, WEB)] * 25 + [(2030, MEMORY + " XSS too.")] * 2
    rows = [f'CVE-{year}-{number:04},"{text}"' for number, (year, text) in enumerate(texts)]
    return write("cves.csv", "\n".join(["id,description", *rows]))


@pytest.fixture
def found(table):
    return map_concepts(read_cves(table))


def test_synonyms_phrases_and_plurals_are_one_concept(found):
    concepts = found.concepts().rows_by_key("concept", named=True, unique=True)
    assert concepts["cross-site scripting"]["reports"] == 27
    assert concepts["cookie"]["reports"] == 25
    assert concepts["router"]["cves"] == [f"CVE-2029-{number:04}" for number in range(30, 35)]


def test_nouns_are_discovered_and_verbs_are_not(found):
    discovered = set(found.concepts().filter(group="discovered")["concept"])
    assert {"doorbell", "widget"} <= discovered
    assert not {"steal", "crash", "allows", "attacker"} & discovered


def test_a_seed_grows_and_the_grown_thesaurus_can_be_read_back(table, write):
    seeds = Thesaurus.load(write("t.toml", 'ignore = ["doorbell"]\n[groups."my things"]\nWordPress = []'))
    grown = map_concepts(read_cves(table), seeds).thesaurus
    assert "widget" in grown.concepts[0].terms
    assert "doorbell" not in [concept.name for concept in grown.concepts]
    assert Thesaurus.load(write("again.toml", grown.as_toml())) == grown


def test_a_wrong_thesaurus_is_named(write):
    with pytest.raises(VedetteError, match=r"t\.toml.*'ftp' needs a list"):
        Thesaurus.load(write("t.toml", '[groups.a]\nftp = "tftp"'))


def test_keywords_filters_and_trends(table, found):
    cves = read_cves(table)
    assert map_concepts(cves, keywords=["router"]).keywords.select("reports", "words").row(0) == (
        5,
        ["doorbell", "password"],
    )
    assert select_cves(cves, product="acme-blog").height == 25
    assert select_cves(cves, product="Linux", since=2030).height == 2
    assert "wordpress" in found.rising()["concept"] and "kernel" not in found.rising()["concept"]
    assert map_concepts(select_cves(cves, since=2030)).rising().is_empty()


@pytest.fixture
def karate():
    graph = nx.relabel_nodes(nx.karate_club_graph(), lambda number: f"member {number}")
    together = nx.to_numpy_array(graph).astype(int) + 100 * np.eye(34, dtype=int)
    return graph, ConceptNetwork(list(graph), [club for _, club in graph.nodes(data="club")], together, 1000, 0)


def test_measures_agree_with_networkx(karate):
    graph, network = karate
    expected = {
        "core": nx.core_number(graph),
        "strength": dict(graph.degree(weight="weight")),
        "closeness": nx.closeness_centrality(graph),
        "betweenness": nx.betweenness_centrality(graph),
        "eigenvector": nx.eigenvector_centrality(graph, tol=1e-10),
    }
    for name, values in expected.items():
        assert dict(network.measures.select("concept", name).rows()) == pytest.approx(values, abs=1e-6)
    assert network.summary().select("links", "density", "components").row(0) == (78, 78 / 561, 1)
    assert network.links("Member 0").height == nx.ego_graph(graph, "member 0").number_of_edges()
    assert network.shrunk()["weight"].sum() == graph.size("weight")
    assert network.dendrogram()["size"][-1] == 34


def test_subgroups_meet_their_definitions(karate, monkeypatch):
    graph, network = karate
    assert network.cliques()["size"][0] == 5
    for members in network.p_cliques(0.6)["concepts"].to_list():
        assert min(degree for _, degree in graph.subgraph(members).degree) >= 0.6 * (len(members) - 1)
    every = network.cliques(2)["concepts"].to_list()
    assert len(every) == 12  # as published for Zachary's network
    monkeypatch.setattr("vedette.knowledge.cve.network.MOST_CLIQUES", 3)
    some = network.cliques(2)
    assert not some["exhaustive"].any() and all(members in every for members in some["concepts"].to_list())


def test_files_hold_the_same_network_and_keep_an_edited_thesaurus(cli, table, found, tmp_path, write):
    edited = write("out/thesaurus.toml", "# mine")
    assert cli("cve", "concepts", table, "--out", tmp_path / "out").code == 0
    for graph in (nx.read_graphml(tmp_path / "out/concepts.graphml"), nx.read_pajek(tmp_path / "out/concepts.net")):
        assert set(graph) == set(found.network.graph)
        assert graph.size("weight") == found.network.graph.size("weight")
    assert edited.read_text() == "# mine"


def test_hostile_text_stays_text_on_the_page(cli, write, tmp_path):
    table = write("t.csv", "id,description\n</script><img src=x>,A flaw in the kernel.\n")
    assert cli("cve", "concepts", table, "--out", tmp_path / "out").code == 0
    assert "<img" not in (tmp_path / "out/concepts.html").read_text()


@pytest.mark.parametrize(
    "view",
    ["concepts", "keywords", "rising", "summary", "links", "cliques", "p-cliques", "dendrogram", "groups", "shrunk"],
)
def test_every_view_has_rows(cli, table, view):
    assert json.loads(cli("cve", "concepts", table, "--show", view, "--format", "jsonl").out.splitlines()[0])


def test_an_unknown_ego_gets_the_nearest(cli, table):
    run = cli("cve", "concepts", table, "--ego", "kernal")
    assert run.code == 2 and "nearest are kernel" in run.err


def test_similar_reports(table):
    cves = read_cves(table)
    assert similar_cves("weak passwords on doorbells", cves)["description"].unique().to_list() == [DOOR]
    assert similar_cves("cve-2029-0030", cves, 1).select("id", pl.col("similarity").round(6)).row(0) == (
        "CVE-2029-0031",
        1,
    )
