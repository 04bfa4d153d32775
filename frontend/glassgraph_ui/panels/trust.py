"""Scores beside their random controls, and what the model's explanations leave out."""

from dash import html
from dash.development.base_component import Component

from glassgraph.schema import MARGIN, SCORE_MEANINGS, Fidelity, ModelInfo, Score
from glassgraph_ui.address import Address
from glassgraph_ui.client import Json
from glassgraph_ui.panels.downloads import tools
from glassgraph_ui.panels.parts import heading, number, page_link, warnings
from glassgraph_ui.wording import budget_text

_LOWER_IS_BETTER = {"entropy"}
_ABOUT_THE_VERDICT = {"agreement", "sufficiency", "necessity"}


def scores(fidelity: Fidelity, info: ModelInfo, question: Json) -> list[Component]:
    """Return a row for each score, with the numbers of `question` to take away."""
    listed: dict[str, Score] = {name: score for name in SCORE_MEANINGS if (score := getattr(fidelity, name, None))}
    better = {name for name, score in listed.items() if _lead(name, score) > MARGIN}
    notes = list(fidelity.warnings)
    has_control = any(listed[name].random is not None for name in _ABOUT_THE_VERDICT)
    if has_control and not better & _ABOUT_THE_VERDICT:
        notes.append("Here a random rationale of the same size does as well for the verdict.")
    titles = [html.Span(_basis(fidelity, info, question), className="clip"), html.Span("This"), html.Span("Random")]
    return [
        heading("Can I trust it?", tools(info.name, "fidelity", **question)),
        html.Div(titles, className="score titles"),
        *(_row(name, score, name in better) for name, score in listed.items()),
        *warnings(notes),
    ]


def limits(info: ModelInfo, address: Address) -> list[Component]:
    """List what the model's explanations do not show, with a link to its scores."""
    more = page_link("About this model ›", address, "model", className="chip action")
    return [
        heading("What this does not show", more),
        html.Ul([html.Li(limit) for limit in info.limits], className="limits"),
        *warnings(info.data.warnings),
    ]


def score_text(value: float | None) -> str:
    """Write a score, which may not apply."""
    return "n/a" if value is None else f"{value:z.2f}"


def _basis(fidelity: Fidelity, info: ModelInfo, question: Json) -> str:
    basis = f"At budget {budget_text(fidelity.budget, info.budget)}"
    if question.get("smallest"):
        basis += ", smallest"
    if "label" in question:
        basis += f", for {question['label']}"
    if "versus" in question:
        basis += f", rather than {question['versus']}"
    return basis


def _lead(name: str, score: Score) -> float:
    if score.value is None or score.random is None:
        return 0
    if name in _LOWER_IS_BETTER:
        return score.random - score.value
    return score.value - score.random


def _row(name: str, score: Score, is_better: bool) -> Component:
    title, meaning = SCORE_MEANINGS[name]
    value = number(score_text(score.value))
    if is_better:
        value = html.Span(score_text(score.value), className="number better", title="Better than random")
    cells = [html.Span(title), value, number(score_text(score.random), muted=True), html.Small(score.note or meaning)]
    return html.Div(cells, className="score", id=f"score-{name}")
