"""A model beside plain ones on the same split, which tells whether the graph and the model are worth their cost."""

from glassgraph.schema.scores import BaselineScores
from glassgraph.schema.vocabulary import Result


class Candidate(Result):
    """A method that `auto` considered."""

    method: str
    title: str
    score: float | None = None
    """On the validation part: PR-AUC if there is a positive class, accuracy for other classes, and otherwise R²."""
    problem: str | None = None
    """Why it could not be trained."""


class Scoreboard(Result):
    """The trained model and the plain baselines."""

    model: BaselineScores
    baselines: list[BaselineScores]
    """Empty if there are no labelled test rows."""
    compared_by: str
    """The field of `BaselineScores` that decides who wins."""
    beaten_by: str | None
    """The name of the best baseline, if it does better than the model by more than chance explains."""
    tied_with: str | None = None
    """The name of the best baseline, if chance could explain the gap between it and the model."""
    gap_interval: tuple[float, float] | None = None
    """The 95% bootstrap interval of the model's deciding score less the best baseline's."""
    split: str
    """Which split the scores are from, such as "the scaffold split"."""
    summary: str
    """The outcome in a sentence or two."""
