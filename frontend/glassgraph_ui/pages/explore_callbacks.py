"""The Explore page's wiring.

`assets/view.js` turns the controls into one request at a time to `/answer`, which passes by Dash's scheduler so that
the picture is painted first. It sets `settled` once the controls rest, and `picked` if more than the budget changed.
"""

import json
from typing import Any

import flask
from dash import ALL, ClientsideFunction, Dash, Input, Output, State, ctx, no_update

from glassgraph.schema import BudgetCurve, BudgetPath, Fidelity, NodePage, Overview
from glassgraph.schema.drawing import palette
from glassgraph_ui.client import Api, ApiError, item
from glassgraph_ui.figures import scene
from glassgraph_ui.figures.budget_curves import budget_curves
from glassgraph_ui.pages import answers
from glassgraph_ui.pages.context import EXPLORING, Json, held_info
from glassgraph_ui.panels import budget, node_list, trust
from glassgraph_ui.panels.parts import exports, notice

_FILTERS = [Input(control, "value") for control in ("search", "flags", "label", "predicted", "split")]


def register(app: Dash, api: Api) -> None:
    controls = Input("context", "data"), Input({"choice": ALL}, "value"), State("slider", "value")
    # Dash starts a callback on a new page only if it has an output there.
    app.clientside_callback(ClientsideFunction("view", "controls"), Output("context", "clear_data"), *controls)
    app.clientside_callback(ClientsideFunction("view", "filters"), *_FILTERS)
    app.clientside_callback(ClientsideFunction("view", "captions"), Input("captions", "data"))
    app.clientside_callback(ClientsideFunction("view", "backdrop"), Input("backdrop", "data"))
    _register_picture(app, api)
    _register_slower_panels(app, api)

    @app.callback(Output("node-rows", "children"), *_FILTERS, Input("offset", "data"), EXPLORING)
    def list_nodes(
        q: str | None,
        flags: list[str],
        label: str | None,
        predicted: str | None,
        split: str | None,
        turn: Json,
        held: Json,
    ) -> Any:
        info, offset = held_info(held), turn["offset"] if ctx.triggered_id == "offset" and turn else 0
        query: Json = {"q": q, "label": label, "split": split, "offset": offset, "limit": node_list.PAGE_SIZE}
        query |= {"predicted": predicted, "order": "risk" if info.data.positive else None}
        try:
            return node_list.rows(
                api.get(NodePage, info.name, "nodes", **query, **dict.fromkeys(flags, True)), info, q or ""
            )
        except ApiError as error:
            return notice(str(error), "error")


def _register_picture(app: Dash, api: Api) -> None:
    def explain() -> flask.Response:
        ask, info = flask.request.json["ask"], held_info(flask.request.json)
        try:
            drawn, *shown = (answers.by_edges if "edges" in info.capabilities else answers.by_features)(api, info, ask)
        except ApiError as error:
            drawn, shown = (
                {"note": str(error), "failed": True, "retry": error.unreachable},
                [notice(str(error), "error"), None, None],
            )
        panels = dict(zip(("verdict", "reasons", "graph-tools"), shown, strict=True))
        return flask.Response(
            json.dumps({"scene": drawn, "panels": panels}, default=_as_json), mimetype="application/json"
        )

    app.server.add_url_rule("/answer", view_func=explain, methods=["POST"])

    @app.callback(Output("backdrop", "data"), Input("wants-backdrop", "data"), EXPLORING, prevent_initial_call=True)
    def lay_out(_: int, held: Json) -> Json:
        info = held_info(held)
        try:
            return scene.backdrop(api.get(Overview, info.name, "overview"), info.data.classes)
        except ApiError as error:
            return {"failed": True, "note": str(error)}


def _as_json(component: Any) -> Any:
    return component.to_plotly_json()


def _register_slower_panels(app: Dash, api: Api) -> None:
    app.clientside_callback(ClientsideFunction("view", "scored"), Input("scores", "children"))
    plotted = Output("curves", "figure"), Output("curve-legend", "children"), Output("captions", "data")

    @app.callback(Output("scores", "children"), Input("settled", "data"), EXPLORING, prevent_initial_call=True)
    def score(settled: Json, held: Json) -> Any:
        info = held_info(held)
        if settled["failed"]:
            return None
        try:
            fidelity = api.get(Fidelity, info.name, "fidelity", **item(info, settled["node"]), budget=settled["budget"])
        except ApiError as error:
            return notice(str(error), "error")
        return trust.scores(fidelity, info)

    @app.callback(Output("exports", "children"), Input("settled", "data"), EXPLORING, prevent_initial_call=True)
    def offer_exports(settled: Json, held: Json) -> Any:
        info = held_info(held)
        query = item(info, settled["node"]) | {"budget": settled["budget"], "label": settled.get("explains")}
        return None if settled["failed"] else exports(info.name, **query)

    @app.callback(*plotted, Input("picked", "data"), EXPLORING, prevent_initial_call=True)
    def plot(picked: Json, held: Json) -> tuple[Any, ...]:
        info, stops, path = held_info(held), held["stops"], None
        try:
            curve = api.get(BudgetCurve, info.name, "curve", budget=stops)
            if not picked["failed"]:
                path = api.get(BudgetPath, info.name, "budget-path", **item(info, picked["node"]))
        except ApiError as error:
            return budget_curves(stops, info.budget, None, None, ""), notice(str(error), "error"), no_update
        colour = palette.colour(path.full_label if path else None, info.data.classes)
        figure = budget_curves(stops, info.budget, curve, path, colour)
        return figure, budget.legend(info, path, colour), budget.captions(curve, info)

    @app.callback(Output("detail", "children"), Input("picked", "data"), EXPLORING, prevent_initial_call=True)
    def detail(picked: Json, held: Json) -> Any:
        try:
            return None if picked["failed"] else answers.feature_detail(api, held_info(held), picked)
        except ApiError as error:
            return notice(str(error), "error")
