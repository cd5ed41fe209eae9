"""The taint policy: which evidence carries a compromise from one thing to the next, and for how long."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any, Self

from vedette.model.errors import VedetteError

CARRIERS = ("entry", "attack", "session", "account", "succession", "process", "file")


@dataclass(frozen=True)
class TaintPolicy:
    """The table ``[taint]`` of the settings."""

    #: The kinds of evidence that are followed.
    follow: Sequence[str] = CARRIERS
    #: A machine must misbehave within this long of being reached.
    forward_hours: float = 72
    #: How far to look back from a machine's first misdeed for whoever reached it.
    backward_hours: float = 0.5
    #: Two uses of an account belong together within this long.
    account_hours: float = 24
    #: How far two sensors' clocks may differ.
    skew_seconds: float = 90
    #: Above this, a machine has done more than one slightly odd thing, and carries taint.
    least_score: float = 0.4
    #: A service or account that more machines than this use is shared, and using it shows nothing.
    most_clients: float = 5
    #: Addresses and names that taint never enters or leaves.
    stop_hosts: Sequence[str] = ()
    stop_accounts: Sequence[str] = (
        *("root", "administrator", "admin", "system", "local service", "network service", "anonymous logon"),
        *("guest", "nobody", "www-data", "apache", "nginx", "unset", "-"),
    )
    #: Programs that start everything, and so explain nothing.
    stop_processes: Sequence[str] = (
        *("explorer.exe", "services.exe", "svchost.exe", "wininit.exe", "winlogon.exe", "userinit.exe", "smss.exe"),
        *("system", "systemd", "init", "sshd", "cron", "crond"),
    )

    @classmethod
    def of(cls, settings: Mapping[str, Any]) -> Self:
        """The default policy with these changes, checked."""
        defaults = {field.name: field.default for field in fields(cls)}
        for name, value in settings.items():
            if name not in defaults:
                raise VedetteError(f"[taint]: unknown setting {name!r}; choose from {', '.join(defaults)}")
            if isinstance(defaults[name], tuple):
                if not isinstance(value, list | tuple) or not all(isinstance(word, str) for word in value):
                    raise VedetteError(f"[taint]: {name} must be a list of names")
            elif not isinstance(value, int | float) or not 0 <= value <= 1e6:
                raise VedetteError(f"[taint]: {name} must be a number from 0 to 1,000,000")
        if unknown := set(settings.get("follow", ())) - set(CARRIERS):
            raise VedetteError(f"[taint]: cannot follow {min(unknown)!r}; choose from {', '.join(CARRIERS)}")
        lowered = {name: tuple(map(str.lower, value)) for name, value in settings.items() if name.startswith("stop_")}
        return cls(**{**settings, **lowered})
