"""What the model said about the node, and whom it listened to."""

from typing import Any

from dash import html
from dash.development.base_component import Component

from glassgraph.schema import ExplainedNode, Explanation, ModelInfo, percent
from glassgraph.schema.drawing import palette
from glassgraph_ui.panels.parts import bar, called, class_tag, heading, node_button, notice
from glassgraph_ui.panels.reasons import reasons

_CLASSES = 4
_NEIGHBOURS = 6


def verdict(shown: Explanation, info: ModelInfo) -> list[Any]:
    said, alone, full = shown.prediction, shown.rationale_prediction, shown.full_prediction
    classes, edges = info.data.classes, "edges" in info.capabilities
    name = html.Span(
        f"{shown.name} ({shown.node})" if shown.name else called(info, shown.node),
        className="clip muted",
        title=shown.node,
    )
    if classes:
        headline = [class_tag(said.label, classes), html.Span(percent(said.probabilities[said.label]))]
    else:
        headline = [html.Span(info.data.target, className="clip"), html.Span(said.label)]
    changed = f"with everything kept it is {full.label}" if edges else f"the rationale alone gives {alone.label}"
    return [
        html.Div([name, _check(shown)], className="heading"),
        html.H1(headline),
        notice(f"Verdict changed: {changed}.", "warning") if classes and alone.label != full.label else None,
        html.P(shown.summary, id="summary"),
        _probabilities(shown, classes) if classes else None,
        html.Small(f"{info.data.positive} is predicted from {percent(info.threshold)} up.") if info.threshold else None,
        reasons(shown) if info.data.reading else None,
    ]


def _check(shown: Explanation) -> Component:
    if shown.label is None:
        return html.Span("no label", className="badge")
    part = "" if shown.split == "none" else f" · {shown.split}"
    if shown.prediction.value is not None:
        return html.Span(f"true value {shown.label}{part}", className="badge")
    if shown.label == shown.prediction.label:
        return html.Span(f"✓ correct{part}", className="badge good")
    return html.Span(f"✗ labelled {shown.label}{part}", className="badge bad clip")


def _probabilities(shown: Explanation, classes: list[str]) -> Component:
    """The most probable classes, in an order that the budget does not change."""
    said = shown.rationale_prediction
    now, full, empty = (p.probabilities for p in (said, shown.full_prediction, shown.empty_prediction))
    listed = sorted(classes, key=lambda name: -full[name])[: _CLASSES if shown.explains is None else 2]
    if said.label not in listed:
        listed[-1] = said.label
    titles = [
        html.Span(),
        html.Span(),
        html.Span("Now", title="From the rationale alone, at this budget"),
        html.Span("All", title="With everything kept"),
        html.Span("None", title="At budget 0"),
    ]
    rows = [
        html.Div(
            [
                class_tag(name, classes),
                bar(now[name], palette.colour(name, classes)),
                html.Span(percent(now[name]), className="number"),
                *(html.Span(percent(other[name]), className="number muted") for other in (full, empty)),
            ],
            className="probability",
        )
        for name in listed
    ]
    return html.Div([html.Div(titles, className="probability titles"), *rows])


def neighbours(shown: Explanation, classes: list[str]) -> list[Component]:
    title = heading("Most influential nodes", html.Span("share of attention", className="muted"))
    if not shown.rationale.nodes:
        return [title, notice("No neighbour was used.")]
    ranked = sorted((node for node in shown.nodes if node.in_rationale), key=lambda node: -node.importance)[
        :_NEIGHBOURS
    ]
    more = shown.rationale.nodes + 1 - len(ranked)
    return [title, *(_neighbour(node, classes) for node in ranked), *([notice(f"and {more:,} more")] if more else [])]


def _neighbour(node: ExplainedNode, classes: list[str]) -> Component:
    cells = [
        html.Span(node.name or node.id, className="clip", title=node.id),
        html.Span(("itself", "1 step", "2 steps")[node.hop], className="muted"),
        class_tag(node.predicted or "", classes),
        bar(node.importance, palette.colour(node.predicted, classes)),
        html.Span(percent(node.importance), className="number"),
    ]
    return node_button(node.id, cells, "neighbour")
