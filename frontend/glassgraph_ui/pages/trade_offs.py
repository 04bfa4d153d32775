"""The Trade-offs page: each method's scores against the edges that it removes, from the sweeps."""

from dash import html
from dash.development.base_component import Component

from glassgraph.schema import TradeOff, TradeOffs
from glassgraph_ui.address import Address
from glassgraph_ui.client import Api
from glassgraph_ui.figures.trade_offs import CHARTS, line_style, trade_off
from glassgraph_ui.page import Page
from glassgraph_ui.panels import controls
from glassgraph_ui.panels.downloads import tools
from glassgraph_ui.panels.header import comparison_switch
from glassgraph_ui.panels.legend import line_key
from glassgraph_ui.panels.parts import card, heading, loading, notice, plot
from glassgraph_ui.sections import Content
from glassgraph_ui.view import View

_SCOPES = {"all": "All", "local": "Local", "global": "Global", "loops": "Self-loops"}
_LOOP_VARIANT = ", self-loops in the budget"


def _start(view: View) -> Address:
    """The page opens on the chosen model's data set, if that was swept."""
    swept = _data_sets(view)
    wanted = [view.address.data, view.model_info and view.info.dataset, *swept]
    return view.address.replaced(data=next((name for name in wanted if name in swept), None))


def _frame(view: View) -> Component:
    points = _points(view.api)
    scopes = {scope: title for scope, title in _SCOPES.items() if _in_scope(points, scope)}
    toolbar = [
        comparison_switch(view),
        controls.name_choice(view.address, "data", _data_sets(view)),
        controls.segments(view.address, "scope", scopes),
    ]
    children = [html.Div(toolbar, className="toolbar controls"), loading("trade-offs", className="wide")]
    return html.Main(card(children, "Compare", "wide"), className="single")


def _applies(view: View) -> object:
    """The sweeps are of methods that choose edges. Beside other models of the same data, the page is one of three."""
    return view.model_info is None or view.info.budget_changes_predictions or view.peers


PAGE = Page("trade-offs", "Compare", _frame, _start, _applies, "a model that chooses edges", has_model=False)


def _data_sets(view: View) -> list[str]:
    return list(dict.fromkeys(point.data for point in _points(view.api)))


def _points(api: Api) -> list[TradeOff]:
    """The results of methods that choose edges."""
    return [point for point in api.get(TradeOffs, None, "trade-offs").points if point.scope]


def _in_scope(points: list[TradeOff], scope: str) -> list[TradeOff]:
    if scope == "loops":
        varied = {point.label.removesuffix(_LOOP_VARIANT) for point in points if point.label.endswith(_LOOP_VARIANT)}
        return [point for point in points if point.label.removesuffix(_LOOP_VARIANT) in varied]
    plain = [point for point in points if not point.label.endswith((_LOOP_VARIANT, "splits"))]
    return [point for point in plain if scope in ("all", point.scope)]


def _basis(points: list[TradeOff]) -> str:
    fewest = min(point.runs for point in points)
    most = max(point.runs for point in points)
    if most == 1:
        return "Each point is a single run."
    runs = str(most) if fewest == most else f"{fewest} to {most}"
    return f"Each point is the mean of {runs} runs. A bar is the standard deviation of several runs' accuracy."


@PAGE.section("trade-offs", depends_on=("data", "scope"), timing="first")
def _charts(view: View) -> Content:
    everything = _points(view.api)
    points = _in_scope([point for point in everything if point.data == view.address.data], view.address.scope)
    if not points:
        return {"trade-offs": notice("This data set has no such results. `glassgraph sweep` makes more.")}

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
        html.Div([*keys, tools(None, "trade-offs", data=view.address.data)], className="chips legend"),
        html.Small(f"{_basis(points)} Without edges fidelity is 1: read it with accuracy."),
        html.Div(charts, className="charts scroll", tabIndex=0),
    ]
    return {"trade-offs": children}
