"""An additive rationale by the table's own columns, with the nodes that supplied each."""

from collections.abc import Iterator
from typing import Literal

import numpy as np

from glassgraph.data.core.cells import Cells, Group
from glassgraph.data.core.neighbourhood import Adjacency
from glassgraph.data.tables.relations import relation
from glassgraph.gnamrff.rationale import Rationale
from glassgraph.gnamrff.sources import Supply
from glassgraph.reasons import witness
from glassgraph.schema import Cell, Reason, Witness, figure, shown_cell, signed

Whose = Literal["own", "nearby", "outgoing", "incoming"]
MOST_REASONS = 10
_SUPPLIERS = 3
# A node that gave less than this share of what the largest supplier gave is not named.
_MINOR = 0.15


def reasons(rationale: Rationale, cells: Cells, adjacency: Adjacency) -> list[Reason]:
    """As many columns as the budget has features. A category's weight is the sum over all its values' features."""
    added = rationale.contribution.numpy()
    weighed = [(float(added[span].sum()), group, span, whose) for group, span, whose in _columns(rationale, cells)]
    weighed = sorted((one for one in weighed if one[0]), key=lambda one: -abs(one[0]))
    found, item = [], rationale.request.item
    for weight, group, span, whose in weighed[: min(int(rationale.request.budget), MOST_REASONS)]:
        others = [] if whose == "own" else _suppliers(rationale, cells, adjacency, group, span, weight)
        value = _value(rationale, cells, item, group)
        named = ", ".join(f"{one.name or one.id}: {shown_cell(one.values[group.column])}" for one in others)
        words = relation(rationale.graph.reading)
        title = {"outgoing": f"{words.targets}' ", "incoming": f"{words.sources}' "}.get(whose, "") + group.column
        facts = [f"own: {shown_cell(value)}"] * (whose in ("own", "nearby")) + [named] * bool(named)
        if whose == "nearby" and rationale.engine.averaging and (not group.encoder or group.encoder.kind == "number"):
            facts.insert(
                1, f"{figure(float(rationale.engine.shown(rationale.engine.z[item, span[0]], span[0])))} nearby"
            )
        text = f"{title} ({'; '.join([signed(weight), *facts])})"
        found.append(Reason(text=text, weight=weight, column=group.column, whose=whose, value=value, nodes=others))
    return found


def _columns(rationale: Rationale, cells: Cells) -> Iterator[tuple[Group, list[int], Whose]]:
    module = rationale.engine.module
    degree = [Group(module.features[module.width - 1], range(module.width - 1, module.width), None)]
    ways: tuple[Whose, ...] = ("own", "outgoing", "incoming") if module.directed else ("nearby",)
    for way, whose in enumerate(ways):
        for group in cells.groups + degree * module.with_degree:
            yield group, [way * module.width + feature for feature in group.features], whose


def _value(rationale: Rationale, cells: Cells, node: int, group: Group) -> Cell:
    if group.features.start < len(rationale.graph.features):
        return cells.value(node, group)
    return int(rationale.engine.columns[node, -1])


def _suppliers(
    rationale: Rationale, cells: Cells, adjacency: Adjacency, group: Group, span: list[int], weight: float
) -> list[Witness]:
    """The other nodes that pushed hardest the way that the column's contribution goes."""
    graph, item = rationale.graph, rationale.request.item
    supply = Supply(rationale.engine, item, rationale.chosen.new_tensor(span), rationale.contrast, rationale.walks)
    pushed = supply.contribution * np.sign(weight)
    top = [k for k in np.argsort(-pushed, kind="stable")[: _SUPPLIERS + 1] if pushed[k] > _MINOR * pushed.max()]
    nodes = [node for node in supply.nodes[top].tolist() if node != item][:_SUPPLIERS]
    edges = rationale.edges_among(adjacency, np.array([item, *nodes]))
    return [
        witness(graph, node, {group.column: _value(rationale, cells, node, group)}, graph.ids[item], edges)
        for node in nodes
    ]
