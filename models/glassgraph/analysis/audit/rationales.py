"""Whether rationales of edges are honest. A selector sees every edge, and could pass the label on in its choice."""

import numpy as np
import torch
from torch import Tensor

from glassgraph.analysis.audit.verdicts import NO_TEST_ITEMS, decided
from glassgraph.edges import EdgeExplainer, by_edges
from glassgraph.edges.method import rationale_mask
from glassgraph.edges.optional import Judged
from glassgraph.explainer import Explainer
from glassgraph.graph import Graph
from glassgraph.graph.change import edges_into, of_edges, reads_at_most, within_steps
from glassgraph.graph.neighbourhood import Positions
from glassgraph.metrics.controls import seeded
from glassgraph.metrics.judge import FEWEST_ITEMS, PASS_MARK, agreement
from glassgraph.metrics.sampling import scored_items
from glassgraph.schema import counted, percent
from glassgraph.schema.audit import Check

SUPERSETS = 50
_MOST_EXTENDED_ITEMS = 300
_MOST_EXTENDED_POST_HOC = 50
# Each superset is a run of the whole model, so the items are cut down until they read no more edges than this.
_MOST_EXTENDED_EDGES = 200_000
_ADDITIVE = "Not needed: an additive model has no selector, and its contributions add up to its answer exactly."


def judge_check(explainer: Explainer, training: Graph, budget: float) -> Check:
    """Have a classifier that is trained afresh on the `training` graph read the test items' rationales."""
    if not explainer.can("edges"):
        return Check(name="judge", text=_ADDITIVE)
    edges = by_edges(explainer)
    judged: Judged | None = edges.method.offered(Judged)
    if judged is None:
        return Check(name="judge", text="Not checked: glassgraph did not train this model, so it cannot train a twin.")
    rows = edges.graph.rows("test")
    if not len(rows):
        return Check(name="judge", text=NO_TEST_ITEMS)

    judge = judged.judge(training)
    budgets = edges.budget.max, budget
    own = torch.stack([edges.logits(one)[rows] for one in budgets])
    theirs = torch.stack([judge(edges.all_items.mask(one))[rows] for one in budgets])
    found = agreement(own, theirs, edges.graph.task, edges.rule, edges.target_spread)
    text = (
        f"A second classifier, which never met the selector, reads {percent(found.share)} of the rationales as the "
        f"model does; {percent(PASS_MARK)} pass. That is of {counted(found.items, 'test item')} on which the two "
        "agree with every edge."
    )
    if found.fails:
        text += " So the selector may pass the verdict on in which edges it keeps. Use a larger budget."
    return decided("judge", found.share, not found.fails, found.items, text)


def extension_check(explainer: Explainer, budget: float) -> Check:
    """Put a random half of the other edges back, delete the rest, and run the whole model (Azzolin et al. 2026)."""
    if not explainer.can("edges"):
        return Check(name="extension", text=_ADDITIVE)
    edges = by_edges(explainer)
    if not len(edges.graph.rows("test")):
        return Check(name="extension", text=NO_TEST_ITEMS)
    logits = edges.logits(budget)
    items = scored_items(edges.graph, _MOST_EXTENDED_POST_HOC if edges.post_hoc else _MOST_EXTENDED_ITEMS).tolist()
    extended = _each_extended(edges, items, budget) if edges.post_hoc else _all_extended(edges, items, budget)
    # [n, draws]. On a large graph, only the first items were run.
    holds = torch.stack([edges.verdict(logits[item]).holds(one) for item, one in zip(items, extended, strict=False)])
    worst = float(holds.all(1).double().mean())
    text = (
        f"Of {counted(len(holds), 'test item')}, {percent(worst)} keep their verdict in all of "
        f"{SUPERSETS} graphs that hold the rationale and a random half of the other edges; {percent(PASS_MARK)} pass. "
        f"In one such graph, {percent(float(holds.double().mean()))} do on average."
    )
    if worst < PASS_MARK and edges.graph.task.has_classes:
        fallen = edges.rule.labels(logits[items[: len(holds)]])[~holds.all(1)].bincount()
        text += (
            f" Of the {int(fallen.sum())} that fall, {int(fallen.max())} are {edges.graph.classes[fallen.argmax()]}."
        )
    return decided("extension", worst, worst >= PASS_MARK, len(holds), text)


def _all_extended(explainer: EdgeExplainer, items: list[int], budget: float) -> Tensor:
    """Return [n, draws, C], for as many of the `items` as is affordable. Each draw holds all their rationales."""
    graph = explainer.graph
    nodes = np.arange(graph.num_nodes)
    if graph.num_edges > _MOST_EXTENDED_EDGES and explainer.reach is not None:
        # One step more gives the nodes at the rim their degrees.
        steps = explainer.reach + 1
        while len(items) > FEWEST_ITEMS and not reads_at_most(graph, _nodes(graph, items), steps, _MOST_EXTENDED_EDGES):
            items = items[: max(len(items) // 2, FEWEST_ITEMS)]
        nodes = graph.items.completed(within_steps(graph, _nodes(graph, items), steps))
    candidates = edges_into(graph, nodes)
    candidates = candidates[np.isin(graph.edge_index[0].numpy()[candidates], nodes)]
    ends = graph.edge_index[:, candidates]
    if not graph.directed:
        ends = ends.sort(0).values
    _, link = (ends[0] * graph.num_nodes + ends[1]).unique(return_inverse=True)
    # The whole graph's mask would not do: under a local budget, the far end of nearly every edge keeps it.
    arcs = np.unique(np.concatenate([explainer.tracer.trace(item, budget).arcs for item in items]))
    is_in_rationale = torch.from_numpy(np.isin(candidates, explainer.message_graph.distinct_edges(arcs)))
    is_retained = link.bincount(is_in_rationale.float(), minlength=1) > 0

    random = seeded()
    draws = []
    for _ in range(SUPERSETS):
        is_kept = is_retained | (torch.rand(len(is_retained), generator=random, device="cpu") < 0.5)
        thinned = of_edges(graph, candidates[is_kept[link].numpy()], nodes)
        draws.append(explainer.on(thinned).logits(budget)[[thinned.position(graph.item_ids[item]) for item in items]])
    return torch.stack(draws, dim=1)


def _each_extended(explainer: EdgeExplainer, items: list[int], budget: float) -> list[Tensor]:
    """Return [draws, C] for each item, where the model has no selector and each rationale is searched for alone."""
    message_graph = explainer.message_graph
    extended = []
    for item in items:
        around = explainer.method.around(item)
        choices = torch.from_numpy(message_graph.choices(around.edges.numpy()))
        random = seeded(explainer.graph.item_ids[item])
        is_added = torch.rand(SUPERSETS, around.num_edges, generator=random, device="cpu")[:, choices] < 0.5
        masks = rationale_mask(explainer.ranker, around, budget).maximum(is_added.float())
        extended.append(explainer.predictor.logits(around, masks))
    return extended


def _nodes(graph: Graph, items: list[int]) -> Positions:
    return np.array([node for item in items for node in graph.items.nodes_of(item)])
