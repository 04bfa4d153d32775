"""The Trade-offs page: each method's scores against the edges that it removes, from the sweeps."""

from collections.abc import Sequence

from dash import html
from dash.development.base_component import Component

from glassgraph.schema import ModelSummary, TradeOff, TradeOffs
from glassgraph_ui.address import Address
from glassgraph_ui.client import Api
from glassgraph_ui.figures.trade_offs import CHARTS, line_style, trade_off
from glassgraph_ui.panels import controls
from glassgraph_ui.panels.downloads import route_tools
from glassgraph_ui.panels.header import comparison_switch
from glassgraph_ui.panels.legend import line_key
from glassgraph_ui.panels.parts import card, heading, loading, notice, plot
from glassgraph_ui.sections import Content, Section, state_store
from glassgraph_ui.view import View

_SCOPES = {"all": "All", "local": "Local", "global": "Global", "loops": "Self-loops"}
_LOOP_VARIANT = ", self-loops in the budget"
_HOW_TO_READ = "Means over seeds; bars are one standard deviation. Without edges fidelity is 1: read it with accuracy."


def page(api: Api, link: Address, models: Sequence[ModelSummary]) -> Component:
    """Return the page's frame. It opens on the chosen model's data set, if that was swept."""
    data_sets = list(dict.fromkeys(point.data for point in _points(api)))
    own = [model.dataset for model in models if model.name == link.model]
    chosen = next((name for name in (link.data, *own, *data_sets) if name in data_sets), None)
    address = link.replaced(data=chosen)
    toolbar = [
        comparison_switch(address),
        controls.name_choice(address, "data", data_sets),
        controls.segments(address, "scope", _SCOPES),
    ]
    children = [html.Div(toolbar, className="toolbar controls"), loading("trade-offs", className="wide")]
    return html.Main([state_store(address, None, SECTIONS), card(children, "Compare", "wide")], className="single")


def _points(api: Api) -> list[TradeOff]:
    """The results of methods that choose edges."""
    return [point for point in api.call(TradeOffs, "GET", "trade-offs").points if point.scope]


def _in_scope(points: list[TradeOff], scope: str) -> list[TradeOff]:
    if scope == "loops":
        varied = {point.label.removesuffix(_LOOP_VARIANT) for point in points if point.label.endswith(_LOOP_VARIANT)}
        return [point for point in points if point.label.removesuffix(_LOOP_VARIANT) in varied]
    plain = [point for point in points if not point.label.endswith((_LOOP_VARIANT, "splits"))]
    return [point for point in plain if scope in ("all", point.scope)]


def _charts(view: View) -> Content:
    everything = _points(view.api)
    points = _in_scope([point for point in everything if point.data == view.address.data], view.address.scope)
    if not points:
        return Content({"trade-offs": notice("This data set has no such results. `glassgraph sweep` makes more.")})

    # A method has the same colour for every data set.
    labels = list(dict.fromkeys(point.label for point in everything))
    keys = []
    for label in dict.fromkeys(point.label for point in points):
        style = line_style(label, labels)
        keys.append(line_key(f"rationale {style['dash']}-line", label, colour=style["color"]))
    charts = []
    for position, chart in enumerate(CHARTS):
        figure = trade_off(chart, points, labels)
        if figure is not None:
            charts.append(html.Div([heading(chart.title), plot(figure, f"chart-{position}")], className="chart"))
    children = [
        html.Div([*keys, route_tools("trade-offs", data=view.address.data)], className="chips legend"),
        html.Small(_HOW_TO_READ),
        html.Div(charts, className="charts scroll", tabIndex=0),
    ]
    return Content({"trade-offs": children})


SECTIONS = (Section("trade-offs", _charts, depends_on=("data", "scope"), panels=("trade-offs",), timing="first"),)
