"""The methods that ``train --method`` knows, and how their estimators are made and called."""

import inspect
from collections.abc import Callable, Mapping
from typing import Any

from vedette import learn
from vedette.model.errors import VedetteError, needs_extra

#: Each method, and its estimator in `vedette.learn`.
METHODS = {
    "elm": "ELMClassifier",
}
DEFAULT_METHOD = "elm"


def make_estimator(method: str, asked: Mapping[str, Any], offered: Mapping[str, Any]) -> Any:
    """The estimator of ``method``, with every ``asked`` parameter and those ``offered`` that it has."""
    if method not in METHODS:
        raise VedetteError(f"unknown method {method!r}; choose from {', '.join(METHODS)}")
    with needs_extra("deep"):
        estimator = getattr(learn, METHODS[method])
    known = inspect.signature(estimator).parameters.keys()
    if unknown := asked.keys() - known:
        others = ", ".join(sorted(known - offered.keys())) or "none"
        raise VedetteError(f"the method {method} has no parameter {min(unknown)!r}; it has: {others}")
    return estimator(**{**accepted(estimator, offered), **asked})


def accepted(function: Callable[..., Any], offered: Mapping[str, Any]) -> dict[str, Any]:
    """Those of the ``offered`` arguments that ``function`` names."""
    return {name: value for name, value in offered.items() if name in inspect.signature(function).parameters}


def is_sequential(estimator: Any) -> bool:
    """Whether the estimator reads its rows as sequences, one for each of its ``groups``."""
    return "groups" in inspect.signature(estimator.fit).parameters
