"""The What-if page's lists: a node's edges and values, and the edits made. `assets/edits.js` acts on them."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

from dash import dcc, html
from dash.development.base_component import Component

from glassgraph.schema import Cell, EdgePage, EdgeRow, ModelInfo, NodeValues, Page, shown_cell
from glassgraph_ui.client import Json
from glassgraph_ui.editing import PageEdits, drop_step
from glassgraph_ui.panels import controls
from glassgraph_ui.panels.parts import aria, clipped, data, notice
from glassgraph_ui.sections import Draw, name_of
from glassgraph_ui.view import last_offset
from glassgraph_ui.wording import edge_text

EDGES_PER_PAGE = 25
COLUMNS_PER_PAGE = 25
_MOST_SUGGESTIONS = 200
_EDGE_VALUES_SHOWN = 2


def edge_rows(page: EdgePage, edits: PageEdits) -> list[Component]:
    """List a node's stored edges, each with a button that removes or restores it."""
    if not page.edges:
        return [notice("It has no such edge.")]
    listed = html.Div([_edge_row(edge, page.node, edits) for edge in page.edges], className="scroll", key=page.node)
    if page.total <= EDGES_PER_PAGE:
        return [listed]
    return [listed, controls.pager(page, EDGES_PER_PAGE, "edge_offset", "edges")]


def value_rows(node: NodeValues, info: ModelInfo, search: str, offset: int, answer: Draw) -> list[Component]:
    """List the columns whose name contains `search`, from `offset` on, each with a box that holds the node's value.

    What is typed there goes to the form `answer`, as `node`, `column` and `value`.
    """
    columns = [column for column in node.values if search.strip().casefold() in column.casefold()]
    if not columns:
        return [notice("It has no such column." if node.values else "It has no columns.")]
    offset = min(offset, last_offset(len(columns), COLUMNS_PER_PAGE))
    encoders = info.data.reading.encoders if info.data.reading else []
    categories = {encoder.column: encoder.categories for encoder in encoders if encoder.kind == "category"}
    listed = [
        _value_row(f"value-{position}", node, column, categories.get(column, []), answer)
        for position, column in enumerate(columns[offset : offset + COLUMNS_PER_PAGE])
    ]
    listed += [html.P(f"{column} (not read): {cell}", className="muted") for column, cell in node.carried.items()]
    boxes = html.Div(listed, className="scroll", key=f"{node.node} {search} {offset}")
    if len(columns) <= COLUMNS_PER_PAGE:
        return [boxes]
    page = Page(total=len(columns), offset=offset)
    return [boxes, controls.pager(page, COLUMNS_PER_PAGE, "column_offset", "columns")]


def edit_rows(edits: PageEdits, names: Mapping[str, str]) -> list[Component]:
    """List the edits, each with a button that takes it back. `names` has the known display names, by id."""

    def name(node: str | int) -> str:
        return names.get(str(node), str(node))

    rows = []
    for removed in edits.edits.remove_edges:
        text = edge_text(name(removed.source), name(removed.target), edits.directed)
        rows.append(_edit_row(f"Without {text}", drop_step("remove_edges", removed)))
    for added in edits.edits.add_edges:
        text = edge_text(name(added.source), name(added.target), edits.directed)
        if added.values:
            text += f" ({', '.join(f'{column} {shown_cell(cell)}' for column, cell in added.values.items())})"
        rows.append(_edit_row(f"With {text}", drop_step("add_edges", added)))
    for value in edits.edits.set_values:
        text = f"{name(value.node)}: {value.column} = {shown_cell(value.value)}"
        rows.append(_edit_row(text, drop_step("set_values", value)))
    return rows or [notice("None yet. Nothing that is stored will change.")]


def _step_button(text: str, label: str, step: Json) -> Component:
    return html.Button(text, className="chip", **aria(label=label), **data(edit=json.dumps(step)))


def _edit_row(text: str, step: Json) -> Component:
    return html.Div([html.Span(text), _step_button("×", f"Take back: {text}", step)], className="edit")


def _edge_row(edge: EdgeRow, node: str, edits: PageEdits) -> Component:
    source = edge.source_name or edge.source
    target = edge.target_name or edge.target
    is_outgoing = edge.source == node
    text = target if is_outgoing else source
    if edits.directed:
        text = f"to {text}" if is_outgoing else f"from {text}"
    # Whole values are left out, since one that is cut short would read as another number.
    values = [f"{column} {shown_cell(cell)}" for column, cell in edge.values.items()]
    first_values = html.Small(", ".join(values[:_EDGE_VALUES_SHOWN]), title="\n".join(values))
    about: list[Any] = [clipped(text), first_values if values else None]

    ends = edits.ends(edge.source, edge.target)
    status = edits.status(ends)
    verb = {"stored": "Remove", "removed": "Restore", "added": "Take back"}[status]
    button = _step_button(verb, f"{verb} {edge_text(source, target, edits.directed)}", edits.toggle_step(ends))
    return html.Div([html.Div(about), button], className=f"edge-row {status}")


def _value_row(box_id: str, node: NodeValues, column: str, categories: Sequence[str], answer: Draw) -> Component:
    stored = _typed(node.values[column])
    box = dcc.Input(id=box_id, value=stored, placeholder="missing", list=f"{box_id}-choices", autoComplete="off")
    choices = html.Datalist(
        [html.Option(value=name) for name in categories[:_MOST_SUGGESTIONS]], id=f"{box_id}-choices"
    )
    marks = data(owner=node.node, column=column, stored=stored, answer=name_of(answer))
    return html.Div([html.Label([clipped(column), box]), choices], className="value-row says", **marks)


def _typed(cell: Cell) -> str:
    """Write a value as it would be typed, so that it reads back the same."""
    if cell is None:
        return ""
    return shown_cell(cell) if isinstance(cell, bool) else str(cell)
