"""The checks of one attempt at the door, and the alert that a refusal becomes."""

from collections.abc import Sequence
from datetime import datetime

import numpy as np

from vedette.devices.alerts import Alert
from vedette.devices.iris.codes import IrisCode, encode, method
from vedette.devices.iris.liveness import ANSWER_SECONDS, why_not_alive
from vedette.devices.iris.matching import distances
from vedette.devices.iris.tracking import Recording

#: For each check: the alert's name, severity, stage and technique.
_ALERTS = {
    "name": ("unknown name", 0.4, "initial-access", "T1078"),
    "lock": ("attempt on a locked name", 0.8, "credential-access", "T1110"),
    "challenge": ("stale or reused challenge", 0.6, "initial-access", "T1078"),
    "token": ("wrong token", 0.6, "initial-access", "T1078"),
    "input": ("unreadable input", 0.3, "initial-access", "T1078"),
    "quality": ("no usable picture", 0.1, "initial-access", "T1078"),
    "liveness": ("spoofed eye", 0.8, "initial-access", "T1078"),
    "iris": ("another person's eye", 0.8, "initial-access", "T1078"),
}
#: This share of the good pictures must match, so that one eye cannot answer the light for another.
_MATCHING_SHARE = 0.8
_LEAST_GOOD_SHARE = 0.3


class Refusal(Exception):
    """One of the checks failed."""

    def __init__(self, check: str, reason: str) -> None:
        super().__init__(reason)
        self.check, self.reason = check, reason

    def alert(self, name: str, device: str, time: datetime) -> Alert:
        title, severity, stage, technique = _ALERTS[self.check]
        return Alert("iris", time, device, name, f"Iris reader: {title}", severity, stage, technique, self.reason)


def check_recording(recording: Recording, flashes: Sequence[float], templates: IrisCode, code: str) -> float:
    """The distance of a good, living and matching eye. Raises :class:`Refusal` for any other."""
    times, sizes, eyes = recording
    good = [eye for eye in eyes if not eye.problem]
    if not eyes:
        raise Refusal("quality", "try again: no eye was found")
    if len(good) < _LEAST_GOOD_SHARE * len(eyes):
        raise Refusal("quality", next(eye.problem for eye in eyes if eye.problem))
    if times[-1] < flashes[-1] + ANSWER_SECONDS - 0.4:
        needed = flashes[-1] + ANSWER_SECONDS
        raise Refusal("liveness", f"the recording lasts {times[-1]:.1f} s, and the challenge {needed:.1f} s")
    if reason := why_not_alive(times, sizes, flashes):
        raise Refusal("quality" if reason.startswith("try again") else "liveness", reason)
    nearest = [distances(encode(eye, code), templates, code).min() for eye in good]
    distance = float(np.quantile(nearest, _MATCHING_SHARE, method="lower"))
    if distance > method(code).threshold:
        raise Refusal("iris", "the iris is not the enrolled one")
    return distance
