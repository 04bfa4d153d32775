"""An explanation as a picture in SVG, and as a notebook shows it. Neither needs a script or another host."""

from functools import cache
from importlib import import_module
from typing import Any, NamedTuple

from glassgraph.schema import wording
from glassgraph.schema.drawing import palette
from glassgraph.schema.interop import xml_text
from glassgraph.schema.molecules import Structure
from glassgraph.schema.rationale import ExplainedEdge, ExplainedNode, ExplanationFields

_MOST_NODES = 40
_MARGIN = 50
_LEAST_WIDTH = 420
_LEGEND_ROW = 18
_BOND_LENGTH = 46


class _Dot(NamedTuple):
    place: complex
    radius: float
    colour: str
    label: str
    is_explained: bool


class _Line(NamedTuple):
    start: complex
    end: complex
    width: float = 1.5
    is_faint: bool = False
    is_arrow: bool = False
    is_dashed: bool = False


@cache
def templates() -> Any:
    """Return the Jinja environment of all pictures and reports. It escapes whatever a template is given."""
    jinja = import_module("jinja2")
    environment = jinja.Environment(
        loader=jinja.PackageLoader("glassgraph.schema.drawing"),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        undefined=jinja.StrictUndefined,
    )
    for function in (wording.figure, wording.percent, wording.shown_cell, wording.signed, wording.verdict):
        environment.filters[function.__name__] = function
    environment.filters |= {"subject": wording.subject, "svg": to_svg, "fragment_svg": fragment_svg}
    return environment


def to_html(explanation: ExplanationFields) -> str:
    """Return the summary, any contributions and the picture, as a piece of a page."""
    return str(templates().get_template("notebook.html").render(shown=explanation))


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
            colour=_colour(node, classes, largest),
            label=node.name or node.id,
            is_explained=node.id == explanation.node and explanation.graph is None,
        )
        for node in nodes
    }
    lines = _bond_lines(structure, places) if structure else [_edge_line(edge, dots) for edge in edges]
    return _render(list(dots.values()), lines, _legend(explanation, nodes, classes), bool(structure), standalone)


def fragment_svg(structure: Structure, standalone: bool = False) -> str:
    """Draw a molecule or a fragment without colours. A fragment's centre is ringed."""
    places = _atom_places(structure)
    is_fragment = structure.smiles.startswith("[") and any(atom.element == "*" for atom in structure.atoms)
    dots = [
        _Dot(places[atom.id], 12, "#EEF0F5", atom.text, is_fragment and atom is structure.atoms[0])
        for atom in structure.atoms
    ]
    return _render(dots, _bond_lines(structure, places), {}, True, standalone)


def _render(dots: list[_Dot], lines: list[_Line], legend: dict[str, str], is_molecule: bool, standalone: bool) -> str:
    margin = _MARGIN if legend or not is_molecule else 16
    xs = [dot.place.real for dot in dots] or [0]
    ys = [dot.place.imag for dot in dots] or [0]
    width = max(max(xs) - min(xs) + 2 * margin, _LEAST_WIDTH if legend else 0)
    legend_top = max(ys) + margin
    svg = (
        templates()
        .get_template("picture.svg")
        .render(
            left=(min(xs) + max(xs) - width) / 2,
            top=min(ys) - margin,
            width=width,
            height=legend_top - min(ys) + margin + _LEGEND_ROW * len(legend),
            dots=dots,
            lines=lines,
            legend=[
                (text, colour, legend_top + _LEGEND_ROW * row) for row, (text, colour) in enumerate(legend.items())
            ],
            is_molecule=is_molecule,
            standalone=standalone,
        )
    )
    return xml_text(svg)


def _atom_places(structure: Structure) -> dict[str, complex]:
    return {atom.id: _BOND_LENGTH * complex(atom.x, -atom.y) for atom in structure.atoms}


def _node_places(nodes: list[ExplainedNode], edges: list[ExplainedEdge]) -> dict[str, complex]:
    # The layout needs networkx and SciPy, which a command that draws nothing should not wait for.
    from glassgraph.schema.drawing.placement import place

    if not nodes:
        return {}
    places = place([node.id for node in nodes], [(edge.source, edge.target) for edge in edges], {})
    return {node: complex(*point) for node, point in places.items()}


def _colour(node: ExplainedNode, classes: list[str], largest_contribution: float) -> str:
    if node.contribution is None:
        return palette.colour(node.predicted, classes)
    return palette.diverging(node.contribution / largest_contribution)


def _legend(explanation: ExplanationFields, nodes: list[ExplainedNode], classes: list[str]) -> dict[str, str]:
    if explanation.explains is None:
        predicted = {node.predicted for node in nodes}
        return {f"predicted {name}": palette.colour(name, classes) for name in classes if name in predicted}
    if not classes:
        return {"raises the prediction": palette.FOR, "lowers it": palette.AGAINST}
    return {f"for {wording.subject(explanation.explains)}": palette.FOR, "against": palette.AGAINST}


def _edge_line(edge: ExplainedEdge, dots: dict[str, _Dot]) -> _Line:
    start = dots[edge.source].place
    target = dots[edge.target]
    direction = (target.place - start) / (abs(target.place - start) or 1)
    return _Line(
        start,
        end=target.place - direction * (target.radius + 2),
        width=1.5 + 4 * edge.importance,
        is_faint=not edge.in_rationale,
        is_arrow=edge.in_rationale and bool(edge.attention or edge.flow != "forward"),
    )


def _bond_lines(structure: Structure, places: dict[str, complex]) -> list[_Line]:
    """A double or triple bond is parallel lines. An aromatic one has a dashed line beside it."""
    lines = []
    for bond in structure.bonds:
        start = places[bond.source]
        end = places[bond.target]
        sideways = 5j * (end - start) / (abs(end - start) or 1)
        strands = 2 if bond.aromatic else bond.order
        for strand in range(strands):
            shift = sideways * (strand - (strands - 1) / 2)
            lines.append(_Line(start + shift, end + shift, is_dashed=bond.aromatic and strand == 1))
    return lines
