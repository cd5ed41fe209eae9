"""Compiling Sigma rules, filters and correlations, as pySigma parses them. Its validators, which download ATT&CK,
are never loaded."""

import re
from collections.abc import Callable, Iterable, Sequence
from copy import deepcopy
from itertools import accumulate, groupby
from typing import Any

from sigma import correlations
from sigma.collection import SigmaCollection, deep_dict_update
from sigma.conditions import ConditionOR
from sigma.correlations import SigmaCorrelationRule, SigmaExtendedCorrelationCondition
from sigma.filters import SigmaFilter
from sigma.policy import SigmaPolicy
from sigma.policy.regex_engine import PythonRegexEngine
from sigma.rule import SigmaRule

from vedette.detect.rules.documents import Document
from vedette.detect.rules.rule import CannotRun, Condition, Correlation, Label, Rule
from vedette.detect.rules.sources import Source, log_source
from vedette.detect.rules.translating import translate
from vedette.model.stages import STAGES

#: Gives the stage in which a technique is usually seen.
StageOf = Callable[[str], str]

#: pySigma only checks patterns, and never runs them. Its default engine would call look-around a syntax error.
POLICY = SigmaPolicy(PythonRegexEngine())
MOST_MODIFIERS = 6
MOST_BRACKETS = 8
MOST_REFERENCES = 50
#: The broadest technique of each stage, for a rule that names none.
_BROADEST = dict(
    zip(
        STAGES,
        "T1595 T1588 T1190 T1059 T1547 T1068 T1036 T1562 T1003 T1082 T1021 T1005 T1071 T1048 T1565".split(),  # noqa: SIM905
        strict=True,
    )
)
_JOINTS = {
    correlations.CorrelationConditionAND: "and",
    correlations.CorrelationConditionOR: "or",
    correlations.CorrelationConditionNOT: "not",
}


def label(title: str, level: str, tags: Iterable[Any], stage_of: StageOf, otherwise: str | Label) -> Label:
    """The first technique and its stage among ``attack.`` tags. Without either, ``otherwise`` gives the stage."""
    names = [str(tag).lower().removeprefix("attack.").replace("_", "-") for tag in tags]
    stages = [stage for name in names if (stage := name.replace("defense-evasion", "stealth")) in STAGES]
    technique = next((name.upper() for name in names if re.fullmatch(r"t\d{4}(\.\d{3})?", name)), None)
    if technique:
        usual = stage_of(technique)
        return Label(title, level, technique, usual if usual in stages or not stages else stages[0])
    if isinstance(otherwise, Label) and stages[:1] in ([], [otherwise.stage]):
        return Label(title, level, otherwise.technique, otherwise.stage)
    stage = stages[0] if stages else str(otherwise)
    return Label(title, level, _BROADEST[stage], stage)


def check_size(detection: Any) -> None:
    """Refuses what would take pySigma exponential time or memory to expand."""
    if isinstance(detection, list):
        for part in detection:
            check_size(part)
    elif isinstance(detection, dict):
        for key, value in detection.items():
            if str(key).count("|") > MOST_MODIFIERS:
                raise CannotRun(f"a field has more than {MOST_MODIFIERS} modifiers")
            if key == "condition" and "|" in str(value):
                raise CannotRun("its condition has an aggregation in the old syntax; write it as a correlation")
            depths = (
                accumulate((letter == "(") - (letter == ")") for letter in str(value)) if key == "condition" else ()
            )
            if max(depths, default=0) > MOST_BRACKETS:
                raise CannotRun(f"its condition nests more than {MOST_BRACKETS} brackets")
            check_size(value)


class Compiler:
    """Turns documents into ``rules``, each after those that it refers to, and ``reasons`` why others cannot run."""

    def __init__(self, documents: Sequence[Document], stage_of: StageOf) -> None:
        self.rules: dict[str, Rule | Correlation] = {}
        #: The document and title of every rule, by key.
        self.origins: dict[str, tuple[Document, str]] = {}
        self.reasons: dict[str, str] = {}
        self._stage_of = stage_of
        self._parsed: dict[str, SigmaRule | SigmaCorrelationRule] = {}
        self._sources: dict[str, Source] = {}
        self._names: dict[str, str] = {}
        self._filters: list[SigmaFilter] = []
        for _, same_file in groupby(documents, lambda document: document.path):
            self._parse_file(same_file)
        for key in self._parsed:
            self._compile(key, ())
        self._silence()

    def _parse_file(self, documents: Iterable[Document]) -> None:
        """A document with ``action: global`` lends its keys to the rules after it."""
        common: dict[str, Any] = {}
        for document in documents:
            content = deepcopy(document.content)
            if (action := content.pop("action", None)) in ("global", "reset"):
                common = content
                continue
            with document.blamed():
                content = deep_dict_update(content, deepcopy(common))
                key = f"rule {len(self.origins)}"
                try:
                    if action:
                        raise CannotRun(f"the action {action!r} is not supported")
                    check_size([content.get("detection"), content.get("correlation"), content.get("filter")])
                    parsed = SigmaCollection.from_dicts(
                        [content], collect_filters=True, resolve_references=False, policy=POLICY
                    )
                except CannotRun as reason:
                    self.reasons[key] = str(reason)
                else:
                    self._filters += parsed.filters
                    if not parsed.rules:
                        continue
                    self._parsed[key] = parsed.rules[0]
            self.origins[key] = document, str(content.get("title", "untitled"))
            self._names |= {str(content[name]).lower(): key for name in ("id", "name") if name in content}

    def _compile(self, key: str, callers: tuple[str, ...]) -> None:
        if key in self.rules or key in self.reasons:
            return
        parsed = self._parsed[key]
        try:
            with self.origins[key][0].blamed():
                is_plain = isinstance(parsed, SigmaRule)
                self.rules[key] = self._rule(key, parsed) if is_plain else self._correlation(key, parsed, callers)
        except CannotRun as reason:
            self.reasons[key] = str(reason)

    def _label(self, parsed: Any, otherwise: str | Label) -> Label:
        return label(parsed.title, str(parsed.level or "medium"), parsed.tags, self._stage_of, otherwise)

    def _rule(self, key: str, parsed: Any) -> Rule:
        for exception in self._filters:
            parsed = exception.apply_on_rule(parsed)
        tree = ConditionOR([condition.parsed for condition in parsed.detection.parsed_condition])
        names = (getattr(parsed.logsource, name) for name in ("product", "category", "service"))
        source = self._sources[key] = log_source(*(name and str(name).lower() for name in names))
        stage = "execution" if source.kind == "host" else "command-and-control"
        stage = "initial-access" if parsed.logsource.category == "webserver" else stage
        blames_client = parsed.custom_attributes.get("suspect") == "client"
        return Rule(key, self._label(parsed, stage), source.kind, source.scope, translate(tree, source), blames_client)

    def _correlation(self, key: str, parsed: Any, callers: tuple[str, ...]) -> Correlation:
        condition = parsed.condition
        is_extended = isinstance(condition, SigmaExtendedCorrelationCondition)
        names = [rule.reference for rule in parsed.rules] if parsed.rules else condition.get_referenced_rules()
        if len(names) > MOST_REFERENCES:
            raise CannotRun(f"it refers to more than {MOST_REFERENCES} rules")
        fields = [] if is_extended else condition.fieldref or []
        fields = [fields] if isinstance(fields, str) else fields
        aliases = {
            (alias.alias, rule.reference): name for alias in parsed.aliases for rule, name in alias.mapping.items()
        }
        rules = []
        for name in names:
            groups = [aliases.get((group, name), group) for group in parsed.group_by or []]
            rules.append((self._referred(name, (*callers, key)), groups))
            self._keep(rules[-1][0], [*groups, *fields])
        named = self._label(parsed, self.rules[rules[-1][0]].label)
        correlation = Correlation(key, named, str(parsed.type), rules, parsed.timespan.seconds)
        if is_extended:
            correlation.expression = _expression(condition.parsed, names, correlation.type == "temporal_ordered")
            return correlation
        correlation.operator, correlation.threshold = condition.op.name.lower(), condition.count
        correlation.fields = fields if correlation.type.startswith("value") else []
        if correlation.type == "value_percentile":
            if condition.percentile is None or not 0 <= condition.percentile <= 100:
                raise CannotRun("its condition needs a percentile from 0 to 100")
            correlation.percentile = condition.percentile
        return correlation

    def _referred(self, name: str, callers: tuple[str, ...]) -> str:
        if (key := self._names.get(str(name).lower())) is None:
            raise CannotRun(f"it refers to the rule {name!r}, which is not among those given")
        if key in callers:
            raise CannotRun(f"it refers to itself through {name!r}")
        self._compile(key, callers)
        if key in self.reasons:
            raise CannotRun(f"it refers to the rule {name!r}, which cannot run")
        return key

    def _keep(self, key: str, names: list[str]) -> None:
        rule = self.rules[key]
        if isinstance(rule, Rule):
            rule.keeps = (rule.keeps or {}) | {name: self._sources[key].column(name) for name in names}
            return
        for inner, _ in rule.rules:
            self._keep(inner, names)

    def _silence(self) -> None:
        """A rule that a correlation refers to makes no findings of its own, unless one says ``generate: true``."""
        generated = set()
        for key, parsed in self._parsed.items():
            if isinstance(parsed, SigmaCorrelationRule):
                names = [rule.reference for rule in parsed.rules or ()] or parsed.condition.get_referenced_rules()  # type: ignore[union-attr]
                for inner in filter(None, (self.rules.get(self._names.get(str(name).lower(), "")) for name in names)):
                    if parsed.generate or self.origins[key][0].content.get("generate"):
                        generated.add(inner.key)
                    inner.silent = inner.key not in generated


def _expression(node: Any, names: list[str], ordered: bool) -> Condition | int:
    if type(node) not in _JOINTS:
        return names.index(node.reference)
    if ordered and _JOINTS[type(node)] == "or":
        raise CannotRun("'or' leaves the order of a temporal_ordered correlation open; write it as a signature")
    return [_JOINTS[type(node)], *(_expression(part, names, ordered) for part in node.args)]
