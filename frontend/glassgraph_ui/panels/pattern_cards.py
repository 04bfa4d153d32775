"""Patterns as cards, and the items that fit none."""

from base64 import b64encode
from collections.abc import Sequence

from dash import html
from dash.development.base_component import Component

from glassgraph.render import palette
from glassgraph.render.sketch import sketch_svg
from glassgraph.schema import Explanation, ModelInfo, Pattern, Patterns, counted, percent
from glassgraph_ui.address import Address
from glassgraph_ui.panels.parts import aria, bar, class_tag, heading, link, number

_MOST_LISTED = 100


def pattern_card(pattern: Pattern, found: Patterns, info: ModelInfo, is_chosen: bool) -> Component:
    """Return a pattern's drawing, sentence and figures. It opens to its members, at once if it `is_chosen`."""
    labels = _labels(found, info)
    colour = palette.colour(pattern.label, labels)
    noun = info.data.items.counted_as
    figures = [
        _figure("Coverage", pattern.coverage, colour, f"Members, among the {noun}s with this verdict"),
        _figure(
            "Precision", pattern.precision, colour, f"This verdict, among all {pattern.occurrences:,} where it holds"
        ),
    ]
    if pattern.label_agreement is not None:
        figures.append(_figure("True label", pattern.label_agreement, colour, "This label, among those that have one"))
    variants = [html.Li(f"{one.count:,}: {one.text} Precision {percent(one.precision)}.") for one in pattern.variants]
    members = [html.Summary("Members"), html.Ul(variants), *_links(pattern.members, found, info)]
    children = [
        html.Div(
            [html.H2(_verdict(pattern.label, labels, info)), _count(pattern.count, found, info)], className="heading"
        ),
        _drawing(pattern, colour),
        html.P(pattern.text, className="sentence"),
        *figures,
        html.Details(members, open=is_chosen),
    ]
    return html.Article(children, className="pattern-card", **aria(label=pattern.id, current=str(is_chosen).lower()))


def unusual(found: Patterns, info: ModelInfo) -> list[Component]:
    """List the items that fit no pattern, by their verdicts."""
    if not found.unusual:
        return []
    labels = _labels(found, info)
    groups = [
        html.Details(
            [
                html.Summary([_verdict(one.label, labels, info), f" {percent(1 - one.coverage)} of {one.count:,}"]),
                *_links(one.unusual, found, info),
            ]
        )
        for one in found.verdicts
        if one.unusual
    ]
    title = heading("Unusual: in no pattern", _count(found.unusual, found, info))
    return [html.Div([title, *groups], className="unusual")]


def in_a_line(shown: Explanation, info: ModelInfo) -> Component:
    """Say which pattern an answer is a case of, with a link to it."""
    pattern = shown.pattern
    address = Address(page="patterns", model=info.name, node=shown.node, budget=shown.budget)
    if pattern is None:
        return html.P(["It fits none of the model’s ", link("patterns", address), "."])
    return html.P([pattern.line, " ", link("See the pattern", address.replaced(pattern=pattern.id))])


def _labels(found: Patterns, info: ModelInfo) -> Sequence[str]:
    return info.data.classes or [one.label for one in found.verdicts]


def _verdict(label: str, labels: Sequence[str], info: ModelInfo) -> Component:
    tag = class_tag(label, labels)
    return (
        tag if info.data.classes else html.Span([html.Span(info.data.target, className="clip"), tag], className="tag")
    )


def _count(count: int, found: Patterns, info: ModelInfo) -> Component:
    return html.Small(("about " if found.sample < found.items else "") + counted(count, info.data.items.counted_as))


def _drawing(pattern: Pattern, colour: str) -> Component:
    # An image cannot follow the theme, so its ink is a grey that shows on both.
    svg = sketch_svg(pattern.sketch, colour, ink="#757f92")
    if not svg:
        return html.Div("Otherwise", className="sketch muted")
    image = html.Img(src=f"data:image/svg+xml;base64,{b64encode(svg.encode()).decode()}", alt="The pattern, drawn")
    return html.Div(image, className="sketch molecule" if pattern.sketch.structure else "sketch")


def _figure(title: str, share: float, colour: str, meaning: str) -> Component:
    cells = [html.Span(title), bar(share, colour), number(percent(share)), html.Small(meaning)]
    return html.Div(cells, className="figure")


def _links(ids: Sequence[str], found: Patterns, info: ModelInfo) -> list[Component]:
    addresses = [Address(model=info.name, node=item, budget=found.budget) for item in ids[:_MOST_LISTED]]
    links = html.Div([link(one.node, one, className="chip clip") for one in addresses], className="chips")
    if len(ids) <= _MOST_LISTED:
        return [links]
    return [links, html.Small(f"These are the surest {_MOST_LISTED} of {len(ids):,}. The JSON has them all.")]
