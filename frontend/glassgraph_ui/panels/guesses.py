"""The controls that override the reader's guesses. An empty one leaves the guess standing, and shows it.

A correction is a control's value: a text, or a list of them. `assets/your_data.js` also sets one when a button with
`correction_button`'s attributes is clicked.
"""

import itertools
import json
import re
import zoneinfo
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Literal

from dash import dcc, html
from dash.development.base_component import Component

from glassgraph.schema import ColumnSample, DatabaseTable, Preview, ReadOptions
from glassgraph_ui.panels.parts import aria, data

Correction = str | list[str] | None
Choices = dict[str, str]
"""What a control offers: each value, with its label."""

DataKind = Literal["graph", "molecules", "database"]

# It stands for "no column", which no column's name can be taken for, since names are trimmed.
_NONE = " "
_NONE_CHOICE = {_NONE: "(none)"}
_MOST_KEYS_OFFERED = 5000
_ENCODINGS = {
    "utf-8": "UTF-8",
    "utf-16": "UTF-16",
    "cp1252": "Western European (cp1252)",
    "cp1250": "Central European (cp1250)",
    "cp1251": "Cyrillic (cp1251)",
    "koi8-r": "Cyrillic (KOI8-R)",
    "cp1253": "Greek (cp1253)",
    "cp1254": "Turkish (cp1254)",
    "cp1255": "Hebrew (cp1255)",
    "cp1256": "Arabic (cp1256)",
    "cp1257": "Baltic (cp1257)",
    "cp1258": "Vietnamese (cp1258)",
    "cp874": "Thai (cp874)",
    "cp932": "Japanese (Shift JIS)",
    "gb18030": "Chinese (GB 18030)",
    "big5": "Chinese (Big5)",
    "cp949": "Korean (cp949)",
    "mac-roman": "Mac Roman",
}
# A quoted name, which is the user's own text; or a run of flags, each perhaps with its value.
_FLAG = r"--[a-z]+(?:-[a-z]+)*(?: (?:''|[.,](?=[ .]|$)|[A-Z][A-Z.=]*[A-Z]\b))?"
_QUOTED_OR_FLAGS = re.compile(rf"(?<!\w)'[^']*'(?!\w)|(?P<flags>{_FLAG}(?:(?:,| and| or|/) ?{_FLAG})*)")


@dataclass(frozen=True)
class Control:
    """The drop-down list for one field of `ReadOptions`.

    Attributes:
        choices: What it offers, given the preview.
        flags: The command line's flags for the same option, which the reader's messages name.
        unset: What it shows while it is empty, unless the preview says what was guessed.
        several: Whether it takes a list.
    """

    title: str
    choices: Callable[[Preview], Choices]
    flags: tuple[str, ...]
    unset: str = "guessed"
    several: bool = False


def _names(*tables: list[ColumnSample]) -> Choices:
    return {column.name: column.name for columns in tables for column in columns}


def _node_columns(preview: Preview) -> Choices:
    return _names(preview.node_columns)


def _node_column_or_none(preview: Preview) -> Choices:
    return _names(preview.node_columns) | _NONE_CHOICE


def _edge_columns(preview: Preview) -> Choices:
    return _names(preview.edge_columns)


def _edge_column_or_none(preview: Preview) -> Choices:
    return _names(preview.edge_columns) | _NONE_CHOICE


def _all_columns(preview: Preview) -> Choices:
    return _names(preview.node_columns, preview.edge_columns)


def _classes(preview: Preview) -> Choices:
    classes = preview.inspection.classes if preview.inspection else {}
    return {name: name for name in classes} | _NONE_CHOICE


def _splits(preview: Preview) -> Choices:
    choices = _node_column_or_none(preview)
    if data_kind(preview) == "molecules":
        return {"scaffold": "scaffold"} | choices
    return choices


def _tables(preview: Preview) -> Choices:
    return {table.name: table.name for table in _database_tables(preview)}


def _keys(preview: Preview) -> Choices:
    """Any column that can hold ids may point to any table that has them."""
    tables = _database_tables(preview)
    targets = [table.name for table in tables if table.id]
    columns = [f"{table.name}.{column.name}" for table in tables for column in table.columns if column.kind != "date"]
    pairs = itertools.islice(itertools.product(columns, targets), _MOST_KEYS_OFFERED)
    keys = [f"{column}={target}" for column, target in pairs]
    return {key: _value_label("key", key) for key in keys}


def _times(preview: Preview) -> Choices:
    tables = _database_tables(preview)
    columns = [f"{table.name}.{column.name}" for table in tables for column in table.columns if column.can_date]
    return {column: column for column in columns}


def _tables_and_columns(preview: Preview) -> Choices:
    columns = [f"{table.name}.{column.name}" for table in _database_tables(preview) for column in table.columns]
    return _tables(preview) | {column: column for column in columns}


def _any_columns(preview: Preview) -> Choices:
    """A database's other tables and their columns can be named too."""
    return _all_columns(preview) | _tables_and_columns(preview)


def _zones(preview: Preview) -> Choices:
    return {zone: zone for zone in sorted(zoneinfo.available_timezones())} if preview.database else {}


def _database_tables(preview: Preview) -> list[DatabaseTable]:
    return preview.database.tables if preview.database else []


def _fixed(choices: Choices) -> Callable[[Preview], Choices]:
    return lambda _: choices


def _switch(if_true: str, if_false: str) -> Callable[[Preview], Choices]:
    return _fixed({"true": if_true, "false": if_false})


_TASKS = {"classification": "classes", "regression": "a number"}
_LAYOUTS = {"table": "a row for each edge", "adjacency-list": "each node's neighbours", "adjacency-matrix": "a matrix"}

CONTROLS = {
    "table": Control("Database: rows of", _tables, ("--table",), "none"),
    "label": Control("Predict", _node_column_or_none, ("--label",)),
    "task": Control("As", _fixed(_TASKS), ("--task",)),
    "positive": Control("Class to find", _classes, ("--positive",)),
    "split": Control("Split by", _splits, ("--split",)),
    "key": Control("Keys", _keys, ("--key",), "as drawn", several=True),
    "time": Control("Dates", _times, ("--time",), "as drawn", several=True),
    "known": Control("Never changed", _tables_and_columns, ("--known",), "none", several=True),
    "dated_by": Control("Passes its date on", _tables, ("--dated-by",), "none", several=True),
    "zone": Control("Time zone", _zones, ("--zone",), "none"),
    "source": Control("Edge source", _edge_columns, ("--source",)),
    "target": Control("Edge target", _edge_columns, ("--target",)),
    "ignore": Control("Leave out", _any_columns, ("--ignore",), "none", several=True),
    "text": Control("Free text", _node_columns, ("--text",), "none", several=True),
    "smiles": Control("SMILES", _node_column_or_none, ("--smiles",)),
    "directed": Control("Edges are", _switch("directed", "undirected"), ("--directed", "--undirected")),
    "id": Control("Id", _node_column_or_none, ("--id",)),
    "name": Control("Display name", _node_column_or_none, ("--name",)),
    "same_ids": Control(
        "Equal ids in two tables",
        _switch("are one node", "are different things"),
        ("--same-ids", "--separate-ids"),
    ),
    "features": Control("Use only", _all_columns, ("--feature",), "all that fit", several=True),
    "allow": Control("Is no leak", _any_columns, ("--allow",), "none", several=True),
    "carry": Control("Keep, but do not read", _any_columns, ("--carry",), "none", several=True),
    "group": Control("Keep rows together by", _node_column_or_none, ("--group",)),
    "categorical": Control("Numbers that are codes", _all_columns, ("--categorical",), "none", several=True),
    "unlabelled": Control("Means no label", _classes, ("--unlabelled",), "NA and its like", several=True),
    "ground_truth": Control("Ground truth", _edge_column_or_none, ("--ground-truth",)),
    "hydrogens": Control(
        "Hydrogens",
        _switch("are atoms", "are left out"),
        ("--hydrogens", "--no-hydrogens"),
        "are atoms",
    ),
    "header": Control("First row", _switch("names the columns", "is data"), ("--header", "--no-header")),
    "layout": Control("The file lists", _fixed(_LAYOUTS), ("--layout",)),
    "encoding": Control("Text encoding", _fixed(_ENCODINGS), ("--encoding",)),
    "decimal": Control("Decimal mark", _fixed({".": "point: 1.5", ",": "comma: 1,5"}), ("--decimal",)),
    "day_first": Control("01/02/2024 is", _switch("1 February", "2 January"), ("--day-first", "--month-first")),
}
"""The control of each field of `ReadOptions`, in the order in which the page shows them."""


_OF_EDGES = {"source", "target", "directed", "same_ids", "ground_truth", "layout"}
_OF_THE_LABEL = {"label", "task", "positive", "split"}
_OF_TIME = {"time", "known", "dated_by", "zone"}
_IN_SIGHT: dict[DataKind, set[str]] = {
    "graph": {*_OF_THE_LABEL, "source", "target", "ignore", "text"},
    "molecules": {*_OF_THE_LABEL, "smiles", "id", "name"},
    "database": {*_OF_THE_LABEL, "table", "key", "time", "known", "ignore"},
}
_WITHOUT_MEANING: dict[DataKind, set[str]] = {
    "graph": {*_OF_TIME, "key", "hydrogens"},
    "molecules": {*_OF_EDGES, *_OF_TIME, "table", "key", "text"},
    "database": {*_OF_EDGES, "smiles", "hydrogens"},
}


def data_kind(preview: Preview) -> DataKind:
    """Say what an upload is, as far as it could be read."""
    # Tables that could be a graph's are taken for a database's only once a table is chosen.
    if preview.database and (preview.database.table or not preview.edge_columns):
        return "database"
    if preview.inspection and preview.inspection.graphs is not None:
        return "molecules"
    return "graph"


def controls(saved: ReadOptions) -> list[Component]:
    """Draw the controls, set to the corrections that are kept with the upload."""
    fields = []
    for option, control in CONTROLS.items():
        correction = as_correction(getattr(saved, option))
        dropdown = dcc.Dropdown(
            options=offered(option, Preview(), correction),
            value=correction,
            id={"guess": option},
            multi=control.several,
            placeholder="…",
        )
        title = html.Small(control.title, className="clip")
        fields.append(html.Label([title, dropdown], id={"guess-field": option}, className=place(option, Preview())))
    return [html.Div(fields, className="fields"), html.Details(html.Summary("More"))]


def place(option: str, preview: Preview) -> str:
    """Return the CSS class that puts a control in sight, under "More", or away, for this kind of data."""
    kind = data_kind(preview)
    if option in _IN_SIGHT[kind]:
        return "in-sight"
    if option in _WITHOUT_MEANING[kind]:
        return "away"
    return "more"


def offered(option: str, preview: Preview, correction: Correction) -> list[Any]:
    """List a control's choices. Its correction is always among them, since Dash drops a value that is not."""
    choices = dict(CONTROLS[option].choices(preview))
    for value in _values(correction):
        choices.setdefault(value, _value_label(option, value))
    return [{"value": value, "label": label} for value, label in choices.items()]


def _value_label(option: str, value: str) -> str:
    if option == "key":
        column, _, target = value.rpartition("=")
        return f"{column} → {target or 'nothing'}"
    if option == "time" and value.endswith("."):
        return f"{value[:-1]} has none"
    return _NONE_CHOICE.get(value, value)


def placeholder(option: str, preview: Preview) -> str:
    """Say what stands while a control is empty."""
    if option == "table" and preview.database:
        return preview.database.table or "choose a table"
    inspection = preview.inspection
    if inspection is None:
        return CONTROLS[option].unset
    guessed = dict.fromkeys(["source", "target", "id", "name", "ground_truth", "smiles", "group"], "none")
    guessed["split"] = "date" if preview.database and preview.database.dated else "chance"
    if inspection.reading:
        guessed |= {str(role): column for role, column in inspection.reading.roles.items()}
    guessed["label"] = inspection.label or "none"
    guessed["positive"] = inspection.positive or "none"
    guessed["directed"] = "directed" if inspection.directed else "undirected"
    if inspection.task:
        guessed["task"] = "classes" if inspection.classes else "a number"
    return guessed.get(option, CONTROLS[option].unset)


def as_correction(value: bool | str | list[str] | None) -> Correction:
    """Turn the value of an option into that of its control."""
    if value is None:
        return None
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, list):
        return [entry or _NONE for entry in value]
    return value or _NONE


def read_options(corrections: Mapping[str, Correction]) -> ReadOptions:
    """Turn the controls' values into options."""
    options: dict[str, str | list[str]] = {}
    for option, correction in corrections.items():
        values = ["" if value == _NONE else value for value in _values(correction)]
        if values:
            options[option] = values if CONTROLS[option].several else values[0]
    return ReadOptions.model_validate(options)


def correction_button(text: Any, option: str, correction: Correction, **properties: Any) -> Component:
    """Draw a button that sets a control."""
    choices = offered(option, Preview(), correction)
    change = json.dumps({"option": option, "value": correction, "options": choices})
    return html.Button(text, **data(correct=change), **properties)


def answer_button(
    text: str, option: str, value: bool | str, corrections: Mapping[str, Correction], **properties: Any
) -> Component:
    """Draw a button that gives an option a value. To an option that takes several, the value is added."""
    correction = as_correction(value)
    if CONTROLS[option].several:
        correction = [*_values(corrections.get(option)), *_values(correction)]
    return correction_button(text, option, correction, **properties)


def corrections_made(corrections: Mapping[str, Correction]) -> list[Component]:
    """Draw a chip for each correction, which undoes it. Some of the controls are out of sight."""
    chips = []
    for option, correction in corrections.items():
        values = _values(correction)
        if not values:
            continue
        labels = {choice["value"]: choice["label"] for choice in offered(option, Preview(), correction)}
        text = f"{CONTROLS[option].title}: {', '.join(labels[value] for value in values)}"
        content = [html.Span(text, className="clip"), "×"]
        undo = aria(label=f"Undo {text}")
        chips.append(correction_button(content, option, None, className="chip", title="Undo", **undo))
    return chips


def in_page_words(message: str) -> str:
    """Name the page's controls where a message of the reader names the command line's flags."""
    titles = {flag: control.title for control in CONTROLS.values() for flag in control.flags}

    def replace(match: re.Match[str]) -> str:
        flags = re.findall(r"--[a-z-]+", match["flags"] or "")
        if not flags or not set(flags) <= set(titles):
            return match[0]
        return " and ".join(dict.fromkeys(f"“{titles[flag]}”" for flag in flags))

    return _QUOTED_OR_FLAGS.sub(replace, message)


def _values(correction: Correction) -> list[str]:
    if isinstance(correction, str):
        return [correction]
    return correction or []
