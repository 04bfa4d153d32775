"""Menus that build a question about the future, and set the controls `predict` and `within` to it."""

from typing import Any

from dash import Dash, Input, Output, State, dcc, html, set_props
from dash.development.base_component import Component

from glassgraph.schema import Preview
from glassgraph.schema.databases import COMPARISONS, OUTCOME_FUNCTIONS, Database
from glassgraph.schema.options import OPTIONS
from glassgraph_ui.panels import guesses
from glassgraph_ui.panels.parts import field, notice

_PARTS = ("measure", "column", "operator", "value", "test", "number", "within")
_THE_NUMBER = "number"


def question_form(preview: Preview) -> Component | None:
    """Draw the menus, if dated rows lead to the chosen table's rows, or to the nodes of a table of edges."""
    tables = _tables(preview)
    if not tables:
        return None
    measures = {f"count({table}": f"number of {table}" for table in tables}
    for table, columns in tables.items():
        for function, word in list(OUTCOME_FUNCTIONS.items())[1:]:
            measures |= {f"{function}({table}.{column}": f"{word} {column} of {table}" for column in columns[0]}
    conditions = {f"{table}.{name}": f"{table}.{name}" for table, columns in tables.items() for name in columns[1]}
    operators = {str(operator): f"is {words}".strip() for operator, words in COMPARISONS.items()}
    fields = [
        field("What to predict", _menu("measure", measures, next(iter(measures))), "wide"),
        field("In the next", _menu("within", dict(OPTIONS["within"].choices), "90d")),
        field("Comparison", _menu("test", operators | {_THE_NUMBER: "none: the number itself"}, "=")),
        field("Number", _box("number", "0")),
        field("Only rows whose", _menu("column", conditions, None), "wide"),
        field("Comparison", _menu("operator", operators, "=")),
        field("Value", _box("value", "")),
        html.Button("Ask", id="future-ask", className="primary"),
    ]
    is_asked = bool(preview.database and preview.database.forecast)
    has_label = bool(preview.inspection and preview.inspection.label)
    summary = html.Summary("Change the question" if is_asked else "Ask a question about the future")
    parts = [summary, html.Div(fields, className="menus"), html.Div(id="future-problem")]
    return html.Details(parts, open=not has_label, className="future")


def register(app: Dash) -> None:
    """Add the callbacks of the button, and of the controls that take any text."""
    for option in (name for name, own in OPTIONS.items() if own.takes in ("question", "duration", "date")):
        _offer_what_is_typed(app, option)

    @app.callback(
        Output("future-problem", "children"),
        Input("future-ask", "n_clicks"),
        *(State(f"future-{part}", "value") for part in _PARTS),
        prevent_initial_call=True,
    )
    def ask(clicks: int | None, *chosen: str | None) -> Component | None:
        measure, column, operator, value, test, number, within = (text or "" for text in chosen)
        if not clicks:
            return None
        if column and not value.strip():
            return notice(f"Give the value to compare {column} with.", "error")
        where = f" where {column} {operator} '{value.strip()}'" if column else ""
        question = f"{measure}{where})" if test == _THE_NUMBER else f"{measure}{where}) {test} {number.strip()}"
        for option, correction in {"predict": question, "within": within, "label": None}.items():
            choices = guesses.offered(option, Preview(), correction)
            set_props({"guess": option}, {"options": choices, "value": correction})
        return None


def _offer_what_is_typed(app: Dash, option: str) -> None:
    control = {"guess": option}

    @app.callback(Input(control, "search_value"), State(control, "value"), prevent_initial_call=True)
    def offer(typed: str | None, value: str | None) -> None:
        if typed:
            set_props(control, {"options": guesses.offered(option, Preview(), list(filter(None, [typed, value])))})


def _tables(preview: Preview) -> dict[str, tuple[list[str], list[str]]]:
    """Return the tables that can be asked about, each with its columns of numbers, and all that can be compared."""
    database = preview.database
    if database and database.table:
        tables = [table for table in map(database.table_named, _leading_to(database)) if table.is_dated]
        return {
            table.name: (
                [column.name for column in table.columns if column.kind == "number"],
                [column.name for column in table.columns if column.kind != "unused" and column.name != table.id],
            )
            for table in tables
        }
    reading = preview.inspection.reading if preview.inspection else None
    if reading is None or reading.edge_table is None or preview.node_columns:
        return {}
    kinds = {encoder.column: encoder.kind for encoder in reading.edge_encoders}
    numbers = [column for column, kind in kinds.items() if kind == "number"]
    return {reading.edge_table.partition(".")[0]: (numbers, list(kinds))} if kinds else {}


def _leading_to(database: Database) -> list[str]:
    """List the tables whose keys lead to the predicted one, the nearest first."""
    reached = [database.table or ""]
    for name in reached:
        reached += dict.fromkeys(key.table for key in database.keys if key.target == name and key.table not in reached)
    return reached[1:]


# The preview is drawn again after each correction, so the controls keep their values themselves.
_KEPT: dict[str, Any] = {"persistence": True, "persistence_type": "memory"}


def _menu(part: str, choices: dict[str, str], value: str | None) -> Component:
    options: Any = [{"value": key, "label": label} for key, label in choices.items()]
    is_optional = value is None
    return dcc.Dropdown(options, value, id=f"future-{part}", clearable=is_optional, placeholder="all rows", **_KEPT)


def _box(part: str, value: str) -> Component:
    return dcc.Input(value, id=f"future-{part}", type="text", **_KEPT)
