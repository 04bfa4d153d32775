"""A model beside plain ones that were trained on the same split."""

from dash import html
from dash.development.base_component import Component

from glassgraph.schema.score_table import score_table
from glassgraph.schema.scoreboard import Scoreboard
from glassgraph_ui.panels.parts import notice, table

_MEANINGS = {
    "Accuracy": "The share of the test rows that get the right class.",
    "ROC-AUC": "How often a member of a class is ranked above a non-member. 0.5 is chance, and 1 is perfect.",
    "PR-AUC": "The share of alerts that are right, averaged over all thresholds. 1 is perfect.",
    "RMSE": "The typical error of a prediction, in the label's own unit. Lower is better.",
}


def scoreboard_panel(scoreboard: Scoreboard) -> list[Component]:
    """Draw the scores, and the outcome in words. The outcome is a warning if a plain model wins."""
    titles, rows = score_table(scoreboard)
    explained_titles = [html.Span(title, title=_MEANINGS.get(title)) for title in titles]
    scores = table(explained_titles, rows, "figures-table scoreboard")
    if scoreboard.beaten_by:
        return [scores, notice(scoreboard.summary, "warning")]
    return [scores, html.P(scoreboard.summary)]
