"""The Explore page's wiring.

`assets/view.js` turns the controls into one request at a time (`ask`), and sets `settled` once they rest.
The picture follows `ask`; the slower scores follow `settled`, so they never hold the picture up.
"""

from typing import Any

from dash import ClientsideFunction, Dash, Input, Output, State, ctx, no_update

from glassgraph.schema import BudgetCurve, BudgetPath, Explanation, Fidelity, NodePage, Overview, OverviewMask
from glassgraph_ui import palette
from glassgraph_ui.client import Api, ApiError
from glassgraph_ui.figures import scene
from glassgraph_ui.figures.budget_curves import budget_curves
from glassgraph_ui.pages.explore import Context
from glassgraph_ui.panels import budget, node_list, trust, verdict
from glassgraph_ui.panels.parts import notice, tools

Json = dict[str, Any]
_CONTEXT = State("context", "data")
_FILTERS = [Input(control, "value") for control in ("search", "flags", "label", "split")]
_MOST_EDGES = 1_000_000


def register(app: Dash, api: Api) -> None:
    controls = [Input("context", "data"), *(Input(control, "value") for control in ("slider", "view", "layer"))]
    # Dash starts a callback on a new page only if it has an output there.
    app.clientside_callback(ClientsideFunction("view", "controls"), Output("context", "clear_data"), *controls)
    app.clientside_callback(ClientsideFunction("view", "filters"), *_FILTERS)
    app.clientside_callback(ClientsideFunction("view", "captions"), Input("captions", "data"))
    app.clientside_callback(ClientsideFunction("view", "answered"), Input("scene", "data"), Input("backdrop", "data"))
    _register_picture(app, api)
    _register_scores(app, api)

    @app.callback(Output("node-rows", "children"), *_FILTERS, Input("offset", "data"), _CONTEXT)
    def list_nodes(
        q: str | None, flags: list[str], label: str | None, split: str | None, turn: Json | None, held: Json
    ) -> Any:
        info = Context.model_validate(held).info
        offset = turn["offset"] if turn and ctx.triggered_id == "offset" else 0
        query: Json = {"q": q, "label": label, "split": split, "offset": offset, "limit": node_list.PAGE_SIZE}
        try:
            page = api.get(NodePage, info.name, "nodes", **query, **dict.fromkeys(flags, True))
        except ApiError as error:
            return notice(str(error), "error")
        return node_list.rows(page, info.data.classes)


def _register_picture(app: Dash, api: Api) -> None:
    panels = [Output(panel, "children") for panel in ("verdict", "reasons", "graph-tools")]

    @app.callback(Output("scene", "data"), *panels, Input("ask", "data"), _CONTEXT, prevent_initial_call=True)
    def explain(ask: Json, held: Json) -> tuple[Any, ...]:
        info = Context.model_validate(held).info
        classes, whole = info.data.classes, ask["view"] == "whole"
        query: Json = {"node": ask["node"], "budget": ask["budget"], "include_dropped": True}
        drawn: Json = {"ask": {name: value for name, value in ask.items() if name != "places"}}
        try:
            shown = api.get(Explanation, info.name, "explanation", **query, limit=scene.NODES_DRAWN)
            if whole:
                drawn["retained"] = api.get(OverviewMask, info.name, "overview-mask", budget=ask["budget"]).retained
        except ApiError as error:
            failure = {"nodes": [], "edges": [], "note": str(error), "failed": True, "retry": error.unreachable}
            return drawn | failure, notice(str(error), "error"), None, None
        drawn |= scene.scene(shown, classes, ask["layer"], None if whole else ask["places"]) | {
            "note": scene.note(shown)
        }
        numbers = (
            tools(info.name, "attention", budget=ask["budget"], limit=_MOST_EDGES)
            if whole
            else tools(info.name, "explanation", **query)
        )
        return drawn, verdict.verdict(shown, classes), verdict.neighbours(shown, classes), numbers

    @app.callback(Output("backdrop", "data"), Input("wants-backdrop", "data"), _CONTEXT, prevent_initial_call=True)
    def lay_out(_: int, held: Json) -> Json:
        info = Context.model_validate(held).info
        try:
            return scene.backdrop(api.get(Overview, info.name, "overview"), info.data.classes)
        except ApiError as error:
            return {"failed": True, "note": str(error)}


def _register_scores(app: Dash, api: Api) -> None:
    @app.callback(
        Output("scores", "children"),
        Output("scores", "className"),
        Input("settled", "data"),
        _CONTEXT,
        prevent_initial_call=True,
    )
    def score(settled: Json, held: Json) -> tuple[Any, str]:
        info = Context.model_validate(held).info
        if settled["failed"]:
            return None, ""
        try:
            fidelity = api.get(Fidelity, info.name, "fidelity", node=settled["node"], budget=settled["budget"])
        except ApiError as error:
            return notice(str(error), "error"), ""
        return trust.scores(fidelity, info), ""

    plotted = Output("curves", "figure"), Output("curve-legend", "children"), Output("captions", "data")

    @app.callback(*plotted, Input("picked", "data"), _CONTEXT, prevent_initial_call=True)
    def plot(picked: Json, held: Json) -> tuple[Any, ...]:
        context = Context.model_validate(held)
        info = context.info
        try:
            curve = api.get(BudgetCurve, info.name, "curve", budget=context.stops)
            path = None if picked["failed"] else api.get(BudgetPath, info.name, "budget-path", node=picked["node"])
        except ApiError as error:
            return (budget_curves(context.stops, info.budget, None, None, ""), notice(str(error), "error"), no_update)
        colour = palette.colour(path.full_label if path else None, info.data.classes)
        return (
            budget_curves(context.stops, info.budget, curve, path, colour),
            budget.legend(info, path, colour),
            budget.captions(curve),
        )
