"""What an alert means, read from the words of its name and category. No signature has to be known."""

from dataclasses import dataclass

import polars as pl

col = pl.col


@dataclass(frozen=True)
class Meaning:
    """A kind of alert. ``weight`` is the score of one that is rare, at middling severity.

    ``side`` says who is behind it: the ``source``, the ``infected`` machine at home, the one that a
    ``reply`` went to, or the ``host`` that reported it. What ``deed`` has in brackets is said if there is a peer.
    """

    name: str
    words: str
    technique: str
    stage: str
    weight: float
    side: str
    deed: str


def _meanings(stage: str, side: str, *rows: tuple[str, str, float, str, str]) -> list[Meaning]:
    return [Meaning(name, words, technique, stage, weight, side, deed) for name, technique, weight, deed, words in rows]


_ANOMALY = r"(\bnew\b|unusual|anomal|entropy|deviat|out of (expected )?range|unexpected|never seen)"


def _anomaly(name: str, about: str, technique: str, stage: str) -> Meaning:
    words = rf"^aminer:.*({about})|{_ANOMALY}[^|]*({about})|({about})[^|]*{_ANOMALY}"
    return Meaning(f"odd-{name}", words, technique, stage, 0.25, "host", f"shows unusual {name} activity")


# fmt: off
#: Tried in this order on "sensor: signature | category", in lower case. The first that matches holds.
_READABLE = [
    # A sensor's word that another sensor spoke is no evidence of its own.
    *_meanings("reconnaissance", "source",
        ("relay", "T1595", 0.02, "is named by a relayed alert", r"\bids (event|alert)"),
        ("reputation", "T1595", 0.15, "is on a block list",
         r"\bet (drop|cins|compromised|dshield|tor known)|reputation"),
    ),
    *_meanings("execution", "reply",
        ("response", "T1059", 0.65, "runs commands[ on {}]",
         r"id check returned|(attack.response|indicator-compromise).*(shell|command|prompt|banner|passwd|meterpreter)"
         r"|(reverse|bind) shell"),
    ),
    *_meanings("persistence", "source",
        ("web-shell", "T1505.003", 0.5, "uses a web shell[ on {}]", r"web.?shell|china ?chopper|weevely"),
    ),
    *_meanings("impact", "infected",
        ("ransom", "T1486", 0.7, "shows signs of ransomware", r"ransom"),
        ("mining", "T1496", 0.6, "mines cryptocurrency[ for {}]", r"coin ?min|crypto ?(currency )?min|xmrig|stratum"),
    ),
    *_meanings("exfiltration", "infected",
        ("theft", "T1041", 0.6, "sends data out[ to {}]", r"exfil|data (theft|leakage)"),
    ),
    *_meanings("command-and-control", "infected",
        ("tunnel", "T1572", 0.5, "tunnels its traffic[ to {}]", r"dns.?tunnel|dnscat|iodine|icmp.?tunnel"),
        ("adware", "T1071", 0.25, "runs unwanted software", r"adware|\bpu[ap]\b|possibly unwanted"),
        ("malware", "T1071", 0.65, "shows signs of malware[ that calls {}]",
         r"\bet (trojan|malware|cnc|botcc|worm|mobile_malware)|etpro (trojan|malware)|malware-|\bc(2|nc|&c)\b|botnet"
         r"|command.and.control|beacon|backdoor|cobalt ?strike|meterpreter|\brat\b|malware_?hash|^[^|]*trojan"),
        ("upkeep", "T1071", 0.02, "logs routine upkeep",
         r"(database|signatures?|definitions?) (update|reload)|package manage|captureloss|packetfilter"
         r"|log file rotated|agent (started|connected|stopped|disconnected)|(server|manager) started|not suspicious"),
        ("protocol", "T1001", 0.1, "breaks a protocol's rules",
         r"suricata (stream|tls|http2?|smtp|dns|tcp|udp|ipv[46]|icmp|applayer|smb|quic|frag|ssh|ike)"
         r"|invalid_server_cert|certificate_(expire|not_valid)|protocoldetector|ssl::|weird::"
         r"|\((http_inspect|stream_tcp|spp_\w+)\)"),
        ("lookup", "T1071.004", 0.15, "looks up doubtful names[ such as {}]",
         r"\bet (info|dns|policy|hunting) .*(query|lookup|domain|tld)"),
        ("download", "T1105", 0.3, "downloads a program[ from {}]",
         r"(executable|\bexe\b|\bdll\b|\belf\b|script|powershell)[^|]*(download|retriev|attachment)|mz response"),
    ),
    *_meanings("execution", "host",
        ("virus", "T1204", 0.55, "holds malware", r"(virus|malware|threat|rootkit) (detected|found)|malicious file"),
    ),
    *_meanings("credential-access", "host",
        ("dumping", "T1003", 0.6, "dumps credentials", r"mimikatz|lsass|(credential|password|hash) dump|dcsync|ntds"),
    ),
    *_meanings("credential-access", "source",
        ("guessing", "T1110", 0.4, "guesses passwords[ on {}]",
         r"brute.?forc|password.?(guess|spray)|\bhydra\b|(multiple|repeated|many)[^|]*(fail|invalid)"
         r"|authentication_failures"),
        ("failure", "T1110", 0.15, "fails to log on[ to {}]",
         r"(log[io]n|auth\w*|password)[^|]*(fail|denied|incorrect)|authentication_failed"
         r"|(failed|invalid|non.existent) (log[io]n|password|user)"),
    ),
    *_meanings("initial-access", "source",
        ("injection", "T1190", 0.45, "attacks a web application[ on {}]",
         r"sql.?i(njection|\b)|\bxss\b|cross.site|(path|dir\w*).traversal|file inclusion|(command|code) injection"),
    ),
    *_meanings("reconnaissance", "source",
        ("web-scan", "T1595.002", 0.4, "scans[ {}] for flaws",
         r"nikto|openvas|nessus|sqlmap|dirb|gobuster|wpscan|acunetix|vulnerability scan|web_scan"
         r"|multiple[^|]*(web|http)[^|]*error"),
        ("scan", "T1595", 0.35, "scans[ {}]",
         r"(\b|_|port)scan(s|ner|ning)?\b|nmap|sweep|\bprob(e|ing)\b|suspicious inbound"),
        ("web-error", "T1595.003", 0.2, "is refused pages[ by {}]",
         r"(web|http)[^|]* [45]\d\d |forbidden|access_denied|suspicious url"),
    ),
    *_meanings("impact", "source",
        ("denial", "T1499", 0.35, "tries to deny service[ on {}]", r"\bd?dos\b|denial.of.service|flood"),
    ),
    *_meanings("lateral-movement", "source",
        ("lateral", "T1021.002", 0.35, "uses administrative access[ to {}]",
         r"psexec|lateral|(admin|\bc)\$|remote (service|execution)|remote desktop admin"),
    ),
    *_meanings("initial-access", "infected",
        ("lure", "T1189", 0.4, "visits a malicious site[ at {}]", r"exploit.kit|phish|web_client|drive.?by"),
    ),
    *_meanings("initial-access", "source",
        ("exploit", "T1190", 0.45, "tries exploits[ on {}]",
         r"exploit|\bcve.\d|overflow|shellcode|\brce\b|code execution|web (application )?attack|privilege gain"
         r"|web_specific|server-webapp"),
    ),
    *_meanings("command-and-control", "infected",
        ("trojan", "T1071", 0.5, "shows signs of malware[ that calls {}]", r"network trojan|trojan-activity"),
    ),
    *_meanings("discovery", "source",
        ("enumeration", "T1046", 0.25, "gathers information[ from {}]",
         r"enumerat|ipc\$|portmap|zone transfer|version attempt|rpc query|vulnerable web|information disclosure"
         r"|\b(web_server|rpc|snmp)\b.*information leak"),
    ),
    *_meanings("defense-impairment", "host",
        ("blinding", "T1562", 0.45, "turns off a defence",
         r"(log|audit)[^|]*(cleared|deleted)|(defender|antivirus|firewall|audit\w*)[^|]*(disabled|tamper)"),
    ),
    *_meanings("persistence", "host",
        ("account", "T1136", 0.3, "gains an account", r"(user|account|group)[^|]*(added|created)|adduser"),
        ("autostart", "T1547", 0.3, "sets a program to start by itself",
         r"autorun|run key|startup folder|scheduled task|crontab|service (install|creat)|persistence"),
    ),
    *_meanings("privilege-escalation", "host",
        ("elevation", "T1548", 0.35, "switches to higher privilege",
         r"\bsudo|\bsu\b|changed uid|setuid|privilege.escalat|uac bypass|getsystem"),
    ),
    _anomaly("DNS", r"\bdns\b", "T1071.004", "command-and-control"),
    _anomaly("web", r"apache|nginx|\bhttp|\bweb|\biis\b", "T1190", "initial-access"),
    _anomaly("processor", r"\bcpu\b|memory", "T1059", "execution"),
    _anomaly("service", r"service", "T1569", "execution"),
    _anomaly("account", r"user|\bcred|log[io]n|auth", "T1078", "privilege-escalation"),
    *_meanings("execution", "host",
        ("odd", "T1059", 0.25, "behaves unusually", r"^aminer:|anomal"),
        ("script", "T1059", 0.3, "runs suspicious commands", r"powershell|command.?line|rundll32|regsvr32|mshta"),
    ),
    *_meanings("initial-access", "source",
        ("logon", "T1078", 0.12, "logs on[ to {}]",
         r"(log[io]n|authentication)[ _](success|session|attempt)|session (opened|closed)|successful log[io]n"),
    ),
    *_meanings("command-and-control", "infected",
        ("policy", "T1071", 0.15, "breaks a policy",
         r"\bet (info|policy|p2p|chat|games|user_agents|ja3)|_info\b|policy|privacy violation|misc.activity"),
    ),
]
#: For a name that says nothing, by which way the connection went.
_UNREADABLE = [
    Meaning("outbound", "", "T1071", "command-and-control", 0.3, "infected", "sets off alerts"),
    Meaning("inbound", "", "T1190", "initial-access", 0.3, "source", "sets off alerts"),
    Meaning("local", "", "T1059", "execution", 0.25, "host", "sets off alerts"),
]
# fmt: on
#: Vedette's own guards state their stage, technique and severity, and name a person.
_GUARD = Meaning("guard", "", "T1078", "initial-access", 0.45, "user", "is named in a guard's refusal")

#: From this weight on, an alert does not become harmless by being repeated: infections last.
GRAVE = 0.5
MEANINGS = {meaning.name: meaning for meaning in (*_READABLE, *_UNREADABLE, _GUARD)}
UNREADABLE = [meaning.name for meaning in _UNREADABLE]


def read_meaning() -> pl.Expr:
    """The name of the meaning of each ``sensor``, ``signature`` and ``category``; null where no words match."""
    sensor, signature, category = (
        col(name).cast(pl.String).fill_null("") for name in ("sensor", "signature", "category")
    )
    text = pl.format("{}: {} | {}", sensor, signature, category).str.to_lowercase()
    # Unicode's word boundaries and classes would make each pattern ten times slower to compile.
    plain = text.str.replace_all("[^ -~]", "?")
    matches = [pl.when(plain.str.contains(_ascii(one.words))).then(pl.lit(one.name)) for one in _READABLE]
    return pl.coalesce(pl.when(sensor.str.ends_with("-guard")).then(pl.lit(_GUARD.name)), *matches)


def _ascii(pattern: str) -> str:
    return pattern.replace(r"\b", r"(?-u:\b)").replace(r"\w", "[a-z0-9_]").replace(r"\d", "[0-9]")


def trait(name: str) -> pl.Expr:
    """One field of the meaning that the column ``meaning`` names."""
    return col("meaning").replace_strict({key: getattr(meaning, name) for key, meaning in MEANINGS.items()})
