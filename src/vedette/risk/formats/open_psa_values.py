"""Open-PSA's expressions. A random deviate stands for its mean, and the mission lasts a year."""

import math
from collections.abc import Callable

from vedette.risk.formats.markup import Element, attribute

MISSION_HOURS = 8760.0


def _repairable(on_demand: float, failure: float, repair: float, hours: float) -> float:
    total = failure + repair
    return (failure - (failure - on_demand * total) * math.exp(-total * hours)) / total


def _periodic_test(failure: float, interval: float, first: float, hours: float) -> float:
    """Tests and repairs take no time, so only the hours since the last test count."""
    since = hours if hours <= first else (hours - first) % interval or interval
    return -math.expm1(-failure * since)


def _lognormal(first: float, second: float, level: float | None = None) -> float:
    """Given as mean, error factor and level, or as mu and sigma."""
    return first if level is not None else math.exp(first + second**2 / 2)


_FUNCTIONS: dict[str, Callable[..., float]] = {
    "system-mission-time": lambda: MISSION_HOURS,
    "neg": lambda value: -value,
    "add": lambda *terms: sum(terms),
    "sub": lambda first, *others: first - sum(others),
    "mul": lambda *factors: math.prod(factors),
    "div": lambda first, *others: first / math.prod(others),
    "pow": math.pow,
    "exp": math.exp,
    "log": math.log,
    "min": min,
    "max": max,
    "exponential": lambda failure, hours: -math.expm1(-failure * hours),
    "GLM": _repairable,
    "Weibull": lambda scale, shape, shift, hours: -math.expm1(-((max(hours - shift, 0) / scale) ** shape)),
    "periodic-test": _periodic_test,
    "uniform-deviate": lambda low, high: (low + high) / 2,
    "normal-deviate": lambda mean, _sigma: mean,
    "lognormal-deviate": _lognormal,
    "gamma-deviate": lambda shape, scale: shape * scale,
    "beta-deviate": lambda alpha, beta: alpha / (alpha + beta),
}


def evaluate(element: Element, parameter: Callable[[str], float]) -> float:
    """The value of an expression; ``parameter`` gives the value of a named one."""
    match element.tag:
        case "float" | "int":
            return float(attribute(element, "value"))
        case "bool" | "constant":
            return float(attribute(element, "value") == "true")
        case "parameter":
            return parameter(attribute(element, "name"))
    arguments = [evaluate(part, parameter) for part in element]
    try:
        return _FUNCTIONS[element.tag](*arguments)
    except (KeyError, TypeError):
        raise ValueError(f"<{element.tag}> with {len(arguments)} arguments is not supported") from None
