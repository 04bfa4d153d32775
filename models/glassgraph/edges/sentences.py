"""A rationale in plain words. Every clause is read off the numbers beside it."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from glassgraph.data import Graph
from glassgraph.data.core.neighbourhood import Positions
from glassgraph.edges.links import LinkedGraph
from glassgraph.edges.trace import Floats, Trace
from glassgraph.schema import Prediction, Reason, counted, verdict

POST_HOC_NOTE = (
    "The model read every edge. These were found afterwards, by deleting edges and running it again, "
    "and it was not trained on graphs with edges deleted."
)

_NAMED_REASONS = 2
_NAMED_CLASSES = 3


class Verdicts(NamedTuple):
    """What is predicted for a node from its rationale, from every edge, and from none."""

    rationale: Prediction
    full: Prediction
    empty: Prediction
    full_agrees: bool
    empty_agrees: bool


def summary(
    trace: Trace,
    linked: LinkedGraph,
    verdicts: Verdicts,
    predicted: Positions,
    reasons: Sequence[Reason],
    reads_more: bool,
) -> list[str]:
    """Return the sentences of an explanation's summary.

    Args:
        trace: The rationale.
        linked: The graph.
        verdicts: What is predicted.
        predicted: [N], each node's class with every edge.
        reasons: The neighbours to name, the strongest first.
        reads_more: Whether the predictor also reads degrees or totals of the whole graph.
    """
    own = _without_edges(linked.graph, reads_more)
    sentences = [f"Predicted {verdict(verdicts.rationale)} {_basis(trace, linked, predicted, own)}."]
    sentences += [f"{reason.text}." for reason in reasons[:_NAMED_REASONS] if reason.weight > 0]
    if trace.mask.min(initial=1) < 1:
        sentences += _shared_slots(trace.mask[(linked.adjacency.target[trace.links] == trace.node) & (trace.mask < 1)])
    if not verdicts.full_agrees:
        sentences.append(f"With every edge the verdict is different: {verdict(verdicts.full)}.")
    if len(trace.nodes) > 1:
        sentences.append(_verdict_without_edges(own, verdicts))
    return sentences


def post_hoc_summary(
    trace: Trace,
    linked: LinkedGraph,
    verdicts: Verdicts,
    predicted: Positions,
    reasons: Sequence[Reason],
) -> list[str]:
    """Return the sentences for a model that answers from every edge. The arguments are those of `summary`."""
    sentences = [f"Predicted {verdict(verdicts.full)} with every edge."]
    if len(trace.nodes) > 1:
        basis = _basis(trace, linked, predicted, own=None)
        answer = "also says" if verdicts.full_agrees else "says instead"
        sentences.append(f"Afterwards, {basis} alone, the model {answer} {verdict(verdicts.rationale)}.")
    sentences += [f"{reason.text}." for reason in reasons[:_NAMED_REASONS] if reason.weight > 0]
    sentences.append(_verdict_without_edges(None, verdicts))
    return sentences


def seal_note(trace: Trace, graph: Graph, also_reads: Sequence[str], unlisted_edges: int) -> tuple[bool, str]:
    """Return whether the prediction comes from the listed rationale alone, and a sentence on what it comes from.

    Args:
        trace: The rationale.
        graph: The graph.
        also_reads: Phrases for whatever else the predictor reads.
        unlisted_edges: How many of the rationale's edges the listing leaves out.
    """
    others = list(also_reads)
    if partial_edges := np.count_nonzero(trace.mask < 1):
        others.append(f"the weights of {counted(int(partial_edges), 'partly kept edge')}")
    if unlisted_edges:
        others.append(f"{counted(unlisted_edges, 'retained edge')} that the list leaves out")
    if others:
        return False, f"Besides the edges shown, the verdict also read {' and '.join(others)}."
    if not len(trace.links):
        read = "this node’s own columns" if graph.own_features else "the fact that no edge is kept"
        return True, f"The verdict was computed from {read}, and from nothing else."
    columns = " and from their nodes’ own columns," if graph.own_features else ""
    return True, (
        f"The verdict was computed from the retained edges, each in the direction in which it is kept,{columns} "
        "and from nothing else."
    )


def _without_edges(graph: Graph, reads_more: bool) -> str | None:
    """Name what a node is judged by when no edge is retained. None means that nothing is left."""
    if not reads_more:
        return "own features" if graph.own_features and not graph.featureless else None
    if graph.edge_columns:
        return "columns and the totals over all its edges"
    return "own degree" if graph.featureless else "features and its number of edges"


def _basis(trace: Trace, linked: LinkedGraph, predicted: Positions, own: str | None) -> str:
    graph = linked.graph
    total = linked.count_neighbours(trace.node)
    kind = "incoming neighbour" if graph.directed and linked.links.backward is None else "neighbour"
    neighbours = trace.nodes[trace.hops == 1]
    if not len(neighbours):
        source = f"from its {own} alone" if own else "with nothing to go by"
        why = f"{counted(total, kind)}, and none is kept" if total else f"no {kind}s"
        return f"{source}. No neighbour was used: it has {why}"

    basis = f"from {_how_many(len(neighbours), total, kind)}"
    if graph.task.has_classes:
        basis += f" ({_classes(Counter(graph.classes[code] for code in predicted[neighbours].tolist()))})"
    if further := len(trace.nodes) - 1 - len(neighbours):
        distance = "one step further" if trace.hops[-1] == 2 else "further away"
        basis += f", and {counted(further, 'node')} {distance}"
    return basis


def _verdict_without_edges(own: str | None, verdicts: Verdicts) -> str:
    said = verdict(verdicts.empty)
    if own is None:
        return f"Without any edge it would {'also ' if verdicts.empty_agrees else ''}be {said}."
    if not verdicts.empty_agrees:
        return f"Its {own} alone would give {said}."
    return f"Its {own} alone already {'gives' if own == 'own degree' else 'give'} {said}."


def _shared_slots(masks: Floats) -> list[str]:
    """Describe the links into the node that are retained in part."""
    if not len(masks):
        return []
    total = masks.sum()
    weight = f"{total:.2g}" if total < 10 else f"{total:.0f}"
    if len(masks) == 1:
        return [f"One edge is kept only in part, with a weight of {weight}."]
    if masks.max() - masks.min() < 1e-3:
        return [f"{len(masks):,} of them tie and share a weight of {weight}."]
    return [f"{len(masks):,} of them are kept only in part, with a weight of {weight} in all."]


def _how_many(kept: int, total: int, kind: str) -> str:
    if kept < total:
        return f"{kept:,} of its {total:,} {kind}s"
    if total == 1:
        return f"its only {kind}"
    if total == 2:
        return f"both of its {kind}s"
    return f"all {total:,} of its {kind}s"


def _classes(counts: Counter[str]) -> str:
    if len(counts) == 1:
        ((name, count),) = counts.items()
        quantifier = {1: "", 2: "both "}.get(count, "all ")
        return f"{quantifier}predicted {name}"
    ranked = sorted(counts.items(), key=lambda pair: (-pair[1], pair[0]))
    parts = [f"{count:,} {name}" for name, count in ranked[:_NAMED_CLASSES]]
    if rest := sum(count for _, count in ranked[_NAMED_CLASSES:]):
        parts.append(f"{rest:,} other")
    return f"predicted {', '.join(parts)}"
