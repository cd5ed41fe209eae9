"""Matching the steps of a signature. Partial matches are EDL's tokens: they carry variables from step to step."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from math import inf
from typing import Any, NamedTuple

from vedette.detect.rules.rule import Label, Rule

#: The kind of a pattern that is about findings, not events.
FINDING = "finding"
#: How far, in seconds, one sensor's clock may be behind another's.
SKEW = 60
#: A signature may try to extend a partial match this many times in all.
MOST_TRIES = 1_000_000


@dataclass(frozen=True, eq=False)
class Step:
    name: str
    pattern: Rule
    #: The most seconds after the step before.
    within: float
    #: What ends a partial match if it comes between that step and this.
    escape: Rule | None
    required: bool


@dataclass(frozen=True)
class Branches:
    """``any``: one of the branches must follow. ``all``: each must, in whatever order."""

    joint: str
    branches: list[list["Step | Branches"]]


@dataclass(frozen=True)
class Signature:
    label: Label
    #: Without tags of its own, a match takes the technique and stage of its first finding.
    tagged: bool
    steps: list[Step | Branches]
    patterns: list[Rule]
    within: float
    #: How many steps that are not required may go unseen.
    missing: int
    #: The variable that names whom to blame; by default it is the subject of the first step.
    suspect: str | None


class Occurrence(NamedTuple):
    """A finding or event that fits a pattern, with its value for each of the pattern's variables."""

    time: float
    values: tuple[str, ...]
    #: What it is, for whoever reports the match. Equal ones are the same finding or event.
    source: Any


class Partial(NamedTuple):
    """``last`` is when the step before happened; ``forks`` holds that for each open branching, and its latest end."""

    bound: frozenset[tuple[str, str]] = frozenset()
    trail: tuple[tuple[Step, Occurrence], ...] = ()
    missed: int = 0
    last: float = -inf
    forks: tuple[tuple[float, float], ...] = ()

    @property
    def first(self) -> float:
        return min((occurrence.time for _, occurrence in self.trail), default=inf)


class Matcher:
    """``occurrences`` has those of each pattern, by its key, in order of time."""

    def __init__(self, signature: Signature, occurrences: Mapping[str, Sequence[Occurrence]]) -> None:
        self.signature = signature
        self.occurrences = occurrences
        #: Whether some partial matches had to be dropped.
        self.cut_short = False
        # Each step has its own share, so that one that explodes leaves the later ones something to finish with.
        self._share = MOST_TRIES // len(signature.patterns)
        self._indexes: dict[tuple[str, tuple[int, ...]], dict[tuple[str, ...], list[Occurrence]]] = {}

    def matches(self) -> list[Partial]:
        return [partial for partial in self._run(self.signature.steps, [Partial()]) if partial.trail]

    def _run(self, steps: Iterable[Step | Branches], partials: list[Partial]) -> list[Partial]:
        for step in steps:
            if isinstance(step, Step):
                spare = 0 if step.required else self.signature.missing
                skipped = [one._replace(missed=one.missed + 1) for one in partials if one.missed < spare]
                partials = [*self._advance(step, partials), *skipped]
            elif step.joint == "any":
                partials = [one for branch in step.branches for one in self._run(branch, partials)]
            else:
                partials = self._in_parallel(step.branches, partials)
            self.cut_short |= len(partials) > self._share
            partials = partials[: self._share]
        return partials

    def _in_parallel(self, branches: Iterable[list[Step | Branches]], partials: list[Partial]) -> list[Partial]:
        partials = [one._replace(forks=(*one.forks, (one.last, one.last))) for one in partials]
        for branch in branches:
            partials = [
                one._replace(last=began, forks=(*one.forks[:-1], (began, max(ended, one.last))))
                for one in self._run(branch, partials)
                for began, ended in one.forks[-1:]
            ]
        return [one._replace(last=one.forks[-1][1], forks=one.forks[:-1]) for one in partials]

    def _advance(self, step: Step, partials: Iterable[Partial]) -> Iterator[Partial]:
        """Of partial matches that differ only in time, the latest is the best for every limit: only it is extended."""
        alike = defaultdict(list)
        for partial in partials:
            alike[partial.bound, partial.forks, tuple(step for step, _ in partial.trail)].append(partial)
        tries = 0
        for (bound, _, route), group in alike.items():
            group.sort(key=lambda partial: (partial.last, partial.first))
            one_sensor = route and route[-1].pattern.kind == step.pattern.kind != FINDING
            skew = 0 if one_sensor else SKEW
            latest = inf if group[0].last == -inf else group[-1].last + step.within
            for occurrence in self._between(step.pattern, bound, group[0].last - skew, latest):
                if (tries := tries + 1) > self._share:
                    self.cut_short = True
                    return
                position = bisect_right(group, occurrence.time + skew, key=lambda partial: partial.last)
                # The latest may end in this very occurrence, which cannot be two steps.
                options = (
                    self._extended(one, step, occurrence) for one in group[max(0, position - 2) : position][::-1]
                )
                if extended := next(filter(None, options), None):
                    yield extended

    def _extended(self, partial: Partial, step: Step, occurrence: Occurrence) -> Partial | None:
        time = occurrence.time
        if any(earlier.source == occurrence.source for _, earlier in partial.trail):
            return None
        times = [time, *(earlier.time for _, earlier in partial.trail)]
        if step.within < time - partial.last < inf or max(times) - min(times) > self.signature.within:
            return None
        bound = partial.bound | set(zip(step.pattern.keeps or (), occurrence.values, strict=True))
        trail = (*partial.trail, (step, occurrence))
        if step.escape:
            own = [taken.source for _, taken in trail]
            if any(escape.source not in own for escape in self._between(step.escape, bound, partial.last, time)):
                return None
        return partial._replace(bound=bound, trail=trail, last=time)

    def _between(
        self, pattern: Rule, bound: frozenset[tuple[str, str]], earliest: float, latest: float
    ) -> Iterator[Occurrence]:
        """The occurrences in a time that agree with the variables bound so far."""
        values, names = dict(bound), list(pattern.keeps or ())
        shared = tuple(position for position, name in enumerate(names) if name in values)
        if (pattern.key, shared) not in self._indexes:
            index = self._indexes[pattern.key, shared] = defaultdict(list)
            for occurrence in self.occurrences.get(pattern.key, ()):
                index[tuple(occurrence.values[position] for position in shared)].append(occurrence)
        agreeing = self._indexes[pattern.key, shared].get(tuple(values[names[position]] for position in shared), [])
        first = bisect_left(agreeing, earliest, key=lambda occurrence: occurrence.time)
        end = bisect_right(agreeing, latest, key=lambda occurrence: occurrence.time)
        return (agreeing[position] for position in range(first, end))
