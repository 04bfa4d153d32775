"""The form that trains on an upload: a method, a name and a button."""

import re
from collections.abc import Collection, Sequence

from dash import dcc, html
from dash.development.base_component import Component

from glassgraph.schema import MethodInfo

_LONGEST_STEM = 50
_TABLE_WORDS = ("node", "nodes", "edge", "edges")


def training_form(methods: Sequence[MethodInfo]) -> Component:
    """Draw the form, with the first method chosen. The button waits for a preview that can be trained on."""
    options = [
        {"value": method.name, "label": html.Span([html.Strong(method.title), html.Small(method.question)])}
        for method in methods
    ]
    choice = dcc.RadioItems(options, methods[0].name, id="method", className="methods")
    name = dcc.Input(id="model-name", placeholder="automatic", autoComplete="off")
    train = html.Button("Train", id="train", className="primary", disabled=True)
    submit = html.Div([html.Label([html.Small("Name"), name]), train], className="submit")
    return html.Div(
        [
            html.Div(id="method-problem"),
            html.Div(id="train-problem"),
            html.Div([choice, submit], className="train-row"),
        ],
        className="training",
    )


def unfit_methods(methods: Sequence[MethodInfo], task: str) -> dict[str, str]:
    """Say, for each method that cannot do a task, that it cannot, and which can."""
    able = " or ".join(method.title for method in methods if task in method.tasks)
    return {
        method.name: f"{method.title} cannot do {task.replace('-', ' ')}. Choose {able}."
        for method in methods
        if task not in method.tasks
    }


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
