"""The answer before and after a change."""

from typing import Any

from dash import html
from dash.development.base_component import Component

from glassgraph.render import notes
from glassgraph.schema import Explanation, ModelInfo, figure, signed, subject
from glassgraph_ui.panels import verdict
from glassgraph_ui.panels.parts import badge, class_tag, notice, table, warnings
from glassgraph_ui.wording import item_title, odds_change, precise_percent

_MOST_CLASSES = 4


def before_and_after(before: Explanation, after: Explanation, info: ModelInfo, is_edited: bool) -> list[Any]:
    """Name the item and its verdict, and say what the edits did to that."""
    children: list[Any] = [
        _subject(before, after, info, is_edited),
        verdict.asked(before, info),
        verdict.headline(after.prediction, info),
    ]
    if is_edited:
        children += _change(before, after, info)
    else:
        children.append(notice("Make an edit, and the answers before and after it will stand here."))
    return [*children, *warnings(after.warnings)]


def _subject(before: Explanation, after: Explanation, info: ModelInfo, is_edited: bool) -> Component:
    """An edited item is not the one that was labelled, and an edited molecule is another one."""
    if not is_edited:
        return verdict.item_heading(before, info)
    title = item_title(info, before.node, before.name)
    if after.node != before.node:
        return html.P(f"{item_title(info, after.node)}, edited from {title}", className="subject")
    label = "" if before.label is None else f" As it is, its label is {before.label}."
    return html.P(f"{title}, with your edits.{label}", className="subject")


def _change(before: Explanation, after: Explanation, info: ModelInfo) -> list[Any]:
    """Set the two predictions beside each other, in enough digits to show any change."""
    if not info.data.has_classes:
        return _change_of_value(before, after, info)
    label = before.prediction.label if before.explains is None else before.explains.label
    status = badge("same verdict")
    if before.prediction.label != after.prediction.label:
        status = badge(f"new verdict, was {before.prediction.label}", "warning clip")
    children = [
        html.Div(status, className="chips"),
        _probabilities(before, after, info),
        html.P(odds_change(before.prediction, after.prediction, label), id="odds"),
    ]
    old = before.explains
    new = after.explains
    if old is not None and new is not None and subject(old) == subject(new) and signed(old.value) != signed(new.value):
        sentence = f"The score for {subject(old)} goes from {signed(old.value)} to {signed(new.value)}."
        children.append(html.Small(sentence))
    return children


def words(explanation: Explanation) -> list[Component]:
    """Return the reason in words, with what it was computed from."""
    return [
        html.P(notes.summary_beside_assurances(explanation), id="summary"),
        *verdict.assurances(notes.assurances(explanation)),
    ]


def _probabilities(before: Explanation, after: Explanation, info: ModelInfo) -> Component:
    old = before.prediction.probabilities
    new = after.prediction.probabilities
    classes = info.data.classes
    likeliest = sorted(classes, key=lambda name: -max(old[name], new[name]))[:_MOST_CLASSES]
    rows = [
        [class_tag(name, classes), precise_percent(old[name]), precise_percent(new[name])]
        for name in sorted(likeliest, key=lambda name: -old[name])
    ]
    return table(["Class", "As it is", "Edited"], rows, "figures-table before-after")


def _change_of_value(before: Explanation, after: Explanation, info: ModelInfo) -> list[Any]:
    old = before.prediction.logit
    new = after.prediction.logit
    row = [info.data.target, figure(old), figure(new), signed(new - old)]
    return [table(["Target", "As it is", "Edited", "Change"], [row], "figures-table before-after")]
