"""The nodes that supplied a contribution, coloured by what they gave: a neighbourhood, or a whole small graph."""

from collections.abc import Sequence

from glassgraph.render import palette
from glassgraph.render.picture import layout
from glassgraph.render.placement import Places
from glassgraph.schema import (
    Atom,
    ExplainedEdge,
    ExplainedNode,
    Explanation,
    ModelInfo,
    Sources,
    Structure,
    counted,
    signed,
    subject,
)
from glassgraph_ui.figures.elements import (
    Element,
    Scene,
    asked_edges,
    edge_element,
    names_of,
    node_element,
    value_lines,
    with_truth_bands,
)
from glassgraph_ui.wording import edge_text, fragment_names, is_negligible

# A supplier that gave less than this share of the largest contribution has its name only in its tooltip.
_LEAST_NAMED_SHARE = 0.05
_STRAND_GAP = 11
_MOST_REPEATS_LISTED = 4

Supplied = Sources | Explanation
"""Both list an additive model's nodes with their contributions."""


def scene(supplied: Supplied, info: ModelInfo, places: Places, beside: Sequence[ExplainedNode] = ()) -> Scene:
    """Return the suppliers and the edges among them: red speaks for what is explained, and blue against it.

    The nodes `beside` are those of another picture, which is to have the same scale of colours.
    """
    supplied = _within_reach(supplied)
    nodes = [node_of(node, supplied, info, places, beside) for node in supplied.nodes]
    edges = [*with_truth_bands(_links(supplied, info, places)), *asked_edges(supplied.ends, info)]
    picture: Scene = {"nodes": nodes, "edges": edges}
    if supplied.omitted.nodes and not info.data.items.nodes_of(supplied.node):
        picture["note"] = f"and {counted(supplied.omitted.nodes, 'more node')}"
    return picture


def traced_scene(supplied: Supplied, info: ModelInfo, taken: Places) -> Scene:
    """Return `scene` with the words that say whose suppliers these are, and what is left out."""
    if isinstance(supplied, Sources):
        features = supplied.features
        total = supplied.contribution
    else:
        features = [feature.name for feature in supplied.features]
        total = sum(feature.contribution for feature in supplied.features)
    traced = counted(len(features), "feature")
    if len(features) == 1:
        traced = fragment_names(info).get(features[0], features[0])
    words = {"hint": f"{'Behind' if supplied.ends else 'Who supplied'} {traced}: {_towards(total, supplied)}"}
    remainder = total - sum(node.contribution or 0 for node in supplied.nodes)
    if supplied.omitted.nodes and not is_negligible(remainder, _largest(supplied.nodes)):
        words["note"] = f"and {signed(remainder)} from {counted(supplied.omitted.nodes, 'more node')}"
    return scene(supplied, info, layout(supplied, taken)) | words


def node_of(
    node: ExplainedNode, supplied: Supplied, info: ModelInfo, places: Places, beside: Sequence[ExplainedNode] = ()
) -> Element:
    """Return a supplier, or an atom, in the colour of its share of the largest contribution."""
    share = (node.contribution or 0) / _largest([*supplied.nodes, *beside])
    look = {"colour": palette.diverging(share), "shape": "ellipse", "size": 28 + 34 * abs(share) ** 0.5}
    if supplied.ends:
        # The edges are the evidence here, and need the room.
        look["size"] = 16 + 20 * abs(share) ** 0.5
    classes: list[str] = [info.data.items.node_style]
    if node.id in (supplied.ends or info.data.items.nodes_of(supplied.node)):
        classes += ["explained", "named"]
    elif supplied.ends or abs(share) >= _LEAST_NAMED_SHARE:
        classes.append("named")
    atom = _atom(node, supplied.structure)
    if atom is not None and atom.element is not None:
        look["label"] = atom.text
    about = f"Supplied {_towards(node.contribution or 0, supplied)}"
    return node_element(node, look, [about], classes, places[node.id])


def _within_reach(supplied: Supplied) -> Supplied:
    """Leave out the rings of nodes beyond the last that supplied anything. Those of a pair show its edges."""
    if supplied.ends:
        return supplied
    largest = _largest(supplied.nodes)
    hops = [node.hop for node in supplied.nodes if not is_negligible(node.contribution or 0, largest)]
    nodes = [node for node in supplied.nodes if node.hop <= max(hops, default=0)]
    drawn = {node.id for node in nodes}
    edges = [edge for edge in supplied.edges if {edge.source, edge.target} <= drawn]
    return supplied.model_copy(update={"nodes": nodes, "edges": edges})


def _largest(nodes: Sequence[ExplainedNode]) -> float:
    return max((abs(node.contribution or 0) for node in nodes), default=0) or 1


def _atom(node: ExplainedNode, structure: Structure | None) -> Atom | None:
    if structure is None:
        return None
    return next((atom for atom in structure.atoms if atom.id == node.id), None)


def _towards(amount: float, supplied: Supplied) -> str:
    return signed(amount) if supplied.explains is None else f"{signed(amount)} to {subject(supplied.explains)}"


def _links(supplied: Supplied, info: ModelInfo, places: Places) -> list[Element]:
    directed = info.data.has_arrows
    names = names_of(supplied.nodes)
    bonds = [] if supplied.structure is None else supplied.structure.bonds
    orders = {frozenset((bond.source, bond.target)): bond.order for bond in bonds}
    # An edge is drawn once, with its repeats and, if it is undirected, its other direction.
    alike: dict[tuple[str, ...], list[ExplainedEdge]] = {}
    for edge in supplied.edges:
        ends = (edge.source, edge.target)
        alike.setdefault(ends if directed else tuple(sorted(ends)), []).append(edge)
    links = []
    for edge, *others in alike.values():
        repeats = [edge, *others] if supplied.ends else [edge]
        order = orders.get(frozenset((edge.source, edge.target)), 1)
        classes: list[str] = [info.data.items.node_style]
        if directed:
            classes.append("directed")
        if edge.ground_truth:
            classes.append("truth")
        if supplied.ends:
            classes.append("evidence")
        if order > 1:
            classes.append("multiple")
        about = [edge_text(names[edge.source], names[edge.target], directed), *_repeat_lines(repeats)]
        label = f"×{len(repeats)}" if len(repeats) > 1 else ""
        along = complex(*places[edge.target]) - complex(*places[edge.source])
        sideways = 1j * _STRAND_GAP * along / (abs(along) or 1)
        for strand in range(order):
            shift = sideways * (strand - (order - 1) / 2)
            link = edge_element(
                edge.source, edge.target, about, classes, label=label, shift=f"{shift.real:.1f}px {shift.imag:.1f}px"
            )
            link["data"]["id"] += f" {strand}"
            links.append(link)
    return links


def _repeat_lines(repeats: Sequence[ExplainedEdge]) -> list[str]:
    if len(repeats) == 1:
        return value_lines(repeats[0].values)
    lines = [", ".join(value_lines(edge.values)) for edge in repeats[:_MOST_REPEATS_LISTED]]
    return lines if len(lines) == len(repeats) else [*lines, f"and {len(repeats) - len(lines)} more"]
