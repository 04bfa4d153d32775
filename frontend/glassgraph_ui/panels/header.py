"""The bar on top of every page, with the model chooser."""

from collections.abc import Mapping, Sequence
from typing import Any

from dash import html
from dash.development.base_component import Component

from glassgraph.schema import ModelSummary
from glassgraph_ui.address import Address, PageName
from glassgraph_ui.panels.parts import aria, data, link, page_link
from glassgraph_ui.view import View

_COMPARISONS: dict[PageName, str] = {"compare": "Two models", "models": "All models", "trade-offs": "Trade-offs"}
_STATUS_TITLES = {"needs-data": "needs its data", "damaged": "damaged"}


def header(view: View, tabs: Mapping[str, PageName], current: str, public_api: str) -> Component:
    """Return the tabs, the chooser of models, a link to the API's documentation, and the theme's switch.

    Args:
        view: The page's.
        tabs: The page that each tab leads to, by its title.
        current: The title of the page's own tab.
        public_api: Where a browser reaches the API.
    """
    brand = link([html.Img(src="assets/logo.svg", alt=""), "glassgraph"], Address(), className="brand")
    links = [
        page_link(title, view.address, page, **aria(current="page" if title == current else "false"))
        for title, page in tabs.items()
    ]
    chooser = _chooser(view.models, view.address) if view.models else None
    documentation = html.A("API", href=f"{public_api}/docs", target="_blank", className="quiet")
    theme = html.Button(
        "◐",
        title="Light or dark",
        className="quiet",
        **aria(label="Switch between light and dark"),
        **data(action="theme"),
    )
    return html.Header([brand, html.Nav(links), chooser, documentation, theme])


def comparison_switch(view: View) -> Component | None:
    """Return the links between the pages of the tab Compare, if the model has more than the trade-offs."""
    if not view.peers:
        return None
    address = view.address
    links = [
        page_link(title, address, page, **aria(current=str(page == address.page).lower()))
        for page, title in _COMPARISONS.items()
    ]
    return html.Div(links, className="segments")


def method_title(model: ModelSummary) -> str:
    """Name a model's method and recipe in prose."""
    if model.title and model.recipe not in (None, "", "custom", "default"):
        return f"{model.title}, {model.recipe}"
    return model.title or ""


def _chooser(models: Sequence[ModelSummary], address: Address) -> Component:
    chosen = next((model for model in models if model.name == address.model), None)
    label: Any = "Choose a model"
    if chosen is not None:
        label = [html.Strong(chosen.name, className="clip"), html.Span(method_title(chosen))]
    menu = html.Ul([_option(model, model is chosen) for model in models], className="menu")
    return html.Details([html.Summary(label), menu], id="model-chooser")


def _option(model: ModelSummary, is_chosen: bool) -> Component:
    label: list[Component] = [html.Strong(model.name)]
    if model.status in _STATUS_TITLES:
        label.append(html.Span(_STATUS_TITLES[model.status], className="badge warning"))
    about = f"{method_title(model)}. {model.question}" if model.question else model.problem
    children = [link([*label, html.Small(about)], Address(model=model.name), className="option")]
    if model.status == "ready":
        examples = [
            link(example.title, Address(model=model.name, node=example.node, budget=example.budget), className="chip")
            for example in model.examples
        ]
        children.append(html.Div(examples, className="chips"))
    return html.Li(children, className="chosen" if is_chosen else "")
