"""The label and the split: which columns they are, and what they say."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from glassgraph.data.core.assembly import some
from glassgraph.data.core.columns import MOST_NUMERIC_CLASSES
from glassgraph.data.core.graph import Graph
from glassgraph.data.core.splits import NONE, TEST, TRAIN, VAL, dated_split
from glassgraph.data.formats import names
from glassgraph.data.formats.table import Codes, Column, text_of
from glassgraph.data.tables.values import NO_VALUE, Values, booleans
from glassgraph.errors import InputError

MOST_CLASSES = 1000
_PARTS = {TRAIN: "^train(ing)?$", VAL: "^(val|valid|validation|dev)$", TEST: "^test(ing)?$"}
_ANY_PART = "|".join([*_PARTS.values(), "^(|none|na|nan|null|unlabell?ed|unused|other|-)$"])


class Labels(NamedTuple):
    """`y` [N] as a Graph holds it, and the classes, of which a numeric target has none."""

    y: Tensor
    classes: list[str]


def guess_label(values: Values, free: Sequence[Column]) -> tuple[Column | None, list[Column]]:
    """The label among the `free` columns, or else the candidates for it."""

    def groups(column: Column) -> bool:
        return 1 < column.distinct <= min(MOST_CLASSES, max(column.filled * 0.6, 2))

    for tier, keys in enumerate(names.LABELS):
        named = [column for key in keys for column in free if column.key == key and column.distinct > 1]
        # Gephi's `Label` is a name, and never a number to predict.
        fitting = [
            c
            for c in named
            if groups(c) or (tier == 0 and values.parsed(c)[0] == "number" and not _is_serial(values, c))
        ]
        different = [
            column
            for k, column in enumerate(fitting)
            if not any(one_to_one(column.codes, other.codes) for other in fitting[:k])
        ]
        if different:
            return (different[0], []) if len(different) == 1 else (None, different)
    if not values.table.named and free and groups(free[-1]):
        return free[-1], []
    few = [column for column in free if groups(column) and column.distinct <= 20]
    texts = [column for column in few if column.matches("[a-z]").any()]
    # A count, such as of rooms, also has few values, so that alone does not make a label.
    clear = len(few) == 1 and (bool(texts) or few[0].distinct == 2)
    return (few[0], []) if clear else (None, texts + [column for column in few if column not in texts])


def _is_serial(values: Values, column: Column) -> bool:
    numbers = values.parsed(column)[1]
    return numbers is not None and column.distinct == len(column.codes) and np.ptp(numbers) + 1 == len(numbers)


def one_to_one(one: Codes, other: Codes) -> bool:
    """Whether two columns of codes, none of them negative, divide the rows into the same groups."""
    pairs = one.astype(np.int64) << 32 | other
    return len(np.unique(pairs)) == len(np.unique(one)) == len(np.unique(other))


def read_labels(values: Values, column: Column) -> Labels:
    kind, numbers = values.parsed(column)
    task, absent = values.options.task, column.matches(NO_VALUE)
    if (absent & ~column.blank).any():
        values.notes.append(f"A label such as {values.first(column, absent & ~column.blank)} is read as no label.")
    if kind == "number" and numbers is not None:
        known = np.unique(numbers[np.isfinite(numbers)])
        whole, most = (known == known.round()).all(), min(MOST_NUMERIC_CLASSES, max(20, column.filled // 5))
        if task == "regression" or (task is None and len(known) > 2 and not (whole and len(known) <= most)):
            return Labels(torch.from_numpy(numbers[column.codes]), [])
        classes = [text_of(number) for number in known.tolist()]
        codes = np.where(np.isfinite(numbers), np.searchsorted(known, numbers), -1)
    elif task == "regression":
        raise InputError(f"{column.name!r} does not hold numbers, so it cannot be a regression's target.")
    else:
        classes = sorted(column.values.filter(~absent).to_pylist())
        position = {name: code for code, name in enumerate(classes)}
        codes = np.array([position.get(text, -1) for text in column.values.to_pylist()], dtype=np.int64)
        _note_odd_classes(values, column, classes)
    if len(classes) > MOST_CLASSES:
        raise InputError(
            f"{column.name!r} has {len(classes):,} different values, and the limit is {MOST_CLASSES:,} classes. "
            "Choose another column with --label."
        )
    return Labels(torch.from_numpy(codes[column.codes]).long(), classes)


def labels_like(values: Values, like: Graph) -> Tensor | None:
    """A new table's labels among the classes of `like`, if it has that graph's label column."""
    if (column := values.table.find(like.target)) is None:
        return None
    if not like.classes:
        return torch.from_numpy(values.read_as(column, "number")[column.codes]).float()
    position, texts = {name: code for code, name in enumerate(like.classes)}, column.values.to_pylist()
    codes = np.array([position.get(text, position.get(text.removesuffix(".0"), -1)) for text in texts], dtype=np.int64)
    if (unknown := (codes < 0) & ~column.matches(NO_VALUE)).any():
        values.notes.append(f"A label that the model does not know is read as none: {values.first(column, unknown)}.")
    return torch.from_numpy(codes[column.codes])


def _note_odd_classes(values: Values, column: Column, classes: list[str]) -> None:
    if (several := column.matches(r"[|;]|^\[.*,|^:[^:]+:")).any():
        values.notes.append(
            f"Several labels for one node, as in {values.first(column, several)}, are read as one class."
        )
    if len({name.casefold() for name in classes}) < len(classes):
        values.notes.append(f"Classes that differ only in letter case are kept apart: {some(classes, 10)}.")


def guess_split(free: Sequence[Column]) -> list[Column]:
    """One column that names each row's part, or PyG's masks."""
    for column in free:
        is_parts = column.matches(_ANY_PART).all() and column.matches(_PARTS[TRAIN]).any()
        if is_parts or (column.key == "split" and column.filled):
            return [column]
    masks = [column for column in free if column.key in ("trainmask", "valmask", "testmask")]
    return masks if any(column.key == "trainmask" for column in masks) else []


def read_split(values: Values, columns: Sequence[Column], y: Tensor | None = None) -> Tensor:
    """A column of dates divides the rows that have a label in `y` by time."""
    kind, days = values.parsed(columns[0])
    if kind == "date" and days is not None:
        return dated_split(columns[0].name, days[columns[0].codes], y, values.notes)
    split = np.full(len(values.table), NONE, dtype=np.int8)
    for column in columns:
        if column.key.endswith("mask"):
            part = {"train": TRAIN, "val": VAL}.get(column.key.removesuffix("mask"), TEST)
            split[(booleans(column) == 1)[column.codes]] = part
            continue
        if (unknown := ~column.matches(_ANY_PART)).any():
            raise InputError(
                f"The split column {column.name!r} holds {values.first(column, unknown)}. Use train, val or test, "
                "or dates; or, if it is no split, say so with --split ''."
            )
        for part, pattern in _PARTS.items():
            split[column.matches(pattern)[column.codes]] = part
    return torch.from_numpy(split)
