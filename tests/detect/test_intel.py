import pytest

from tests.builders import HOST, PEER, RESOLVER, events, flows, found, raised, unanswered
from vedette.detect.intel import Intel
from vedette.model.errors import VedetteError
from vedette.readers.indicators import read_indicators


@pytest.fixture
def intel(tmp_path):
    def make(text):
        (tmp_path / "list.txt").write_text(text)
        return Intel(read_indicators([tmp_path / "list.txt"]))

    return make


@pytest.mark.parametrize(
    "line",
    [
        PEER,
        "203[.]0[.]113[.]9  # seen",
        "203.0.113.0/24",
        "hxxp://203.0.113.9:8080/a.exe",
        f"ip,first\n{PEER},2027-01-01",
    ],
)
def test_an_address_matches_however_it_is_listed(intel, line):
    (match,) = raised(intel(line), flows(), flows(dst_ip="198.51.100.9"))
    assert (match.subject, match.peer) == (HOST, PEER)


@pytest.mark.parametrize("line", ["2001:DB8:0::9", "2001:db8::/32", "[2001:db8::9]:443"])
def test_ipv6_matches_in_any_spelling(intel, line):
    assert raised(intel(line), flows(dst_ip="2001:db8::9"))


@pytest.mark.parametrize("line", ["Evil[.]example", "0.0.0.0 evil.example", "hxxps://evil.example/x", "*.evil.example"])
def test_a_domain_matches_its_subdomains_and_nothing_else(intel, line):
    lookups = events("dns", query=["a.b.evil.example", "notevil.example", "evil.example.org"])
    assert [match.peer for match in found(intel(line), lookups)] == ["a.b.evil.example"]


def test_the_resolver_is_not_blamed_for_its_client(intel):
    forwarded = events("dns", src_ip=RESOLVER, dst_ip="198.51.100.53", query="evil.example")
    matches = found(intel("evil.example"), events("dns", query="evil.example"), forwarded)
    assert [match.subject for match in matches] == [HOST]


def test_a_listed_address_that_only_knocks_is_background(intel):
    assert raised(intel(PEER), unanswered(src_ip=PEER, dst_ip=HOST)) == []
    assert raised(intel(PEER), events("auth", src_ip=PEER))


def test_a_hash_matches_a_file(intel):
    (match,) = raised(intel("AB" * 20), events("file", src_ip=HOST, dst_ip=PEER, sha1=["ab" * 20, "cd" * 20]))
    assert match.subject == HOST


def test_a_list_without_indicators_is_refused(intel):
    with pytest.raises(VedetteError, match="holds no address"):
        intel("# nothing here\n")
