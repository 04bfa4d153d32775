"""Verdicts and their reasons as a table."""

from collections.abc import Iterable, Mapping
from itertools import zip_longest
from typing import Any

import pandas as pd

from glassgraph.schema import MOST_PRINCIPAL_REASONS, Cell, Explanation, Pattern
from glassgraph.schema.rationale import BRIEF_REASONS

_TYPES = {
    "probability": "float64",
    "risk": "float64",
    "own_features_decide": "boolean",
    "beats_random": "boolean",
    "sealed": "boolean",
}


def verdict_table(
    explanations: Iterable[Explanation],
    patterns: Iterable[Pattern | None],
    positive: str | None,
    kept: Mapping[str, list[Cell]],
) -> pd.DataFrame:
    """Return a row for each explanation.

    Args:
        explanations: Of one model. They may be brief.
        patterns: The one that each is a case of.
        positive: The class to find, if there is one. Its probability is the column `risk`.
        kept: The user's own columns, which follow `id` and `name` as text.
    """
    table = pd.DataFrame([_row(one, pattern, positive) for one, pattern in zip(explanations, patterns, strict=True)])
    if table.empty:
        table = pd.DataFrame(columns=["id", "name", "prediction"])
    for place, (column, cells) in enumerate(kept.items(), start=2):
        texts = [None if cell is None else str(cell) for cell in cells]
        table.insert(place, f"{column} (kept)" if column in table else column, pd.Series(texts, dtype="string"))
    # A column has the same type in every block of a long table, even where it is empty.
    types = _TYPES | dict.fromkeys(table.select_dtypes("float").columns, "float64")
    return table.astype({column: types.get(column, "string") for column in table.columns})


def _row(explanation: Explanation, pattern: Pattern | None, positive: str | None) -> dict[str, Any]:
    prediction = explanation.prediction
    row: dict[str, Any] = {
        "id": explanation.node,
        "name": explanation.name,
        "prediction": prediction.label if prediction.value is None else prediction.value,
        "probability": prediction.probabilities.get(prediction.label),
    }
    if explanation.as_of is not None:
        row["as_of"] = explanation.as_of
    if positive is not None:
        row["risk"] = prediction.probabilities[positive]

    reasons = [reason.text for reason in explanation.reasons]
    for rank, reason in zip_longest(range(1, BRIEF_REASONS + 1), reasons[:BRIEF_REASONS], fillvalue=""):
        row[f"reason_{rank}"] = reason
    if explanation.explains and prediction.probabilities:
        row["plus_speaks_for"] = explanation.explains.label
    if explanation.explains and len(prediction.probabilities) == 2:
        principal = [reason.text for reason in explanation.principal_reasons]
        for rank, reason in zip_longest(range(1, MOST_PRINCIPAL_REASONS + 1), principal, fillvalue=""):
            row[f"principal_reason_{rank}"] = reason

    row["pattern"] = pattern and pattern.id
    row["pattern_text"] = pattern and pattern.text
    for field in ("own_features_decide", "beats_random", "summary", "sealed", "fingerprint", "data_fingerprint"):
        row[field] = getattr(explanation, field)
    return row
