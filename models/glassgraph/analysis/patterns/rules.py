"""A few short rules that cover the items of one verdict, found one after another."""

import math
from collections.abc import Iterable, Iterator
from typing import NamedTuple, final

import numpy as np

from glassgraph.analysis.patterns.evidence import Evidence
from glassgraph.analysis.patterns.measures import Measure
from glassgraph.analysis.patterns.scene import Flags, Values
from glassgraph.graph.neighbourhood import Positions

_MOST_RULES = 6
_MOST_CONDITIONS = 3
_MOST_MEASURES = 200
_LEAST_MEMBERS = 3
_LEAST_COVERAGE = 0.03
_BOUNDS = 31
_STARTS = 3
# A rule's merit is its members times this power of its precision, so one in ten that is wrong costs it a third.
# If the best rule is not precise enough, the search goes on with the next power.
_STRICTNESS = (4, 10)
# A further condition must multiply the merit by this, and add this share of a rule's least members.
_WORTH_SAYING = 1.08
_LEAST_GAIN = 0.5


class Condition(NamedTuple):
    measure: Measure
    bound: float


class Rule(NamedTuple):
    """Conditions that lead to a verdict. Without any, it is the default: that no rule of another verdict holds."""

    verdict: int
    conditions: tuple[Condition, ...] = ()

    def holds(self, evidence: Evidence) -> Flags:
        """Return [n]: the items that meet all conditions."""
        return np.asarray(np.all([evidence.values(measure) >= bound for measure, bound in self.conditions], axis=0))

    def is_cited(self, evidence: Evidence) -> Flags:
        """Return [n]: the items that get the verdict, and whose rationales bear out all conditions."""
        cited = [evidence.cited(measure) >= bound for measure, bound in self.conditions]
        return np.asarray(np.all([evidence.verdicts == self.verdict, *cited], axis=0))


def least_precision(prevalence: float) -> float:
    """Return the precision that a pattern needs: halfway from its verdict's share of all items to certainty."""
    return (1 + prevalence) / 2


def least_members(explained: int) -> float:
    """Return the members that a pattern needs, of so many items with its verdict whose rationales were read."""
    return max(_LEAST_MEMBERS, _LEAST_COVERAGE * explained)


def find_rules(evidence: Evidence, weights: Values, verdict: int, wanted: Flags) -> Iterator[Rule]:
    """Yield rules for a verdict, each of which has members that the earlier ones lack.

    Args:
        evidence: Of n items.
        weights: [n], how many of all items each stands for.
        verdict: Its position.
        wanted: [n], the items to cover. They get the verdict, and their rationales were read.
    """
    is_alike = evidence.verdicts == verdict
    least = least_members(int((is_alike & evidence.is_explained).sum()))
    if wanted.sum() < least:
        return
    search = _Search(evidence, weights, verdict, evidence.measures(wanted), wanted, least)
    needed = least_precision(np.average(is_alike, weights=weights))
    # What an earlier rule holds for lends no precision to a later one.
    is_open = np.ones(len(wanted), dtype=bool)
    found = 0
    for strictness in _STRICTNESS:
        search.strictness = strictness
        while found < _MOST_RULES and (rule := search.best(wanted, is_open)):
            holds = rule.holds(evidence)
            if np.average(is_alike[holds & is_open], weights=weights[holds & is_open]) < needed:
                break
            yield rule
            found += 1
            wanted = wanted & ~rule.is_cited(evidence)
            is_open &= ~(holds & is_alike) | wanted


@final
class _Search:
    """Adds the best condition again and again, from each of a few starts. A value is held as the bounds it reaches."""

    def __init__(
        self,
        evidence: Evidence,
        weights: Values,
        verdict: int,
        measures: Iterable[Measure],
        wanted: Flags,
        least: float,
    ) -> None:
        self.weights = weights
        self.verdict = verdict
        self.is_alike = evidence.verdicts == verdict
        self.least = least
        self.strictness = _STRICTNESS[0]
        cited = {measure: evidence.cited(measure)[wanted] for measure in measures}
        counts = {measure: np.count_nonzero(~np.isnan(values)) for measure, values in cited.items()}
        tried = sorted((one for one in cited if counts[one] >= least), key=lambda one: -counts[one])
        bounds = {measure: _bounds(cited[measure], evidence.values(measure)) for measure in tried}
        self.measures = [measure for measure in tried if bounds[measure]][:_MOST_MEASURES]
        self.bounds = [bounds[measure] for measure in self.measures]
        self.appeal = np.array([measure.appeal for measure in self.measures])
        self.reached = self._levels(map(evidence.values, self.measures))
        self.borne_out = self._levels(map(evidence.cited, self.measures))
        # As if one more item of another verdict met the rule, so that a rule of few items is not taken for certain.
        self.doubt = weights[self.is_alike].min()

    def best(self, wanted: Flags, is_open: Flags) -> Rule | None:
        """Return the rule of most merit for the `wanted` items, with its precision among those that are open."""
        if not self.measures or wanted.sum() < self.least:
            return None
        members, holders = np.flatnonzero(wanted), np.flatnonzero(is_open)
        merits = self._merits(members, holders) * self.appeal[:, None]
        starts = [start for start in np.argsort(-merits.max(1), kind="stable")[:_STARTS] if merits[start].any()]
        grown = [
            self._grow(start, int(merits[start].argmax()), merits[start].max(), members, holders) for start in starts
        ]
        return max(grown, key=lambda found: found[0])[1] if grown else None

    def _grow(
        self, measure: int, level: int, merit: float, members: Positions, holders: Positions
    ) -> tuple[float, Rule]:
        levels = {measure: level}
        appeal = self.appeal[measure]
        while len(levels) < _MOST_CONDITIONS:
            members = members[self.borne_out[members, measure] >= level]
            holders = holders[self.reached[holders, measure] >= level]
            merits = self._merits(members, holders) * appeal * self.appeal.clip(max=1)[:, None] / _WORTH_SAYING
            measure, level = map(int, np.unravel_index(merits.argmax(), merits.shape))
            if merits[measure, level] <= merit + _LEAST_GAIN * self.least:
                break
            merit = merits[measure, level]
            appeal *= min(self.appeal[measure], 1) / _WORTH_SAYING
            levels[measure] = level
        conditions = (Condition(self.measures[one], self.bounds[one][level - 1]) for one, level in levels.items())
        return merit, Rule(self.verdict, tuple(conditions))

    def _merits(self, members: Positions, holders: Positions) -> Values:
        """Return [measures, levels]: the merit of a rule with these members and holders and one more condition."""
        count = self._at_least(self.borne_out[members])
        alike, others = holders[self.is_alike[holders]], holders[~self.is_alike[holders]]
        right = self._at_least(self.reached[alike]) * self.doubt
        wrong = np.zeros(right.shape)
        for weight in np.unique(self.weights[others]):
            wrong += weight * self._at_least(self.reached[others[self.weights[others] == weight]])
        precision = right / (right + wrong + self.doubt)
        merits: Values = np.where(count >= self.least, count * precision**self.strictness, 0)
        merits[:, 0] = 0
        return merits

    def _at_least(self, levels: np.ndarray) -> Positions:
        """Return [measures, levels]: how many of some items' `levels` [n, measures] reach each level."""
        size = _BOUNDS + 1
        counts = np.bincount((levels + size * np.arange(len(self.measures))).ravel(), minlength=size * levels.shape[1])
        return counts.reshape(-1, size)[:, ::-1].cumsum(1)[:, ::-1]

    def _levels(self, values: Iterable[Values]) -> np.ndarray:
        """Return [n, measures]: how many of each measure's bounds its `values` reach."""
        levels = np.zeros((len(self.weights), len(self.measures)), dtype=np.uint8)
        for measure, (bounds, column) in enumerate(zip(self.bounds, values, strict=True)):
            levels[:, measure] = np.where(np.isnan(column), 0, np.searchsorted(bounds, column, "right"))
        return levels


def _bounds(cited: Values, values: Values) -> list[float]:
    """Return ascending round numbers, each just under a quantile of what is `cited` and over the lowest of `values`."""
    ordered = np.sort(values[~np.isnan(values)])
    quantiles = np.unique(np.quantile(cited[~np.isnan(cited)], np.linspace(0, 0.9, _BOUNDS), method="lower"))
    places = ordered.searchsorted(quantiles)
    # For the sake of a rounder number, a bound may let in one item in 500 more.
    floors = ordered[(places - 1 - len(ordered) // 500).clip(0)]
    is_whole = bool((ordered == ordered.round()).all())
    pairs = zip(floors[places > 0].tolist(), quantiles[places > 0].tolist(), strict=True)
    bounds = {value if is_whole and abs(value) < 100 else roundest(floor, value) for floor, value in pairs}
    return sorted(bounds)


def roundest(above: float, at_most: float) -> float:
    """Return the number with the fewest digits between two."""
    exponent = math.floor(math.log10(max(abs(above), abs(at_most)) or 1))
    for digits in range(-exponent, 7 - exponent):
        number = round(math.floor(at_most * 10.0**digits) / 10.0**digits, digits)
        if above < number <= at_most:
            return number
    return float(at_most)
