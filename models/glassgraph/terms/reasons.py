"""Nodes' rationales in the table's own terms, with the nodes that supplied each part of them."""

from typing import final

import numpy as np

from glassgraph.explainer.reasons import called, witness
from glassgraph.schema import Reason, signed
from glassgraph.schema.rationale import BRIEF_REASONS
from glassgraph.terms.clauses import written
from glassgraph.terms.rationale import Rationale, Rationales
from glassgraph.terms.shapes import reads_own_alone

MOST_REASONS = 10
# A contribution under this share of the largest is no reason.
_NEGLIGIBLE = 1e-3
_SUPPLIERS = 3
# A node that gave less than this share of what the largest supplier gave is not named.
_MINOR = 0.15


@final
class Reasons:
    """A reason for each of the first few terms of a block's rationales. Their suppliers are traced together."""

    def __init__(self, rationales: Rationales) -> None:
        weights = rationales.contribution[:, : BRIEF_REASONS if rationales.request.brief else MOST_REASONS]
        is_reason = np.arange(weights.shape[1]) < rationales.sizes[:, None]
        is_reason &= np.abs(weights) >= _NEGLIGIBLE * np.abs(weights[:, :1])
        self._suppliers = np.full((*weights.shape, _SUPPLIERS), -1)
        if rationales.graph.num_edges:
            rows, ranks = np.nonzero(is_reason)
            supplies = rationales.trace(rows, np.arange(len(rows)), ranks)
            self._suppliers[is_reason] = supplies.hardest(np.sign(weights[is_reason]), _SUPPLIERS, _MINOR)
        self._counts = is_reason.sum(1)

    def of(self, rationale: Rationale) -> list[Reason]:
        suppliers = self._suppliers[rationale.row, : self._counts[rationale.row]].tolist()
        return [_reason(rationale, rank, [one for one in nodes if one >= 0]) for rank, nodes in enumerate(suppliers)]


def _reason(rationale: Rationale, rank: int, suppliers: list[int]) -> Reason:
    """Word one term. Its `suppliers` are the other nodes that pushed hardest in the direction of its contribution."""
    graph = rationale.graph
    item = rationale.item
    model = rationale.model
    term = rationale.terms[rank]
    weight = rationale.weights[rank]
    from_others = [one for one in term.features if not reads_own_alone(model.module, one)]
    first, *second = term.features
    if from_others or second or first.word:
        fact = rationale.clause(rationale.positions[rank])
    else:
        fact = f"{first.column}: {written(model.parts[first.part].cell(item, first))}"
    text = f"{fact} ({signed(weight)})"
    cells = {node: {one.column: model.parts[one.part].cell(node, one) for one in from_others} for node in suppliers}
    if cells:
        named = [f"{called(graph, node)} ({', '.join(map(written, own.values()))})" for node, own in cells.items()]
        text += f", above all from {', '.join(named)}"
    if rationale.among.request.brief:
        return Reason(text=text, weight=weight)

    # A pair is filed under the feature that reads other nodes or rows, if only one does.
    feature = min(from_others or term.features, key=lambda one: one.column not in model.aggregates)
    edges = rationale.edges_among(np.array([item, *cells])) if cells else []
    return Reason(
        text=text,
        weight=weight,
        column=feature.column,
        paired_with=next((one.column for one in term.features if one is not feature), None),
        whose=feature.place.side if from_others else "own",
        # A node's own label is never read, so it is not given as the value that was.
        value=None if feature.part == "labels" else model.parts[feature.part].cell(item, feature),
        nodes=[witness(graph, node, own, graph.ids[item], edges) for node, own in cells.items()],
    )
