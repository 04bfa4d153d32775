"""One rationale's scores, each beside that of random rationales of the same size."""

from collections.abc import Sequence
from functools import cached_property
from typing import final

import numpy as np
import torch
from torch import Tensor

from glassgraph.edges.controls import controls_of
from glassgraph.edges.message_graph import NO_EDGE
from glassgraph.edges.method import EdgeMethod, Run
from glassgraph.edges.optional import Attention
from glassgraph.edges.trace import Trace
from glassgraph.graph.neighbourhood import Subgraph, locate
from glassgraph.metrics import fidelity, truth
from glassgraph.metrics.controls import CONTROLS, Measures, beats_random, beside_controls, leads, not_applicable, seeded
from glassgraph.metrics.decision import Verdict
from glassgraph.metrics.fidelity import RDT_DRAWS
from glassgraph.schema import MOST_OVERLAP, Deletion, RationaleScores, Score, counted
from glassgraph.schema.scores import MARGIN

MOST_SCORED_ARCS = 100_000
"""A larger computation graph is not scored, since that would take minutes."""
_MOST_NOISY_ARCS = 25_000
_MOST_DELETIONS = 30


def unscored(hops: int) -> dict[str, Score]:
    """Return the scores of a node whose computation graph is too large to be scored."""
    return dict.fromkeys(RationaleScores.model_fields, _not_measured(MOST_SCORED_ARCS, hops))


def _not_measured(limit: int, hops: int) -> Score:
    return Score(
        value=None, random=None, note=f"Not measured: over {limit:,} edges lie within {counted(hops, 'step')}."
    )


@final
class RationaleScorer:
    """Scores one node's rationale. The controls are seeded by the node's id, so a score always comes out the same.

    Args:
        method: The predictor and the ranker.
        around: The node's whole computation graph.
        trace: Its rationale.
        full: The verdict with every edge.
        max_budget: The budget that retains every edge.

    Attributes:
        masks: [1 + K, e], the rationale and then its controls.
    """

    def __init__(self, method: EdgeMethod, around: Subgraph, trace: Trace, full: Verdict, max_budget: float) -> None:
        self.method = method
        self.message_graph = method.message_graph
        self.rule = full.rule
        self.full_logits = full.logits
        self.max_budget = max_budget
        self.around = around
        self.random = seeded(self.message_graph.graph.item_ids[trace.item])

        # A tied arc that points away from the item can lie outside its computation graph.
        is_inside = np.isin(trace.arcs, around.edges.numpy()) if self.message_graph.tied else slice(None)
        values = np.zeros(around.num_edges, dtype=np.float32)
        values[locate(trace.arcs[is_inside], around.edges.numpy())] = trace.mask[is_inside]
        mask = torch.from_numpy(values)
        self.masks = torch.cat([mask[None], controls_of(self.message_graph, around, mask, self.random)])

    def scores(self, budget: float | None) -> dict[str, Score]:
        """Return every score of `Fidelity`.

        Args:
            budget: The budget at which the ranker chose the rationale. None if the ranker did not choose it.
        """
        alone, without = (self.method.predictor.logits(*run) for run in (self.alone, self.without))
        scores = fidelity.verdict_scores(_measures([self], alone[None], without[None])) | self._ground_truth_scores()
        attention = self.method.attention
        if attention is None:
            return scores | dict.fromkeys(("entropy", "rdt_fidelity"), not_applicable("it needs attention over nodes"))
        part, places, masks = self._used
        importance = masks.new_zeros(len(masks), self.around.num_nodes)
        importance[:, places] = attention.flow(part, masks)
        scores["entropy"] = beside_controls(fidelity.entropy(importance))
        scores["rdt_fidelity"] = self._rdt_fidelity(attention, importance, budget, alone[0])
        return scores

    @cached_property
    def overlap(self) -> float | None:
        """The share of the rationale's arcs that a control holds too, on average. None if it has no arc."""
        is_kept = self.masks.numpy() > 0
        return float(is_kept[1:, is_kept[0]].mean()) if is_kept[0].any() else None

    @property
    def overlaps_too_much(self) -> bool:
        return (self.overlap or 0) > MOST_OVERLAP

    def deletions(self) -> list[Deletion]:
        """Leave each edge of a small rationale out in turn, in both directions. The costliest loss comes first."""
        part, _ = self.around.restricted(self.masks[0] > 0)
        arcs = part.edges.numpy()
        pairs, first, pair_of_arc = np.unique(self.message_graph.pair_keys(arcs), True, True)
        if len(pairs) > _MOST_DELETIONS:
            return []
        is_left = torch.from_numpy(np.arange(-1, len(pairs))[:, None] != pair_of_arc)
        logits = self.method.predictor.logits(part, self.masks[0][self.masks[0] > 0] * is_left)
        graph = self.message_graph.graph
        outcomes = logits.softmax(1)[:, self.rule.labels(logits[0])] if graph.task.has_classes else logits[:, 0]
        adjacency = self.message_graph.adjacency
        ends = np.stack([adjacency.source[arcs[first]], adjacency.target[arcs[first]]], axis=1)
        if graph.directed:
            edges = self.message_graph.edges_of(arcs[first])
            ends = np.where((edges[:, :1] == NO_EDGE), ends[:, ::-1], ends)
        found = [
            Deletion(source=graph.ids[source], target=graph.ids[target], fall=fall)
            for (source, target), fall in zip(ends.tolist(), (outcomes[0] - outcomes[1:]).tolist(), strict=True)
        ]
        return sorted(found, key=lambda one: -abs(one.fall))

    @cached_property
    def _used(self) -> tuple[Subgraph, Tensor, Tensor]:
        """The part that the rationale or a control keeps, the places [m] of its nodes, and the masks on it."""
        is_used = self.masks.numpy().any(0)
        return *self.around.restricted(torch.from_numpy(is_used)), torch.from_numpy(self.masks.numpy()[:, is_used])

    @property
    def alone(self) -> Run:
        """The rationale, and each control."""
        # So few arcs are not worth cutting down.
        if self.around.num_edges <= CONTROLS:
            return Run(self.around, self.masks)
        part, _, masks = self._used
        return Run(part, masks)

    @property
    def without(self) -> Run:
        """Everything but the rationale, and everything but each control."""
        return Run(self.around, self.method.ranker.mask(self.around, self.max_budget) * (self.masks == 0))

    def _ground_truth_scores(self) -> dict[str, Score]:
        if self.message_graph.ground_truth is None:
            return {}
        is_true = self.message_graph.ground_truth[self.around.edges]
        is_kept = self.masks > 0
        precision = not_applicable("no edge is kept")
        if is_kept.any():
            precision = beside_controls(truth.precision(is_kept, is_true))
        recall = not_applicable(f"no ground-truth edge lies within {counted(self.around.hops, 'step')}")
        if is_true.any():
            recall = beside_controls(truth.recall(is_kept, is_true))
        return {"precision": precision, "recall": recall}

    def _rdt_fidelity(self, attention: Attention, importance: Tensor, budget: float | None, logits: Tensor) -> Score:
        """The rationale gets `RDT_DRAWS` draws of noise, and its controls share as many again."""
        graph = self.message_graph.graph
        if budget is None:
            return not_applicable("it tests the choice that a budget makes")
        if not graph.task.has_classes:
            return not_applicable("a number has no class to keep")
        if graph.featureless:
            return not_applicable("no feature varies, so there is no noise")
        if self.around.num_edges > _MOST_NOISY_ARCS:
            return _not_measured(_MOST_NOISY_ARCS, self.around.hops)
        own = importance[:1].expand(RDT_DRAWS, -1)
        controls = importance[1:].repeat_interleave(RDT_DRAWS // CONTROLS, dim=0)
        noisy = attention.logits_under_noise(self.around, budget, torch.cat([own, controls]), self.random)
        if noisy is None:
            return not_applicable("the choice of edges reads nodes beyond those that the noise is put on")
        survives = (self.rule.labels(noisy) == self.rule.labels(logits)).double()
        return Score(value=float(survives[:RDT_DRAWS].mean()), random=float(survives[RDT_DRAWS:].mean()))


def against_random(scorers: Sequence[RationaleScorer]) -> list[bool | None]:
    """Return, for some rationales of one method, whether agreement, sufficiency or necessity clearly beats its control.

    None means that all three tie with controls that are too much like the rationale for that to tell anything.
    """
    if not scorers:
        return []
    method = scorers[0].method
    alone = torch.stack(method.logits_of([scorer.alone for scorer in scorers]))
    without = torch.stack([scorer.full_logits for scorer in scorers])[:, None].repeat(1, alone.shape[1], 1)
    measures = _measures(scorers, alone, without)
    # Necessity runs on the whole computation graph, so it is left until the other two have failed.
    if undecided := np.flatnonzero(~beats_random(measures).numpy()).tolist():
        without[undecided] = torch.stack(method.logits_of([scorers[row].without for row in undecided])).to(without)
        measures = _measures(scorers, alone, without)
    ties = (leads(measures).abs() <= MARGIN).all(0) & ("agreement" in measures)
    outcomes = zip(scorers, ties.tolist(), beats_random(measures).tolist(), strict=True)
    return [None if is_tie and scorer.overlaps_too_much else beats for scorer, is_tie, beats in outcomes]


def _measures(scorers: Sequence[RationaleScorer], alone: Tensor, without: Tensor) -> Measures:
    full = torch.stack([scorer.full_logits for scorer in scorers])
    return fidelity.verdict_measures(alone, without, full, scorers[0].message_graph.graph.task, scorers[0].rule)
