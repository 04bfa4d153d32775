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
    model = rationale.model
    # A pair is filed under the feature that reads other nodes or rows, if only one does.
    feature = min(
        term.features, key=lambda one: (reads_own_alone(model.module, one), one.column not in model.aggregates)
    )
    # A node's own label is never read, so it is not given as the value that was.
    value = None if feature.part == "labels" else model.parts[feature.part].cell(item, feature)
    is_own = reads_own_alone(model.module, feature)
    is_plain = is_own and len(term.features) == 1 and not feature.word
    fact = f"{feature.column}: {written(value)}" if is_plain else model.clause(item, term)
    text = f"{fact} ({signed(weight)})"
    suppliers = [] if is_own else _suppliers(rationale, term, weight)
    if suppliers:
        named = (f"{one.name or one.id} ({', '.join(map(written, one.values.values()))})" for one in suppliers)
        text += f", above all from {', '.join(named)}"
    return Reason(
        text=text,
        weight=weight,
        column=feature.column,
        paired_with=next((one.column for one in term.features if one is not feature), None),
        whose="own" if is_own else feature.place.side,
        value=value,
        nodes=suppliers,
    )


def _suppliers(rationale: Rationale, term: Term, weight: float) -> list[Witness]:
    """Return the other nodes that pushed hardest in the direction of the term's contribution."""
    graph = rationale.graph
    item = rationale.request.item
    model = rationale.model
    supply = model.supply(item, [term], rationale.contrast)
    pushed = supply.contribution * np.sign(weight)
    hardest = np.argsort(-pushed, kind="stable")[: _SUPPLIERS + 1]
    hardest = hardest[pushed[hardest] > max(_MINOR * pushed.max(), 0)]
    nodes = [node for node in supply.nodes[hardest].tolist() if node != item][:_SUPPLIERS]
    edges = rationale.edges_among(np.array([item, *nodes]))
    read = [one for one in term.features if not reads_own_alone(model.module, one)]
    cells = [{one.column: model.parts[one.part].cell(node, one) for one in read} for node in nodes]
    return [witness(graph, node, own, graph.ids[item], edges) for node, own in zip(nodes, cells, strict=True)]
