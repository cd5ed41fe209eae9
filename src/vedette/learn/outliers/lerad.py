"""LERAD as an estimator, for tables of categories."""

from dataclasses import astuple
from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted, validate_data

from vedette.learn.outliers.base import FALSE_ALARMS, NormalModel
from vedette.learn.rules import Rule, learn_rules, sentence, total_scores


class LERAD(NormalModel):
    """Learns rules from rows in time order, and scores a row by the sum of t·n/r over those it breaks.

    Every value, text or number, is a category: round measurements first. ``pairs`` of rows suggest rules of
    up to ``conditions`` conditions. ``t`` is counted in rows, so only the start of a burst scores high; set
    ``timed=False`` to judge each row as if it came straight after training. The score is minus log(1 + sum).

    Attributes
    ----------
    rules_ : the fields of each :class:`~vedette.learn.rules.Rule`; :meth:`sentences` puts them in words.
    """

    def __init__(
        self,
        pairs: int = 1000,
        conditions: int = 3,
        timed: bool = True,
        false_alarms: float = FALSE_ALARMS,
        random_state: int | None = 0,
    ) -> None:
        self.pairs = pairs
        self.conditions = conditions
        self.timed = timed
        self.false_alarms = false_alarms
        self.random_state = random_state

    def sentences(self) -> list[str]:
        """Every rule in words, strongest first."""
        check_is_fitted(self)
        return [self._sentence(rule) for rule in self._rules()]

    def explain(self, X: Any) -> list[list[str]]:
        """For each row, the rules that it breaks, in words, strongest first."""
        check_is_fitted(self)
        rows = self._checked(X, reset=False)
        codes = self._codes(rows)
        reasons: list[list[str]] = [[] for _ in rows]
        for rule in self._rules():
            words = self._sentence(rule)
            for row in rule.broken(codes):
                reasons[row].append(f"{words}; here it is {rows[row, rule.target]}")
        return reasons

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = tags.input_tags.categorical = tags.input_tags.allow_nan = True
        return tags

    def _checked(self, X: Any, reset: bool) -> np.ndarray:
        rows = validate_data(self, X, reset=reset, dtype=None, ensure_all_finite=False)
        return np.frompyfunc(_category, 1, 1)(rows)

    def _learn(self, X: np.ndarray) -> None:
        self.values_ = [sorted(set(column)) for column in X.T]
        rules = learn_rules(self._codes(X), self.pairs, self.conditions, self._random())
        self.rules_ = [astuple(rule) for rule in sorted(rules, key=lambda rule: -rule.strength)]

    def _oddness(self, X: np.ndarray) -> np.ndarray:
        return np.log1p(total_scores(self._rules(), self._codes(X), np.arange(1 if self.timed else len(X))))

    def _codes(self, X: np.ndarray) -> np.ndarray:
        codes = np.empty(X.shape, np.int32, order="F")
        for column, values in enumerate(self.values_):
            known = {value: code for code, value in enumerate(values)}
            codes[:, column] = [known.get(value, -1) for value in X[:, column]]
        return codes

    def _rules(self) -> list[Rule]:
        return [Rule(*fields) for fields in self.rules_]

    def _sentence(self, rule: Rule) -> str:
        names = getattr(self, "feature_names_in_", [f"x{column}" for column in range(self.n_features_in_)])
        return sentence(rule, names, self.values_)


def _category(value: Any) -> str:
    """A value as text, such that port 80 is the same whether it comes as 80 or 80.0."""
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)
