"""The likely weakness (CWE) behind a description, from a small network over its words and word pairs."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl
from scipy import sparse

from vedette.case.bundle import load_bundle, save_bundle
from vedette.knowledge.files import SHIPPED

SHIPPED_MODEL = SHIPPED / "weakness.model"
BATCH = 20_000
_KIND, _VERSION = "weakness model", 1
_STEM_LETTERS = 7
_LEVELS = 31


def terms_of(texts: pl.Series) -> pl.DataFrame:
    """Each ``row``'s distinct words and pairs of neighbouring words. Words are cut short; all numbers are 0."""
    cleaned = texts.str.to_lowercase().str.extract_all("cwe-[0-9]+|[a-z]+|[0-9]+")
    words = cleaned.to_frame("term").with_row_index("row").explode("term")
    words = words.with_columns(pl.col("term").str.replace("^[0-9]+", "0").str.head(_STEM_LETTERS))
    pairs = words.with_columns(term=pl.col("term") + " " + pl.col("term").shift(-1))
    return pl.concat([words, pairs.filter(pl.col("row") == pl.col("row").shift(-1))]).drop_nulls().unique()


def features_of(texts: pl.Series, vocabulary: list[str]) -> sparse.csr_array:
    """A row of unit length for each text, with the same value for each term of ``vocabulary`` in it."""
    columns = pl.DataFrame({"term": vocabulary}).with_row_index("column")
    parts = []
    for start in range(0, texts.len(), BATCH):
        batch = texts.slice(start, BATCH)
        rows, known = terms_of(batch).join(columns, on="term").select("row", "column").to_numpy().astype(np.int32).T
        values = (np.bincount(rows)[rows] ** -0.5).astype(np.float32)
        parts.append(sparse.csr_array((values, (rows, known)), shape=(batch.len(), len(vocabulary))))
    return sparse.vstack(parts, format="csr")


@dataclass(frozen=True)
class WeaknessModel:
    """One hidden layer of rectified units, and a softmax over ``weaknesses``."""

    vocabulary: list[str]
    weaknesses: list[str]
    embedding: np.ndarray
    hidden_bias: np.ndarray
    output: np.ndarray
    output_bias: np.ndarray

    def probabilities(self, texts: pl.Series) -> np.ndarray:
        """For each text, the probability of each weakness; NaN if the model knows none of its words."""
        features = features_of(texts, self.vocabulary)
        scores = np.maximum(features @ self.embedding + self.hidden_bias, 0) @ self.output + self.output_bias
        odds = np.exp(scores - scores.max(axis=1, keepdims=True))
        odds[np.diff(features.indptr) == 0] = np.nan
        return odds / odds.sum(axis=1, keepdims=True)

    def save(self, path: Path) -> None:
        """Write the model, with the embedding rounded to six bits a number."""
        scale = (np.abs(self.embedding).max(axis=1, keepdims=True) / _LEVELS).astype(np.float32)
        arrays = {
            "embedding": (self.embedding / scale).round().astype(np.int8),
            "scale": scale,
            "hidden_bias": self.hidden_bias,
            "output": self.output,
            "output_bias": self.output_bias,
        }
        save_bundle(path, _KIND, _VERSION, {"vocabulary": self.vocabulary, "weaknesses": self.weaknesses}, arrays)

    @classmethod
    def load(cls, path: Path = SHIPPED_MODEL) -> "WeaknessModel":
        """A saved model; by default the one that ships."""
        fields, arrays = load_bundle(path, _KIND, _VERSION)
        embedding = arrays.pop("embedding") * arrays.pop("scale")
        return cls(fields["vocabulary"], fields["weaknesses"], embedding, **arrays)


def classify_cves(cves: pl.DataFrame, model: WeaknessModel | None = None) -> pl.DataFrame:
    """For each ``id`` and ``description``: the likeliest ``cwe``, its ``confidence``, and the next two."""
    model = model or WeaknessModel.load()
    names = pl.Series(model.weaknesses)
    parts = []
    for batch in cves.iter_slices(BATCH):
        probabilities = model.probabilities(batch["description"])
        best = np.argsort(-probabilities, axis=1)[:, :3]
        columns = {"id": batch["id"]}
        for suffix, choice in zip(("", "_2", "_3"), best.T, strict=False):
            confidence = pl.Series(probabilities[np.arange(batch.height), choice], dtype=pl.Float64, nan_to_null=True)
            columns[f"cwe{suffix}"] = names.gather(choice).set(confidence.is_null(), None)
            columns[f"confidence{suffix}"] = confidence.round(4)
        parts.append(pl.DataFrame(columns))
    return pl.concat(parts)
