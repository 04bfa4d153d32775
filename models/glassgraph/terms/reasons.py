"""A node's rationale in the table's own terms, with the nodes that supplied each part of it."""

import numpy as np

from glassgraph.explainer.reasons import witness
from glassgraph.schema import Reason, Witness, signed
from glassgraph.terms.clauses import written
from glassgraph.terms.listing import Term
from glassgraph.terms.rationale import Rationale
from glassgraph.terms.shapes import reads_own_alone

MOST_REASONS = 10
# A contribution under this share of the largest is no reason.
_NEGLIGIBLE = 1e-3
_SUPPLIERS = 3
# A node that gave less than this share of what the largest supplier gave is not named.
_MINOR = 0.15


def reasons(rationale: Rationale) -> list[Reason]:
    """Return a reason for each of the rationale's first few terms."""
    terms = zip(rationale.terms[:MOST_REASONS], rationale.weights, strict=False)
    least = _NEGLIGIBLE * max(map(abs, rationale.weights), default=0)
    return [_reason(rationale, term, weight) for term, weight in terms if abs(weight) >= least]


def _reason(rationale: Rationale, term: Term, weight: float) -> Reason:
    item = rationale.request.item
    (feature,) = term.features
    part = rationale.model.parts[feature.part]
    # A node's own label is never read, so it is not given as the value that was.
    value = None if feature.part == "labels" else part.cell(item, feature)
    if reads_own_alone(rationale.model.module, feature):
        fact = part.clause(item, feature) if feature.word else f"{feature.column}: {written(value)}"
        text = f"{fact} ({signed(weight)})"
        return Reason(text=text, weight=weight, column=feature.column, whose="own", value=value)

    suppliers = _suppliers(rationale, term, weight)
    text = f"{part.clause(item, feature)} ({signed(weight)})"
    if suppliers:
        named = (f"{one.name or one.id} ({written(one.values[feature.column])})" for one in suppliers)
        text += f", above all from {', '.join(named)}"
    return Reason(
        text=text, weight=weight, column=feature.column, whose=feature.place.side, value=value, nodes=suppliers
    )


def _suppliers(rationale: Rationale, term: Term, weight: float) -> list[Witness]:
    """Return the other nodes that pushed hardest in the direction of the term's contribution."""
    graph = rationale.graph
    item = rationale.request.item
    (feature,) = term.features
    part = rationale.model.parts[feature.part]
    supply = rationale.model.supply(item, [term], rationale.contrast)
    pushed = supply.contribution * np.sign(weight)
    hardest = np.argsort(-pushed, kind="stable")[: _SUPPLIERS + 1]
    hardest = hardest[pushed[hardest] > max(_MINOR * pushed.max(), 0)]
    nodes = [node for node in supply.nodes[hardest].tolist() if node != item][:_SUPPLIERS]
    edges = rationale.edges_among(np.array([item, *nodes]))
    return [witness(graph, node, {feature.column: part.cell(node, feature)}, graph.ids[item], edges) for node in nodes]
