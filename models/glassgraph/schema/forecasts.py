"""What a model of a question about the future says across its cut-offs."""

from datetime import datetime

from glassgraph.schema.databases import date_words
from glassgraph.schema.score_table import score_text
from glassgraph.schema.vocabulary import Result, Split


class BacktestRow(Result):
    """The scores at one test cut-off. One is null if all rows there have the same answer."""

    date: datetime | None
    """Null for all test cut-offs together."""
    rows: int
    positives: int | None
    model: float | None
    boosting: float | None
    """Gradient boosting on the same features."""
    last_time: float | None
    """Answering what came true in the window before the cut-off."""


class Backtest(Result):
    """How the model would have done at each test cut-off. It was fitted once, on earlier ones."""

    score: str
    """`roc_auc`, or `rmse` if the answer is a number."""
    cut_offs: list[BacktestRow]
    overall: BacktestRow
    summary: str

    def table(self) -> tuple[list[str], list[list[str]]]:
        """Return the columns' titles, and a row of text for each cut-off and then for all."""
        has_classes = self.overall.positives is not None
        rows = []
        for row in (*self.cut_offs, self.overall):
            counts = [f"{count:,}" for count in (row.rows, row.positives) if count is not None]
            scores = [score_text(self.score, value) for value in (row.model, row.boosting, row.last_time)]
            rows.append([date_words(row.date) if row.date else "All", *counts, *scores])
        return ["Cut-off", "Rows", *(["Yes"] if has_classes else []), "Model", "Boosting", "Same as last time"], rows


class HistoryPoint(Result):
    """One entity at one date."""

    node: str
    """The id under which it is explained at that date."""
    date: datetime
    value: float
    """The probability of yes, or the predicted number."""
    label: str | None
    """What came true, if that is known."""
    split: Split
    """At a training cut-off, the model has seen the answer."""


class History(Result):
    """An entity's predictions at each cut-off at which it took part, the earliest first."""

    entity: str
    points: list[HistoryPoint]
