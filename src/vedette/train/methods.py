"""The methods that ``train --method`` knows, and how their estimators are made and called."""

import inspect
from collections.abc import Callable, Mapping
from typing import Any

from vedette import learn
from vedette.model.errors import VedetteError, needs_extra

#: Each method, and its estimator in `vedette.learn`.
METHODS = {
    "boosted": "BoostedNoveltyClassifier",
    "elm": "ELMClassifier",
    "hmm": "HMMClassifier",
    "elm-hmm": "ELMHMMClassifier",
    "mesh": "MeshClassifier",
    "mindful": "MindfulClassifier",
    "theodora": "TheodoraClassifier",
    "svm": "SVMClassifier",
}
DEFAULT_METHOD = "boosted"

#: The methods that learn from normal rows alone, for tables and for sequences. The default is first.
TABLE_METHODS = {
    "mahalanobis-knn": "MahalanobisNeighbours",
    "db": "DistanceOutliers",
    "lof": "LocalOutliers",
    "kde": "DensityOutliers",
    "ocsvm": "SupportOutliers",
    "kliep": "KLIEP",
    "lsif": "LSIF",
    "ulsif": "ULSIF",
    "lerad": "LERAD",
}
SEQUENCE_METHODS = {
    "kernel-markov": "KernelMarkovSequences",
    "kernel": "KernelSequences",
    "window": "WindowSequences",
    "markov": "MarkovSequences",
    "s-lerad": "SequenceLERAD",
    "masquerade": "MasqueradeFilter",
}
NORMAL_METHODS = TABLE_METHODS | SEQUENCE_METHODS


def make_estimator(method: str, asked: Mapping[str, Any], offered: Mapping[str, Any]) -> Any:
    """The estimator of ``method``, with every ``asked`` parameter and those ``offered`` that it has."""
    methods = METHODS | NORMAL_METHODS
    if method not in methods:
        raise VedetteError(f"unknown method {method!r}; choose from {', '.join(methods)}")
    with needs_extra("deep"):
        estimator = getattr(learn, methods[method])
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
