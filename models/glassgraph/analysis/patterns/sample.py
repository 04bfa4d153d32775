"""The verdicts that patterns are about, and the items that they are formed from."""

from typing import NamedTuple, final

import numpy as np
from torch import Tensor

from glassgraph.analysis.patterns.by_terms import TermEvidence
from glassgraph.analysis.patterns.evidence import Evidence
from glassgraph.analysis.patterns.rules import roundest
from glassgraph.analysis.patterns.scene import Flags, Values
from glassgraph.edges import by_edges
from glassgraph.explainer import Explainer
from glassgraph.graph.cells import as_written
from glassgraph.graph.neighbourhood import Positions
from glassgraph.runtime.progress import Report
from glassgraph.schema import Prediction, shown_cell
from glassgraph.terms import by_terms

MOST_ITEMS = 10_000
_NEARLY_ALL = 0.9
_COMMON = 1 / 3


@final
class Verdicts:
    """A model's classes; or in regression the lower and the upper half of its predictions, split at a round number.

    Attributes:
        labels: What each is called.
        pushes: As `TermEvidence` takes them.
        default: The position of a common verdict that nearly all items get from an empty rationale, if there is one.
    """

    def __init__(self, explainer: Explainer, budget: float) -> None:
        graph = explainer.graph
        self.labels = list(graph.classes)
        self.default: int | None = None
        self._limit: float | None = None
        logits = explainer.logits(budget)[explainer.listed]
        if graph.task.has_classes:
            self.pushes = np.array([(output, 1) for output in range(len(self.labels))])
            empty = self.of_logits(explainer, explainer.empty_logits[explainer.listed])
            default = int(np.bincount(empty).argmax())
            is_common = (self.of_logits(explainer, logits) == default).mean() >= _COMMON
            if is_common and (empty == default).mean() >= _NEARLY_ALL and self.labels[default] != graph.positive:
                self.default = default
        else:
            self.pushes = np.array([(0, -1), (0, 1)])
            lower, median = np.quantile(logits.double().numpy(), [0.48, 0.52]).tolist()
            self._limit = roundest(lower, median)
            self.labels = [
                f"under {shown_cell(as_written(self._limit))}",
                f"{shown_cell(as_written(self._limit))} or more",
            ]

    def of_logits(self, explainer: Explainer, logits: Tensor) -> Positions:
        return self.of_outcomes(explainer.graph.task.verdicts(logits, explainer.rule).numpy())

    def of_outcomes(self, outcomes: np.ndarray) -> Positions:
        """Return the verdicts that classes' positions or numbers stand for."""
        return outcomes if self._limit is None else (outcomes >= self._limit).astype(np.int64)

    def of_prediction(self, said: Prediction) -> Positions:
        """Return [1]."""
        return self.of_outcomes(np.array([self.labels.index(said.label) if said.value is None else said.value]))


class Sample(NamedTuple):
    """Some items, with as many of each verdict as there is room for, so that a rare one is whole.

    Attributes:
        evidence: Of n items, the surest of its verdict first.
        totals: For each verdict, how many of all items get it.
        weights: [n], how many of all items each stands for.
        member_weights: [n], the same among those whose rationales were read, and 0 for the others.
    """

    evidence: Evidence
    totals: Positions
    weights: Values
    member_weights: Values


def draw_sample(
    explainer: Explainer, budget: float, verdicts: Verdicts, report: Report, among: Positions | None = None
) -> Sample:
    """Read the rationales of all items, or of those `among` some, or of a seeded sample if they are too many."""
    logits = explainer.logits(budget)
    items = np.random.default_rng(0).permutation(np.flatnonzero(explainer.listed) if among is None else among)
    said = verdicts.of_logits(explainer, logits)[items]
    totals = np.bincount(said, minlength=len(verdicts.labels))
    ranks = np.empty_like(items)
    ranks[said.argsort(kind="stable")] = np.arange(len(items)) - (totals.cumsum() - totals).repeat(totals)

    def first_of_each(most: int) -> Flags:
        is_taken = np.zeros(len(items), dtype=bool)
        is_taken[ranks.argsort(kind="stable")[:most]] = True
        return is_taken

    # It imports networkx, which a command that only explains should not wait for.
    from glassgraph.analysis.patterns.by_edges import most_rationales

    most = most_rationales(by_edges(explainer)) if explainer.can("edges") else None
    is_explained = first_of_each(min(most or MOST_ITEMS, MOST_ITEMS))
    taken = np.flatnonzero(first_of_each(MOST_ITEMS))
    outputs, signs = verdicts.pushes[said[taken]].T
    scores = logits[items[taken]]
    scores = scores.log_softmax(1) if explainer.graph.task.has_classes else scores
    taken = taken[np.argsort(-signs * scores.numpy()[np.arange(len(taken)), outputs], kind="stable")]
    items, said, is_explained = items[taken], said[taken], is_explained[taken]

    weights = totals[said] / np.bincount(said)[said]
    member_weights = is_explained * totals[said] / np.bincount(said, is_explained).clip(1)[said]
    evidence = evidence_of(explainer, budget, verdicts, items, said, is_explained, report)
    return Sample(evidence, totals, weights, member_weights)


def evidence_of(
    explainer: Explainer,
    budget: float,
    verdicts: Verdicts,
    items: Positions,
    said: Positions,
    is_explained: Flags,
    report: Report,
) -> Evidence:
    """Read the rationales of the `items` [n] that are to be explained, which get the verdicts `said` [n]."""
    if explainer.can("edges"):
        from glassgraph.analysis.patterns.by_edges import EdgeEvidence

        return EdgeEvidence(by_edges(explainer), budget, items, said, is_explained, report)
    return TermEvidence(by_terms(explainer), budget, items, said, verdicts.pushes, report)
