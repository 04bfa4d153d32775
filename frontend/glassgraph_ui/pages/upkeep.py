"""The Your data page for one model: the data that it answers on, how far that has drifted, and its threshold."""

import math
from collections.abc import Mapping
from typing import Any

from dash import html
from dash.development.base_component import Component

from glassgraph.schema import ColumnDrift, Drift, ModelInfo, Snapshot, Threshold, Uploads, counted, figure
from glassgraph_ui.address import Address
from glassgraph_ui.client import ApiError, route
from glassgraph_ui.page import Page
from glassgraph_ui.pages import your_data
from glassgraph_ui.panels import controls
from glassgraph_ui.panels.parts import aria, card, class_tag, heading, link, loading, notice, table, warnings
from glassgraph_ui.sections import Content
from glassgraph_ui.view import View
from glassgraph_ui.wording import data_size

_MOST_COLUMNS = 30
_MOST_CLASSES = 14
_THRESHOLD_GOALS = {"precision": "Precision, %", "alerts": "Number of alerts", "value": "Probability, %"}


def _frame(view: View) -> Component:
    info = view.info
    uploads = view.api.get(Uploads, None, "uploads")
    explore = link("Explore", Address(model=info.name), className="primary")
    about = html.Small(f"{info.title}, predicts {info.data.target}")
    title = html.Div([html.H1(info.name), about])
    sections = [html.Div([title, explore], className="heading"), _snapshot(view, uploads.read_only)]
    if _has_threshold(info):
        goal = controls.segments(view.address, "goal", _THRESHOLD_GOALS)
        wanted = controls.search_box(view.address, "wanted", "Wanted")
        chooser = html.Div(["Choose another by", goal, wanted], className="actions")
        proposed = html.Div(id="threshold-proposed", role="status")
        sections.append(html.Div([heading("Decision threshold"), loading("threshold-in-use"), chooser, proposed]))
    sections.append(html.Div([heading("Drift from the training data"), loading("drift")]))
    centre = card(html.Div(sections, className="upkeep scroll", tabIndex=0), "Upkeep of a model", "reading")
    return your_data.around(view, uploads, centre)


def _has_threshold(info: ModelInfo) -> bool:
    return info.data.positive is not None or len(info.data.classes) == 2


PAGE = Page(
    "data",
    "Your data",
    _frame,
    applies=lambda view: view.model_info and view.address.manage and not view.address.upload,
    has_model=False,
    sections=[*your_data.PAGE.sections],
)


def _snapshot(view: View, read_only: bool) -> Component:
    snapshot = view.get(Snapshot, "snapshot")
    size = data_size(view.info, snapshot.nodes, snapshot.edges, snapshot.graphs)
    path = route(view.info.name, "snapshot")
    here = view.address.link
    look: Any = {"id": "new-snapshot", "className": "dropping", "disabled": read_only}
    actions = [controls.command("Give it newer files", "POST", path, body="files", then=here, **look)]
    if snapshot.is_training_data:
        text = f"It answers on the data that it was trained on: {size}."
    else:
        taken = f", given on {snapshot.taken:%d %b %Y at %H:%M} UTC" if snapshot.taken else ""
        text = f"It answers on {', '.join(snapshot.files)}{taken}: {size}."
    if not snapshot.is_training_data and not read_only:
        question = "Forget the newer files, and answer on the training data again?"
        back = controls.command("Back to the training data", "DELETE", path, then=here, question=question)
        actions.append(html.Span(back, className="tools"))
    advice = "Newer files need the columns that it was trained on. It is not trained again, and they need no label."
    parts = [
        heading("Data"),
        html.P(text, id="snapshot"),
        *warnings(snapshot.warnings),
        html.Div(actions, className="actions"),
        html.Small(advice),
    ]
    return html.Div(parts, className="says")


@PAGE.section("drift", timing="at-rest")
def _drift(view: View) -> Content:
    drift = view.get(Drift, "drift")
    if drift.data_fingerprint == drift.training_fingerprint:
        return {"drift": notice("There is nothing to compare until the model is given newer files.")}
    findings = warnings(drift.findings) or [html.P("Nothing differs enough to be worth a look.")]
    return {"drift": [*findings, _predictions_table(drift), _columns_table(drift.columns)]}


def _predictions_table(drift: Drift) -> Component:
    classes = list(drift.training_predicted_shares)
    rows: list[list[Any]] = [["Items", f"{drift.training_items:,}", f"{drift.items:,} ({drift.new_items:,} new)"]]
    for name in classes[:_MOST_CLASSES]:
        shares = [drift.training_predicted_shares[name], drift.predicted_shares.get(name, 0)]
        title = html.Span(["Predicted as", class_tag(name, classes)], className="tag")
        rows.append([title, *(f"{share:.1%}" for share in shares)])
    if drift.mean_value is not None and drift.training_mean_value is not None:
        rows.append(["Mean prediction", figure(drift.training_mean_value), figure(drift.mean_value)])
    return table(["", "In training", "Now"], rows)


def _columns_table(columns: list[ColumnDrift]) -> Component | None:
    if not columns:
        return None
    rows = [
        [
            column.column,
            f"{column.blank_share:.1%} (was {column.training_blank_share:.1%})",
            _unknown(column.unknown, column.unknown_values),
            f"{column.out_of_range:,}",
        ]
        for column in columns[:_MOST_COLUMNS]
    ]
    return table(["Column", "Blank", "Unknown categories", "Out of range"], rows)


def _unknown(count: int, values: Mapping[str, int]) -> str:
    if not values:
        return f"{count:,}"
    return f"{count:,}, such as “{next(iter(values))}”"


@PAGE.section("threshold-in-use", timing="at-rest", when=_has_threshold)
def _threshold_in_use(view: View) -> Content:
    threshold = view.get(Threshold, "threshold")
    text = f"“{threshold.positive}” is predicted from a probability of {_probability(threshold)} up."
    return {"threshold-in-use": [html.P(f"{text} {_effect(threshold)}"), *warnings(threshold.warnings)]}


@PAGE.section("threshold-proposed", depends_on=("goal", "wanted"), timing="at-rest", when=_has_threshold)
def _proposed_threshold(view: View) -> Content:
    goal = view.address.goal
    if not view.address.wanted.strip():
        return {}
    threshold = view.get(Threshold, "threshold", **{goal: _wanted_value(goal, view.address.wanted.strip())})
    parts: list[Any] = [html.P(f"That is a threshold of {_probability(threshold)}. {_effect(threshold)}")]
    parts += warnings(threshold.warnings)
    if not view.info.own:
        download = html.A(
            "Download it", href=f"relay/{route(view.info.name, 'archive')}", download=f"{view.info.name}.zip"
        )
        parts.append(
            html.P(["This model is not yours to change. ", download, " and import that, to save a threshold."])
        )
    elif not threshold.in_use and not view.api.get(Uploads, None, "uploads").read_only:
        path = route(view.info.name, "threshold")
        then = view.address.replaced(wanted="").link
        look: Any = {"className": "primary"} | aria(label="Save this threshold")
        parts.append(controls.command("Save", "PUT", path, body={"value": threshold.threshold}, then=then, **look))
    return {"threshold-proposed": html.Div(parts, className="question says")}


def _wanted_value(goal: str, text: str) -> float:
    """Read a count of alerts, or a percentage as a share."""
    if goal == "alerts":
        if not text.isdecimal() or not 0 < int(text) < 10**9:
            raise ApiError("Give a whole number of alerts from 1 up, such as 50.")
        return int(text)
    try:
        percentage = float(text.removesuffix("%").replace(",", "."))
    except ValueError:
        percentage = math.nan
    if not 0 < percentage <= 100:
        raise ApiError("Give a percentage above 0 and up to 100, such as 90.")
    return percentage / 100


def _probability(threshold: Threshold) -> str:
    return f"{100 * threshold.threshold:.4g}%"


def _effect(threshold: Threshold) -> str:
    sentences = [f"It flags {threshold.alerts:,} of {threshold.items:,}."]
    if threshold.precision is None:
        sentences.append("It flags nothing in the validation part.")
    else:
        alerts = counted(threshold.validation_alerts, "alert")
        sentences.append(f"Of its {alerts} in the validation part, {threshold.precision:.0%} are right.")
    if threshold.recall is not None:
        sentences.append(f"It finds {threshold.recall:.0%} of the cases there.")
    return " ".join(sentences)
