"""The Features page's panels."""

from collections.abc import Sequence

from dash import html
from dash.development.base_component import Component

from glassgraph.render import palette
from glassgraph.schema import (
    FeaturePage,
    FeatureRow,
    FilterInfo,
    ModelInfo,
    ShapeFunction,
    Sources,
    percent,
    signed,
    subject,
)
from glassgraph_ui.figures.filter_response import filter_response
from glassgraph_ui.figures.pair_map import pair_map
from glassgraph_ui.figures.shape_curves import shape_curves, shared_range
from glassgraph_ui.panels import controls
from glassgraph_ui.panels.downloads import tools
from glassgraph_ui.panels.molecules import formula
from glassgraph_ui.panels.parts import bar, changes, choice_chip, class_tag, data, heading, notice, number, plot
from glassgraph_ui.wording import distance_text, fragment_names, is_negligible, item_title

PAGE_SIZE = 100
_MOST_DOWNLOADED = 100_000


def rows(page: FeaturePage, info: ModelInfo) -> list[Component]:
    """Return a page of the features, the most important first."""
    if not page.features:
        return [notice("No feature fits. Clear the search.")]
    names = fragment_names(info)
    listed = [_row(row, names.get(row.name, row.name), page.most) for row in page.features]
    numbers = tools(info.name, "features", label=page.label, limit=_MOST_DOWNLOADED)
    whom = page.label or ("all classes" if info.data.has_classes else info.data.target)
    return [
        html.Div([html.Span(f"Mean size of the contribution to {whom}"), numbers], className="heading titles"),
        html.Div(listed, className="scroll", key=str(page.offset)),
        controls.pager(page, PAGE_SIZE, "offset"),
    ]


def shape(
    chosen: ShapeFunction,
    related: Sequence[ShapeFunction],
    labels: Sequence[str],
    marked: Sources | None,
    info: ModelInfo,
) -> list[Component]:
    """Return a feature's curves, and how to read them.

    Args:
        chosen: The feature.
        related: All features of its column, one for each distance, if there are several.
        labels: The classes to draw; in regression, the target.
        marked: The item to put on the curves.
        info: The model's description.
    """
    classes = info.data.classes
    if chosen.pair and len(labels) > 1:
        # A heat map has room for one class.
        labels = [marked.explains.label if marked else labels[-1]]
    whom = " and ".join(labels) if len(labels) < len(classes) or not classes else "each class"
    text = f"What {fragment_names(info).get(chosen.feature, chosen.feature)} adds to {whom}"
    title = html.H1(text)
    only = {"label": labels[0]} if len(labels) < len(classes) else {}
    numbers = tools(info.name, "shape-function", table=only, feature=chosen.feature)
    children: list[Component] = [html.Div([title, numbers], className="heading")]
    if classes:
        children.append(html.Div([class_tag(name, classes) for name in labels], className="chips legend"))
    if chosen.structure is not None:
        words = html.Div([*children, html.Code(chosen.feature, className="clip")], className="stack")
        children = [html.Div([formula(chosen.structure, "wide"), words], className="shape-title")]
    drawn = pair_map(chosen.pair, labels, marked) if chosen.pair else shape_curves(chosen, labels, classes, marked)
    children.append(plot(drawn, "shape-curve"))
    if related:
        children += _by_distance(chosen, related, labels, info)
    children.append(html.P([_marked_sentence(marked, info), _how_to_read(chosen)], className="muted"))
    return children


def reach(graph_filter: FilterInfo) -> list[Component]:
    """Say from how far the model's evidence comes, and, if it has one filter, which patterns that lets through."""
    if len(graph_filter.influence) == 1:
        return []
    has_taps = bool(graph_filter.taps)
    titles = [html.Span("Distance"), html.Span(), html.Span("Share"), html.Span("Tap" if has_taps else "")]
    children = [
        heading("How far the evidence comes", tools(graph_filter.model, "filter")),
        html.Div(titles, className="distance titles"),
    ]
    taps = dict(enumerate(graph_filter.taps))
    for steps, share in enumerate(graph_filter.influence):
        cells = [html.Span(distance_text(steps)), bar(share, palette.ACCENT), number(percent(share))]
        if steps in taps:
            cells.append(number(f"{taps[steps]:z.2f}", muted=True))
        children.append(html.Div(cells, className="distance"))
    if has_taps:
        children += [
            html.Small("A tap weighs walks of that length. Walks turn back, so the shares are what says who mattered."),
            heading("Which patterns get through"),
            plot(filter_response(graph_filter), "response"),
        ]
    return children


def _row(row: FeatureRow, title: str, most: float) -> Component:
    cells = [
        number(f"{row.rank}", muted=True),
        html.Span(title, className="name", title=row.name),
        bar(row.importance / (most or 1), palette.ACCENT),
        number("0" if is_negligible(row.importance, most) else signed(row.importance).removeprefix("+")),
    ]
    return html.Button(cells, className="node-row", **data(feature=row.name), **changes(feature=row.name))


def _by_distance(
    chosen: ShapeFunction,
    related: Sequence[ShapeFunction],
    labels: Sequence[str],
    info: ModelInfo,
) -> list[Component]:
    y_range = shared_range(related, labels)
    tiles = []
    for position, other in enumerate(related):
        title = choice_chip(other.place or other.feature, other.feature == chosen.feature, feature=other.feature)
        curves = shape_curves(other, labels, info.data.classes, None, small=True, y_range=y_range)
        tiles.append(html.Div([title, plot(curves, f"related-{position}")], className="tile"))
    return [heading(f"Every curve of {chosen.column}, on one scale"), html.Div(tiles, id="by-distance")]


def _marked_sentence(marked: Sources | None, info: ModelInfo) -> Component | None:
    if marked is None:
        return None
    title = item_title(info, marked.node)
    state = "is marked" if marked.readings else "has no value to mark"
    return html.Strong(f"{title} {state}: {signed(marked.contribution)} to {subject(marked.explains)}. ")


def _how_to_read(chosen: ShapeFunction) -> str:
    if chosen.pair:
        return (
            "This is what the two add together, beyond their own curves: red speaks for it, and blue against. "
            "The dots show where the data lies: trust the map only there."
        )
    spread = "Each line shows how a value" if chosen.kind == "category" else "The band shows how the curve"
    return (
        f"{spread} moves when the model is fitted again on resampled data. "
        "The grey bars show where the data lies: trust the figure only there."
    )
