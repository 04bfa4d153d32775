"""The bar on top of every page, with the model chooser."""

from collections.abc import Sequence
from typing import Any

from dash import html
from dash.development.base_component import Component

from glassgraph.schema import ModelSummary
from glassgraph_ui.address import Address, PageName
from glassgraph_ui.panels.parts import aria, data, link, page_link

_TABS: dict[PageName, str] = {
    "explore": "Explore",
    "features": "Features",
    "classes": "Classes",
    "compare": "Compare",
    "model": "Model",
    "data": "Your data",
}
_COMPARISONS: dict[PageName, str] = {"compare": "Two models", "models": "All models", "trade-offs": "Trade-offs"}
_TAB_OF_PAGE = {"what-if": "explore", "models": "compare", "trade-offs": "compare"}
_STATUS_TITLES = {"needs-data": "needs its data", "damaged": "damaged"}


def header(models: Sequence[ModelSummary], address: Address, public_api: str) -> Component:
    """Return the tabs, the chooser of `models`, a link to the API's documentation, and the theme's switch."""
    brand = link([html.Img(src="assets/logo.svg", alt=""), "glassgraph"], Address(), className="brand")
    tabs = html.Nav([_tab(page, address) for page in _TABS])
    chooser = _chooser(models, address) if models else None
    documentation = html.A("API", href=f"{public_api}/docs", target="_blank", className="quiet")
    theme = html.Button(
        "◐",
        title="Light or dark",
        className="quiet",
        **aria(label="Switch between light and dark"),
        **data(action="theme"),
    )
    return html.Header([brand, tabs, chooser, documentation, theme])


def comparison_switch(address: Address) -> Component:
    """Return the links between the pages of the tab Compare."""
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


def _tab(page: PageName, address: Address) -> Component:
    is_current = page == _TAB_OF_PAGE.get(address.page, address.page)
    marks = aria(current="page") if is_current else {}
    return page_link(_TABS[page], address, page, **marks)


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
