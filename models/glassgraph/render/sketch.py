"""A pattern as a small drawing in SVG: nodes or a fragment, above a bar for each further condition."""

import cmath
import textwrap
from collections.abc import Sequence

from glassgraph.render import palette
from glassgraph.render.formula import formula_svg
from glassgraph.render.templating import render
from glassgraph.schema.patterns import Sketch

_WIDTH = 240
_FIGURE_HEIGHT = 132
_MARGIN = 16
_RADIUS = 8
_LINE_HEIGHT = 13
_BAR_HEIGHT = 22
_LETTERS_IN_A_LINE = 42
_LETTERS_IN_A_CAPTION = 15


def sketch_svg(sketch: Sketch, colour: str, ink: str = "#626b7c") -> str:
    """Return a picture that is a file of its own, or "" if there is nothing to draw.

    Args:
        sketch: What to draw.
        colour: That of the pattern's verdict.
        ink: That of the text and the edges.
    """
    if sketch.structure:
        return formula_svg(sketch.structure, standalone=True)
    if not sketch.nodes and not sketch.ranges:
        return ""
    places = _places(sketch)
    lines = []
    for source, target in sketch.edges:
        gap = cmath.rect(_RADIUS + 2, cmath.phase(places[target] - places[source]))
        lines.append((places[source] + gap, places[target] - gap))
    bars = []
    top = _FIGURE_HEIGHT if places else 0
    for one in sketch.ranges:
        text = textwrap.wrap(one.text, _LETTERS_IN_A_LINE, max_lines=4, placeholder="…")
        bars.append((top, text, one))
        top += _LINE_HEIGHT * len(text) + _BAR_HEIGHT
    captions = [
        textwrap.wrap(node.caption, _LETTERS_IN_A_CAPTION, max_lines=2, placeholder="…") for node in sketch.nodes
    ]
    return render(
        "sketch.svg",
        sketch=sketch,
        dots=zip(sketch.nodes, places, captions, strict=True),
        lines=lines,
        bars=bars,
        width=_WIDTH,
        height=top,
        radius=_RADIUS,
        line_height=_LINE_HEIGHT,
        colour=colour,
        other=palette.NEUTRAL,
        ink=ink,
    )


def _places(sketch: Sketch) -> list[complex]:
    """Paths from the first node run to the right, where there is room for their captions. Rings stand upright."""
    if not sketch.nodes:
        return []
    import networkx as nx

    graph = nx.Graph(sketch.edges)
    nodes = range(len(sketch.nodes))
    if not nx.is_tree(graph):
        layout = nx.kamada_kawai_layout(graph, pos=nx.spectral_layout(graph))
        points = _upright([complex(*layout[node]) for node in nodes], sketch.edges)
        top, bottom = min(point.imag for point in points), max(point.imag for point in points)
        widest = max(abs(point.real) for point in points)
        scale = min((_FIGURE_HEIGHT - 2 * _MARGIN) / (bottom - top), (_WIDTH / 2 - _MARGIN) / widest)
        return [complex(_WIDTH, _FIGURE_HEIGHT) / 2 + scale * (point - 0.5j * (top + bottom)) for point in points]

    steps = nx.shortest_path_length(graph, 0)
    depth = max(steps.values())
    branches = (len(nodes) - 1) // depth
    rows = [0.0, *((node - 1) // depth - (branches - 1) / 2 for node in nodes[1:])]
    return [complex(2 * _MARGIN + 95 * steps[node] / depth, _FIGURE_HEIGHT / 2 + 42 * rows[node]) for node in nodes]


def _upright(points: list[complex], edges: Sequence[tuple[int, int]]) -> list[complex]:
    """Centre a layout, and turn it so that it mirrors about the vertical, with a node on top rather than an edge."""
    centre = sum(points) / len(points)
    points = [point - centre for point in points]

    def turned(up: complex) -> list[complex]:
        return [point * -1j * abs(up) / up for point in points]

    def asymmetry(up: complex) -> float:
        layout = turned(up)
        return round(sum(min(abs(point + other.conjugate()) for other in layout) for point in layout), 1)

    directions = [*points, *(points[source] + points[target] for source, target in edges)]
    return turned(min((up for up in directions if abs(up) > 0.01), key=asymmetry))
