"""The labels and the split of the items that a wrapped model predicts for."""

from typing import Any, final

import torch
from torch import Tensor

from glassgraph.errors import InputError
from glassgraph.graph.convert import split_of
from glassgraph.graph.splits import NONE, TEST, TRAIN
from glassgraph.methods.wrapped.levels import Level
from glassgraph.methods.wrapped.source import Source

_NO_SPLIT = (
    "The data has no test_mask, so all labelled items count as test items. "
    "If the model was trained on them, its scores here are too good."
)


@final
class Labels:
    """What the data says of the I rows of a model's output.

    Args:
        source: The data.
        level: What the model predicts for.
        node_type: In a node task, the type of the nodes that it predicts for.
        column: Which of several targets is explained.

    Attributes:
        y: [I], or [I, C] if an item has several labels. None if there are none.
        scored: Those of `y` that are in a part of the split. The others may be marks for "unknown".
        split: [I], each item's part.
        warnings: For the Graph.
    """

    def __init__(self, source: Source, level: Level, node_type: str, column: int | None = None) -> None:
        self.level = level
        count, labels, masks = level.rows(source, node_type)
        self.y = _one_row_each(labels, count, level.name, column)
        split = split_of(masks, count)
        self.split = torch.full((count,), NONE, device="cpu") if split is None else torch.from_numpy(split)
        self._in_a_part = (self.split != NONE) | (split is None)
        self.scored = None if self.y is None else self.y[self._in_a_part]
        self.warnings = []
        if not (self.split == TEST).any():
            if self.y is not None and not (self.split == TRAIN).any():
                self.warnings.append(_NO_SPLIT)
            self.split[self.split == NONE] = TEST

    def targets(self, num_classes: int, named: list[str] | None) -> tuple[Tensor, list[str]]:
        """Return `y` [I] and the classes as a Graph holds them. With no classes, a number is predicted."""
        if named is not None and len(named) != num_classes:
            raise InputError(f"There are {len(named)} names of classes, and the model gives {num_classes} classes.")
        y = torch.full(self.split.shape, torch.nan, device="cpu") if self.y is None else self.y
        if y.dim() > 1:
            raise InputError(f"The model gives one output each, and the data has {y.shape[1]} labels.")
        if not num_classes:
            return y.float(), []

        scored = y[self._in_a_part & ~y.isnan()]
        values = list(range(num_classes))
        if num_classes == 2 and scored.unique().tolist() == [-1, 1]:
            values = [-1, 1]
        known = torch.tensor(values, dtype=y.dtype, device="cpu")
        strays = scored[(scored >= 0) & ~torch.isin(scored, known)]
        if len(strays):
            raise InputError(
                f"The model gives {num_classes} classes, and the label {strays[0]:g} is not among 0 to "
                f"{num_classes - 1}. Number the classes from 0, and give an unknown one the label -1 or leave it out "
                'of every mask. If the model predicts a number, give output="numbers".'
            )
        if named is None and num_classes == len(self.level.classes):
            named = list(self.level.classes)
        codes = torch.searchsorted(known, y.contiguous()).where(torch.isin(y, known), -1)
        return codes, named or [str(value) for value in values]


def class_count(source: Source, level: Level, node_type: str) -> int | None:
    """Return how many classes the labels show: 0 if they are other numbers, and None if there are none."""
    y = Labels(source, level, node_type).scored
    if y is None:
        return None
    if y.dim() > 1:
        return y.shape[1]
    y = y[~y.isnan()]
    return max(int(y.max()) + 1, 2) if len(y) and (y == y.round()).all() else 0


def _one_row_each(given: Any, count: int, level: str, column: int | None) -> Tensor | None:
    if given is None:
        return None
    y = torch.as_tensor(given, device="cpu").double()
    if not y.numel() or y.numel() % count:
        raise InputError(f"There must be one label for each {level}, and the labels have the shape {list(y.shape)}.")
    y = y.reshape(count, -1)
    if y.shape[1] == 1:
        return y[:, 0]
    if column is not None:
        if column >= y.shape[1]:
            raise InputError(f"The labels have no column {column}.")
        return y[:, column]
    is_one_hot = ((y == 0) | (y == 1)).all() and (y.sum(1) <= 1).all()
    return y.argmax(1).double().where(y.any(1), torch.nan) if is_one_hot else y
