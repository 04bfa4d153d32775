"""A scoreboard as rows of text, which a terminal and a page both show."""

from glassgraph.schema.scoreboard import Scoreboard
from glassgraph.schema.wording import figure

SCORE_TITLES = {"accuracy": "accuracy", "roc_auc": "ROC-AUC", "pr_auc": "PR-AUC", "rmse": "RMSE", "r2": "R²"}
"""What a sentence calls each score."""

_COLUMNS = {"accuracy": "Accuracy", "roc_auc": "ROC-AUC", "pr_auc": "PR-AUC", "hits_at_100": "Hits@100", "rmse": "RMSE"}


def score_table(scoreboard: Scoreboard) -> tuple[list[str], list[list[str]]]:
    """Return the columns' titles, and a row for the model and then for each baseline.

    The score that decides who wins is the first after the name. A score that applies to no row has no column.
    """
    entries = [scoreboard.model, *scoreboard.baselines]
    scores = [score for score in _COLUMNS if any(getattr(entry, score) is not None for entry in entries)]
    scores.sort(key=lambda score: score != scoreboard.compared_by)
    titles = ["Model", *(_COLUMNS[score] for score in scores)]
    rows = [[entry.name, *(score_text(score, getattr(entry, score)) for score in scores)] for entry in entries]
    return titles, rows


def score_text(score: str, value: float | None) -> str:
    """Write the value of one of the scores in `SCORE_TITLES`."""
    if value is None:
        return "n/a"
    if score == "rmse":
        return figure(value)
    if score == "accuracy":
        return f"{value:.1%}"
    return f"{value:.3f}"
