"""The What-if page: edit edges and values by hand, and see the new answer beside the old."""

from typing import Any

from dash import dcc, html
from dash.development.base_component import Component

from glassgraph.render.picture import picture_options
from glassgraph.schema import (
    Counterfactual,
    EdgePage,
    ModelInfo,
    NewEdge,
    NewValue,
    NodeValues,
    Result,
    WhatIf,
)
from glassgraph.schema.pairs import EndPage
from glassgraph_ui.address import QUESTION, Address
from glassgraph_ui.client import ApiError
from glassgraph_ui.editing import PageEdits, add_step, replace_step
from glassgraph_ui.figures.edit_scene import edit_scene
from glassgraph_ui.figures.elements import names_of
from glassgraph_ui.page import Page
from glassgraph_ui.pages.start import completed
from glassgraph_ui.panels import budget, class_choice, controls, editors, legend, node_finder, outcome
from glassgraph_ui.panels.canvas import canvas
from glassgraph_ui.panels.downloads import picture_tool, posted_tools
from glassgraph_ui.panels.parts import aria, card, choice_chip, field, heading, loading, notice, page_link, warnings
from glassgraph_ui.sections import Content
from glassgraph_ui.view import View

_OWN_EDGES_DRAWN = 12
_MOST_NAMES_LOOKED_UP = 12
_EDGE_COLUMN = "edge-column-"


def _frame(view: View) -> Component:
    info = view.info
    address = view.address
    children = [card(budget.slider(info.budget, address.budget), "Budget", "budget-card"), _outcome_card(info)]
    if not info.data.items.views:
        # Without a picture, the values take its room.
        values = card([_toolbar(info, address), *_value_editor(info, address)], "Edits", "drawing editors")
        return html.Main([values, *children], className="explore what-if of-a-row")
    editors = card([*_edge_editor(info, address), *_value_editor(info, address)], "Edits", "finder editors")
    return html.Main([editors, _drawing_card(info, address), *children], className="explore what-if")


PAGE = Page("what-if", "Explore", _frame, completed, sections=[class_choice.SECTION])


def _edge_editor(info: ModelInfo, address: Address) -> list[Component]:
    return [
        html.Div(heading("Edges"), id="edges-title"),
        controls.search_box(address, "edge_q", "Find an edge by its other end"),
        loading("edge-rows", className="listed"),
        html.Details([html.Summary("Add an edge"), _add_edge_form(info)]),
    ]


def _value_editor(info: ModelInfo, address: Address) -> list[Component]:
    if not info.data.features:
        return []
    return [
        html.Div(heading("Values"), id="values-title"),
        controls.search_box(address, "column_q", "Find a column"),
        loading("value-rows", className="listed"),
    ]


def _add_edge_form(info: ModelInfo) -> Component:
    ends = [
        field("From", node_finder.node_input("edge-source", info.data.items.nodes_route)),
        field("To", node_finder.node_input("edge-target", info.data.items.nodes_route)),
    ]
    columns = [
        field(column, dcc.Input(id=f"{_EDGE_COLUMN}{position}", name=f"{_EDGE_COLUMN}{position}", value=""))
        for position, column in enumerate(_edge_columns(info))
    ]
    rows = [ends, [*columns, html.Button("Add edge", className="chip")]]
    return controls.form(_add_edge, [html.Div(row, className="form-row") for row in rows])


def _edge_columns(info: ModelInfo) -> list[str]:
    if info.data.reading is None:
        return []
    if info.data.pairing and (tables := info.data.pairing.tables):
        return [*filter(None, [tables.edges.time]), *tables.columns_read(tables.edges)]
    return [encoder.column for encoder in info.data.reading.edge_encoders]


def _toolbar(info: ModelInfo, address: Address) -> Component:
    toolbar = [
        page_link("‹ Explore", address, "explore", className="chip action"),
        *class_choice.frame(address, info),
        controls.smallest_toggle(address, info),
    ]
    return html.Div(toolbar, className="toolbar")


def _drawing_card(info: ModelInfo, address: Address) -> Component:
    kinds = ["rationale"] if "edges" in info.capabilities else []
    keys = [legend.edge_keys(*kinds, "stored", "removed", "added"), legend.node_keys(info)]
    children = [
        _toolbar(info, address),
        canvas("graph", picks="inspected"),
        html.Div(keys, className="legend"),
    ]
    return card(children, "Graph", "drawing")


def _outcome_card(info: ModelInfo) -> Component:
    undo = html.Button("Undo", id="undo", className="chip", title="Take back the last edit (Ctrl+Z)")
    edits: list[Component] = [heading("Your edits", undo), html.Div(id="edit-list")]
    if info.has_counterfactuals:
        button = html.Button("What would change this prediction?", className="primary")
        edits.append(controls.form(_search, button))
    children = [loading("outcome", **aria(live="polite")), html.Div(edits), html.Div(id="outcome-words")]
    return card(children, "Before and after", "answer", scrolls=True)


def _edits(view: View) -> PageEdits:
    return PageEdits.parse(view.address.edits, view.info.data.has_arrows)


def _inspected(view: View) -> str | None:
    """The node whose edges and values are listed. Where a whole graph is explained, none is until it is clicked."""
    return view.address.inspected or next(iter(view.own_nodes), None)


@PAGE.section(
    "outcome", "edit-list", "outcome-words", "graph", "graph-tools", depends_on=(*QUESTION, "edits"), timing="first"
)
def _outcome(view: View) -> Content:
    info = view.info
    edits = _edits(view)
    body = view.question | edits.body
    try:
        result = view.post(WhatIf, "what-if", body | picture_options(info))
    except ApiError as error:
        # The edits stay listed, so that the one which was refused can be taken back.
        return {"outcome": notice(str(error), "error"), "edit-list": editors.edit_rows(edits, {})}

    own_nodes = info.data.items.nodes_of(result.before.node)
    pages = [view.get(EdgePage, "edges", node=node, limit=_OWN_EDGES_DRAWN) for node in own_nodes]
    names = _edited_names(view, result, edits)
    title = heading("Why, with your edits" if edits else "Why", posted_tools(info.name, "what-if", body, result))
    answers = outcome.before_and_after(result.before, result.after, info, is_edited=bool(edits))
    return {
        "outcome": [*answers, *warnings(text for text in result.warnings if text not in result.after.warnings)],
        "edit-list": editors.edit_rows(edits, names),
        "outcome-words": [title, *outcome.words(result.after)],
        "graph": edit_scene(result, [edge for page in pages for edge in page.edges], edits, info, view.places, names),
        "graph-tools": picture_tool(info.name, view.address.node, "what-if"),
    }


def _edited_names(view: View, result: WhatIf, edits: PageEdits) -> dict[str, str]:
    """The display names of the nodes that the edits touch, by id. An edit may lie beyond what the answers list."""
    if not any(node.name for node in result.before.nodes):
        return {}
    names = names_of([*result.before.nodes, *result.after.nodes])
    unlisted = [node for node in edits.nodes if node not in names and node != result.before.node]
    return names | {node: node_finder.display_name(view, node) for node in unlisted[-_MOST_NAMES_LOOKED_UP:]}


@PAGE.section(
    "edge-rows",
    "edges-title",
    depends_on=("node", "inspected", "edge_q", "edge_offset", "edits"),
    timing="at-rest",
    when=lambda info: info.data.items.views,
)
def _edge_list(view: View) -> Content:
    node = _inspected(view)
    if node is None:
        return {"edge-rows": notice("Click a node in the picture."), "edges-title": heading("Edges")}
    address = view.address
    listed = view.listed(EdgePage, "edges", address.edge_offset, editors.EDGES_PER_PAGE, node=node, q=address.edge_q)
    title = heading(f"Edges of {node_finder.display_name(view, node)}")
    ends = view.own_nodes if view.info.data.items.has_ends else {}
    chips = [choice_chip(name, end == address.inspected, inspected=end) for end, name in ends.items()]
    if chips:
        chips.insert(0, choice_chip(f"This {view.info.data.items.noun}", not address.inspected, inspected=None))
    above: list[Any] = [html.Div(chips, className="chips") if chips else None, title]
    if (pairing := view.info.data.pairing) and pairing.tables:
        read = "Only earlier ones are read. " if pairing.tables.edges.time else ""
        above.append(html.Small(f"{read}Remove takes out all others between the same two nodes."))
    return {"edge-rows": editors.edge_rows(listed, _edits(view)), "edges-title": above}


@PAGE.section(
    "value-rows",
    "values-title",
    depends_on=("node", "inspected", "column_q", "column_offset"),
    timing="at-rest",
    when=lambda info: info.data.features,
)
def _value_list(view: View) -> Content:
    """Of a pair, its own are listed until one of the nodes is chosen."""
    items = view.info.data.items
    address = view.address
    if items.has_ends and not address.inspected:
        whose = f"this {items.noun}"
        values = view.get(NodeValues, "values", **view.item)
    elif (node := _inspected(view)) is None:
        return {"value-rows": notice("Click a node in the picture."), "values-title": heading("Values")}
    else:
        whose = node_finder.display_name(view, node)
        values = _values_of(view, node)
    rows = editors.value_rows(values, view.info, address.column_q, address.column_offset, _set_value)
    return {"value-rows": rows, "values-title": heading(f"Values of {whose}")}


def _values_of(view: View, node: str) -> NodeValues:
    if not view.info.data.items.has_ends:
        return view.get(NodeValues, "values", node=node)
    # An edge may have the same id as one of the nodes.
    listed = view.get(EndPage, "ends", q=node).nodes
    return NodeValues(node=node, values=next((end.values for end in listed if end.id == node), {}), carried={})


@PAGE.form
def _add_edge(view: View) -> Content:
    source, target = (node_finder.find_node(view, view.form[end]) for end in ("edge-source", "edge-target"))
    edits = _edits(view)
    if not _edge_columns(view.info) and edits.status(edits.ends(source, target)) == "added":
        raise ApiError("That edge is among your edits already.")
    typed = {column: view.form[f"{_EDGE_COLUMN}{k}"].strip() for k, column in enumerate(_edge_columns(view.info))}
    edge = NewEdge(source=source, target=target, values={column: text for column, text in typed.items() if text})
    return _tried(view, "add_edges", edge)


@PAGE.form
def _set_value(view: View) -> Content:
    value = view.form["value"].strip() or None
    return _tried(view, "set_values", NewValue(node=view.form["node"], column=view.form["column"], value=value))


def _tried(view: View, kind: str, edit: Result) -> Content:
    """An edit is tried before it is made, so that what is wrong with it is said where it was typed."""
    view.post(WhatIf, "what-if", view.item | {kind: [edit.model_dump()], "limit": 1, "reasons": False})
    return {"edit": add_step(kind, edit)}


@PAGE.form
def _search(view: View) -> Content:
    edits = _edits(view)
    result = view.post(Counterfactual, "counterfactual", view.item | {"budget": view.address.budget} | edits.body)
    if not result.found:
        return {"say": {"text": result.summary, "kind": "warning"}}
    return {"edit": replace_step(result.combined), "say": {"text": result.summary}}
