"""Which of the training data's patterns have grown or shrunk on a snapshot, and which are new there."""

from collections.abc import Callable

import numpy as np

from glassgraph.analysis.patterns import wording
from glassgraph.analysis.patterns.book import NO_RULE, PatternBook, assign, member_shares
from glassgraph.analysis.patterns.rules import find_rules
from glassgraph.analysis.patterns.sample import Sample, draw_sample
from glassgraph.explainer import Explainer
from glassgraph.runtime.progress import silent
from glassgraph.schema import PatternChange, PatternDrift

# A pattern is new if the training data had under this part of its share.
_NEW_BELOW = 0.25


def pattern_changes(
    now: Explainer, trained: PatternBook, has_moved: Callable[[float, float, int, int], bool]
) -> list[PatternDrift]:
    """Count the members of the training data's rules on a snapshot, and form further rules for what fits none.

    Args:
        now: The model on the snapshot.
        trained: Its patterns on the training data.
        has_moved: Takes two shares and the sizes of their samples, and says whether they differ.
    """
    sample = draw_sample(now, trained.budget, trained.verdicts, silent)
    evidence = sample.evidence
    rules = list(trained.rules)
    is_unusual = evidence.is_explained & (assign(rules, evidence) == NO_RULE)
    further = [
        rule
        for verdict in np.unique(evidence.verdicts[is_unusual]).tolist()
        for rule in find_rules(evidence, sample.weights, verdict, is_unusual & (evidence.verdicts == verdict))
    ]

    def shares(of: Sample) -> list[float]:
        """The further rules take only what fits no earlier one, and leave the default as it was."""
        known = assign(rules, of.evidence)
        added = assign(further, of.evidence)
        chosen = np.where((known == NO_RULE) & (added != NO_RULE), added + len(rules), known)
        return member_shares(of, chosen, len(rules) + len(further))

    before = (
        shares(draw_sample(trained.explainer, trained.budget, trained.verdicts, silent)) if further else trained.shares
    )
    changes = []
    for position, (rule, share, earlier) in enumerate(zip(rules + further, shares(sample), before, strict=True)):
        pattern = trained.pattern_of_rule.get(position)
        change: PatternChange = "steady"
        if has_moved(share, earlier, int(evidence.is_explained.sum()), trained.result.sample):
            change = "grown" if share > earlier else "shrunk"
        if pattern is None and change != "grown":
            continue
        drift = PatternDrift(
            id=pattern.id if pattern else None,
            label=trained.verdicts.labels[rule.verdict],
            text=wording.sentence([rule], evidence.scene),
            share=share,
            training_share=earlier,
            change="new" if pattern is None and earlier < _NEW_BELOW * share else change,
        )
        changes.append(drift)
    return changes
