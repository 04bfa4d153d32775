"""The bar on top of every page, with the model chooser."""

from collections.abc import Sequence

from dash import html
from dash.development.base_component import Component

from glassgraph.schema import ModelSummary
from glassgraph_ui.address import Address, PageName
from glassgraph_ui.panels.parts import aria, data, link

_PAGES: dict[PageName, str] = {
    "explore": "Explore",
    "features": "Features",
    "classes": "Classes",
    "compare": "Compare",
    "data": "Your data",
}
_PARENTS = {"what-if": "explore", "trade-offs": "compare"}
_STATUS = {"needs-data": "needs its data", "damaged": "damaged"}


def header(models: Sequence[ModelSummary], address: Address, public_api: str) -> Component:
    chosen = next((model for model in models if model.name == address.model), None)
    label = [html.Strong(chosen.name, className="clip"), html.Span(_kind(chosen))] if chosen else "Choose a model"
    chooser = html.Details(
        [html.Summary(label), html.Ul([_option(model, model is chosen) for model in models], className="menu")],
        id="model-chooser",
    )
    return html.Header(
        [
            link([html.Img(src="assets/logo.svg", alt=""), "glassgraph"], Address(), className="brand"),
            html.Nav([_tab(page, address) for page in _PAGES]),
            chooser if models else None,
            html.A("API", href=f"{public_api}/docs", target="_blank", className="quiet"),
            html.Button(
                "◐",
                title="Light or dark",
                className="quiet",
                **aria(label="Switch between light and dark"),
                **data(action="theme"),
            ),
        ]
    )


def _tab(page: PageName, address: Address) -> Component:
    """`assets/view.js` carries the node and the feature along, since they change after the page is drawn."""
    marks = data(keep="node budget feature explains") | (
        aria(current="page") if page == _PARENTS.get(address.page, address.page) else {}
    )
    return link(_PAGES[page], Address(page=page, model=address.model), **marks)


def _kind(model: ModelSummary) -> str:
    return f"{model.title}, {model.recipe} recipe" if model.title else ""


def _option(model: ModelSummary, chosen: bool) -> Component:
    status = html.Span(_STATUS[model.status], className="badge warning") if model.status in _STATUS else None
    about = f"{_kind(model)}. {model.question}" if model.question else model.problem
    examples = [
        link(example.title, Address(model=model.name, node=example.node, budget=example.budget), className="chip")
        for example in model.examples
    ]
    return html.Li(
        [
            link([html.Strong(model.name), status, html.Small(about)], Address(model=model.name), className="option"),
            html.Div(examples, className="chips") if model.status == "ready" else None,
        ],
        className="chosen" if chosen else "",
    )
