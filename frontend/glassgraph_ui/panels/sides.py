"""Explanations of one item by several models, side by side."""

from typing import Any

from dash import html
from dash.development.base_component import Component

from glassgraph.render.notes import NOT_MEASURED, VERDICT_SCORES, ScoreRow, assurances, score_rows
from glassgraph.schema import (
    NODE_LIMIT,
    SCORE_MEANINGS,
    Explanation,
    Fidelity,
    ModelInfo,
    Overlap,
    counted,
    overlap,
    percent,
)
from glassgraph.schema import verdict as verdict_text
from glassgraph.schema.evidence import rationale_edges
from glassgraph_ui.address import Address
from glassgraph_ui.panels import verdict
from glassgraph_ui.panels.header import method_title
from glassgraph_ui.panels.parts import badge, heading, link, table, warnings
from glassgraph_ui.wording import budget_label, item_title


def side_verdict(explanation: Explanation, info: ModelInfo, numbers: Component) -> list[Any]:
    """Return one side's prediction and its reason in words, with the buttons that give its `numbers`."""
    badges = [badge(note.title, "good" if note.is_good else "warning", note.text) for note in assurances(explanation)]
    beside = html.Span([*badges, numbers], className="tag push")
    words = [html.P(explanation.summary), *warnings(explanation.warnings)]
    return [
        html.Div([verdict.headline(explanation.prediction, info), beside], className="heading"),
        html.Div(words, className="scroll", tabIndex=0),
    ]


def side_scores(fidelity: Fidelity) -> list[Component]:
    """Return, for one line, the scores that say whether the verdict rests on the rationale."""
    return [_in_line(score) for score in score_rows(fidelity) if score.name in VERDICT_SCORES]


def overlap_note(first: Explanation, second: Explanation, info: ModelInfo) -> Component:
    """Count what two whole rationales have in common."""
    nodes, edges = overlap(first, second, as_pairs=info.ties_directions)
    sentences = [_overlap_sentence(nodes, "node")]
    if edges is not None:
        sentences.append(_overlap_sentence(edges, "edge"))
    if max(first.rationale.nodes, second.rationale.nodes) >= NODE_LIMIT:
        sentences.append(f"Only the {NODE_LIMIT:,} most important nodes of each are counted.")
    return html.Strong(" ".join(sentences))


def model_row(
    info: ModelInfo,
    explanation: Explanation,
    fidelity: Fidelity,
    reference: Explanation,
    address: Address,
) -> list[Any]:
    """Return one model's cells of `models_table`. Its name opens it beside the model that gave `reference`."""
    beside = address.on_page("compare").replaced(other=info.name, other_budget=explanation.budget)
    name = link(info.name, beside) if info.name != reference.model else html.Strong(info.name)
    size = counted(explanation.rationale.edges, "edge")
    if info.ties_directions:
        size = counted(len(rationale_edges(explanation, as_pairs=True)), "edge")
    elif "edges" not in info.capabilities:
        size = counted(explanation.rationale.features, "feature")
    shared = overlap(reference, explanation)[0].share
    return [
        html.Div([name, html.Small(method_title(info))]),
        budget_label(explanation.budget, info.budget),
        verdict_text(explanation.prediction),
        size,
        "–" if shared is None else percent(shared),
        *(_beside_random(score) for score in score_rows(fidelity) if score.name in VERDICT_SCORES),
    ]


def models_table(rows: list[list[Any]], reference: Explanation, info: ModelInfo) -> list[Component]:
    """Set the rationales that several models give for one item under the same scores."""
    meanings = [SCORE_MEANINGS[score] for score in VERDICT_SCORES]
    titles = ["Model", "Budget", "Verdict", "Rationale", "Shared nodes", *(title for title, _ in meanings)]
    return [
        heading(f"{item_title(info, reference.node, reference.name)} under every model of {info.data.name}"),
        html.Small("A model whose budget has another unit than the slider's stays at its default."),
        table(titles, rows, "figures-table all-models"),
        html.Small(f"Shared nodes: The overlap with the rationale of {info.name}."),
        *(html.Small(f"{title}: {meaning}") for title, meaning in meanings),
    ]


def _in_line(score: ScoreRow) -> Component:
    value = html.Strong(score.value, className="better" if score.beats_random else None)
    random = None if score.random == NOT_MEASURED else html.Span(f" (random {score.random})", className="muted")
    return html.Span([f"{score.title} ", value, random], title=score.meaning)


def _beside_random(score: ScoreRow) -> Component:
    value = html.Span(score.value, className="better" if score.beats_random else None)
    return html.Div([value, html.Small(f"random {score.random}")], title=score.meaning)


def _overlap_sentence(counts: Overlap, noun: str) -> str:
    if counts.share is None:
        return f"Neither rationale has any {noun}s."
    shared = counted(counts.shared, noun)
    return f"{shared} in common, of {counts.first:,} and {counts.second:,} ({percent(counts.share)} overlap)."
