"""An additive model's reasons for one prediction: the waterfall, and one feature's curve."""

from itertools import accumulate
from typing import Any, NamedTuple

from dash import html
from dash.development.base_component import Component

from glassgraph.schema import (
    ExplainedFeature,
    Explanation,
    ModelInfo,
    ShapeFunction,
    Sources,
    counted,
    figure,
    percent,
    signed,
    subject,
)
from glassgraph.schema.drawing import palette
from glassgraph_ui.address import Address
from glassgraph_ui.figures.shape_curves import shape_curves
from glassgraph_ui.panels.parts import aria, data, heading, link, plot, tools

_ROWS = 40


class _Step(NamedTuple):
    name: str
    change: float
    feature: ExplainedFeature | None = None


def waterfall(shown: Explanation, info: ModelInfo, chosen: str | None, numbers: Component) -> list[Component]:
    """From the intercept, a feature at a time, to the score of what is explained."""
    if shown.explains is None:
        return []
    steps = [_Step(one.name, one.contribution, one) for one in shown.features[:_ROWS]]
    if more := shown.features[_ROWS:]:
        steps.append(_Step(f"{len(more):,} more in the rationale", sum(one.contribution for one in more)))
    steps.append(_Step("all other features", shown.remainder or 0))
    levels = list(accumulate((step.change for step in steps), initial=shown.intercept or 0))
    low, span = min(levels), max(levels) - min(levels) or 1

    def cells(name: Any, start: float, end: float, colour: str, number: str) -> list[Component]:
        style = {"left": f"{(min(start, end) - low) / span:.2%}", "width": f"{abs(end - start) / span:.2%}"}
        track = html.Span(html.Span(style=style | {"background": colour}), className="track")
        return [html.Span(name, className="clip"), track, html.Span(number, className="number")]

    def level(name: str, value: float, kind: str) -> Component:
        return html.Div(cells(name, value, value, "currentColor", figure(value).replace("-", "−")), className=kind)

    rows: list[Component] = []
    for step, start in zip(steps, levels, strict=False):
        colour = palette.FOR if step.change > 0 else palette.AGAINST
        ends = start, start + step.change, colour if step.feature else palette.NEUTRAL, signed(step.change)
        if step.feature is None:
            rows.append(html.Div(cells(step.name, *ends), className="step muted"))
            continue
        name = [step.name, html.Small(_values(step.feature, info), className="clip")]
        marks = data(feature=step.name) | aria(pressed=str(step.name == chosen).lower())
        rows.append(html.Button(cells(name, *ends), className="step", title=step.name, **marks))
    score = "score" if info.data.classes else "prediction"
    return [
        heading(f"{'Score for' if info.data.classes else 'Predicted'} {subject(shown.explains)}", numbers),
        level("intercept", levels[0], "step muted"),
        html.Div(rows, className="scroll"),
        level(score, shown.explains.value, "step total"),
    ]


def _values(feature: ExplainedFeature, info: ModelInfo) -> str:
    if info.data.unit == "graph":
        return f"mean {figure(feature.value)}"
    if info.config.get("directed"):
        return f"value {figure(feature.filtered_value)}"
    return f"own {figure(feature.value)}, filtered {figure(feature.filtered_value)}"


def detail(shape: ShapeFunction, sources: Sources, info: ModelInfo) -> list[Component]:
    """One feature's curve with this node on it, and how far its evidence came."""
    explains = sources.explains
    address = Address(page="features", model=info.name, node=sources.node, feature=shape.feature)
    labels = [explains.label] if explains.versus is None else [explains.label, explains.versus]
    shares = [f"{percent(share)} {distance(k)}" for k, share in enumerate(sources.influence) if share > 0.005]
    said = f"{signed(sources.contribution)} to {subject(explains)}." + (
        f" Evidence: {', '.join(shares)}." * bool(shares)
    )
    return [
        html.Div(
            [
                html.H2(link(shape.feature, address, title="Open on the Features page"), className="clip"),
                tools(info.name, "shape-function", feature=shape.feature),
            ],
            className="heading",
        ),
        plot(shape_curves(shape, labels, info.data.classes, sources, small=True), "detail-curve"),
        html.Small(said),
    ]


def distance(steps: int) -> str:
    return f"from {counted(steps, 'step')}" if steps else "its own"
