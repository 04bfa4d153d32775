"""Verdicts and their reasons as a table."""

from collections.abc import Iterable
from itertools import zip_longest
from typing import Any

import pandas as pd

from glassgraph.schema import Explanation, signed

_REASONS = 3
_TYPES = {
    "probability": "float64",
    "risk": "float64",
    "own_features_decide": "boolean",
    "beats_random": "boolean",
    "sealed": "boolean",
}


def verdict_table(explanations: Iterable[Explanation], positive: str | None) -> pd.DataFrame:
    """Return a row for each explanation. If there is a `positive` class, its probability is the column `risk`."""
    table = pd.DataFrame([_row(explanation, positive) for explanation in explanations])
    # A column has the same type in every block of a long table, even where it is empty.
    types = _TYPES | dict.fromkeys(table.select_dtypes("float").columns, "float64")
    return table.astype({column: types.get(column, "string") for column in table.columns})


def _row(explanation: Explanation, positive: str | None) -> dict[str, Any]:
    prediction = explanation.prediction
    row: dict[str, Any] = {
        "id": explanation.node,
        "name": explanation.name,
        "prediction": prediction.label if prediction.value is None else prediction.value,
        "probability": prediction.probabilities.get(prediction.label),
    }
    if positive is not None:
        row["risk"] = prediction.probabilities[positive]

    reasons = [reason.text for reason in explanation.reasons]
    if not reasons:
        reasons = [f"{feature.name} ({signed(feature.contribution)})" for feature in explanation.features]
    for rank, reason in zip_longest(range(1, _REASONS + 1), reasons[:_REASONS], fillvalue=""):
        row[f"reason_{rank}"] = reason

    for field in ("own_features_decide", "beats_random", "summary", "sealed", "fingerprint", "data_fingerprint"):
        row[field] = getattr(explanation, field)
    return row
