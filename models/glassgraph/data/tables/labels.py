"""What the columns of the label and of the split say."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from glassgraph.data.columns.column import NO_VALUE, Column, Numbers, folded
from glassgraph.data.columns.dates import DURATION
from glassgraph.data.columns.values import Values
from glassgraph.data.formats.table import Flags, Positions, as_text, text_of
from glassgraph.data.questions import ask
from glassgraph.errors import InputError
from glassgraph.graph.arrays import are_known
from glassgraph.graph.columns import MOST_NUMERIC_CLASSES
from glassgraph.graph.graph import Graph
from glassgraph.graph.names import some
from glassgraph.graph.splits import NONE, TEST, TRAIN, VAL, dated_split
from glassgraph.schema.messages import note, remedy

MOST_CLASSES = 1000
PARTS = {TRAIN: "train(ing)?", VAL: "val|valid|validation|dev", TEST: "test(ing)?"}
ANY_PART = "|".join([*PARTS.values(), "|none|na|nan|null|unlabell?ed|unused|other|-"])
_UNKNOWN = "unknown|unlabell?ed"
_BOUND = r"^[<>≤≥]=?\s*"


class Labels(NamedTuple):
    """`y` [N] as a Graph holds it, and the classes, of which a numeric target has none."""

    y: np.ndarray
    classes: list[str]

    @property
    def is_known(self) -> Flags:
        return are_known(self.y)


def one_to_one(one: Positions, other: Positions) -> bool:
    """Return whether two columns of codes, none of them negative, divide the rows into the same groups."""
    pairs = one.astype(np.int64) << 32 | other
    return len(pd.unique(pairs)) == len(pd.unique(one)) == len(pd.unique(other))


def is_measured(values: Values, column: Column) -> bool:
    """Return whether a column holds numbers, even if many of its cells are bounds such as >10000, or remarks."""
    if values.parsed(column).kind != "category" or not column.is_text:
        return values.parsed(column).kind == "number"
    is_number = (column.styles["."] | column.styles[","]) & ~column.matches(r"0\d+")
    is_varied = is_number.sum() > 10 or (is_number & column.matches(r".*[.,].*")).sum() > 2
    return bool(
        is_varied and column.counts[is_number | column.matches(rf"{_BOUND}[-+−]?\.?\d.*")].sum() > column.filled / 2
    )


def read_labels(values: Values, column: Column) -> Labels:
    is_unlabelled = _unlabelled(values, column)
    numbers = _numbers(values, column, is_unlabelled)
    if numbers is None:
        # Classes that are single letters may well differ in case alone.
        merge = column.texts.str.len().max() > 1
        unlabelled = set(column.texts[is_unlabelled])
        spelled = [text for text in column.spellings(column.counts, merge)["text"] if text not in unlabelled]
        classes = sorted(_without_misspelled(values, column, spelled))
        codes = np.where(is_unlabelled, -1, _class_codes(column, classes))
        if merged := sorted(set(column.texts) - unlabelled - set(classes)):
            values.notes.append(f"Labels are merged across letter case and punctuation: {some(merged)}.")
    else:
        numbers = np.where(is_unlabelled, np.nan, numbers)
        known = np.unique(numbers[np.isfinite(numbers)])
        most = min(MOST_NUMERIC_CLASSES, max(20, column.filled // 5))
        are_codes = len(known) <= 2 or ((known == known.round()).all() and len(known) <= most)
        if values.options.task == "regression" or (values.options.task is None and not are_codes):
            return Labels(numbers[column.codes], [])
        classes = [text_of(number) for number in known]
        codes = np.where(np.isfinite(numbers), np.searchsorted(known, numbers), -1)
    if len(classes) > MOST_CLASSES:
        raise InputError(
            f"{column.name!r} has {len(classes):,} different values, and the limit is {MOST_CLASSES:,} classes.",
            remedy("Choose another column", "label"),
        )
    _note_odd_classes(values, column, classes)
    return Labels(codes[column.codes].astype(np.int64), classes)


def labels_like(values: Values, like: Graph) -> np.ndarray | None:
    """Return a new table's labels among the classes of `like`, if it has that graph's label column."""
    if values.table.find(like.target) is None:
        return None
    column = values[like.target]
    if not like.classes:
        return values.read_as(column, "number", DURATION)[column.codes].astype(np.float32)
    codes = _class_codes(column, like.classes)
    is_unknown = (codes < 0) & ~column.matches(f"{NO_VALUE}|{_UNKNOWN}")
    if is_unknown.any():
        values.notes.append(f"A label that the model does not know is read as none: {column.first(is_unknown)}.")
    return codes[column.codes]


def _class_codes(column: Column, classes: Sequence[str]) -> Positions:
    """Return [V]: each value's class, or else the one that it is but for its last punctuation, or else -1."""
    codes = column.looked_up({name: code for code, name in enumerate(classes)})
    alike = {_unpunctuated(name): code for code, name in enumerate(classes)}
    codes[codes < 0] = [alike.get(_unpunctuated(text), -1) for text in column.texts[codes < 0]]
    return codes


def _unpunctuated(text: str) -> str:
    return folded(text).rstrip(".,;: ") or text


def _without_misspelled(values: Values, column: Column, spelled: list[str]) -> list[str]:
    """Keep the first of the labels that differ only in their last punctuation, as the Adult census's files' do."""
    firsts: dict[str, str] = {}
    for text in spelled:
        firsts.setdefault(text if len(text) == 1 else _unpunctuated(text), text)
    odd = [text for text in spelled if text not in firsts.values()] if len(spelled) <= MOST_CLASSES else []
    if odd and values.options.merge_labels is None:
        text = f"In {column.name!r}, {odd[0]!r} and {firsts[_unpunctuated(odd[0])]!r} could be one class or two."
        raise ask(text, "merge_labels", {True: "They are one", False: "They are two"}, blocking=False)
    return list(firsts.values()) if values.options.merge_labels else spelled


def read_split(values: Values, columns: Sequence[Column], y: np.ndarray, has_edges: bool) -> np.ndarray:
    """Read a column of parts or dates, or PyG's masks. Dates divide the rows that have a label in `y`."""
    if values.parsed(columns[0]).kind == "date":
        days = values.read_as(columns[0], "date")[columns[0].codes]
        return dated_split(columns[0].name, days, y, values.notes, has_edges)
    split = np.full(len(values.table), NONE, dtype=np.int8)
    for column in columns:
        if column.key.endswith("mask"):
            part = {"trainmask": TRAIN, "valmask": VAL}.get(column.key, TEST)
            split[(column.booleans() == 1)[column.codes]] = part
            continue
        if not column.matches(ANY_PART).all():
            raise InputError(
                f"The split column {column.name!r} holds {column.first(~column.matches(ANY_PART))}. Use train, val or "
                "test, or dates.",
                remedy("Say that it is no split", "split", ""),
            )
        for part, pattern in PARTS.items():
            split[column.matches(pattern)[column.codes]] = part
    return split


def _unlabelled(values: Values, column: Column) -> Flags:
    """Return [V]: the values that mean "no label"."""
    options = values.options
    if options.unlabelled is not None:
        named = [text.strip().casefold().removesuffix(".0") for text in options.unlabelled]
        return column.blank | column.texts.str.casefold().str.removesuffix(".0").isin(named).to_numpy()
    if not column.is_text:
        return column.blank
    # A DataFrame has a null of its own, so there NA may be North America. Known against unknown is a task too.
    is_none = column.blank if values.table.typed else column.matches(NO_VALUE)
    is_unknown = column.matches(_UNKNOWN)
    if (~is_none & ~is_unknown).sum() > 1:
        is_none = is_none | is_unknown
    is_written = is_none & ~column.blank
    if is_written.any():
        text = (
            f"A label such as {column.first(is_written)} is read as no label: {column.counts[is_written].sum():,} rows."
        )
        values.notes.append(note(text, remedy("Keep it as a class", "unlabelled", "")))
    return is_none


def _numbers(values: Values, column: Column, is_unlabelled: Flags) -> Numbers | None:
    """Return [V], or None for a label of words."""
    task = values.options.task
    kind = values.parsed(column).kind
    if kind == "number" and not (values.options.unlabelled == [""] and (column.absent & ~column.blank).any()):
        return values.read_as(column, kind)
    is_mixed = kind != "number" and is_measured(values, column)
    if task == "regression" and not is_mixed and (column.is_text or kind != "category"):
        raise InputError(f"{column.name!r} does not hold numbers, so it cannot be a regression's target.")
    if task == "classification" or (task is None and not is_mixed):
        return None
    is_word = ~(column.styles["."] | column.styles[","]) & ~is_unlabelled
    if task is None:
        text = (
            f"{column.name!r} holds numbers, but also {column.counts[is_word].sum():,} cells such as "
            f"{column.first(is_word)}."
        )
        meanings = {"regression": "A bound such as >100 counts as 100", "classification": "Each value is a class"}
        raise ask(text, "task", meanings, blocking=False)
    is_bound = column.texts.str.contains(_BOUND).to_numpy()
    if is_bound.any():
        count = column.counts[is_bound].sum()
        values.notes.append(f"Bounds such as {column.first(is_bound)} are read as their number: {count:,}.")
    cells = as_text(values.table[column.name]).str.replace(_BOUND, "", regex=True)
    plain = Column(replace(values.table, frame=cells.to_frame()), column.name)
    numbers = np.empty(len(column.values))
    numbers[column.codes] = values.read_as(plain, "number")[plain.codes]
    return numbers


def _note_odd_classes(values: Values, column: Column, classes: list[str]) -> None:
    has_several = column.matches(r".*[|;].*|\[.*,.*|:[^:]+:.*")
    if has_several.any():
        values.notes.append(f"Several labels for one node, as in {column.first(has_several)}, are read as one class.")
    is_lone_negative = [name for name in classes if name.startswith("-")] == ["-1"]
    if is_lone_negative and len(classes) > 2 and values.options.unlabelled is None:
        text = f"In {column.name!r}, -1 could be a class, or mean that a row has no label."
        raise ask(text, "unlabelled", {"-1": "-1 means no label", "": "-1 is a class"}, blocking=False)
