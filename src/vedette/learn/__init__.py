"""Algorithms on arrays and sequences. Knows nothing of logs."""

from importlib import import_module
from typing import Any

# Each estimator and its module. Loaded on first use, so that a hunt never imports scikit-learn.
# These are also the only classes that a model file may name.
ESTIMATORS = {
    "CategoryTree": "category_tree",
    "ELMClassifier": "elm",
    "RangeEncoder": "encoding",
}
__all__ = list(ESTIMATORS)


def __getattr__(name: str) -> Any:
    if name not in ESTIMATORS:
        raise AttributeError(f"module 'vedette.learn' has no attribute {name!r}")
    return getattr(import_module(f"vedette.learn.{ESTIMATORS[name]}"), name)
