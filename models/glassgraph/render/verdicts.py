"""Every item's verdict and reasons as one table. It is made and written in blocks, so its size takes no memory."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import chain, zip_longest
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
from pyarrow import parquet

from glassgraph.errors import InputError, choices
from glassgraph.explainer.budgets import checked_budget
from glassgraph.model import Model
from glassgraph.render.exports import as_csv, write_atomically
from glassgraph.runtime.progress import Report, silent
from glassgraph.schema import Explanation, signed

Blocks = Iterable[pd.DataFrame]
"""The table's rows in order, some at a time."""

STAGE = "Explaining"

_BLOCK_ITEMS = 200
_REASONS = 3
_NUMBERS = ("probability", "risk")
_FLAGS = ("own_features_decide", "beats_random", "sealed")


def reasons_table(model: Model, budget: float | None = None, report: Report = silent) -> pd.DataFrame:
    """Return a row for each item, with its prediction, its summary, and its first three reasons in words."""
    return pd.concat(explained_blocks(model, budget, report=report), ignore_index=True)


def explained_blocks(
    model: Model,
    budget: float | None = None,
    smallest: bool = False,
    report: Report = silent,
) -> Iterator[pd.DataFrame]:
    """Explain every item in this process. The arguments are those of `Model.explain`."""
    budget = checked_budget(model.explainer.budget, budget)
    blocks = item_blocks(model)
    total = sum(len(block) for block in blocks)
    done = 0
    for block in blocks:
        report(STAGE, done, total)
        yield explained(model, block, budget, smallest)
        done += len(block)
    report(STAGE, done, total)


def item_blocks(model: Model) -> list[list[str]]:
    """Return the ids of the items that the model predicts, in blocks."""
    items = [model.graph.item_ids[item] for item in model.explainer.has_prediction.nonzero()[0].tolist()]
    return [items[start : start + _BLOCK_ITEMS] for start in range(0, len(items), _BLOCK_ITEMS)]


def explained(model: Model, items: Sequence[str], budget: float, smallest: bool) -> pd.DataFrame:
    """Return the rows of some items. A column has the same type in every block, even where it is empty."""
    positive = model.manifest.data.positive
    rows = [reasons_row(model.explain(item, budget, reasons=True, smallest=smallest), positive) for item in items]
    numbers = _NUMBERS if model.graph.task.has_classes else (*_NUMBERS, "prediction")
    types = dict.fromkeys(numbers, "float64") | dict.fromkeys(_FLAGS, "boolean")
    table = pd.DataFrame(rows)
    return table.astype({column: types.get(column, "string") for column in table.columns})


def reasons_row(explanation: Explanation, positive: str | None) -> dict[str, Any]:
    """Return one item's row. If there is a `positive` class, its probability is the column `risk`."""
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


# Writing


def csv_pieces(blocks: Blocks) -> Iterator[str]:
    """Return the table as the pieces of one CSV text."""
    for position, block in enumerate(blocks):
        yield as_csv(block, header=position == 0)


def json_pieces(blocks: Blocks) -> Iterator[str]:
    """Return the table as the pieces of one JSON list, with an object for each row."""
    opening = "["
    for block in blocks:
        without_brackets = block.to_json(orient="records", force_ascii=False)[1:-1]
        yield opening + without_brackets
        opening = ","
    yield "]\n"


def _write_text(pieces: Callable[[Blocks], Iterator[str]], blocks: Blocks, path: Path) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        file.writelines(pieces(blocks))


def _write_parquet(blocks: Blocks, path: Path) -> None:
    tables = (pa.Table.from_pandas(block, preserve_index=False) for block in blocks)
    first = next(tables)
    with parquet.ParquetWriter(path, first.schema) as writer:
        for table in chain([first], tables):
            writer.write_table(table)


_WRITERS: dict[str, Callable[[Blocks, Path], None]] = {
    "parquet": _write_parquet,
    "csv": partial(_write_text, csv_pieces),
    "json": partial(_write_text, json_pieces),
}


def write_blocks(blocks: Blocks, path: Path, form: str | None = None) -> None:
    """Write the table to a file, which appears when it is whole.

    Args:
        blocks: Its rows.
        path: Where to write it.
        form: "parquet", "csv" or "json". By default, the ending of the file's name says which.
    """
    form = form or path.suffix.lower().removeprefix(".")
    if form not in _WRITERS:
        endings = [f".{known}" for known in _WRITERS]
        raise InputError(f"Cannot tell a format from the ending of {path.name!r}. {choices(path.suffix, endings)}")
    write_atomically(path, partial(_WRITERS[form], blocks))
