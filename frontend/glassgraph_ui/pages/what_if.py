"""Explore's what-if view: edit edges and values, and see the new answer beside the old."""

import json
from typing import Any

from dash import ALL, ClientsideFunction, Dash, Input, Output, State, ctx, dcc, html, no_update
from dash.development.base_component import Component
from pydantic import ValidationError

from glassgraph.schema import (
    Counterfactual,
    EdgeEnds,
    Edits,
    Explanation,
    ModelInfo,
    NewEdge,
    NewValue,
    NodeValues,
    WhatIf,
    shown_cell,
)
from glassgraph_ui.address import Address
from glassgraph_ui.client import Api, ApiError, item
from glassgraph_ui.figures import pair
from glassgraph_ui.pages.context import Context, Json, held_info
from glassgraph_ui.panels import sides
from glassgraph_ui.panels.parts import aria, field, heading, link, notice, plot, posted_tools

_HELD, _EDITS = State("what-if-context", "data"), State("edits", "data")


def page(api: Api, info: ModelInfo, address: Address) -> Component:
    context = Context.of(info, address, budget=address.budget)
    query = item(info, context.node) | {"budget": address.budget, "include_dropped": True, "limit": pair.NODES_DRAWN}
    shown = api.get(Explanation, info.name, "explanation", **query)
    called = {
        node.id: node.name if node.name and not shown.graph else f"{node.name or ''} {node.id}".strip()
        for node in shown.nodes
    }
    edges = sorted(
        shown.edges, key=lambda edge: (context.node not in (edge.source, edge.target), not edge.in_rationale)
    )
    join = " → " if info.data.directed else " – "
    removable = {
        json.dumps([e.source, e.target]): called[e.source] + join + called[e.target]
        for e in edges
        if info.data.directed or e.source < e.target
    }
    first = shown.nodes[0].id
    ends = [field("From", dcc.Input(id="edge-source", value=first)), field("To", dcc.Input(id="edge-target", value=""))]
    encoders = info.data.reading.edge_encoders if info.data.reading else []
    columns = [field(one.column, dcc.Input(id={"edge-column": one.column}, value="")) for one in encoders]
    search = html.Button(
        "What would change this prediction?",
        id="search-change",
        className="primary",
        hidden=info.data.task != "node-classification",
    )
    back = link("‹ Back", Address(model=info.name, node=context.node, budget=address.budget), className="quiet")
    controls = [
        heading(f"What if… {shown.name or shown.node}", back),
        search,
        html.Div(id="search-result", role="status"),
        field(
            "Remove an edge, or click it in the picture",
            dcc.Dropdown(_options(removable), id="edge-to-remove", placeholder="Choose an edge"),
        ),
        _form(ends, [*columns, html.Button("Add edge", id="add-edge", className="chip")]),
        _form(
            [
                field("Node", dcc.Dropdown(_options(called), first, id="value-node", clearable=False)),
                field("Column", dcc.Dropdown([], id="value-column")),
            ],
            [
                field("New value", dcc.Input(id="value", value="")),
                html.Button("Set value", id="set-value", className="chip"),
            ],
            hidden=not info.data.features,
        ),
        html.Div(id="edit-list"),
    ]
    stores = (
        context.store("what-if-context"),
        dcc.Store(id="edits", data=_parsed(address.edits)),
        dcc.Store(id="edit-parts", data=["edits"]),
    )
    result = [
        html.Div(notice("Loading…"), id="outcome-text"),
        plot(pair.blank(), "what-if-picture", zooms=True),
        html.Div(id="outcome-note"),
    ]
    return html.Main(
        [
            *stores,
            html.Section(controls, className="card finder edits", **aria(label="Edits")),
            html.Section(result, className="card wide", **aria(label="Before and after")),
        ],
        className="single what-if",
    )


def _form(*rows: list[Component], hidden: bool = False) -> Component:
    return html.Div([html.Div(row, className="form-row") for row in rows], className="edit-form", hidden=hidden)


def _options(labels: dict[str, str]) -> Any:
    return [{"value": value, "label": label} for value, label in labels.items()]


def _parsed(text: str | None) -> str | None:
    """The edits travel as the JSON that the URL holds."""
    try:
        return _written(Edits.model_validate_json(text or "{}"))
    except ValidationError:
        return None


def _written(edits: Edits) -> str | None:
    return None if edits == Edits() else edits.model_dump_json(exclude_defaults=True)


def _listed(edits: Edits, directed: bool) -> list[Component]:
    join = "→" if directed else "–"
    texts = {
        "remove_edges": [f"Without {one.source} {join} {one.target}" for one in edits.remove_edges],
        "add_edges": [f"With {one.source} {join} {one.target}" for one in edits.add_edges],
        "set_values": [f"{one.node}: {one.column} = {shown_cell(one.value)}" for one in edits.set_values],
    }
    rows: list[Component] = [
        html.Div(
            [
                html.Span(text, className="clip", title=text),
                html.Button("Undo", id={"undo": f"{kind} {k}"}, className="chip", **aria(label=f"Undo: {text}")),
            ],
            className="heading",
        )
        for kind, own in texts.items()
        for k, text in enumerate(own)
    ]
    return [heading("Changes"), *(rows or [notice("None yet. Nothing that is stored will change.")])]


def register(app: Dash, api: Api) -> None:
    app.clientside_callback(
        ClientsideFunction("view", "remembered"), Input("edits", "data"), State("edit-parts", "data")
    )
    _register_editing(app, api)
    shown = Output("outcome-text", "children"), Output("what-if-picture", "figure"), Output("outcome-note", "children")

    @app.callback(*shown, Output("edit-list", "children"), Input("edits", "data"), _HELD)
    def run(text: str | None, held: Json) -> tuple[Any, ...]:
        info, edits = held_info(held), Edits.model_validate_json(text or "{}")
        body = item(info, held["node"]) | {"budget": held["budget"]} | edits.model_dump(exclude_defaults=True)
        try:
            result = api.post(WhatIf, info.name, "what-if", body | {"include_dropped": True, "limit": pair.NODES_DRAWN})
        except ApiError as error:
            return notice(str(error), "error"), pair.blank(), None, _listed(edits, info.data.directed)
        both, classes = (result.before, result.after), [info.data.classes] * 2
        badge = html.Span("new verdict", className="badge warning") if result.changed and info.data.classes else None
        titles = (heading("As it is"), heading("Changed", badge, posted_tools(info.name, "what-if", body, result)))
        words = [sides.verdicts(titles, both, classes), *(notice(warning, "warning") for warning in result.warnings)]
        return (
            words,
            pair.pair(both, classes, info.data.directed),
            sides.overlap_note(*both),
            _listed(edits, info.data.directed),
        )

    @app.callback(Output("value-column", "options"), Input("value-node", "value"), _HELD)
    def offer_columns(node: str, held: Json) -> Any:
        try:
            values = api.get(NodeValues, held_info(held).name, "values", node=node).values
        except ApiError:
            return []
        return _options({column: f"{column} (now {shown_cell(cell)})" for column, cell in values.items()})


def _register_editing(app: Dash, api: Api) -> None:
    @app.callback(
        Output("edits", "data", allow_duplicate=True),
        Output("search-result", "children"),
        Input("search-change", "n_clicks"),
        _HELD,
        running=[(Output("search-change", "disabled"), True, False)],
        prevent_initial_call=True,
    )
    def search(_: int, held: Json) -> tuple[Any, Any]:
        try:
            found = api.get(
                Counterfactual, held_info(held).name, "counterfactual", node=held["node"], budget=held["budget"]
            )
        except ApiError as error:
            return no_update, notice(str(error), "error")
        return _written(found.edits) if found.found else no_update, notice(
            found.summary, "" if found.found else "warning"
        )

    removing = Input("edge-to-remove", "value"), Input("what-if-picture", "clickData"), Input({"undo": ALL}, "n_clicks")
    buttons = Input("add-edge", "n_clicks"), Input("set-value", "n_clicks")
    form = [
        State(name, "value")
        for name in ("edge-source", "edge-target", "value-node", "value-column", "value", {"edge-column": ALL})
    ]

    @app.callback(
        Output("edits", "data"),
        Output("edge-to-remove", "value"),
        *removing,
        *buttons,
        *form,
        _EDITS,
        prevent_initial_call=True,
    )
    def edit(chosen: str | None, click: Json | None, *rest: Any) -> tuple[Any, None]:
        source, target, node, column, value, cells, text = rest[3:]
        edits, cause = Edits.model_validate_json(text or "{}"), ctx.triggered_id
        ends = (
            chosen
            if cause == "edge-to-remove"
            else click["points"][0].get("customdata")
            if click and cause == "what-if-picture"
            else None
        )
        if ends:
            _remove(edits, *json.loads(ends))
        elif cause == "add-edge" and source.strip() and target.strip():
            names = [state["id"]["edge-column"] for state in ctx.states_list[5]]
            values = {name: cell for name, cell in zip(names, cells, strict=True) if cell}
            edits.add_edges.append(NewEdge(source=source.strip(), target=target.strip(), values=values))
        elif cause == "set-value" and column:
            edits.set_values = [one for one in edits.set_values if (one.node, one.column) != (node, column)]
            edits.set_values.append(NewValue(node=node, column=column, value=value.strip() or None))
        elif isinstance(cause, dict) and ctx.triggered[0]["value"]:
            kind, position = cause["undo"].split()
            del getattr(edits, kind)[int(position) : int(position) + 1]
        else:
            return no_update, None
        return _written(edits), None


def _remove(edits: Edits, source: str, target: str) -> None:
    """An edge that was only just added is taken back."""
    if added := [one for one in edits.add_edges if {one.source, one.target} == {source, target}]:
        edits.add_edges.remove(added[-1])
    elif (edge := EdgeEnds(source=source, target=target)) not in edits.remove_edges:
        edits.remove_edges.append(edge)
