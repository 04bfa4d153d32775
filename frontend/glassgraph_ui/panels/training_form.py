"""The form that trains on an upload: a method, its settings, a name and a button."""

import re
from collections.abc import Collection, Sequence
from typing import Any

from dash import dcc, html
from dash.development.base_component import Component

from glassgraph.schema import Inspection, MethodInfo

_LONGEST_STEM = 50
_MOST_COLUMNS = 1000
_TABLE_WORDS = ("node", "nodes", "edge", "edges")

SETTINGS = {
    "recipe": ("Recipe", {"paper": "as published"}),
    "layers": ("Steps that it looks", {"1": "1", "2": "2", "3": "3", "4": "4"}),
    "filter": ("Neighbours' columns", {"mean": "averaged together", "hops": "by distance"}),
    "neighbour_labels": ("Neighbours' known labels", {"true": "are features", "false": "are not read"}),
    "substructures": ("Molecules as", {"true": "substructures", "false": "atoms"}),
    "interactions": ("Pairs of columns", {"0": "none", "3": "at most 3", "20": "at most 20"}),
    "increasing": ("More never lowers the score", {}),
    "decreasing": ("More never raises the score", {}),
}
"""The methods' settings that the page offers: a title, and a label for each value. Without labels, it takes columns."""


def training_form(methods: Sequence[MethodInfo]) -> Component:
    """Draw the form, with the first method chosen. The button waits for a preview that can be trained on."""
    options = [
        {"value": method.name, "label": html.Span([html.Strong(method.title), html.Small(method.question)])}
        for method in methods
    ]
    choice = dcc.RadioItems(options, methods[0].name, id="method", className="methods")
    settings = html.Details(
        [html.Summary("Settings"), html.Div([_setting(name) for name in SETTINGS], className="fields")],
        id="settings",
    )
    name = dcc.Input(id="model-name", placeholder="automatic", autoComplete="off")
    train = html.Button("Train", id="train", className="primary", disabled=True)
    submit = html.Div([html.Label([html.Small("Name"), name]), train], className="submit")
    problems = [html.Div(id="method-problem"), html.Div(id="train-problem")]
    offered = dcc.Store(id="method-settings", data={method.name: method.settings for method in methods})
    return html.Div(
        [offered, *problems, choice, html.Div([settings, submit], className="train-row")], className="training"
    )


def _setting(name: str) -> Component:
    title, labels = SETTINGS[name]
    options: Any = [{"value": value, "label": label} for value, label in labels.items()]
    dropdown = dcc.Dropdown(options, id={"setting": name}, placeholder="automatic", searchable=False)
    if not labels:
        dropdown = dcc.Dropdown([], id={"setting": name}, placeholder="no column", multi=True)
    return html.Label([html.Small(title, className="clip"), dropdown], id={"setting-field": name})


def chosen_settings(values: Sequence[str | list[str] | None], known: Collection[str]) -> dict[str, Any]:
    """Return the settings that are chosen, without those that the method lacks, whose controls are hidden.

    Args:
        values: Those of the controls, in the order of `SETTINGS`.
        known: The names of the method's settings.
    """
    chosen = zip(SETTINGS, values, strict=True)
    return {name: value for name, value in chosen if value and name in known}


def ordered_columns(inspection: Inspection | None) -> list[str]:
    """Return the columns that a constraint can name: those of which there can be more or less."""
    if inspection is None or inspection.reading is None:
        return inspection.features[:_MOST_COLUMNS] if inspection else []
    return [encoder.column for encoder in inspection.reading.encoders if encoder.kind not in ("category", "text")]


def unfit_methods(methods: Sequence[MethodInfo], inspection: Inspection) -> dict[str, str]:
    """Say, for each method that does not fit the data, why not, and which methods do."""
    obstacles = {}
    for method in methods:
        if inspection.task not in method.tasks:
            obstacles[method.name] = f"{method.title} cannot do {str(inspection.task).replace('-', ' ')}."
        elif method.needs_edges and not inspection.edges:
            obstacles[method.name] = f"{method.title} explains by edges, and this data has none."
    fitting = " or ".join(method.title for method in methods if method.name not in obstacles)
    return {name: f"{obstacle} Choose {fitting}." for name, obstacle in obstacles.items()}


def free_name(files: Sequence[str], method: str, taken: Collection[str]) -> str:
    """Make a model's name from its first file's and its method's, with a number if that name is taken."""
    words = re.findall(r"[^\W_]+", files[0].split(".")[0])
    stem = "-".join(word for word in words if word.lower() not in _TABLE_WORDS)
    stem = stem[:_LONGEST_STEM].strip("-") or "my"
    name = f"{stem}-{method}"
    number = 1
    while name in taken:
        number += 1
        name = f"{stem}-{method}-{number}"
    return name
