"""Small pieces that several panels use. The scripts in `assets/` act on their `data-*` attributes."""

import json
from collections.abc import Iterable, Sequence
from typing import Any

from dash import dcc, html
from dash.development.base_component import Component

from glassgraph.render import palette
from glassgraph_ui.address import SHARED, Address, PageName
from glassgraph_ui.wording import respelled

_UNFOLDED = 400


def data(**attributes: str) -> dict[str, Any]:
    """Return the properties that give a component these `data-*` attributes."""
    return {f"data-{name}": value for name, value in attributes.items()}


def aria(**attributes: str) -> dict[str, Any]:
    """Return the properties that give a component these `aria-*` attributes."""
    return {f"aria-{name}": value for name, value in attributes.items()}


def changes(**parts: str | int | None) -> dict[str, Any]:
    """Return the properties that make a button set these parts of the page's state. None is a part's default."""
    return data(change=json.dumps(parts))


def link(children: Any, address: Address, **properties: Any) -> Component:
    """Link to another state, without loading the app again."""
    return html.A(children, href=address.link, **data(view=""), **properties)


def page_link(children: Any, address: Address, page: PageName, **properties: Any) -> Component:
    """Link to another page for the same question. The link follows the state, which changes after it is drawn."""
    return link(children, address.on_page(page), **data(keep=" ".join(SHARED)), **properties)


def node_button(node: str, children: Any, class_name: str, picks: str = "node") -> Component:
    """Return a button that sets the part `picks` to `node`; or only its look, if a click picks nothing."""
    if not picks:
        return html.Div(children, className=class_name)
    return html.Button(children, className=class_name, **data(node=node), **changes(**{picks: node}))


def choice_chip(text: str, is_chosen: bool, **parts: str | None) -> Component:
    """Return one of a few buttons that each set these parts of the state."""
    pressed = aria(pressed=str(is_chosen).lower())
    return html.Button(text, className="chip clip", title=text, **changes(**parts), **pressed)


def dot(name: str | None, classes: Sequence[str]) -> Component:
    """Return the mark of a class, in its colour and shape."""
    style = {"background": palette.colour(name, classes)}
    return html.Span(className=f"dot {palette.shape(name, classes)}", style=style)


def class_tag(name: str, classes: Sequence[str]) -> Component:
    """Return a class's mark and name."""
    return html.Span([dot(name, classes), html.Span(name, className="clip")], className="tag", title=name)


def clipped(text: str) -> Component:
    """Return one line of text that ends in an ellipsis if it is too long, and is whole in its tooltip."""
    return html.Span(text, className="clip", title=text)


def bar(share: float, colour: str) -> Component:
    """Return a bar that is filled to `share`, from 0 to 1."""
    return html.Span(html.Span(style={"width": f"{share:.1%}", "background": colour}), className="bar")


def notice(text: str, kind: str = "") -> Component:
    """Return the text of an empty or loading state, or with `kind` of a "warning" or an "error"."""
    return html.Div(folded(respelled(text)), className=f"notice {kind}", role="alert" if kind == "error" else None)


def folded(text: str) -> list[Any]:
    """Return the start of a text that would fill the screen, and the rest behind "More"."""
    if len(text) <= 2 * _UNFOLDED:
        return [text]
    cut = text.rfind(" ", 0, _UNFOLDED) + 1 or _UNFOLDED
    return [text[:cut], html.Details([html.Summary("More"), text[cut:]])]


def warnings(texts: Iterable[str]) -> list[Component]:
    """Return a notice for each distinct warning."""
    return [notice(text, "warning") for text in dict.fromkeys(texts)]


def badge(text: str, kind: str = "", about: str | None = None) -> Component:
    """Return a word on a coloured ground. `kind` is "good", "bad" or "warning", and `about` is its tooltip."""
    return html.Span(text, className=f"badge {kind}", title=about or text)


def number(text: str, muted: bool = False) -> Component:
    """Return a cell of a column of numbers."""
    return html.Span(text, className="number muted" if muted else "number")


def table(titles: Sequence[Any], rows: Iterable[Sequence[Any]], class_name: str = "figures-table") -> Component:
    """Return a table with a title for each column."""
    head = html.Thead(html.Tr([html.Th(title) for title in titles]))
    body = html.Tbody([html.Tr([html.Td(cell) for cell in row]) for row in rows])
    return html.Table([head, body], className=class_name)


def loading(panel: str, **properties: Any) -> Component:
    """Return a panel that a section is going to fill."""
    return html.Div(notice("Loading…"), id=panel, **properties)


def plot(figure: Any, name: str) -> Component:
    """Show a Plotly figure. The style sheet gives it its size, by `name`."""
    config: Any = {"displayModeBar": False}
    graph = dcc.Graph(id=name, figure=figure, config=config, responsive=True, style={"height": "100%"})
    return html.Div(graph, className=name)


def field(title: str, control: Component, kind: str = "") -> Component:
    """Put a label above a control. `kind` is a further CSS class."""
    return html.Label([html.Small(title), control], className=f"field {kind}")


def heading(title: str, *beside: Any) -> Component:
    """Return a panel's title, with anything that stands at its right."""
    return html.Div([html.H2(title), *beside], className="heading")


def card(children: Any, label: str, kind: str, scrolls: bool = False) -> Component:
    """Return a region of a page. One that `scrolls` takes the focus, so that the keyboard can scroll it."""
    tab_index = 0 if scrolls else None
    return html.Section(children, className=f"card {kind}", tabIndex=tab_index, **aria(label=label))
