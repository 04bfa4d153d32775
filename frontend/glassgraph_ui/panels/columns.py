"""The columns of an upload: what each is read as, with examples."""

import re
from collections.abc import Mapping, Sequence
from decimal import Decimal

from dash import html
from dash.development.base_component import Component

from glassgraph.schema import ColumnSample, Pairing, Preview, Reading, counted

_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d{1,3})?")
_LONGEST_EXAMPLE = 24
_MOST_COLUMNS = 60
_NODE_ROLE_TITLES = {
    "id": "id",
    "name": "display name",
    "split": "split",
    "smiles": "molecule",
    "label": "label, to predict",
}
_EDGE_ROLE_TITLES = {"source": "source", "target": "target", "ground_truth": "ground truth"}


def column_tables(preview: Preview, reading: Reading) -> list[Component | None]:
    """Return the table of the nodes' columns, and that of the edges'."""
    of_nodes, of_edges = _node_column_uses(reading), _edge_column_uses(reading)
    if reading.pairs:
        of_nodes, of_edges = _pair_column_uses(reading, reading.pairs, preview)
    return [
        column_table("Node column" if preview.edge_columns else "Column", preview.node_columns, of_nodes),
        column_table("Edge column", preview.edge_columns, of_edges),
    ]


def _node_column_uses(reading: Reading) -> dict[str, str]:
    uses = {column: f"not used: {reason}" for column, reason in reading.unused.items()}
    uses |= dict.fromkeys(reading.carried, "kept, and never read")
    if (group := reading.roles.get("group")) in reading.unused:
        uses[group] = "keeps rows together in the split"
    uses |= _role_uses(reading, _NODE_ROLE_TITLES)
    for encoder in reading.encoders:
        role = uses.get(encoder.column)
        uses[encoder.column] = f"{role}; {encoder.description}" if role else encoder.description
    if reading.database:
        keys = [key for key in reading.database.keys if key.table == reading.database.table]
        uses |= {key.column: f"key to {key.target}" for key in keys}
    return uses


def _pair_column_uses(reading: Reading, pairing: Pairing, preview: Preview) -> tuple[dict[str, str], dict[str, str]]:
    """Return the uses of the nodes' columns and of the edges'. The model's own columns are worked out from those."""
    unused = {column: f"not used: {reason}" for column, reason in reading.unused.items()}
    tables = pairing.tables
    if tables is None:
        of_nodes = {column.name: "read at the ends" for column in preview.node_columns}
        of_edges = _role_uses(reading, _EDGE_ROLE_TITLES) | {str(pairing.time): "time"}
        return of_nodes | unused | _role_uses(reading, _NODE_ROLE_TITLES), unused | of_edges
    of_nodes = dict.fromkeys(tables.columns_read(tables.nodes), "read at the ends")
    of_nodes |= {str(tables.nodes.id): "id", str(tables.nodes.title): "display name"}
    of_edges = _node_column_uses(reading) | dict(zip(tables.ends, ("source", "target"), strict=True))
    if tables.edges.time:
        of_edges[tables.edges.time] = "time: an edge reads only earlier ones"
    for column in tables.columns_read(tables.edges):
        others = "earlier edges" if tables.edges.time else "other edges"
        of_edges[column] = "; ".join(filter(None, [of_edges.get(column), f"read in {others}"]))
    return unused | of_nodes, of_edges


def _edge_column_uses(reading: Reading) -> dict[str, str]:
    uses = {part.name: f"not used: {part.reason}" for part in reading.left_out if part.kind == "edge column"}
    uses |= {encoder.column: f"{encoder.description}, totalled" for encoder in reading.edge_encoders}
    return uses | _role_uses(reading, _EDGE_ROLE_TITLES)


def _role_uses(reading: Reading, titles: Mapping[str, str]) -> dict[str, str]:
    return {column: titles[role] for role, column in reading.roles.items() if role in titles}


def column_table(title: str, columns: Sequence[ColumnSample], uses: Mapping[str, str]) -> Component | None:
    """List columns with their examples, and with their `uses` if those are known."""
    if not columns:
        return None
    listed = list(columns)
    caption = None
    if len(columns) > _MOST_COLUMNS:
        # The last column stays, since that is where a wide table tends to have its label.
        listed = [*columns[: _MOST_COLUMNS - 1], columns[-1]]
        caption = html.Caption(f"and {counted(len(columns) - _MOST_COLUMNS, 'more column')}")

    titles = [title, "Read as", "Examples"] if uses else [title, "Examples"]
    rows = []
    for column in listed:
        cells = [html.Td(column.name)]
        if uses:
            cells.append(html.Td(uses.get(column.name, "not used")))
        cells.append(html.Td(html.Div([_example(text) for text in column.examples], className="examples")))
        rows.append(html.Tr(cells))
    head = html.Thead(html.Tr([html.Th(text) for text in titles]))
    return html.Table([caption, head, html.Tbody(rows)], className="columns")


def _example(text: str) -> Component:
    """A long text is cut short. A long number is abbreviated instead, since its beginning is another number."""
    if len(text) <= _LONGEST_EXAMPLE:
        return html.Span(text)
    if _NUMBER.fullmatch(text):
        return html.Span(f"≈ {Decimal(text):.6g}", title=text)
    if not any(character.isalpha() for character in text):
        return html.Span(text)
    return html.Span(f"{text[:_LONGEST_EXAMPLE]}…", title=text)
