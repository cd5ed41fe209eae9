"""Training the weakness model.

Labelling habits drift: what was CWE-119 in 2015 is CWE-787 now, and reporting authorities label unlike NVD.
So each era and labeller gets its own biases, recent reports are drawn more often, and the finished model keeps
the biases of NVD's latest era.
"""

from collections.abc import Mapping, Set

import numpy as np
import polars as pl

from vedette.jit import kernel
from vedette.knowledge.cve.weakness import BATCH, WeaknessModel, features_of, terms_of

_TERMS, _UNITS, _DRAWS_PER_REPORT = 90_000, 128, 20
_FEWEST_USES, _FEWEST_EXAMPLES = 3, 10
#: An era is this many of NVD's reports, about a year's worth. Each counts this much less than the next.
_ERA, _DECAY = 15_000, 0.8
_KEPT = 0.5  # the share of terms and of hidden units that each step sees (dropout)
_RATE, _OUTPUT_RATE, _OUTPUT_BIAS_RATE, _HIDDEN_BIAS_RATE = 0.5, 0.005, 0.02, 0.002


def examples_of(table: pl.DataFrame, parents: Mapping[str, list[str]], view: Set[str]) -> pl.DataFrame:
    """The labelled, distinct descriptions of a table, oldest first, each with the ``label`` to learn.

    The table has ``published``, ``description``, ``cwe`` and ``source``. The label is the first CWE or, as NVD
    would have it, its nearest ancestor in ``view``.
    """

    def in_view(weakness: str) -> str:
        line = [weakness]
        for ancestor in line:
            if ancestor in view:
                return ancestor
            line += [parent for parent in parents.get(ancestor, []) if parent not in line]
        return weakness

    ordered = table.sort("published", maintain_order=True).drop_nulls("cwe")
    distinct = ordered.unique("description", keep="first", maintain_order=True)
    label = pl.col("cwe").list.first().replace({weakness: in_view(weakness) for weakness in parents})
    return distinct.with_columns(pl.col("cwe").str.split(";")).with_columns(label=label)


def train_weakness_model(examples: pl.DataFrame, seed: int = 0) -> WeaknessModel:
    """Fit a model to the rows of :func:`examples_of` by stochastic gradient descent."""
    examples = examples.filter(pl.len().over("label") >= _FEWEST_EXAMPLES)
    by_nvd = (examples["source"] == "nvd").to_numpy()
    era = (by_nvd.sum() - by_nvd.cumsum()) // _ERA
    context = np.where(by_nvd, era, era.max() + 1)
    weights = _DECAY**era
    vocabulary = _vocabulary(examples["description"], weights)
    features = features_of(examples["description"], vocabulary)
    weaknesses, labels = np.unique(examples["label"].to_numpy(), return_inverse=True)

    random = np.random.default_rng(seed)
    embedding = random.standard_normal((len(vocabulary), _UNITS), np.float32) * 0.03
    output = random.standard_normal((_UNITS, len(weaknesses)), np.float32) * 0.15
    hidden_bias = np.full((context.max() + 1, _UNITS), 0.1, np.float32)
    output_bias = np.zeros((context.max() + 1, len(weaknesses)), np.float32)
    draws = random.choice(examples.height, _DRAWS_PER_REPORT * examples.height, p=weights / weights.sum())
    layers = embedding, hidden_bias, output, output_bias
    _descend(features.indptr, features.indices, labels, context, draws, layers, random)
    return WeaknessModel(vocabulary, weaknesses.tolist(), embedding, hidden_bias[0], output, output_bias[0])


def _vocabulary(texts: pl.Series, weights: np.ndarray) -> list[str]:
    """The terms that the most reports use, with recent reports counting more."""
    counts = []
    for start in range(0, texts.len(), BATCH):
        terms = terms_of(texts.slice(start, BATCH))
        terms = terms.with_columns(weight=(1000 * weights[start:][terms["row"].to_numpy()]).astype(int))
        counts.append(terms.group_by("term").agg(pl.len(), pl.col("weight").sum()))
    common = pl.concat(counts).group_by("term").sum().filter(pl.col("len") >= _FEWEST_USES)
    return common.sort(-pl.col("weight"), "term").head(_TERMS)["term"].sort().to_list()


@kernel
def _descend(
    starts: np.ndarray,
    terms: np.ndarray,
    labels: np.ndarray,
    context: np.ndarray,
    draws: np.ndarray,
    layers: tuple[np.ndarray, ...],
    random: np.random.Generator,
) -> None:
    embedding, hidden_bias, output, output_bias = layers
    for step, row in enumerate(draws):
        own = terms[starts[row] : starts[row + 1]]
        seen, value = own[random.random(len(own)) < _KEPT], np.float32(max(len(own), 1) ** -0.5 / _KEPT)
        hidden = hidden_bias[context[row]].copy()
        for term in seen:
            _add(hidden, value, embedding[term])
        active = (hidden > 0) & (random.random(_UNITS) < _KEPT)
        hidden *= active * np.float32(1 / _KEPT)

        scores = hidden @ output + output_bias[context[row]]
        error = np.exp(scores - scores.max())
        error /= error.sum()
        error[labels[row]] -= 1
        error *= np.float32(-_RATE * (1 - step / len(draws)))

        blame = (output @ error) * active
        for unit in np.flatnonzero(active):
            _add(output[unit], np.float32(_OUTPUT_RATE * hidden[unit]), error)
        for term in seen:
            _add(embedding[term], value, blame)
        _add(output_bias[context[row]], np.float32(_OUTPUT_BIAS_RATE), error)
        _add(hidden_bias[context[row]], np.float32(_HIDDEN_BIAS_RATE), blame)


@kernel
def _add(total: np.ndarray, factor: float, vector: np.ndarray) -> None:
    for place in range(len(total)):
        total[place] += factor * vector[place]
