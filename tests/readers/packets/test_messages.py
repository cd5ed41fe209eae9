from ipaddress import ip_address

import pytest

from tests.readers.packets.wire import (
    CLIENT,
    SERVER,
    SERVER_HELLO,
    answer,
    client_hello,
    conversation,
    ip,
    pcap,
    question,
    udp,
    vector,
)

HELLO = ("shop.example.org", "TLSv13", "t13d1516h2_8daaf6152771_e5627efa2ab1")


@pytest.mark.parametrize(("size", "record_size"), [(1400, 1400), (2, 1400), (50, 3)])
def test_a_hello_is_read_however_it_is_split(read, size, record_size):
    frames = conversation(client_hello(record_size), SERVER_HELLO, size=size, port=8)
    frames[2:4] = frames[3], frames[2], frames[2]
    capture = pcap(frames, step=0.001)
    assert read("tls", "server_name version fingerprint", capture) == [HELLO]
    assert read("flow", "service", capture) == [("ssl",)]


@pytest.mark.parametrize(
    ("turns", "service"),
    [
        (
            (b"", b"220 mail\r\n", b"EHLO a\r\n", b"250 ok\r\n", b"STARTTLS\r\n", b"220 go\r\n", client_hello()),
            "smtp,ssl",
        ),
        ((b"", b"220 files\r\n", b"USER a\r\n"), "ftp"),
        ((b"NICK a\r\n",), "irc"),
        ((b"\0\0\0\x40\xfeSMB",), "smb"),
        ((b"nothing known",), None),
    ],
)
def test_the_service_comes_from_the_payload(read, turns, service):
    assert read("flow", "service", pcap(conversation(*turns, port=443))) == [(service,)]


def test_a_lookup_has_its_answers(read):
    addresses = ["::", "::1", "1::", "2001:db8:0:1:1:1:1:1", "1:0:0:2::3", "1::2:0:0:3:4"]
    records = [(5, b"\3cdn\xc0\x10"), (1, b"\1\2\3\4"), (16, b"\3a\tb")]
    reply = answer(*records, *((28, ip_address(address).packed) for address in addresses))
    expected = [("www.example.org", "A", "NOERROR", ["cdn.example.org", "1.2.3.4", r"TXT 3 a\x09b", *addresses])]
    datagrams = [ip(17, udp(question())), ip(17, udp(reply, 53, 40000), SERVER, CLIENT)]
    for capture in (pcap(datagrams, 101), pcap(conversation(vector(question()), vector(reply), size=30))):
        assert read("dns", "query qtype rcode answers", capture) == expected


@pytest.mark.parametrize("size", [1400, 3])
def test_pipelined_requests_get_their_own_replies(read, size):
    body = b"GET /not-a-request HTTP/1.1\r\n\r\n"
    asked = b"POST /a b HTTP/1.1\r\nhOST: Example.org:81\r\nContent-Length: %d\r\n\r\n%b" % (len(body), body)
    asked += b"HEAD /c HTTP/1.1\r\n\r\nGET /d HTTP/1.1\r\nUser-Agent: a\x1b[2J\r\n\r\n"
    replies = b"HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 201 Created\r\nContent-Length: 2\r\n\r\nok"
    replies += b"HTTP/1.1 200 OK\r\nContent-Length: 900\r\n\r\nHTTP/1.1 404 No\r\n\r\nnot here"
    capture = pcap(conversation(asked, replies, size=size), step=0.001)
    assert read("http", "method server_name uri user_agent status src_bytes dst_bytes", capture) == [
        ("POST", "example.org", "/a b", None, 201, len(body), 2),
        ("HEAD", None, "/c", None, 200, 0, 0),
        ("GET", None, "/d", r"a\x1b[2J", 404, 0, 8),
    ]


def test_a_lost_reply_does_not_shift_the_others(read):
    turns = [text for n in range(3) for text in (b"GET /%d HTTP/1.1\r\n\r\n" % n, b"HTTP/1.1 20%d OK\r\n\r\n" % n)]
    frames = conversation(*turns)
    del frames[3]
    assert read("http", "uri status", pcap(frames)) == [("/0", None), ("/1", 201), ("/2", 202)]


def test_a_short_snapshot_keeps_true_sizes_and_what_it_can_of_a_request(read):
    frames = conversation(b"GET /a HTTP/1.1\r\nHost: example.org\r\nCookie: " + b"x" * 500 + b"\r\n\r\n")
    assert read("flow", "src_bytes", pcap(frames, snap=96)) == read("flow", "src_bytes", pcap(frames))
    assert read("http", "server_name uri", pcap(frames, snap=96)) == [("example.org", "/a")]
