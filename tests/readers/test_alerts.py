from tests.readers.samples import SAMPLES, jsonl

ENDS = "src_ip src_port dst_ip dst_port"


def test_an_alert_on_a_reply_names_the_client_as_source(read_log):
    alerts = read_log(SAMPLES["suricata-eve"])("alert", f"time {ENDS} severity stage technique")
    assert alerts == [
        ("2024-03-01 12:00:00.250", "10.0.0.5", 50000, "203.0.113.9", 4444, 0.9, "command-and-control", "T1071")
    ]


def test_fast_alerts_turn_replies_round_but_not_scans(read_log):
    assert read_log(SAMPLES["suricata-fast"])("alert", f"{ENDS} signature category") == [
        ("fd00::5", 50000, "2001:db8::1", 443, "Bad [x] reply", "Trojan"),
        ("10.0.0.5", None, "10.0.0.6", None, "Ping", None),
        ("192.0.2.1", 53, "10.0.0.6", 7001, "ET SCAN X", "Scan"),
    ]


def test_snort_fast_crosses_new_year(read_log):
    assert read_log(SAMPLES["snort-fast"])("alert", "time src_ip dst_port sensor signature severity")[:2] == [
        ("2023-12-31 23:59:59", "10.0.0.5", 80, "snort", "Bad request", 0.6),
        ("2024-01-01 00:00:01", "fd00::5", None, "snort", "Ping", None),
    ]


def test_snort_csv_columns_are_known_by_their_form(read_log):
    assert read_log(SAMPLES["snort-csv"])("alert", f"{ENDS} protocol signature signature_id") == [
        ("10.0.0.5", 50000, "203.0.113.9", 80, "tcp", "Bad", "9"),
        ("10.0.0.5", None, "10.0.0.6", None, "icmp", "Ping, twice", "8"),
        ("10.0.0.5", 50000, "10.0.0.6", 69, "udp", "Odd", "7"),
    ]


def test_snort_3_csv_has_no_message_but_a_direction(read_log):
    log = read_log("03/01-12:00:00.000000, 12, TCP, raw, 60, S2C, 2001:db8::9:4444, fd00::5:5000, 1:9:2, allow\n")
    assert log("alert", f"{ENDS} signature") == [("fd00::5", 5000, "2001:db8::9", 4444, "1:9:2")]


def test_snort_json_with_a_short_year(read_log):
    assert read_log(SAMPLES["snort-json"])("alert", f"time {ENDS}")[0] == (
        "2024-03-01 12:00:00",
        "10.0.0.5",
        50000,
        "203.0.113.9",
        4444,
    )


def test_wazuh_keeps_the_reporter_apart_and_unwraps_suricata(read_log):
    log = read_log(SAMPLES["wazuh"])
    assert log("alert", "sensor signature severity technique src_ip dst_port host host_ip") == [
        ("wazuh", "Guessing", 0.8, "T1110.001", "192.0.2.1", 22, None, "10.0.0.8"),
        ("suricata", "Bad reply", 0.9, "T1071", "10.0.0.5", 4444, None, "10.0.0.8"),
        ("wazuh", "Guessing", 0.8, "T1110.001", None, None, "web", "10.0.0.8"),
    ]
    assert log("alert", "stage category")[0] == ("credential-access", "sshd,authentication_failures")


def test_ossec_as_text_and_as_json(read_log):
    rule = {"level": 6, "comment": "SSHD authentication failed.", "sidid": 5716}
    log = read_log(
        SAMPLES["ossec-log"], jsonl({"rule": rule, "TimeStamp": 1709294400000, "srcip": "192.0.2.1", "dstuser": "root"})
    )
    expected = ("2024-03-01 12:00:00", "ossec", "SSHD authentication failed.", 0.4, "192.0.2.1", "root")
    assert log("alert", "time sensor signature severity src_ip user") == [expected] * 4


def test_aminer(read_log):
    alerts = read_log(SAMPLES["aminer"])("alert", "time signature src_ip host_ip severity")
    assert alerts[0] == ("2024-03-01 12:00:00.500", "New method", "192.0.2.1", "10.0.0.8", None)


def test_a_table_of_alerts_keeps_its_repeats(read_log):
    alerts = read_log(SAMPLES["table"])("alert", "sensor signature host host_ip src_ip")
    assert alerts[:2] == [("wazuh", "Wazuh: Web server 400 error code.", "web", "10.0.0.8", None)] * 2
    assert alerts[2][:2] == ("suricata", "Suricata: Alert - Odd, very")


def test_a_quoted_message_may_span_lines(read_log):
    log = read_log('time,signature,host,severity,msg\n1709294400,A,web,High,"one\ntwo"\n1709294401,B,web,low,x\n')
    assert log("alert", "record severity message") == [(2, 0.8, "one two"), (4, 0.3, "x")]
