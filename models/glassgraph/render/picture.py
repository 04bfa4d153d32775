"""An explanation as a picture in SVG, and as a notebook shows it. Neither needs a script or another host."""

from typing import NamedTuple

from glassgraph.render import notes, palette
from glassgraph.render.formula import strands
from glassgraph.render.templating import render
from glassgraph.schema import wording
from glassgraph.schema.molecules import Structure
from glassgraph.schema.rationale import ExplainedEdge, ExplainedNode, ExplanationFields

_MOST_NODES = 40
_MARGIN = 50
_LEAST_WIDTH = 420
_LEGEND_ROW = 18
_BOND_LENGTH = 46
_STRAND_GAP = 5


class _Dot(NamedTuple):
    place: complex
    radius: float
    colour: str
    label: str
    is_explained: bool
    has_label_below: bool


class _Line(NamedTuple):
    start: complex
    end: complex
    width: float = 1.5
    is_faint: bool = False
    is_arrow: bool = False
    is_dashed: bool = False


def to_html(explanation: ExplanationFields) -> str:
    """Return the summary, any contributions and the picture, as a piece of a page."""
    return render(
        "notebook.html",
        shown=explanation,
        summary=notes.summary_beside_assurances(explanation),
        assurances=notes.assurances(explanation),
        picture=to_svg(explanation),
    )


def to_svg(explanation: ExplanationFields, standalone: bool = False) -> str:
    """Draw the most important nodes with the edges among them, above a legend.

    Args:
        explanation: What to draw.
        standalone: Whether the picture is a file of its own, and not part of a page.
    """
    structure = explanation.structure
    nodes = explanation.nodes if structure else explanation.nodes[:_MOST_NODES]
    drawn = {node.id for node in nodes}
    edges = [edge for edge in explanation.edges if {edge.source, edge.target} <= drawn]
    places = _atom_places(structure) if structure else _node_places(nodes, edges)

    classes = list(explanation.prediction.probabilities)
    largest = max((abs(node.contribution or 0) for node in nodes), default=0) or 1
    dots = {
        node.id: _Dot(
            place=places[node.id],
            radius=12 if structure else 7 + 14 * node.importance**0.5,
            colour=_colour(node, explanation, largest),
            label=node.name or node.id,
            is_explained=_is_explained(node, explanation),
            has_label_below=_edges_come_from_above(node.id, edges, places),
        )
        for node in nodes
    }
    if structure:
        lines = _bond_lines(structure, places)
    else:
        lines = [_edge_line(edge, dots, has_arrows=explanation.explains is None) for edge in edges]
    legend = _legend(explanation, nodes, classes)
    frame = _frame(list(places.values()) or [0j], legend)
    return render(
        "picture.svg",
        dots=dots.values(),
        lines=lines,
        is_molecule=structure is not None,
        standalone=standalone,
        **frame,
    )


def shown_class(node: ExplainedNode, explanation: ExplanationFields) -> str | None:
    """Return the class that gives a node its colour. The explained node has the verdict's, which follows the budget."""
    return explanation.prediction.label if _is_explained(node, explanation) else node.predicted


def _is_explained(node: ExplainedNode, explanation: ExplanationFields) -> bool:
    return node.id == explanation.node and explanation.graph is None


def _edges_come_from_above(node: str, edges: list[ExplainedEdge], places: dict[str, complex]) -> bool:
    ends = [end for edge in edges if node in (edge.source, edge.target) for end in (edge.source, edge.target)]
    return sum(places[end].imag - places[node].imag for end in ends) < 0


def _frame(places: list[complex], legend: dict[str, str]) -> dict[str, object]:
    """The picture's extent, and the height at which each row of the legend goes."""
    xs = [place.real for place in places]
    ys = [place.imag for place in places]
    width = max(max(xs) - min(xs) + 2 * _MARGIN, _LEAST_WIDTH)
    legend_top = max(ys) + _MARGIN
    return {
        "left": (min(xs) + max(xs) - width) / 2,
        "top": min(ys) - _MARGIN,
        "width": width,
        "height": legend_top - min(ys) + _MARGIN + _LEGEND_ROW * len(legend),
        "legend": [(text, colour, legend_top + _LEGEND_ROW * row) for row, (text, colour) in enumerate(legend.items())],
    }


def _atom_places(structure: Structure) -> dict[str, complex]:
    return {atom.id: _BOND_LENGTH * complex(atom.x, -atom.y) for atom in structure.atoms}


def _node_places(nodes: list[ExplainedNode], edges: list[ExplainedEdge]) -> dict[str, complex]:
    # The layout needs networkx and SciPy, which a command that draws nothing should not wait for.
    from glassgraph.render.placement import place

    if not nodes:
        return {}
    places = place([node.id for node in nodes], [(edge.source, edge.target) for edge in edges], {})
    return {node: complex(*point) for node, point in places.items()}


def _colour(node: ExplainedNode, explanation: ExplanationFields, largest_contribution: float) -> str:
    if node.contribution is None:
        return palette.colour(shown_class(node, explanation), list(explanation.prediction.probabilities))
    return palette.diverging(node.contribution / largest_contribution)


def _legend(explanation: ExplanationFields, nodes: list[ExplainedNode], classes: list[str]) -> dict[str, str]:
    if explanation.explains is None:
        predicted = {shown_class(node, explanation) for node in nodes}
        return {f"predicted {name}": palette.colour(name, classes) for name in classes if name in predicted}
    if not classes:
        return {"raises the prediction": palette.FOR, "lowers it": palette.AGAINST}
    return {f"for {wording.subject(explanation.explains)}": palette.FOR, "against": palette.AGAINST}


def _edge_line(edge: ExplainedEdge, dots: dict[str, _Dot], has_arrows: bool) -> _Line:
    start = dots[edge.source].place
    target = dots[edge.target]
    direction = (target.place - start) / (abs(target.place - start) or 1)
    return _Line(
        start,
        end=target.place - direction * (target.radius + 2),
        width=1.5 + 4 * edge.importance,
        is_faint=not edge.in_rationale,
        is_arrow=edge.in_rationale and has_arrows,
    )


def _bond_lines(structure: Structure, places: dict[str, complex]) -> list[_Line]:
    return [
        _Line(strand.start, strand.end, is_dashed=strand.is_dashed)
        for bond in structure.bonds
        for strand in strands(bond, places[bond.source], places[bond.target], _STRAND_GAP)
    ]
