"""The controls that override the reader's guesses. An empty one leaves the guess standing, and shows it.

A correction is a control's value: a text, or a list of them. `assets/commands.js` also sets one when a button with
`correction_button`'s attributes is clicked.
"""

import itertools
import json
import zoneinfo
from collections.abc import Iterable, Mapping
from typing import Any, Literal

from dash import dcc, html
from dash.development.base_component import Component

from glassgraph.schema import Preview, ReadOptions
from glassgraph.schema.databases import date_words
from glassgraph.schema.messages import Message
from glassgraph.schema.options import OPTIONS, Takes
from glassgraph_ui.panels.parts import aria, data

Correction = str | list[str] | None
Choices = dict[str, str]
"""What a control offers: each value, with its label."""

DataKind = Literal["graph", "edges", "links", "molecules", "database"]

# It stands for "no column", which no column's name can be taken for, since names are trimmed.
_NONE = " "
_MOST_KEYS_OFFERED = 5000
CONTROLS = OPTIONS


def _choices(option: str, preview: Preview, kind: DataKind) -> Choices:
    """Return what a control offers for this data."""
    control = OPTIONS[option]
    takes = "edge column" if kind in ("edges", "links") and option in _OF_A_PAIR else control.takes
    choices = {value: _value_label(option, value) for value in _named(takes, preview)}
    if option == "split" and kind == "molecules":
        choices = {"scaffold": "scaffold"} | choices
    if takes == "class" or (takes in ("node column", "edge column") and (option == "time" or not control.repeats)):
        choices[_NONE] = "(none)"
    return {**choices, **control.choices}


def _named(takes: Takes | None, preview: Preview) -> Iterable[str]:
    """List the things of one kind that an upload has."""
    tables = preview.database.tables if preview.database else []
    columns = {f"{table.name}.{column.name}": column for table in tables for column in table.columns}
    table_names = [table.name for table in tables]
    match takes:
        case "node column":
            return [column.name for column in preview.node_columns]
        case "edge column":
            return [column.name for column in preview.edge_columns]
        case "column":
            return [*(column.name for column in (*preview.node_columns, *preview.edge_columns)), *table_names, *columns]
        case "class" if preview.inspection:
            return preview.inspection.classes
        case "table":
            return table_names
        case "table or column":
            return [*table_names, *columns]
        case "date column":
            return [name for name, column in columns.items() if column.can_date]
        case "key":
            # Any column that can hold ids may point to any table that has them.
            sources = [name for name, column in columns.items() if column.kind != "date"]
            keys = (f"{source}={table.name}" for source in sources for table in tables if table.id)
            return itertools.islice(keys, _MOST_KEYS_OFFERED)
        case "date" if preview.database and preview.database.forecast:
            return [date_words(cut_off.date) for cut_off in reversed(preview.database.forecast.cut_offs)]
        case "zone" if tables:
            return sorted(zoneinfo.available_timezones())
    return []


_OF_EDGES = {"source", "target", "directed", "same_ids", "ground_truth", "layout"}
_OF_THE_LABEL = {"label", "task", "positive", "split"}
_OF_A_PAIR = {"label", "split", "group", "time", "outcome"}
_OF_TIME = {"time", "outcome", "known_after", "known", "dated_by", "zone", "active", "every", "val_from", "test_from"}
_OF_A_QUESTION = {"table", "predict", "within", "active", "every", "val_from", "test_from", "known"}
_NOT_FOR_LINKS = {"key", "smiles", "hydrogens", "ground_truth", "group", "carry", "allow", "merge_labels", "unlabelled"}
_IN_SIGHT: dict[DataKind, set[str]] = {
    "graph": {*_OF_THE_LABEL, "items", "source", "target", "ignore"},
    "edges": {"items", "label", "positive", "time", "outcome", "known_after", "source", "target"},
    "links": {"items", "time", "source", "target", "directed", "ignore"},
    "molecules": {*_OF_THE_LABEL, "smiles", "id", "name"},
    "database": {*_OF_THE_LABEL, "table", "key", "time", "known", "ignore"},
}
_WITHOUT_MEANING: dict[DataKind, set[str]] = {
    "graph": {*_OF_TIME, "key", "hydrogens"},
    "edges": {"table", "predict", "active", "every", "dated_by", "key", "smiles", "hydrogens", "ground_truth"},
    "links": {*_OF_THE_LABEL, *_OF_TIME, *_OF_A_QUESTION, *_NOT_FOR_LINKS},
    "molecules": {*_OF_EDGES, *_OF_TIME, *_OF_A_QUESTION, "key", "text", "items"},
    "database": {*_OF_EDGES, "smiles", "hydrogens"},
}


def data_kind(preview: Preview, corrections: Mapping[str, Correction]) -> DataKind:
    """Say what an upload is, as far as it could be read with these corrections."""
    if corrections.get("items") in ("edges", "links"):
        return "edges" if corrections["items"] == "edges" else "links"
    # Tables that could be a graph's are taken for a database's only once a table is chosen.
    if preview.database and (preview.database.table or not preview.edge_columns):
        return "database"
    if preview.inspection and preview.inspection.graphs is not None:
        return "molecules"
    return "graph"


def controls(saved: ReadOptions) -> list[Component]:
    """Draw the controls, set to the corrections that are kept with the upload."""
    fields = []
    for option, control in OPTIONS.items():
        correction = as_correction(getattr(saved, option))
        dropdown = dcc.Dropdown(
            options=offered(option, Preview(), correction),
            value=correction,
            id={"guess": option},
            multi=control.repeats,
            placeholder="…",
        )
        title = html.Small(control.title, className="clip")
        fields.append(
            html.Label([title, dropdown], id={"guess-field": option}, className=place(option, Preview(), "graph"))
        )
    return [html.Div(fields, className="fields"), html.Details(html.Summary("More"))]


def place(option: str, preview: Preview, kind: DataKind) -> str:
    """Return the CSS class that puts a control in sight, under "More", or away, for this kind of data."""
    if option in (_OF_A_QUESTION if preview.database and preview.database.forecast else _IN_SIGHT[kind]):
        return "in-sight"
    if option in _WITHOUT_MEANING[kind]:
        return "away"
    return "more"


def offered(option: str, preview: Preview, correction: Correction, kind: DataKind = "graph") -> list[Any]:
    """List a control's choices. Its correction is always among them, since Dash drops a value that is not."""
    choices = _choices(option, preview, kind)
    for value in _values(correction):
        choices.setdefault(value, _value_label(option, value))
    return [{"value": value, "label": label} for value, label in choices.items()]


def _value_label(option: str, value: str) -> str:
    if option == "key":
        column, _, target = value.rpartition("=")
        return f"{column} → {target or 'nothing'}"
    if option == "time" and value.endswith("."):
        return f"{value[:-1]} has none"
    return "(none)" if value == _NONE else value


def placeholder(option: str, preview: Preview) -> str:
    """Say what stands while a control is empty."""
    if option == "table" and preview.database:
        return preview.database.table or "choose a table"
    inspection = preview.inspection
    if inspection is None:
        return OPTIONS[option].unset
    guessed = dict.fromkeys(["source", "target", "id", "name", "ground_truth", "smiles", "group"], "none")
    guessed["split"] = "date" if preview.database and preview.database.dated else "chance"
    if inspection.reading:
        guessed |= {str(role): column for role, column in inspection.reading.roles.items()}
    if inspection.reading and (pairing := inspection.reading.pairs):
        guessed["time"] = (pairing.tables.edges.time if pairing.tables else pairing.time) or "none"
        if pairing.tables:
            guessed["source"], guessed["target"] = pairing.tables.ends
    guessed["label"] = inspection.label or "none"
    guessed["positive"] = inspection.positive or "none"
    guessed["directed"] = "directed" if inspection.directed else "undirected"
    if inspection.task:
        guessed["task"] = "classes" if inspection.classes else "a number"
    return guessed.get(option, OPTIONS[option].unset)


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
            options[option] = values if OPTIONS[option].repeats else values[0]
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
    if OPTIONS[option].repeats:
        correction = [*_values(corrections.get(option)), *_values(correction)]
    return correction_button(text, option, correction, **properties)


def corrections_made(corrections: Mapping[str, Correction]) -> list[Component]:
    """Draw a chip for each correction, which undoes it. Some of the controls are out of sight."""
    chips = []
    for option, correction in corrections.items():
        values = _values(correction)
        labels = {choice["value"]: choice["label"] for choice in offered(option, Preview(), correction)}
        for value in values:
            text = f"{OPTIONS[option].title}: {labels[value]}"
            content = [html.Span(text, className="clip"), "×"]
            others = [other for other in values if other != value] or None
            undo = aria(label=f"Undo {text}")
            chips.append(correction_button(content, option, others, className="chip", title="Undo", **undo))
    return chips


def in_page_words(message: Message) -> str:
    """Word a message with the titles of the controls that settle it. What no control sets is left out."""

    def spell(option: str, value: bool | str | None) -> str:
        title = f"“{OPTIONS[option].title}”"
        return title if value is None else f"{title}: {answer_label(option, value)}"

    on_this_page = [answer for answer in message.candidates if answer.option in OPTIONS]
    if message.candidates and not on_this_page:
        return message.text
    return message.model_copy(update={"candidates": on_this_page}).worded(spell)


def answer_label(option: str, value: bool | str) -> str:
    """Return a value as its control shows it."""
    (shown,) = _values(as_correction(value))
    return OPTIONS[option].choices.get(shown) or _value_label(option, shown)


def _values(correction: Correction) -> list[str]:
    if isinstance(correction, str):
        return [correction]
    return correction or []
