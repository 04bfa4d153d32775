"""A model beside plain ones on the same split, which tells whether the graph and the model are worth their cost."""

from glassgraph.schema.vocabulary import Result


class BaselineScore(Result):
    """One model's scores on the test part. A score that does not apply is null."""

    name: str
    accuracy: float | None = None
    roc_auc: float | None = None
    """With more than two classes, the mean over each class against the rest."""
    pr_auc: float | None = None
    """Of the positive class, or else of the rarer of two."""
    rmse: float | None = None


class Scoreboard(Result):
    """The trained model and the plain baselines."""

    model: BaselineScore
    baselines: list[BaselineScore]
    """Empty if there are no labelled test rows."""
    compared_by: str
    """The field of `BaselineScore` that decides who wins."""
    beaten_by: str | None
    """The name of the best baseline, if it does better than the model."""
    split: str
    """Which split the scores are from, such as "the scaffold split"."""
    summary: str
    """The outcome in a sentence or two."""
