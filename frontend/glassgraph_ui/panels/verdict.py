"""What the model said about an item, and whom it listened to."""

from collections.abc import Iterable
from typing import Any

from dash import html
from dash.development.base_component import Component

from glassgraph.render import notes, palette
from glassgraph.schema import ExplainedNode, Explanation, ModelInfo, Prediction, percent
from glassgraph.schema.wording import NO_BETTER
from glassgraph_ui.panels.parts import badge, bar, class_tag, heading, node_button, notice, number, warnings
from glassgraph_ui.wording import distance_text, item_title

_MOST_CLASSES = 4
_MOST_NEIGHBOURS = 6
_AMONG_PAIRS = "That holds where half of all pairs are linked, as in training."


def verdict(explanation: Explanation, info: ModelInfo) -> list[Any]:
    """Return the prediction, with all that a reader must know before going by it."""
    return [
        item_heading(explanation, info),
        asked(explanation, info),
        headline(explanation.prediction, info),
        html.Small(_AMONG_PAIRS) if info.data.items.is_any_pair else None,
        *warnings(notes.changed_verdict(explanation)),
        *assurances(note for note in notes.assurances(explanation) if not _can_wait(note)),
        *warnings(explanation.warnings),
    ]


def in_detail(explanation: Explanation, info: ModelInfo) -> list[Any]:
    """Return what `verdict` leaves for later: the reason in words, and the classes' probabilities."""
    children: list[Component] = [
        heading("In words"),
        # The line on trust says how it compares with chance.
        html.P(notes.summary_beside_assurances(explanation).removesuffix(f" {NO_BETTER}"), id="summary"),
        *assurances(note for note in notes.assurances(explanation) if _can_wait(note)),
    ]
    if info.data.has_classes:
        children.append(_probabilities(explanation, info))
    if info.threshold is not None and info.flagged:
        rule = f"The model says {info.flagged} from a probability of {percent(info.threshold)} up."
        children.append(html.Small(rule))
    return children


def _can_wait(note: notes.Assurance) -> bool:
    return note.topic == "sealed" and note.is_good


def picture_title(explanation: Explanation, info: ModelInfo) -> list[Component]:
    """Say in plain words which question the picture of a rationale answers, and what to do with it."""
    title = item_title(info, explanation.node, explanation.name)
    label = explanation.prediction.label
    question = f"{title}: why {label}?" if info.data.has_classes else f"{title}: why {info.data.target} {label}?"
    if explanation.smallest is not None and explanation.smallest.found:
        enough = "The bold edges are enough" if explanation.rationale.edges else "No edge is needed"
        advice = f"{enough} for the verdict. Switch Smallest off to see all that the budget keeps."
    elif not explanation.rationale.edges:
        advice = "No edge is part of the reason. Drag the budget to the right to keep more."
    elif explanation.post_hoc:
        advice = "The bold edges were found to matter most. Drag the budget to the left to take them away."
    else:
        advice = "The model read the bold edges. Drag the budget to the left to take them away."
    return [html.Strong(question), html.Span(advice, className="muted")]


def item_heading(explanation: Explanation, info: ModelInfo) -> Component:
    """Name the item, beside its known label."""
    name = html.Span(item_title(info, explanation.node, explanation.name), className="subject")
    return html.Div([name, _label_badge(explanation, info)], className="heading")


def asked(explanation: Explanation, info: ModelInfo) -> Component | None:
    """Give the question about the future, if there is one, without which its "yes" says nothing."""
    forecast = info.data.reading.forecast if info.data.reading else None
    return html.Small(f"{forecast.words} As of {explanation.as_of}:") if forecast else None


def headline(prediction: Prediction, info: ModelInfo) -> Component:
    """Return the predicted class with its probability, or the predicted number with its name."""
    if not info.data.has_classes:
        return html.H1([html.Span(info.data.target), html.Span(prediction.label)], className="headline")
    confidence = html.Span(percent(prediction.probabilities[prediction.label]))
    return html.H1([class_tag(prediction.label, info.data.classes), confidence], className="headline")


def assurances(given: Iterable[notes.Assurance]) -> list[Component]:
    """Say how far the rationale is the reason: whether it is the smallest, sealed, or found after the fact."""
    return [
        html.P(
            [badge(note.title, "good" if note.is_good else "warning"), " ", note.text],
            className=f"assurance {note.topic}",
        )
        for note in given
    ]


def neighbours(explanation: Explanation, info: ModelInfo) -> list[Component]:
    """List the rationale's most important nodes."""
    measure = "share of attention" if "attention" in info.capabilities else "importance"
    title = heading("Most influential nodes", html.Small(measure))
    if not explanation.rationale.nodes:
        return [title, notice("No neighbour was used.")]
    members = [node for node in explanation.nodes if node.in_rationale]
    listed = sorted(members, key=lambda node: -node.importance)[:_MOST_NEIGHBOURS]
    explained = info.data.items.nodes_of(explanation.node)
    children = [title, *(_neighbour(node, explained, info) for node in listed)]
    hidden = explanation.rationale.nodes - sum(node.id != explanation.node for node in listed)
    if hidden > 0:
        children.append(notice(f"and {hidden:,} more"))
    return children


def _label_badge(explanation: Explanation, info: ModelInfo) -> Component:
    if explanation.label is None:
        return badge("no label")
    split = "" if explanation.split == "none" else f" · {explanation.split}"
    if explanation.prediction.value is not None:
        return badge(f"true value {explanation.label}{split}")
    # A likely link that does not exist is a suggestion, and no mistake.
    if info.data.items.is_any_pair:
        return badge(f"{'linked' if explanation.label == info.data.positive else 'not linked'}{split}")
    if explanation.label == explanation.prediction.label:
        return badge(f"✓ correct{split}", "good")
    return badge(f"✗ labelled {explanation.label}{split}", "bad clip")


def _probabilities(explanation: Explanation, info: ModelInfo) -> Component:
    """The most probable classes, in an order that the budget does not change."""
    classes = info.data.classes
    now = explanation.rationale_prediction.probabilities
    full = explanation.full_prediction.probabilities
    empty = explanation.empty_prediction.probabilities
    listed = sorted(classes, key=lambda name: -full[name])[:_MOST_CLASSES]
    if explanation.rationale_prediction.label not in listed:
        listed[-1] = explanation.rationale_prediction.label
    titles = [
        html.Span("From which edges:" if "edges" in info.capabilities else "From which features:"),
        html.Span("These", title="From the rationale that is shown, alone"),
        html.Span("All", title="With everything kept"),
        html.Span("None", title="At budget 0"),
    ]
    rows = [html.Div(titles, className="probability titles")]
    for name in listed:
        cells = [
            class_tag(name, classes),
            bar(now[name], palette.colour(name, classes)),
            number(percent(now[name])),
            number(percent(full[name]), muted=True),
            number(percent(empty[name]), muted=True),
        ]
        rows.append(html.Div(cells, className="probability"))
    return html.Div(rows)


def _distance(node: ExplainedNode, explained: list[str]) -> str:
    """The nodes of an explained graph, and the ends of an explained link, are no steps away and yet not the item."""
    if node.hop == 0 and node.id not in explained:
        return ""
    return distance_text(node.hop)


def _neighbour(node: ExplainedNode, explained: list[str], info: ModelInfo) -> Component:
    classes = info.data.classes
    cells = [
        html.Span(node.name or node.id, className="clip", title=node.id),
        html.Span(_distance(node, explained), className="muted"),
        class_tag(node.predicted or "", classes),
        bar(node.importance, palette.colour(node.predicted, classes)),
        number(percent(node.importance)),
    ]
    return node_button(node.id, cells, "neighbour", info.data.items.picks)
