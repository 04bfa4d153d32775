"""A trained model's upkeep: the data that it answers on, how far that has drifted, and its decision threshold."""

from collections.abc import Mapping
from typing import Any
from urllib.parse import urlencode

from dash import dcc, html
from dash.development.base_component import Component

from glassgraph.schema import ColumnDrift, Drift, ModelInfo, Snapshot, Threshold, counted, figure
from glassgraph_ui.address import Address
from glassgraph_ui.panels.holdings import command_button, refilled_panel
from glassgraph_ui.panels.parts import aria, class_tag, data, field, heading, link, notice, table, warnings
from glassgraph_ui.wording import data_size

_MOST_COLUMNS = 30
_MOST_CLASSES = 14
_THRESHOLD_GOALS = {"precision": "Precision, %", "alerts": "Number of alerts", "value": "Probability, %"}


def upkeep_panels(info: ModelInfo, snapshot: Snapshot, read_only: bool) -> list[Any]:
    """Lay out a model's upkeep. The page's callbacks fill in the drift and the threshold."""
    explore = link("Explore", Address(model=info.name), className="primary")
    about = html.Small(f"{info.title}, predicts {info.data.target}")
    title = html.Div([html.H1(info.name, className="clip"), about], className="clip")
    sections = [html.Div([title, explore], className="heading"), _snapshot(info, snapshot, read_only)]
    if info.data.positive is not None:
        sections.append(_threshold_form())
    sections.append(html.Div([heading("Drift from the training data"), *refilled_panel("drift", "Comparing…")]))
    return [html.Div(sections, className="upkeep scroll", tabIndex=0)]


def _snapshot(info: ModelInfo, snapshot: Snapshot, read_only: bool) -> Component:
    size = data_size(info, snapshot.nodes, snapshot.edges, snapshot.graphs)
    send = data(send=f"upload/snapshot?{urlencode({'model': info.name})}", status="snapshot-status")
    actions: list[Component] = [
        html.Button("Give it newer files", id="new-snapshot", className="dropping", disabled=read_only, **send)
    ]
    if snapshot.is_training_data:
        text = f"It answers on the data that it was trained on: {size}."
    else:
        taken = f", given on {snapshot.taken:%d %b %Y at %H:%M} UTC" if snapshot.taken else ""
        text = f"It answers on {', '.join(snapshot.files)}{taken}: {size}."
    if not snapshot.is_training_data and not read_only:
        question = "Forget the newer files, and answer on the training data again?"
        back = command_button("Back to the training data", "drop-snapshot", info.name, f"for {info.name}", question)
        actions.append(html.Span(back, className="tools"))
    advice = "Newer files need the columns that it was trained on. It is not trained again, and they need no label."
    parts = [
        heading("Data"),
        html.P(text, id="snapshot"),
        *warnings(snapshot.warnings),
        html.Div(actions, className="actions"),
        html.Small(advice),
        html.Div(id="snapshot-status", role="status"),
    ]
    return html.Div(parts)


def drift_panel(drift: Drift) -> list[Any]:
    """Say what differs from the training data, and give the figures."""
    if drift.data_fingerprint == drift.training_fingerprint:
        return [notice("There is nothing to compare until the model is given newer files.")]
    findings = warnings(drift.findings) or [html.P("Nothing differs enough to be worth a look.")]
    return [*findings, _predictions_table(drift), _columns_table(drift.columns)]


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


def _threshold_form() -> Component:
    options: Any = [{"value": goal, "label": title} for goal, title in _THRESHOLD_GOALS.items()]
    goal = dcc.RadioItems(options, "precision", id="threshold-goal", className="segments")
    wanted = dcc.Input(id="threshold-wanted", inputMode="numeric", autoComplete="off", debounce=0.3)
    chooser = html.Div(["Choose another by", goal, field("Wanted", wanted, "inline")], className="actions")
    parts = [heading("Decision threshold"), *refilled_panel("threshold-in-use", "Loading…"), chooser]
    return html.Div([*parts, html.Div(id="threshold-proposed", role="status")])


def threshold_in_use(threshold: Threshold) -> list[Any]:
    """Say from which probability up the model flags, and how well that does."""
    text = f"“{threshold.positive}” is predicted from a probability of {_probability(threshold)} up."
    return [html.P(f"{text} {_effect(threshold)}"), *warnings(threshold.warnings)]


def proposed_threshold(threshold: Threshold, can_save: bool) -> list[Any]:
    """Say what another threshold would do, with the button that saves it."""
    parts: list[Any] = [html.P(f"That is a threshold of {_probability(threshold)}. {_effect(threshold)}")]
    parts += warnings(threshold.warnings)
    if can_save and not threshold.in_use:
        command = data(command="save-threshold", target=repr(threshold.threshold))
        parts.append(html.Button("Save", className="primary", **command, **aria(label="Save this threshold")))
    return [html.Div(parts, className="question")]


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
