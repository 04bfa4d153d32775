"""Columns that qualify a measured label, as ChEMBL's `Standard Relation` and `Standard Units` do `Standard Value`."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from glassgraph.data.columns import names
from glassgraph.data.columns.column import Column
from glassgraph.data.columns.lists import named_columns
from glassgraph.data.columns.values import Values
from glassgraph.data.formats.table import Flags
from glassgraph.data.questions import AmbiguousInputError
from glassgraph.data.tables.labels import Labels
from glassgraph.schema.messages import Answer, Question

_RELATIONS = {"relation", "qualifier", "operator", "modifier", "prefix", "censor", "sign"}
_UNITS = {"unit", "units", "uom"}
# pIC50 and logS have no unit.
_LOGARITHM = re.compile(r"p[A-Z]|(?i:pchembl|p[ie]c50|pk[abdi]\b|log)")
_MOST_QUESTIONS = 8


def comparable(labels: Labels, label: str, values: Values, columns: Sequence[Column]) -> Labels:
    """Ask about the numbers that are only bounds, or in another unit than most; or leave them out, if that was said.

    Args:
        labels: Those of the column `label`.
        values: The table.
        columns: Its columns without a role.
    """
    ignored = named_columns(values.table, [*values.options.ignore, *values.options.allow])
    dropped = [_plain(text).casefold() for text in values.options.unlabelled or ()]
    is_dropped = np.zeros(len(values.table), dtype=bool)
    questions = []
    for column in columns:
        kind = _qualifies(column, label)
        if not kind or column.name in ignored:
            continue
        cells = pd.Series([_plain(text) for text in column.texts]).iloc[column.codes]
        is_named: Flags = (cells.str.casefold().isin(dropped) & (cells != "")).to_numpy()
        is_dropped |= is_named
        counts = cells[labels.is_known & ~is_named & (cells != "").to_numpy()].value_counts()
        if kind == "relation":
            odd = {value: "only bounds" for value in counts.index if re.search("[<>≤≥]", str(value))}
        else:
            odd = dict.fromkeys(counts.index[1:], f"in another unit than the {counts.iloc[0]:,} in {counts.index[0]}")
        questions += [_question(label, column, str(value), counts[value], odd[value]) for value in odd]
    if questions:
        raise AmbiguousInputError(*questions[:_MOST_QUESTIONS])
    if count := int((is_dropped & labels.is_known).sum()):
        values.notes.append(f"Bounds and values in other units that are read as no label, as asked: {count:,}.")
    return labels._replace(y=np.where(is_dropped, np.nan, labels.y))


def _qualifies(column: Column, label: str) -> str | None:
    """Return whether a column holds the label's "relation" or its "unit", if either."""
    words = set(names.words_of(column.name))
    if not column.is_text or not words - _RELATIONS - _UNITS <= set(names.words_of(label)):
        return None
    if words & _RELATIONS:
        return "relation"
    return "unit" if words & _UNITS and not _LOGARITHM.match(label) else None


def _plain(text: str) -> str:
    """ChEMBL quotes a relation, so that a spreadsheet does not take `=` for a formula."""
    return text.strip("'\" ").replace("\u00b5", "u").replace("\u03bc", "u")


def _question(label: str, column: Column, value: str, count: int, fault: str) -> Question:
    text = f"By {column.name!r}, {count:,} values of {label!r} are {fault}: those with {value!r}."
    candidates = [
        Answer(option="unlabelled", value=value, description=f"The rows with {value} have no label"),
        Answer(value=column.name, description="Take all values as they stand", option="ignore"),
    ]
    return Question(text=text, option="unlabelled", candidates=candidates, blocking=False)
