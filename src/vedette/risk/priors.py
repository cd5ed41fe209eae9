"""The prior of each leaf at a time: as stated, from a rate and an exposure, or from a forecast; then refined."""

import math
from bisect import bisect_right
from datetime import UTC, datetime, time, timedelta
from itertools import accumulate

from vedette.model.errors import VedetteError
from vedette.risk.evidence import observations
from vedette.risk.inference import Question, infer
from vedette.risk.situation import Situation
from vedette.risk.tree import Tree

#: A prior weighs as much as this many windows of the user's own history.
PRIOR_WINDOWS = 30
# Next to certain, so that confirmed steps which the tree says exclude each other are no error.
_CONFIRMED = (1.0, 1e-9)


def at_least_once(rate: float, exposure: float) -> float:
    """The chance that one of ``exposure`` independent tries succeeds (the chapter's equation 2)."""
    return float(exposure > 0) if rate == 1 else -math.expm1(exposure * math.log1p(-rate)) + 0.0


def stated_prior(tree: Tree, name: str) -> float:
    """A leaf's prior from the tree alone."""
    leaf = tree.nodes[name]
    if leaf.prior is not None:
        return leaf.prior
    if leaf.rate is not None and leaf.exposure is not None:
        return at_least_once(leaf.rate, leaf.exposure)
    if leaf.counts:
        raise VedetteError(f"node '{name}': needs a case whose logs show {leaf.counts}, or an 'exposure'")
    raise VedetteError(f"node '{name}': needs a forecast of '{leaf.forecast}' (--forecast), or a 'prior'")


class Priors:
    """The priors of a tree's leaves in a situation."""

    def __init__(self, tree: Tree, situation: Situation) -> None:
        self.tree, self.situation = tree, situation
        counted = {tree.nodes[name].counts for name in tree.leaves}
        self.exposures = {
            kind: ([when for when, _ in counts], [0, *accumulate(count for _, count in counts)])
            for kind, counts in situation.exposures.items()
            if kind in counted
        }
        self.confirmed = self._confirmed()

    def at(self, when: datetime | None) -> dict[str, float]:
        """Confirmed incidents update a beta distribution around each prior.

        They only raise it: attacks that nobody confirmed may still have happened.
        """
        priors = {name: self._unrefined(name, when) for name in self.tree.leaves}
        known = [shares for since, shares in self.confirmed if when and since <= when]
        if not known or when is None:
            return priors
        windows = max(len(known), (when - (self.situation.start or when)) // self.tree.window)
        for name, prior in priors.items():
            seen = sum(shares.get(name, 0.0) for shares in known)
            priors[name] = max(prior, (PRIOR_WINDOWS * prior + seen) / (PRIOR_WINDOWS + windows))
        return priors

    def changes(self) -> list[datetime]:
        """The times at which `at` steps, in order."""
        counted = [when for times, _ in self.exposures.values() for when in times]
        days = {day for chances in (self.situation.forecast or {}).values() for day in chances}
        start, end, window = self.situation.start, self.situation.end, self.tree.window
        if self.confirmed and start and end:
            counted += [start + window * n for n in range((end - start) // window)]
        return sorted(
            {*counted, *(when + self.tree.window for when in counted), *(since for since, _ in self.confirmed)}
            | {datetime.combine(day, time(), UTC) for day in days}
        )

    def _unrefined(self, name: str, when: datetime | None) -> float:
        leaf = self.tree.nodes[name]
        if leaf.forecast and self.situation.forecast is not None:
            return at_least_once(self._forecast(name, leaf.forecast, when), self.tree.window / timedelta(days=1))
        if leaf.rate is not None and leaf.counts in self.exposures and when:
            times, totals = self.exposures[leaf.counts]
            count = totals[bisect_right(times, when)] - totals[bisect_right(times, when - self.tree.window)]
            return at_least_once(leaf.rate, count)
        return stated_prior(self.tree, name)

    def _forecast(self, name: str, kind: str, when: datetime | None) -> float:
        """That day's probability, or else the next day's that the table has."""
        forecast = self.situation.forecast or {}
        if kind.lower() not in forecast:
            raise VedetteError(f"node '{name}': the forecast has no type '{kind}' (it has: {', '.join(forecast)})")
        chances = forecast[kind.lower()]
        days = [day for day in chances if when is None or day >= when.date()]
        if not days:
            raise VedetteError(f"node '{name}': the forecast of '{kind}' ends on {max(chances)}, before {when:%F}")
        return chances[min(days)]

    def _confirmed(self) -> list[tuple[datetime, dict[str, float]]]:
        """For each confirmed incident that the tree speaks of: its end, and how likely each leaf took part."""
        confirmed = []
        for findings in self.situation.confirmed:
            if nodes := [observation.node for observation in observations(self.tree, findings)]:
                end = max(finding.end for finding in findings)
                priors = {name: self._unrefined(name, end) for name in self.tree.leaves}
                leaves = [name for name in self.tree.below(*nodes) if name in priors]
                shares = infer(self.tree, leaves, [Question(priors, dict.fromkeys(nodes, _CONFIRMED))]).probability
                confirmed.append((end, dict(zip(leaves, shares[:, 0].tolist(), strict=True))))
        return confirmed
