"""A model's patterns at one budget: the rules behind them, and what they say of any item."""

from collections import ChainMap, Counter
from collections.abc import Hashable, Sequence
from functools import cached_property
from typing import final

import numpy as np

from glassgraph.analysis.patterns import wording
from glassgraph.analysis.patterns.evidence import Evidence
from glassgraph.analysis.patterns.measures import Around, Own
from glassgraph.analysis.patterns.rules import Rule, find_rules, least_members, least_precision
from glassgraph.analysis.patterns.sample import Sample, Verdicts, draw_sample, evidence_of
from glassgraph.analysis.patterns.scene import Flags
from glassgraph.explainer import Explainer
from glassgraph.graph.neighbourhood import Positions
from glassgraph.runtime.progress import Report, silent
from glassgraph.schema import Pattern, PatternOfItem, Patterns, PatternSummary, Prediction, Variant, VerdictPatterns

MOST_PATTERNS = 25
NO_RULE = -1
_MOST_VARIANTS = 3
# The default takes in items without a look at their rationales, so it has to be nearly always right.
_DEFAULT_PRECISION = 0.85
# An unreliable variant would hide behind a reliable one.
_VARIANT_PRECISION = 0.75


@final
class PatternBook:
    """Forms the patterns, and keeps their rules.

    Args:
        explainer: The model on its graph.
        budget: That of the rationales.
        report: Is told the progress.
        among: The positions of the items to form them from, if not all.

    Attributes:
        rules: An item is a member of the first that its rationale bears out.
        pattern_of_rule: Several rules may be variants of one pattern.
        shares: For each rule, the share of all items that are its members.
        result: The patterns.
    """

    def __init__(
        self, explainer: Explainer, budget: float, report: Report = silent, among: Positions | None = None
    ) -> None:
        self.explainer = explainer
        self.budget = budget
        self.verdicts = Verdicts(explainer, budget)
        sample = draw_sample(explainer, budget, self.verdicts, report, among)
        evidence = sample.evidence
        self.rules = self._form(sample, report)
        chosen = assign(self.rules, evidence)
        self.shares = member_shares(sample, chosen, len(self.rules))
        explained = evidence.is_explained
        self._rule_of_item = dict(
            zip(evidence.scene.items[explained].tolist(), chosen[explained].tolist(), strict=True)
        )
        self.pattern_of_rule: dict[int, Pattern] = {}
        self.result = self._describe(sample, chosen)

    def pattern_of(self, explainer: Explainer, item: int, said: Prediction) -> PatternOfItem | None:
        """Return the pattern of one item, which may be new or edited, or None if it fits none."""
        is_stored = explainer is self.explainer
        rule = self._rule_of_item.get(item) if is_stored else None
        if rule is None:
            # At the rim of a part of a graph, the predictions are not those of the whole.
            if explainer.graph.cut_degree is not None and any(map(_reads_predictions, self.rules)):
                return None
            (rule,) = self._rules_of(explainer, np.array([item]), self.verdicts.of_prediction(said))
        pattern = self.pattern_of_rule.get(rule)
        if pattern is None:
            return None
        line = wording.line(
            pattern, self.result, self.explainer.graph, is_counted=is_stored and bool(explainer.listed[item])
        )
        return PatternOfItem(**{name: getattr(pattern, name) for name in PatternSummary.model_fields}, line=line)

    def patterns_of(self, items: Sequence[int]) -> list[Pattern | None]:
        """Return the pattern of each of some stored items, or None where it fits none."""
        unread = [item for item in items if item not in self._rule_of_item]
        rules = self._rules_of(self.explainer, np.array(unread), self._said[unread]) if unread else []
        rule_of = ChainMap(self._rule_of_item, dict(zip(unread, rules, strict=True)))
        return [self.pattern_of_rule.get(rule_of[item]) for item in items]

    @cached_property
    def _said(self) -> Positions:
        """[I], each stored item's verdict."""
        return self.verdicts.of_logits(self.explainer, self.explainer.logits(self.budget))

    def _rules_of(self, explainer: Explainer, items: Positions, said: Positions) -> list[int]:
        """Read the rationales of `items` [n] that get the verdicts `said` [n], and return the rule of each."""
        evidence = evidence_of(explainer, self.budget, self.verdicts, items, said, np.ones(len(items), bool), silent)
        rules: list[int] = assign(self.rules, evidence).tolist()
        return rules

    def _form(self, sample: Sample, report: Report) -> list[Rule]:
        """The default comes last, since it speaks of the rules of the other verdicts."""
        evidence = sample.evidence
        default = self.verdicts.default
        present = np.flatnonzero(sample.totals).tolist()
        rules: list[Rule] = []
        for done, verdict in enumerate(sorted(present, key=lambda verdict: verdict == default), start=1):
            wanted = evidence.is_explained & (evidence.verdicts == verdict)
            if verdict == default and rules:
                rules = _largest(rules, sample, most=max(MOST_PATTERNS, len(present)) - 1)
                holds = occurrences([*rules, Rule(verdict)], evidence)[-1]
                needed = max(least_precision(sample.totals[verdict] / sample.totals.sum()), _DEFAULT_PRECISION)
                if (wanted & holds).sum() >= least_members(wanted.sum()) and _precision(
                    sample, holds, verdict
                ) >= needed:
                    rules.append(Rule(verdict))
                    wanted &= ~holds
            rules += find_rules(evidence, sample.weights, verdict, wanted)
            report("Forming patterns", done, len(present))
        return _largest(rules, sample, most=max(MOST_PATTERNS, len(present)))

    def _describe(self, sample: Sample, chosen: Positions) -> Patterns:
        evidence = sample.evidence
        graph = self.explainer.graph
        ids = np.array([graph.item_ids[item] for item in evidence.scene.items.tolist()], dtype=object)
        holds = occurrences(self.rules, evidence)
        true = self.verdicts.of_outcomes(graph.y.numpy()[evidence.scene.items])
        is_labelled = graph.labelled.numpy()[evidence.scene.items]

        def count(members: Flags) -> int:
            return round(float(sample.member_weights[members].sum()))

        patterns = []
        ranks: Counter[int] = Counter()
        for group in sorted(_variants(self.rules, sample, holds), key=lambda group: -count(np.isin(chosen, group))):
            rules = [self.rules[one] for one in group]
            verdict = rules[0].verdict
            label = self.verdicts.labels[verdict]
            members = np.isin(chosen, group)
            occurs = np.asarray(holds[group].any(0))
            known = occurs & is_labelled
            ranks[verdict] += 1
            variants = [
                Variant(
                    text=wording.sentence([rule], evidence.scene),
                    count=count(chosen == one),
                    precision=_precision(sample, holds[one], verdict),
                )
                for one, rule in zip(group, rules, strict=True)
            ]
            pattern = Pattern(
                id=f"{label} #{ranks[verdict]}",
                label=label,
                text=wording.sentence(rules, evidence.scene),
                count=count(members),
                coverage=min(sample.member_weights[members].sum() / sample.totals[verdict], 1),
                precision=_precision(sample, occurs, verdict),
                members=ids[members].tolist(),
                example=ids[members][0],
                occurrences=round(sample.weights[occurs].sum()),
                label_agreement=np.average(true[known] == verdict, weights=sample.weights[known])
                if known.any()
                else None,
                is_default=not rules[0].conditions,
                variants=variants if len(variants) > 1 else [],
                sketch=wording.sketch(rules, sample),
            )
            patterns.append(pattern)
            self.pattern_of_rule |= dict.fromkeys(group, pattern)

        is_unusual = evidence.is_explained & (chosen == NO_RULE)
        verdicts = [
            VerdictPatterns(
                label=label,
                count=int(sample.totals[verdict]),
                coverage=min(sum(pattern.coverage for pattern in patterns if pattern.label == label), 1),
                unusual=ids[is_unusual & (evidence.verdicts == verdict)].tolist(),
            )
            for verdict, label in enumerate(self.verdicts.labels)
            if sample.totals[verdict]
        ]
        defaults = {pattern.label for pattern in patterns if pattern.is_default}
        return Patterns(
            model=self.explainer.name,
            budget=self.budget,
            items=int(sample.totals.sum()),
            sample=int(evidence.is_explained.sum()),
            note=wording.note(sample),
            patterns=patterns,
            unusual=count(is_unusual),
            verdicts=sorted(verdicts, key=lambda one: (one.label != graph.positive, one.label in defaults)),
        )


def occurrences(rules: Sequence[Rule], evidence: Evidence) -> Flags:
    """Return [rules, n]: the items that each rule is true of, whatever their verdicts and their rationales."""
    holds = np.zeros((len(rules), len(evidence.verdicts)), dtype=bool)
    for position, rule in enumerate(rules):
        if rule.conditions:
            holds[position] = rule.holds(evidence)
    for position, rule in enumerate(rules):
        if not rule.conditions:
            holds[position] = ~holds[[other.verdict != rule.verdict for other in rules]].any(0)
    return holds


def assign(rules: Sequence[Rule], evidence: Evidence) -> Positions:
    """Return [n]: the rule that each item is a member of, or `NO_RULE`."""
    chosen = np.full(len(evidence.verdicts), NO_RULE)
    for position, (rule, holds) in enumerate(zip(rules, occurrences(rules, evidence), strict=True)):
        is_free = holds & evidence.is_explained & (chosen == NO_RULE)
        if is_free.any():
            chosen[is_free & rule.is_cited(evidence)] = position
    return chosen


def member_shares(sample: Sample, chosen: Positions, rules: int) -> list[float]:
    """Return the share of all items that are members of each rule."""
    counts = np.bincount(chosen - NO_RULE, sample.member_weights, rules + 1)[1:]
    return [float(count / sample.totals.sum()) for count in counts]


def _precision(sample: Sample, holds: Flags, verdict: int) -> float:
    return float(np.average(sample.evidence.verdicts[holds] == verdict, weights=sample.weights[holds]))


def _largest(rules: list[Rule], sample: Sample, most: int) -> list[Rule]:
    """Keep the rules that cover most of their verdicts, in their order."""
    shares = member_shares(sample, assign(rules, sample.evidence), len(rules))
    coverage = [share / sample.totals[rule.verdict] for rule, share in zip(rules, shares, strict=True)]
    kept = sorted(range(len(rules)), key=lambda position: -coverage[position])[:most]
    return [rules[position] for position in sorted(kept)]


def _variants(rules: Sequence[Rule], sample: Sample, holds: Flags) -> list[list[int]]:
    """Group the rules whose links have the same form, such as paying one kind of account or another."""
    groups: dict[Hashable, list[int]] = {}
    for position, rule in enumerate(rules):
        forms = {measure.form for measure, _ in rule.conditions if not isinstance(measure, Own)}
        key: Hashable = rule.verdict, *forms
        is_variant = len(forms) == 1 and None not in forms and len(groups.get(key, ())) < _MOST_VARIANTS
        if not is_variant or _precision(sample, holds[position], rule.verdict) < _VARIANT_PRECISION:
            key = position
        groups.setdefault(key, []).append(position)
    return list(groups.values())


def _reads_predictions(rule: Rule) -> bool:
    return any(isinstance(measure, Around) and measure.column.source == "predicted" for measure, _ in rule.conditions)
