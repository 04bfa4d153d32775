"""How an upload is read, and the form that trains on it."""

import re
from collections.abc import Collection, Sequence
from itertools import chain, count
from typing import Any

from dash import dcc, html
from dash.development.base_component import Component

from glassgraph.schema import ColumnSample, Inspection, MethodInfo, Preview, counted
from glassgraph_ui.panels.parts import class_tag, data, heading, notice

_COLUMNS, _CLASSES = 60, 14
# The reader's messages name the command line's flags. Here the controls above do the same.
_FLAGS = re.compile(r"with --[a-z-]+(?: (?:[.,]|''))?(?:(?:,| and| or) --[a-z-]+(?: [.,])?)*")


def welcome() -> list[Component]:
    nodes = "id,age,plan,label\nA17,31,basic,stayed\nA18,54,plus,left"
    return [
        html.Div(
            [
                html.H1("Explain a graph of your own"),
                html.P(
                    "Upload a table of nodes and a table of edges, or one graph file. "
                    "You will see how it is read, can correct that, and train with one click."
                ),
                html.Div([html.Pre(nodes), html.Pre("source,target\nA17,A18\nA18,A42")], className="samples"),
                html.P(
                    "Tables: CSV, TSV, text, xlsx or Parquet. Graphs: GraphML, GML, GEXF, "
                    "node-link or Cytoscape JSON, "
                    "or a set in TU layout. Molecules: a table of SMILES, or SDF. Any of them may be zipped. "
                    "The files stay on the machine that runs glassgraph.",
                    className="muted",
                ),
                html.Button("Try the example tables", className="primary", **data(command="example")),
            ],
            className="welcome",
        )
    ]


def preview(shown: Preview) -> list[Any]:
    read = shown.inspection
    if read is None:
        return [notice(_for_page(shown.problem or ""), "error"), _columns("Columns", shown.node_columns, {})]
    uses: dict[str, str] = {}
    roles = read.reading.roles if read.reading else {}
    if read.reading:
        uses = {column: f"not used: {why}" for column, why in read.reading.unused.items()}
        uses |= {encoder.column: encoder.description for encoder in read.reading.encoders}
    of_edges = {roles[role]: role.replace("_", " ") for role in ("source", "target", "ground_truth") if role in roles}
    of_edges |= {
        one.column: f"{one.description}, totalled" for one in (read.reading.edge_encoders if read.reading else ())
    }
    uses |= {
        roles[role]: title
        for role, title in (
            ("id", "id"),
            ("name", "display name"),
            ("split", "split"),
            ("smiles", "molecule"),
            ("label", "label, to predict"),
        )
        if role in roles
    }
    return [
        heading("How it is read"),
        *_figures(read),
        *(notice(_for_page(warning), "warning") for warning in read.warnings),
        _columns("Node column", shown.node_columns, uses),
        _columns("Edge column", shown.edge_columns, of_edges),
    ]


def _for_page(message: str) -> str:
    return _FLAGS.sub("with the controls above", message)


def _figures(read: Inspection) -> list[Component]:
    classes = list(read.classes)
    facts = {"graphs": read.graphs, "nodes": read.nodes, f"{'' if read.directed else 'un'}directed edges": read.edges}
    facts |= {
        "features": len(read.features),
        **{f"{part} rows": rows for part, rows in read.split.items() if read.task},
    }
    members = [
        html.Span([class_tag(name, classes), html.Span(f"{rows:,}", className="muted")], className="tag")
        for name, rows in list(read.classes.items())[:_CLASSES]
    ]
    more = [html.Span(f"and {len(classes) - _CLASSES} more")] * (len(classes) > _CLASSES)
    figures = [
        html.Div([html.Strong(f"{value:,}"), html.Small(name)]) for name, value in facts.items() if value is not None
    ]
    return [html.Div(figures, className="figures"), html.Div(members + more, className="chips members")]


def _columns(title: str, columns: Sequence[ColumnSample], uses: dict[str, str]) -> Component | None:
    if not columns:
        return None
    listed = columns if len(columns) <= _COLUMNS else [*columns[: _COLUMNS - 1], columns[-1]]
    rows = [
        html.Tr(
            [
                html.Td(one.name),
                html.Td(uses.get(one.name, "not used" if uses else "")),
                html.Td(", ".join(one.examples), className="muted"),
            ]
        )
        for one in listed
    ]
    hidden = (
        html.Caption(f"and {counted(len(columns) - len(listed), 'more column')}") if listed is not columns else None
    )
    head = html.Thead(html.Tr([html.Th(name) for name in (title, "Read as", "Examples")]))
    return html.Table([hidden, head, html.Tbody(rows)], className="columns")


def training_form() -> Component:
    name = html.Label([html.Small("Name"), dcc.Input(id="model-name", placeholder="automatic", autoComplete="off")])
    train = html.Button("Train", id="train", className="primary", disabled=True)
    row = html.Div([dcc.RadioItems([], id="method", className="methods"), name, train], className="train-row")
    return html.Div([html.Div(id="train-problem"), row], className="training")


def method_options(methods: Sequence[MethodInfo], able: Collection[str]) -> list[dict[str, Any]]:
    return [
        {
            "value": method.name,
            "label": html.Span([html.Strong(method.title), html.Small(method.question)]),
            "disabled": method.name not in able,
        }
        for method in methods
    ]


def free_name(files: Sequence[str], method: str, taken: Collection[str]) -> str:
    words = re.findall(r"[^\W_]+", files[0].split(".")[0] if files else "")
    stem = "-".join(word for word in words if word.lower() not in ("node", "nodes", "edge", "edges"))[:50].strip("-")
    first = f"{stem or 'my'}-{method}"
    return next(name for name in chain([first], (f"{first}-{k}" for k in count(2))) if name not in taken)
