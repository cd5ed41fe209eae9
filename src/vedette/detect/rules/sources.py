"""Sigma's log sources and field names, as Vedette's kinds of event and their columns."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field

from vedette.detect.rules.conditions import EVERYTHING
from vedette.detect.rules.rule import CannotRun, Condition
from vedette.model.events import SCHEMAS


@dataclass(frozen=True)
class Source:
    """The events of one ``kind`` that meet ``scope``. ``names`` has the column, or ``a|b``, for Sigma's fields."""

    kind: str
    scope: Condition = field(default_factory=lambda: EVERYTHING)
    names: Mapping[str, str] = field(default_factory=dict)

    def column(self, name: str) -> str:
        """Vedette's own columns go by their names everywhere. Only host events keep their original fields."""
        if name in self.names:
            return self.names[name]
        if not re.fullmatch(r"\w[\w .:@()\[\]-]*", name):
            raise CannotRun(f"{name!r} cannot be the name of a field")
        if self.kind in SCHEMAS and name not in SCHEMAS[self.kind] and "fields" not in SCHEMAS[self.kind]:
            raise CannotRun(f"{self.kind} events have no field {name!r}")
        return name


def _is(column: str, *values: str) -> Condition:
    return ["re", column, f"^(?:{'|'.join(values)})$"]


_ENDS = {"id.orig_h": "src_ip", "id.orig_p": "src_port", "id.resp_h": "dst_ip", "id.resp_p": "dst_port", "uid": "id"}
_ENDS |= {"c-ip": "src_ip", "s-ip": "dst_ip", "s-port": "dst_port"}
_FLOW = _ENDS | {"proto": "protocol", "conn_state": "state", "orig_ip_bytes": "src_bytes", "resp_ip_bytes": "dst_bytes"}
_FLOW |= {"orig_pkts": "src_packets", "resp_pkts": "dst_packets", "local_orig": "src_local", "local_resp": "dst_local"}
_DNS = _ENDS | {"qtype_name": "qtype", "record_type": "qtype", "rcode_name": "rcode", "answer": "answers"}
_HTTP = _ENDS | dict.fromkeys(["c-uri", "cs-uri", "cs-uri-query", "c-uri-query", "url"], "uri")
_HTTP |= dict.fromkeys(["c-useragent", "cs-user-agent", "cs-useragent"], "user_agent")
_HTTP |= {"cs-uri-stem": "uri:stem", "c-uri-stem": "uri:stem", "c-uri-extension": "uri:extension"}
_HTTP |= {"cs-method": "method", "cs-host": "server_name", "r-dns": "server_name", "cs-username": "user"}
_HTTP |= {"cs-referer": "referrer", "cs-referrer": "referrer", "sc-status": "status", "status_code": "status"}
_HTTP |= {"cs-bytes": "src_bytes", "request_body_len": "src_bytes", "resp_mime_types": "mime_type"}
_HTTP |= {"sc-bytes": "dst_bytes", "response_body_len": "dst_bytes"}

_NETWORK_CATEGORIES = {
    "firewall": Source("flow", names=_FLOW),
    "dns": Source("dns", names=_DNS),
    "proxy": Source("http", names=_HTTP | {"c-uri": "url", "url": "url"}),
    "webserver": Source("http", names=_HTTP),
}
_ZEEK = {
    "conn": Source("flow", names=_FLOW),
    "dns": Source("dns", names=_DNS),
    "http": Source("http", names=_HTTP | {"host": "server_name"}),
    "ssl": Source("tls", names=_ENDS | {"validation_status": "validation"}),
    "files": Source("file", names=_ENDS | {"filename": "name", "seen_bytes": "bytes"}),
    "smb_files": Source("file", _is("service", "smb"), _ENDS | {"path": "share", "size": "bytes"}),
    "smb_mapping": Source("call", _is("service", "smb"), _ENDS | {"path": "target"}),
    "dce_rpc": Source("call", _is("service", "dce_rpc"), _ENDS | {"endpoint": "target"}),
    "kerberos": Source("auth", _is("service", "kerberos"), _ENDS | {"request_type": "method", "service": "target"}),
    "ntlm": Source("auth", _is("service", "ntlm"), _ENDS | {"username": "user"}),
    "rdp": Source("auth", _is("service", "rdp"), _ENDS),
    "ssh": Source("auth", _is("service", "ssh"), _ENDS | {"auth_success": "success"}),
}

_HOST = {"EventID": "event_id", "Computer": "host", "ComputerName": "host", "Provider_Name": "SourceName|ProviderName"}
_PROCESS = _HOST | {"Image": "process", "ProcessId": "process_id", "User": "User|user"}
_CREATION = {"CommandLine": "command_line", "ParentImage": "parent", "ParentProcessId": "parent_id"}
_CONNECTION = {"DestinationIp": "dst_ip", "DestinationPort": "dst_port", "SourceIp": "src_ip", "SourcePort": "src_port"}
_FILES = ["file_event", "file_change", "file_access", "file_delete", "file_delete_detected", "file_executable_detected"]
_FILES += ["file_block_executable", "file_block_shredding", "create_stream_hash"]
_REGISTRY = ["registry_add", "registry_delete", "registry_set", "registry_rename"]
_PLAIN = ["process_termination", "process_tampering", "raw_access_thread", "wmi_event", "clipboard_capture"]
_PLAIN += ["sysmon_status", "ps_module", "service_creation", "task_creation", "log_cleared", "user_creation"]
#: Each category of host event, and the fields of it that the readers have already put in columns.
_HOST_CATEGORIES: dict[str, dict[str, str]] = {
    "process_creation": _CREATION | {"CurrentDirectory": "CurrentDirectory|cwd"},
    "network_connection": _CONNECTION,
    "dns_query": {"QueryName": "target"},
    "pipe_created": {"PipeName": "target"},
    "ps_script": {"ScriptBlockText": "command_line"},
    **{
        name: {"TargetImage": "target", "SourceImage": "process"} for name in ("process_access", "create_remote_thread")
    },
    **{name: {"ImageLoaded": "target"} for name in ("image_load", "driver_load")},
    **{name: {"TargetFilename": "target"} for name in _FILES},
    **{name: {"TargetObject": "target"} for name in (*_REGISTRY, "registry_event")},
    **{name: {} for name in _PLAIN},
}
_LINUX: Condition = ["or", _is("provider", "auditd", "sudo", "syslog"), ["re", "process", "^/"]]
_PRODUCTS = {None: EVERYTHING, "linux": _LINUX, "windows": ["not", _LINUX]}
#: Where a service's name is not part of its channel's.
_CHANNELS = {"windefend": "windows defender", "powershell-classic": "powershell", "firewall-as": "advanced security"}
_CHANNELS |= {"driver-framework": "driverframeworks", "msexchange-management": "msexchange management"}


def log_source(product: str | None, category: str | None, service: str | None) -> Source:
    """Where the events of a Sigma ``logsource`` are."""
    if product == "vedette" and category in SCHEMAS:
        return Source(category)
    if product == "zeek" and service in _ZEEK:
        return _ZEEK[service]
    if product in (None, "zeek") and category in _NETWORK_CATEGORIES:
        return _NETWORK_CATEGORIES[category]
    if product in _PRODUCTS and category in _HOST_CATEGORIES:
        actions = _REGISTRY if category == "registry_event" else [category]
        scope = ["and", _is("action", *actions), _PRODUCTS[product]]
        return Source("host", scope, _PROCESS | _HOST_CATEGORIES[category])
    if product == "linux" and not category and service in ("auditd", "sudo"):
        return Source("host", _is("provider", service), _HOST | {"type": "types:words"})
    if product == "windows" and not category and service:
        if service in ("security", "system", "application"):
            return Source("host", _is("provider", service), _HOST)
        channel = re.sub("[^a-z0-9]+", ".", _CHANNELS.get(service, service))
        return Source("host", ["re", "provider", channel], _HOST)
    if product in ("windows", "linux") and not category and not service:
        return Source("host", _PRODUCTS[product], _HOST)
    raise CannotRun(f"Vedette reads no log source {'/'.join(filter(None, (product, category, service)))}")
