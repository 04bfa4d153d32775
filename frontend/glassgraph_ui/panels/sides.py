"""Two explanations of one node, side by side: two models', or one model's before and after a change."""

from collections.abc import Sequence

from dash import html
from dash.development.base_component import Component

from glassgraph.schema import Explanation, Overlap, overlap, percent, verdict
from glassgraph_ui.panels.parts import dot


def verdicts(titles: Sequence[Component], shown: Sequence[Explanation], classes: Sequence[Sequence[str]]) -> Component:
    sides = [
        html.Div(
            [
                html.Div(
                    [title, html.H1([dot(one.prediction.label, names), verdict(one.prediction)], className="tag")],
                    className="heading",
                ),
                html.P(one.summary, className="scroll", tabIndex=0),
            ],
            className="side",
        )
        for title, one, names in zip(titles, shown, classes, strict=True)
    ]
    return html.Div(sides, className="sides")


def overlap_note(first: Explanation, second: Explanation) -> Component:
    nodes, edges = overlap(first, second)

    def clause(counts: Overlap, noun: str) -> str:
        if counts.share is None:
            return f"Neither rationale has any {noun}."
        sizes = f"of {counts.first:,} and {counts.second:,}"
        return f"{counts.shared:,} {noun} in common, {sizes} ({percent(counts.share)} overlap)."

    cut = any(one.rationale.nodes + (not one.graph) > sum(n.in_rationale for n in one.nodes) for one in (first, second))
    parts = [clause(nodes, "nodes"), clause(edges, "edges") if edges else "", "Only the nodes drawn are counted." * cut]
    marks = [
        "Ring: in both.",
        "Square: the node explained." * (not first.graph),
        "Red: for; blue: against." * any(node.contribution is not None for node in (*first.nodes, *second.nodes)),
    ]
    key = html.Span(" ".join(filter(None, marks)), className="muted")
    return html.Div([html.Strong(" ".join(filter(None, parts)), id="overlap"), key], className="legend overlap")
