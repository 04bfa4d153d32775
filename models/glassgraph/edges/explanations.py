"""From some rationales to their Explanations. A single one is the case of a list of one."""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import TYPE_CHECKING

import numpy as np

from glassgraph.edges import sentences
from glassgraph.edges.listing import Listing, RationaleLister
from glassgraph.edges.reasons import reasons, supports
from glassgraph.edges.scores import against_random
from glassgraph.edges.trace import Floats, Trace
from glassgraph.explainer import Request
from glassgraph.schema import EDGE_LIMIT, NODE_LIMIT, SPLITS, Explanation, Reason, Size
from glassgraph.schema.wording import NO_BETTER

if TYPE_CHECKING:
    from glassgraph.edges.explainer import EdgeExplainer

# In a larger computation graph, the check against random rationales would hold up the answer.
_MOST_CHECKED_ARCS = 20_000


def explanations(explainer: "EdgeExplainer", request: Request, at_budget: list[Trace]) -> Iterator[Explanation]:
    """Run the model for all of some rationales together, and then word each."""
    graph = explainer.graph
    traces, smallest = zip(*(explainer.pruned(request, trace) for trace in at_budget), strict=True)
    weights = _supports(explainer, traces) if request.reasons else [None] * len(traces)
    beats_random = _beats_random(explainer, traces) if request.reasons else [None] * len(traces)
    summaries_of_listed = _summaries(explainer, traces) if request.smallest else None

    for row, of_budget in enumerate(_summaries(explainer, at_budget)):
        item = traces[row].item
        lister = RationaleLister(traces[row], explainer.message_graph, explainer.cells, explainer.hops)
        listing = _listing(explainer, lister, request)
        given_reasons, named_reasons = _reasons(explainer, lister, weights[row], request)
        of_listed = next(summaries_of_listed) if summaries_of_listed else of_budget
        verdicts = of_budget.verdicts
        summary = explainer.kind.summary(of_budget, of_listed, named_reasons)
        sealed, sealed_note = explainer.kind.seal(of_budget, listing.omitted_from_rationale)
        if smallest[row] is not None:
            summary.append(smallest[row].note)
        if beats_random[row] is False:
            summary.append(NO_BETTER)

        yield Explanation(
            model=explainer.name,
            node=graph.item_ids[item],
            graph=graph.items.graph_id(item),
            name=graph.display_name(item),
            budget=request.budget,
            summary=" ".join(summary),
            prediction=explainer.kind.answering(verdicts.rationale, verdicts.full),
            rationale_prediction=of_listed.verdicts.rationale,
            full_prediction=verdicts.full,
            empty_prediction=verdicts.empty,
            label=graph.label(item),
            split=SPLITS[graph.arrays.split[item]],
            nodes=listing.nodes,
            edges=listing.edges,
            rationale=Size() if request.brief else lister.size,
            omitted=listing.omitted,
            reasons=given_reasons,
            own_features_decide=verdicts.empty_agrees,
            beats_random=beats_random[row],
            sealed=sealed,
            sealed_note=sealed_note,
            smallest=smallest[row],
            post_hoc=explainer.post_hoc,
            post_hoc_note=explainer.kind.post_hoc_note,
            warnings=[] if request.brief else _warnings(explainer, item, request.budget),
        )


def _listing(explainer: "EdgeExplainer", lister: RationaleLister, request: Request) -> Listing:
    """A brief explanation needs the list only if that would be cut short, since it is then not sealed."""
    if request.brief and len(lister.trace.nodes) <= NODE_LIMIT and len(lister.trace.arcs) <= EDGE_LIMIT:
        return Listing([], [], Size(), 0)
    return lister.listing(explainer.outcomes, request.include_dropped, request.limit or NODE_LIMIT)


def _warnings(explainer: "EdgeExplainer", item: int, budget: float) -> list[str]:
    blanks = sentences.blank_columns(explainer.cells, item)
    return [*sentences.misread(explainer.budget, budget), *explainer.method.warnings, *blanks]


def _summaries(explainer: "EdgeExplainer", traces: Sequence[Trace]) -> Iterator[sentences.Summary]:
    rows = [(trace.logits, explainer.full_rows[trace.item], explainer.empty_rows[trace.item]) for trace in traces]
    predictions = explainer.predictions(np.array(rows).reshape(3 * len(traces), -1))
    for trace in traces:
        rationale, full, empty = islice(predictions, 3)
        if explainer.graph.task.has_classes:
            full_agrees = full.label == rationale.label
            empty_agrees = empty.label == explainer.kind.answering(rationale, full).label
        else:
            full_agrees = bool(explainer.verdict(trace.logits).holds(explainer.full_logits[trace.item]))
            empty_agrees = bool(explainer.answer(trace).holds(explainer.empty_logits[trace.item]))
        verdicts = sentences.Verdicts(rationale, full, empty, full_agrees, empty_agrees)
        yield sentences.Summary(trace, explainer.message_graph, verdicts, explainer.predicted, explainer.rule)


def _supports(explainer: "EdgeExplainer", traces: Sequence[Trace]) -> list[Floats | None]:
    if explainer.method.attention and explainer.method.attention.orders_reasons:
        return [None] * len(traces)
    return supports(explainer.method, traces, [explainer.answer(trace) for trace in traces])


def _reasons(
    explainer: "EdgeExplainer", lister: RationaleLister, weights: Floats | None, request: Request
) -> tuple[list[Reason], list[str]]:
    """Return the reasons, and the sentences that the summary has for the strongest."""
    # A reason is a neighbour, which an item that is read from several nodes does not have.
    if not request.reasons or lister.trace.centres > 1:
        return [], []
    found = reasons(lister, weights, request.brief)
    if weights is None and explainer.method.attention is None:
        return found, []
    return found, sentences.name_reasons(found, by_deletion=weights is not None)


def _beats_random(explainer: "EdgeExplainer", traces: Sequence[Trace]) -> list[bool | None]:
    """A rationale of nothing or of everything has no rival."""
    scorers = {}
    for row, trace in enumerate(traces):
        around = explainer.message_graph.around(trace.item, explainer.hops, _MOST_CHECKED_ARCS)
        if around.hops == explainer.hops and 0 < len(trace.arcs) < around.num_edges <= _MOST_CHECKED_ARCS:
            scorers[row] = explainer.scorer(around, trace)
    outcomes = dict(zip(scorers, against_random(list(scorers.values())), strict=True))
    return [outcomes.get(row) for row in range(len(traces))]
