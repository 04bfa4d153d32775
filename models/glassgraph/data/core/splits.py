"""Dividing labelled items into training, validation and test."""

import numpy as np
import torch
from torch import Tensor

from glassgraph.errors import InputError
from glassgraph.schema import SPLITS

TRAIN, VAL, TEST, NONE = range(len(SPLITS))


def stratified_split(y: Tensor, val: float = 0.2, test: float = 0.2, seed: int = 0) -> Tensor:
    """[I] int8: the given shares of each class, at random. Every class keeps a training example."""
    strata = np.where(np.isnan(y.numpy()), -1, 0) if y.is_floating_point() else y.numpy()
    split = np.full(len(strata), NONE, dtype=np.int8)
    # RandomState's stream is frozen, so a data set's fingerprint survives NumPy upgrades.
    random = np.random.RandomState(seed)
    for stratum in np.unique(strata[strata >= 0]):
        members = random.permutation(np.flatnonzero(strata == stratum))
        tests = min(round(test * len(members)), len(members) - 1)
        vals = min(round(val * len(members)), len(members) - 1 - tests)
        split[members] = np.repeat([TEST, VAL, TRAIN], [tests, vals, len(members) - tests - vals])
    return torch.from_numpy(split)


def fold_split(y: Tensor, fold: int, folds: int = 10) -> Tensor:
    """[I] int8, for stratified cross-validation: one fold is the test part, and the next is for validation."""
    order = np.random.RandomState(0).permutation(len(y))
    order = order[np.argsort(y.numpy()[order], kind="stable")]
    after = (order.argsort() - fold) % folds
    return torch.from_numpy(np.select([after == 0, after == 1], [TEST, VAL], TRAIN).astype(np.int8))


def dated_split(column: str, days: np.ndarray, y: Tensor | None, notes: list[str]) -> Tensor:
    """[I] int8: the earliest 60% of the labelled items, the next 20% and the latest 20%. Equal dates stay together."""
    labelled = np.ones(len(days), bool) if y is None else (y.isfinite() if y.is_floating_point() else y >= 0).numpy()
    dated = labelled & np.isfinite(days)
    ends = np.quantile(days[dated], [0.6, 0.8], method="lower") if dated.any() else np.zeros(2)
    split = np.where(dated, np.searchsorted(ends, days), NONE).astype(np.int8)
    if not (split == TEST).any():
        raise InputError(f"The labelled rows have too few different dates in {column!r} to be split by it.")
    first, second = (np.datetime64(int(np.floor(end)), "D") for end in ends)
    notes.append(
        f"Split by {column!r}: training up to {first}, validation up to {second}, test after that. Edges are not "
        "split, so later edges still reach the training rows."
    )
    if undated := int((labelled & ~dated).sum()):
        notes.append(f"Labelled rows without a date are in no part of the split: {undated:,}.")
    return torch.from_numpy(split)


def complete_split(split: Tensor | None, y: Tensor, notes: list[str]) -> Tensor:
    """The given split, with a validation part held out of training if it has none; or a new one."""
    if split is None:
        return stratified_split(y)
    if split.shape != y.shape:
        raise InputError(f"The split must have one entry for each of the {len(y)} labels.")
    split = split.to(torch.int8, copy=True)
    training = (split == TRAIN).nonzero().squeeze(1)
    if len(training) and not (split == VAL).any():
        held_out = training[stratified_split(y[training], test=0) == VAL]
        if len(held_out):
            split[held_out] = VAL
            notes.append(f"The split has no validation part: {len(held_out):,} training rows are held out as one.")
    return split
