"""The controls that override the reader's guesses. An empty one leaves the guess, and shows it."""

from collections.abc import Mapping
from typing import Any

from dash import dcc, html
from dash.development.base_component import Component

from glassgraph.schema import EDGE_ROLES, NODE_ROLES, Preview, ReadOptions

_TITLES = {
    "label": "Predict",
    "task": "As",
    "directed": "Edges are",
    "ignore": "Leave out",
    "positive": "Class to find",
    "split": "Split, or date to split by",
    "source": "Edge source",
    "target": "Edge target",
    "id": "Node id",
    "name": "Display name",
    "smiles": "SMILES",
    "hydrogens": "Hydrogens",
    "ground_truth": "Ground truth",
    "features": "Use only",
    "categorical": "Numbers that are codes",
    "header": "First row",
    "decimal": "Decimal mark",
    "day_first": "01/02/2024 is",
}
_OPEN = 8
_LISTS = ("ignore", "features", "categorical")
_FIXED = {
    "task": {"classification": "classes", "regression": "a number"},
    "directed": {"false": "undirected", "true": "directed"},
    "hydrogens": {"true": "are atoms", "false": "are left out"},
    "header": {"true": "names the columns", "false": "is data"},
    "decimal": {".": "point: 1.5", ",": "comma: 1,5"},
    "day_first": {"true": "1 February", "false": "2 January"},
}
# No column's name can be this, since names are trimmed.
_NONE = " "


def controls() -> list[Component]:
    fields = [
        html.Label([html.Small(title), dcc.Dropdown([], id={"guess": name}, multi=name in _LISTS, placeholder="…")])
        for name, title in _TITLES.items()
    ]
    more = html.Details([html.Summary("More"), html.Div(fields[_OPEN:], className="fields")])
    return [html.Div(fields[:_OPEN], className="fields"), more]


def offer(name: str, shown: Preview) -> tuple[list[dict[str, str]], str]:
    """A control's choices, and the guess that stands while it is empty."""
    read = shown.inspection
    if name in _FIXED:
        known = {"task": read.task and read.task.split("-")[1], "directed": str(read.directed).lower()} if read else {}
        guess = _FIXED[name].get(known.get(name) or "", "guessed")
        return [{"value": value, "label": label} for value, label in _FIXED[name].items()], guess
    if name == "positive":
        classes = [{"value": one, "label": one} for one in (read.classes if read else ())]
        return [*classes, {"value": _NONE, "label": "(none)"}], (read.positive if read else None) or "none"
    columns = shown.edge_columns if name in EDGE_ROLES else shown.node_columns
    if name in _LISTS:
        columns = list({column.name: column for column in (*columns, *shown.edge_columns)}.values())
    choices = [{"value": column.name, "label": column.name} for column in columns]
    if name not in (*NODE_ROLES, *EDGE_ROLES):
        return choices, "all that fit" if name == "features" else "none"
    roles: Mapping[Any, str] = read.reading.roles if read and read.reading else {}
    none = [] if name in ("source", "target") else [{"value": _NONE, "label": "(none)"}]
    return choices + none, roles.get(name, "none")


def options(chosen: Mapping[str, Any]) -> ReadOptions:
    return ReadOptions.model_validate(
        {name: "" if value == _NONE else value for name, value in chosen.items() if value}
    )
