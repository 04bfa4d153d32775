"""The Features page's panels."""

from dash import html
from dash.development.base_component import Component

from glassgraph.schema import (
    FeaturePage,
    FilterInfo,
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
from glassgraph_ui.client import item
from glassgraph_ui.figures.filter_response import filter_response
from glassgraph_ui.figures.shape_curves import shape_curves
from glassgraph_ui.figures.supply_scene import molecule_figure
from glassgraph_ui.panels.parts import bar, called, class_tag, data, heading, notice, plot, tools


def rows(page: FeaturePage, info: ModelInfo) -> list[Component]:
    if not page.features:
        return [notice("No feature fits. Clear the search.")]
    whom = page.label or ("all classes" if info.data.classes else info.data.target)
    listed = [
        html.Button(
            [
                html.Span(row.rank, className="number muted"),
                html.Span(row.name, className="clip", title=row.name),
                bar(row.importance / (page.most or 1), palette.ACCENT),
                html.Span(signed(row.importance)[1:], className="number"),
            ],
            className="node-row",
            **data(feature=row.name),
        )
        for row in page.features
    ]
    count = html.Span(f"{len(listed):,} of {page.total:,}")
    return [
        html.Div(f"Mean size of the contribution to {whom}", className="titles"),
        html.Div(listed, className="scroll"),
        html.Div([count, tools(info.name, "features", label=page.label, limit=100_000)], className="pager"),
    ]


def shape(curves: ShapeFunction, label: str | None, sources: Sources | None, info: ModelInfo) -> list[Component]:
    classes, unit = info.data.classes, info.data.unit
    labels = [label] if label else [curve.label for curve in curves.curves]
    whom = label or ("each class" if classes else info.data.target)
    reading = (
        f"A value of {figure(curves.baseline)} contributes nothing. "
        + ("Each node of a graph adds its own value of the curve. " if unit == "graph" else "")
        + "The band shows how the curve moves when the model is fitted again on resampled data. "
        "The grey bars show where the data lies: trust the curve only there."
    )
    marked = ""
    if sources:
        marked = (
            f"{called(info, sources.node)} is marked: {signed(sources.contribution)} to {subject(sources.explains)}."
        )
    title = html.H1(f"What {curves.feature} adds to {whom}", className="clip", **data(shown=curves.feature))
    numbers = tools(info.name, "shape-function", table=True, feature=curves.feature)
    return [
        html.Div([title, numbers], className="heading"),
        html.Div([class_tag(name, classes) for name in labels if classes], className="chips legend"),
        plot(shape_curves(curves, labels, classes, sources), "shape-curve"),
        html.P([html.Strong(marked), " ", reading], className="muted"),
    ]


def molecule(sources: Sources, info: ModelInfo) -> list[Component]:
    numbers = tools(
        info.name, "sources", **item(info, sources.node), feature=sources.features[0], label=sources.explains.label
    )
    return [
        heading(called(info, sources.node), numbers),
        plot(molecule_figure(sources), "molecule"),
        html.Small(f"Through {sources.features[0]}: red speaks for {subject(sources.explains)}, and blue against."),
    ]


def reach(info: FilterInfo) -> list[Component]:
    titles = [html.Span(title) for title in ("Distance", "", "Share", "Tap")]
    lines = [
        html.Div(
            [
                html.Span(counted(steps, "step") if steps else "itself"),
                bar(share, palette.ACCENT),
                html.Span(percent(share), className="number"),
                html.Span(f"{tap:z.2f}", className="number muted"),
            ],
            className="distance",
        )
        for steps, (share, tap) in enumerate(zip(info.influence, info.taps, strict=True))
    ]
    return [
        heading("How far the evidence comes", tools(info.model, "filter")),
        html.Div(titles, className="distance titles"),
        *lines,
        html.Small("A tap weighs walks of that length. Walks turn back, so the shares are what says who mattered."),
        heading("Which patterns get through"),
        plot(filter_response(info), "response"),
    ]
