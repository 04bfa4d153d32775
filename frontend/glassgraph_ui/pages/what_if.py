"""The What-if page: edit edges and values by hand, and see the new answer beside the old."""

from functools import partial
from typing import Any

from dash import dcc, html
from dash.development.base_component import Component

from glassgraph.schema import Counterfactual, EdgePage, ModelInfo, NewEdge, NodeValues, WhatIf
from glassgraph_ui.address import QUESTION, Address
from glassgraph_ui.client import Api, ApiError
from glassgraph_ui.editing import PageEdits, add_step, replace_step
from glassgraph_ui.figures import scene, supply_scene
from glassgraph_ui.figures.edit_scene import edit_scene
from glassgraph_ui.figures.elements import names_of
from glassgraph_ui.pages import molecule_what_if
from glassgraph_ui.pages.start import completed
from glassgraph_ui.panels import budget, controls, editors, legend, node_finder, outcome, verdict
from glassgraph_ui.panels.canvas import canvas
from glassgraph_ui.panels.downloads import posted_tools
from glassgraph_ui.panels.parts import aria, card, field, heading, loading, notice, page_link, warnings
from glassgraph_ui.sections import Content, Section, state_store
from glassgraph_ui.view import View
from glassgraph_ui.wording import has_picture

_OWN_EDGES_DRAWN = 12
_MOST_NAMES_LOOKED_UP = 12
_EDGE_COLUMN = "edge-column-"


def page(api: Api, info: ModelInfo, link: Address) -> Component:
    """Return the page's frame: the editors, the picture above the budget, and the outcome."""
    address = completed(api, info, link)
    if molecule_what_if.applies(api, info, address):
        return molecule_what_if.page(info, address)
    if not has_picture(info):
        return _page_of_a_row(info, address)
    children = [
        state_store(address, info, SECTIONS),
        card([*_edge_editor(info, address), *_value_editor(info, address)], "Edits", "finder editors"),
        _drawing_card(info, address),
        card(budget.slider(info.budget, address.budget), "Budget", "budget-card"),
        _outcome_card(info),
    ]
    return html.Main(children, className="explore what-if")


def _page_of_a_row(info: ModelInfo, address: Address) -> Component:
    """Without a picture, the values take its room."""
    editor = [_toolbar(info, address), *_value_editor(info, address)]
    children = [
        state_store(address, info, SECTIONS),
        card(editor, "Edits", "drawing editors"),
        card(budget.slider(info.budget, address.budget), "Budget", "budget-card"),
        _outcome_card(info),
    ]
    return html.Main(children, className="explore what-if of-a-row")


def _edge_editor(info: ModelInfo, address: Address) -> list[Component]:
    return [
        html.Div(heading("Edges"), id="edges-title"),
        controls.search_box(address, "edge_q", "Find an edge by its other end"),
        loading("edge-rows", className="listed"),
        html.Details([html.Summary("Add an edge"), _add_edge_form(info), html.Div(id="add-edge-problem")]),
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
    completes = info.data.items_are_nodes
    ends = [
        field("From", node_finder.node_input("edge-source", completes)),
        field("To", node_finder.node_input("edge-target", completes)),
    ]
    columns = [
        field(column, dcc.Input(id=f"{_EDGE_COLUMN}{position}", name=f"{_EDGE_COLUMN}{position}", value=""))
        for position, column in enumerate(_edge_columns(info))
    ]
    rows = [ends, [*columns, html.Button("Add edge", className="chip")]]
    return node_finder.form(_ADD_EDGE, [html.Div(row, className="form-row") for row in rows])


def _edge_columns(info: ModelInfo) -> list[str]:
    if info.data.reading is None:
        return []
    return [encoder.column for encoder in info.data.reading.edge_encoders]


def _toolbar(info: ModelInfo, address: Address) -> Component:
    toolbar = [
        page_link("‹ Explore", address, "explore", className="chip action"),
        *controls.class_choices(address, info),
        controls.smallest_toggle(address, info),
    ]
    return html.Div(toolbar, className="toolbar")


def _drawing_card(info: ModelInfo, address: Address) -> Component:
    kinds = ["rationale"] if "edges" in info.capabilities else []
    keys = [legend.edge_keys(*kinds, "stored", "removed", "added"), legend.node_keys(info)]
    children = [
        _toolbar(info, address),
        canvas("graph", picks="inspected", editable=True),
        html.Div(keys, className="legend"),
    ]
    return card(children, "Graph", "drawing")


def _outcome_card(info: ModelInfo) -> Component:
    undo = html.Button("Undo", id="undo", className="chip", title="Take back the last edit (Ctrl+Z)")
    edits: list[Component] = [heading("Your edits", undo), html.Div(id="edit-list")]
    if info.has_counterfactuals:
        button = html.Button("What would change this prediction?", className="primary")
        edits += [node_finder.form(_SEARCH, button), html.Div(id="search-result", role="status")]
    children = [loading("outcome", **aria(live="polite")), html.Div(edits), html.Div(id="outcome-words")]
    return card(children, "Before and after", "answer", scrolls=True)


def _edits(view: View) -> PageEdits:
    return PageEdits.parse(view.address.edits, view.info.data.directed)


def _inspected(view: View) -> str | None:
    """The node whose edges and values are listed. Where a whole graph is explained, none is until it is clicked."""
    if view.address.inspected is None and view.info.data.items_are_nodes:
        return view.address.node
    return view.address.inspected


def _outcome(view: View) -> Content:
    info = view.info
    edits = _edits(view)
    body = view.question | edits.body
    limit = scene.NODES_DRAWN if "edges" in info.capabilities else supply_scene.nodes_drawn(info)
    try:
        result = view.post(WhatIf, "what-if", body | {"include_dropped": True, "limit": limit})
    except ApiError as error:
        # The edits stay listed, so that the one which was refused can be taken back.
        return Content({"outcome": notice(str(error), "error"), "edit-list": editors.edit_rows(edits, {})})

    own_edges = None
    if info.data.items_are_nodes:
        own_edges = view.get(EdgePage, "edges", node=view.address.node, limit=_OWN_EDGES_DRAWN)
    names = _edited_names(view, result, edits)
    picture = edit_scene(result, own_edges, edits, info, view.places, names)
    numbers = posted_tools(info.name, "what-if", body, result)
    panels = {
        "outcome": _before_and_after(result, info, has_edits=len(edits) > 0),
        "edit-list": editors.edit_rows(edits, names),
        "outcome-words": [
            heading("Why, with your edits" if len(edits) else "Why", numbers),
            *outcome.words(result.after),
        ],
    }
    return Content(panels, {"scenes": {"graph": picture}})


def _edited_names(view: View, result: WhatIf, edits: PageEdits) -> dict[str, str]:
    """The display names of the nodes that the edits touch, by id. An edit may lie beyond what the answers list."""
    if not view.info.data.items_are_nodes or result.before.name is None:
        return {}
    names = names_of([*result.before.nodes, *result.after.nodes])
    unlisted = [node for node in edits.nodes if node not in names]
    return names | {node: node_finder.display_name(view, node) for node in unlisted[-_MOST_NAMES_LOOKED_UP:]}


def _before_and_after(result: WhatIf, info: ModelInfo, has_edits: bool) -> list[Any]:
    children = [
        verdict.item_heading(result.before, info, is_judged=not has_edits),
        verdict.headline(result.after.prediction, info),
    ]
    if has_edits:
        children.append(html.Div(outcome.status(result.before, result.after, info), className="chips"))
        children += outcome.change(result.before, result.after, info)
    else:
        children.append(notice("Make an edit, and the answers before and after it will stand here."))
    return [*children, *warnings([*result.warnings, *result.after.warnings])]


def _edge_list(view: View) -> Content:
    node = _inspected(view)
    if node is None:
        return Content({"edge-rows": notice("Click a node in the picture."), "edges-title": heading("Edges")})
    fetch = partial(view.get, EdgePage, "edges", node=node, q=view.address.edge_q)
    listed = controls.fetch_page(fetch, view.address.edge_offset, editors.EDGES_PER_PAGE)
    title = heading(f"Edges of {_name(view, node)}")
    return Content({"edge-rows": editors.edge_rows(listed, _edits(view)), "edges-title": title})


def _value_list(view: View) -> Content:
    node = _inspected(view)
    if not view.info.data.features:
        return Content()
    if node is None:
        return Content({"value-rows": notice("Click a node in the picture."), "values-title": heading("Values")})
    values = view.get(NodeValues, "values", node=node)
    rows = editors.value_rows(values, view.info, view.address.column_q, view.address.column_offset)
    return Content({"value-rows": rows, "values-title": heading(f"Values of {_name(view, node)}")})


def _name(view: View, node: str) -> str:
    if not view.info.data.items_are_nodes:
        return node
    return node_finder.display_name(view, node)


def _add_edge(view: View) -> Content:
    ends = [view.form["edge-source"].strip(), view.form["edge-target"].strip()]
    if view.info.data.items_are_nodes:
        ends = [node_finder.find_item(view, text) for text in ends]
    source, target = ends
    typed = {column: view.form[f"{_EDGE_COLUMN}{k}"].strip() for k, column in enumerate(_edge_columns(view.info))}
    edge = NewEdge(source=source, target=target, values={column: text for column, text in typed.items() if text})
    # Tried first, so that what is wrong with it is said at the form.
    view.post(WhatIf, "what-if", view.item | {"add_edges": [edge.model_dump()], "limit": 1, "reasons": False})
    return Content(signals={"edit": add_step("add_edges", edge)})


def _search(view: View) -> Content:
    edits = _edits(view)
    result = view.post(Counterfactual, "counterfactual", view.item | {"budget": view.address.budget} | edits.body)
    if not result.found:
        return Content({"search-result": notice(result.summary, "warning")})
    return Content({"search-result": html.P(result.summary)}, {"edit": replace_step(result.combined)})


_ADD_EDGE = Section("add-edge", _add_edge, depends_on=("node",), panels=("add-edge-problem",), timing="on-demand")
_SEARCH = Section(
    "search-change",
    _search,
    depends_on=("node", "budget", "edits"),
    panels=("search-result",),
    timing="on-demand",
)
SECTIONS = (
    Section(
        "outcome",
        _outcome,
        depends_on=(*QUESTION, "edits"),
        panels=("outcome", "edit-list", "outcome-words"),
        canvases=("graph",),
        timing="first",
    ),
    Section(
        "edge-list",
        _edge_list,
        depends_on=("node", "inspected", "edge_q", "edge_offset", "edits"),
        panels=("edge-rows", "edges-title"),
        timing="at-rest",
    ),
    Section(
        "value-list",
        _value_list,
        depends_on=("node", "inspected", "column_q", "column_offset"),
        panels=("value-rows", "values-title"),
        timing="at-rest",
    ),
    _ADD_EDGE,
    _SEARCH,
)
