"""Algorithms on arrays and sequences. Knows nothing of logs."""

from importlib import import_module
from typing import Any

# Each estimator and its module. Loaded on first use, so that a hunt never imports scikit-learn.
# These are also the only classes that a model file may name.
ESTIMATORS = {
    "BoostedNoveltyClassifier": "boosted",
    "BoostedTreesClassifier": "trees",
    "CategoryTree": "category_tree",
    "ELMClassifier": "elm",
    "ELMHMMClassifier": "elm_hmm",
    "FuzzyCMeansClassifier": "boundary",
    "HMMClassifier": "hmm_vote",
    "MindfulClassifier": "mindful",
    "Prototypes": "prototypes",
    "MeshClassifier": "mesh",
    "MeshRegressor": "mesh",
    "RangeEncoder": "encoding",
    "SVMClassifier": "boundary",
    "TheodoraClassifier": "theodora",
    # From normal data alone
    "DistanceOutliers": "outliers.neighbours",
    "LocalOutliers": "outliers.neighbours",
    "MahalanobisNeighbours": "outliers.neighbours",
    "DensityOutliers": "outliers.kernels",
    "SupportOutliers": "outliers.kernels",
    "KLIEP": "outliers.density_ratio",
    "LSIF": "outliers.density_ratio",
    "ULSIF": "outliers.density_ratio",
    "LERAD": "outliers.lerad",
    "LogStandardiser": "outliers.standardise",
    "KernelMarkovSequences": "sequences.detectors",
    "KernelSequences": "sequences.detectors",
    "MarkovSequences": "sequences.detectors",
    "SequenceLERAD": "sequences.detectors",
    "WindowSequences": "sequences.detectors",
    "MasqueradeFilter": "sequences.masquerade",
    "MasqueradeProfiles": "profiles",
    "OwnProfiles": "profiles",
    "RuleProfile": "profiles",
    "SequenceProfile": "profiles",
    "TableProfile": "profiles",
    # Steps of the attack forecast
    "K2Classifier": "k2",
    "LagAggregator": "lag_aggregation",
    "PredictiveImputer": "imputation",
    "SmotePlusPlus": "smote",
}
__all__ = list(ESTIMATORS)


def __getattr__(name: str) -> Any:
    if name not in ESTIMATORS:
        raise AttributeError(f"module 'vedette.learn' has no attribute {name!r}")
    return getattr(import_module(f"vedette.learn.{ESTIMATORS[name]}"), name)
