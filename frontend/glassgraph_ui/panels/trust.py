"""Scores beside their random controls, and what the model's explanations leave out."""

from dash import html
from dash.development.base_component import Component

from glassgraph.render.notes import ScoreRow, score_notes, score_rows, trust
from glassgraph.schema import Fidelity, ModelInfo
from glassgraph_ui.address import Address
from glassgraph_ui.client import Json
from glassgraph_ui.panels.downloads import tools
from glassgraph_ui.panels.parts import badge, heading, number, page_link, warnings
from glassgraph_ui.wording import budget_text


def scores(fidelity: Fidelity, info: ModelInfo, question: Json) -> list[Component]:
    """Return a row for each score, with the numbers of `question` to take away."""
    titles = [html.Span(_basis(fidelity, info, question), className="clip"), html.Span("This"), html.Span("Random")]
    return [
        heading("Fidelity scores", tools(info.name, "fidelity", **question)),
        html.Div(titles, className="score titles"),
        *(_row(score) for score in score_rows(fidelity)),
        *(html.Small(note, className="score-note") for note in score_notes(fidelity)),
    ]


def in_a_line(fidelity: Fidelity) -> Component:
    """Say in plain words whether the verdict rests on the rationale."""
    note = trust(fidelity)
    return html.P([badge(note.title, "good" if note.is_good else "warning"), " ", note.text], className="trust")


def limits(info: ModelInfo, address: Address) -> list[Component]:
    """List what the model's explanations do not show, with a link to its scores."""
    more = page_link("About this model ›", address, "model", className="chip action")
    return [
        heading("What this does not show", more),
        html.Ul([html.Li(limit) for limit in info.limits], className="limits"),
        *warnings(info.data.warnings),
    ]


def _basis(fidelity: Fidelity, info: ModelInfo, question: Json) -> str:
    basis = f"At budget {budget_text(fidelity.budget, info.budget)}"
    if question.get("smallest"):
        basis += ", smallest"
    if "label" in question:
        basis += f", for {question['label']}"
    if "versus" in question:
        basis += f", rather than {question['versus']}"
    return basis


def _row(score: ScoreRow) -> Component:
    value = number(score.value)
    if score.beats_random:
        value = html.Span(score.value, className="number better", title="Better than random")
    first, _, rest = score.meaning.partition(". ")
    meaning = html.Details([html.Summary(f"{first}."), rest]) if rest else score.meaning
    cells = [html.Span(score.title), value, number(score.random, muted=True), html.Small(meaning)]
    return html.Div(cells, className="score", id=f"score-{score.name}")
