"""An explanation as a picture in SVG, and as a notebook shows it. Neither needs a script or another host."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from glassgraph.render import notes, palette
from glassgraph.render.formula import strands
from glassgraph.render.templating import render
from glassgraph.schema import wording
from glassgraph.schema.features import Sources
from glassgraph.schema.models import ModelInfo
from glassgraph.schema.molecules import Structure
from glassgraph.schema.rationale import ExplainedEdge, ExplainedNode, ExplanationFields

_MOST_NODES = 30
_MARGIN = 50
_LEAST_WIDTH = 520
_LEGEND_ROW = 18
_TITLE_HEIGHT = 44
_BOND_SCALE = 0.46
_STRAND_GAP = 5
_ASKED_SHIFT = 9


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


def to_svg(explanation: ExplanationFields, standalone: bool = False, has_arrows: bool = False) -> str:
    """Draw the most important nodes with the edges among them, above a legend.

    Args:
        explanation: What to draw.
        standalone: Whether the picture is a file of its own, with a title, and not part of a page.
        has_arrows: Whether the edges have a direction. Those of a rationale of edges always do.
    """
    if explanation.graph is None:
        explanation = _nearest_part(explanation)
    structure = explanation.structure
    nodes = explanation.nodes
    edges = explanation.edges
    scale = _BOND_SCALE if structure else 1
    places = {node: scale * complex(*point) for node, point in layout(explanation, {}).items()}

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
        lines = [_edge_line(edge, dots, has_arrows or explanation.explains is None) for edge in edges]
    if explanation.ends and dots.keys() >= set(explanation.ends):
        source, target = explanation.ends
        asked = _between(dots[source], dots[target], _ASKED_SHIFT)
        lines.append(asked._replace(width=2.5, is_arrow=has_arrows, is_dashed=True))
    legend = _legend(explanation, nodes, classes)
    titles = _titles(explanation) if standalone else []
    frame = _frame(list(places.values()) or [0j], legend, _TITLE_HEIGHT if titles else 0)
    return render(
        "picture.svg",
        dots=dots.values(),
        lines=lines,
        is_molecule=structure is not None,
        has_ends=explanation.ends is not None,
        titles=titles,
        **frame,
    )


def picture_options(info: ModelInfo) -> dict[str, Any]:
    """Return the options of `Model.explain` that list what a picture shows, on the pages and in files alike."""
    if "edges" in info.capabilities:
        return {"include_dropped": True, "limit": max(_MOST_NODES, info.data.items.most_drawn)}
    return {"limit": info.data.items.most_drawn}


def layout(shown: ExplanationFields | Sources, taken: Mapping[str, Sequence[float]]) -> dict[str, list[float]]:
    """Place the listed nodes, in pixels. Those in `taken` keep their places, and a molecule has the chemist's."""
    # The layout needs networkx and SciPy, which a command that draws nothing should not wait for.
    from glassgraph.render.placement import EDGE_LENGTH, place

    if shown.structure is not None:
        return {atom.id: [EDGE_LENGTH * atom.x, -EDGE_LENGTH * atom.y] for atom in shown.structure.atoms}
    nodes = shown.nodes
    if shown.explains is not None:
        # By id, and not by contribution, so that the picture is the same for every feature.
        nodes = sorted(nodes, key=lambda node: (node.hop, len(node.id), node.id))
    links = [(edge.source, edge.target) for edge in shown.edges]
    return place([node.id for node in nodes], links, taken, shown.ends) if nodes else {}


def shown_class(node: ExplainedNode, explanation: ExplanationFields) -> str | None:
    """Return the class that gives a node its colour. The explained node has the verdict's, which follows the budget."""
    return explanation.prediction.label if _is_explained(node, explanation) else node.predicted


def _nearest_part(explanation: ExplanationFields) -> ExplanationFields:
    """Cut a long list of nodes. The nearest stay, so that none is left without its path to the explained one."""
    kept = {node.id for node in sorted(explanation.nodes, key=lambda node: node.hop)[:_MOST_NODES]}
    nodes = [node for node in explanation.nodes if node.id in kept]
    edges = [edge for edge in explanation.edges if {edge.source, edge.target} <= kept]
    return explanation.model_copy(update={"nodes": nodes, "edges": edges})


def _titles(explanation: ExplanationFields) -> list[str]:
    item = f"{explanation.name} ({explanation.node})" if explanation.name else explanation.node
    basis = f"{explanation.model}, budget {explanation.budget:g}"
    if explanation.smallest is not None and explanation.smallest.found:
        basis += ", smallest rationale"
    return [f"{item}: {wording.verdict(explanation.prediction)}", basis]


def _is_explained(node: ExplainedNode, explanation: ExplanationFields) -> bool:
    return node.id in (explanation.ends or [explanation.node]) and explanation.graph is None


def _edges_come_from_above(node: str, edges: list[ExplainedEdge], places: dict[str, complex]) -> bool:
    ends = [end for edge in edges if node in (edge.source, edge.target) for end in (edge.source, edge.target)]
    return sum(places[end].imag - places[node].imag for end in ends) < 0


def _frame(places: list[complex], legend: dict[str, str], headroom: float) -> dict[str, object]:
    """The picture's extent, and the height at which each row of the legend goes."""
    xs = [place.real for place in places]
    ys = [place.imag for place in places]
    width = max(max(xs) - min(xs) + 2 * _MARGIN, _LEAST_WIDTH)
    legend_top = max(ys) + _MARGIN
    return {
        "left": (min(xs) + max(xs) - width) / 2,
        "top": min(ys) - _MARGIN - headroom,
        "width": width,
        "height": headroom + legend_top - min(ys) + _MARGIN + _LEGEND_ROW * len(legend),
        "legend": [(text, colour, legend_top + _LEGEND_ROW * row) for row, (text, colour) in enumerate(legend.items())],
    }


def _colour(node: ExplainedNode, explanation: ExplanationFields, largest_contribution: float) -> str:
    if node.contribution is None:
        return palette.colour(shown_class(node, explanation), list(explanation.prediction.probabilities))
    return palette.diverging(node.contribution / largest_contribution)


def _legend(explanation: ExplanationFields, nodes: list[ExplainedNode], classes: list[str]) -> dict[str, str]:
    if explanation.explains is None:
        predicted = {shown_class(node, explanation) for node in nodes}
        colours = {f"predicted {name}": palette.colour(name, classes) for name in classes if name in predicted}
        return colours | {"bold edges: the rationale. Faint ones are not part of it.": "none"}
    keys = {"raises the prediction": palette.FOR, "lowers it": palette.AGAINST}
    if classes:
        keys = {f"for {wording.subject(explanation.explains)}": palette.FOR, "against": palette.AGAINST}
    return keys | ({"dashed: the pair in question, whose ends are ringed": "none"} if explanation.ends else {})


def _between(source: _Dot, target: _Dot, aside: float = 0) -> _Line:
    """A line that is set `aside` by some pixels does not hide another between the two."""
    direction = (target.place - source.place) / (abs(target.place - source.place) or 1)
    shift = 1j * direction * aside
    return _Line(source.place + shift, target.place + shift - direction * (target.radius + 2))


def _edge_line(edge: ExplainedEdge, dots: dict[str, _Dot], has_arrows: bool) -> _Line:
    return _between(dots[edge.source], dots[edge.target])._replace(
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
