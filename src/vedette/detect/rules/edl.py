"""Reading signatures of several steps: the Event Description Language (EDL), written in YAML."""

import re
from dataclasses import dataclass, field
from typing import Any

from sigma.conditions import ConditionAND
from sigma.correlations import SigmaCorrelationTimespan
from sigma.rule import SigmaDetection, SigmaDetections

from vedette.detect.rules.compiling import POLICY, StageOf, check_size, label
from vedette.detect.rules.conditions import EVERYTHING
from vedette.detect.rules.documents import Document
from vedette.detect.rules.rule import LEVELS, Label, Rule
from vedette.detect.rules.sources import Source
from vedette.detect.rules.steps import FINDING, Branches, Signature, Step
from vedette.detect.rules.translating import translate
from vedette.model.events import SCHEMAS
from vedette.model.stages import STAGES

MOST_STEPS = 50
_NOTES = {"id", "description", "author", "date", "references", "status", "falsepositives"}
_KEYS = {"signature", "steps", "level", "tags", "within", "missing", "suspect"} | _NOTES
_STEP_KEYS = {"name", "finding", "event", "within", "unless", "required"}


def parse_signature(key: str, document: Document, stage_of: StageOf) -> Signature:
    """The signature in a document. ``key`` is unique to it."""
    with document.blamed():
        return _Parser(key, document).signature(stage_of)


@dataclass
class _Parser:
    key: str
    document: Document
    patterns: list[Rule] = field(default_factory=list)

    def signature(self, stage_of: StageOf) -> Signature:
        content = self._mapping(self.document.content, _KEYS, "signature")
        title, level = str(content["signature"]), content.get("level", "high")
        if level not in LEVELS:
            raise self.document.error(f"the level must be one of {', '.join(LEVELS)}", "level")
        if not isinstance(missing := content.get("missing", 0), int) or missing < 0:
            raise self.document.error("missing must be a number of steps", "missing")
        steps = self._steps(content.get("steps"))
        variables = {name for pattern in self.patterns for name in pattern.keeps or ()}
        if (suspect := content.get("suspect")) and suspect not in variables:
            raise self.document.error(f"the suspect {suspect!r} is no variable of any step", "suspect")
        named = label(title, level, content.get("tags", ()), stage_of, "execution")
        return Signature(named, "tags" in content, steps, self.patterns, self._seconds(content), missing, suspect)

    def _mapping(self, content: Any, keys: set[str], what: str) -> dict[str, Any]:
        if not isinstance(content, dict):
            raise self.document.error(f"a {what} must be a mapping", content, "steps")
        if unknown := sorted(map(str, content.keys() - keys)):
            raise self.document.error(
                f"a {what} has no key {unknown[0]!r}; it takes {', '.join(sorted(keys - _NOTES))}"
            )
        return content

    def _seconds(self, content: dict[str, Any]) -> float:
        if "within" not in content:
            return float("inf")
        if not re.fullmatch(r"0*[1-9]\d*[smhdw]", str(content["within"])):
            raise self.document.error(f"'{content['within']}' is not a time limit like 90s, 30m, 2h or 7d")
        return SigmaCorrelationTimespan(content["within"]).seconds

    def _steps(self, content: Any) -> list[Step | Branches]:
        if not content or not isinstance(content, list):
            raise self.document.error("steps and branches must be lists, with at least one step", "steps")
        return [self._step(step) for step in content]

    def _step(self, content: Any) -> Step | Branches:
        if isinstance(content, dict) and (joint := next((name for name in ("any", "all") if name in content), None)):
            branches = self._mapping(content, {joint}, "branching")[joint]
            if not branches or not isinstance(branches, list):
                raise self.document.error(f"'{joint}' takes a list of branches")
            return Branches(joint, [self._steps(one if isinstance(one, list) else [one]) for one in branches])
        step = self._mapping(content, _STEP_KEYS, "step")
        pattern = self._pattern(step)
        escape = (
            self._pattern(self._mapping(step["unless"], {"finding", "event"}, "step")) if "unless" in step else None
        )
        return Step(str(step.get("name", "")), pattern, self._seconds(step), escape, bool(step.get("required")))

    def _pattern(self, step: dict[str, Any]) -> Rule:
        """A step's fields are a Sigma selection, but for those whose value is a variable."""
        if len(self.patterns) >= MOST_STEPS:
            raise self.document.error(f"a signature may have at most {MOST_STEPS} steps", "steps")
        given = step.get("finding", step.get("event"))
        if ("finding" in step) == ("event" in step) or not isinstance(given, dict):
            raise self.document.error(
                "a step takes either finding or event, with its fields", step.get("name"), "steps"
            )
        tests = dict(given)
        kind = FINDING if "finding" in step else tests.pop("kind", None)
        if "event" in step and kind not in SCHEMAS:
            raise self.document.error(f"an event needs a kind: one of {', '.join(SCHEMAS)}", kind, "event")
        source = Source(kind)
        keeps: dict[str, str] = {}
        for name, value in given.items():
            if isinstance(value, str) and re.fullmatch(r"\$[A-Za-z]\w*", value) and "|" not in name:
                if value in keeps:
                    tests[f"{name}|fieldref"] = keeps[value]
                keeps.setdefault(value, source.column(name))
                del tests[name]
        if kind == FINDING:
            self._broaden(tests)
        check_size(tests)
        condition = EVERYTHING
        if tests:
            selection = SigmaDetection.from_definition(tests, policy=POLICY)
            tree = selection.postprocess(SigmaDetections({"step": selection}, ["step"]))
            condition = translate(ConditionAND([tree]), source)
        title = f"{self.document.content['signature']}, step {len(self.patterns) + 1}"
        key = f"{self.key} step {len(self.patterns)}"
        self.patterns.append(Rule(key, Label(title, "", "", ""), kind, EVERYTHING, condition, silent=True, keeps=keeps))
        return self.patterns[-1]

    def _broaden(self, tests: dict[str, Any]) -> None:
        """A technique stands for its sub-techniques too. A misspelt stage would never match, so it is an error."""
        techniques, stages = (
            value if isinstance(value := tests.get(name, []), list) else [value] for name in ("technique", "stage")
        )
        if techniques:
            tests["technique"] = [f"{technique}{rest}" for technique in techniques for rest in ("", ".*")]
        if unknown := [stage for stage in stages if stage not in STAGES]:
            raise self.document.error(f"'{unknown[0]}' is not a stage; the stages are {', '.join(STAGES)}")
