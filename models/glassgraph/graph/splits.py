"""Dividing labelled items into training, validation and test. A split is [I] int8, of positions in `SPLITS`."""

import numpy as np

from glassgraph.errors import InputError
from glassgraph.graph.arrays import are_known
from glassgraph.schema import SPLITS

TRAIN, VAL, TEST, NONE = range(len(SPLITS))


def stratified_split(
    y: np.ndarray, val: float = 0.2, test: float = 0.2, seed: int = 0, groups: np.ndarray | None = None
) -> np.ndarray:
    """Split each class at random, so that every class keeps a training example.

    Args:
        y: [I], as in `Graph.y`. Numeric targets are split as one class.
        val: The share for validation.
        test: The share for testing.
        seed: Of the draw.
        groups: [I]. Items with the same number stay in one part, and are drawn with the rarest class among them.
    """
    strata = _strata(y)
    items = np.flatnonzero(strata >= 0)
    sizes = np.ones(len(items), dtype=np.int64)
    group_of = leaders = np.arange(len(items))
    if groups is not None:
        items = items[np.argsort(np.bincount(strata[items])[strata[items]], kind="stable")]
        _, leaders, group_of, sizes = np.unique_all(groups[items])
    group_strata = strata[items[leaders]]

    parts = np.empty(len(sizes), dtype=np.int8)
    # RandomState's stream is frozen, so a data set's fingerprint survives NumPy upgrades.
    random = np.random.RandomState(seed)
    for stratum in np.unique(group_strata):
        members = random.permutation(np.flatnonzero(group_strata == stratum))
        total = sizes[members].sum()
        middles = sizes[members].cumsum() - sizes[members] / 2
        ends = np.cumsum([round(test * total), round(val * total)])
        parts[members] = np.array([TEST, VAL, TRAIN])[np.searchsorted(ends, middles)]
        parts[members[-1]] = TRAIN
    split = np.full(len(strata), NONE, dtype=np.int8)
    split[items] = parts[group_of]
    return split


def fold_split(y: np.ndarray, fold: int, folds: int = 10) -> np.ndarray:
    """Split for stratified cross-validation: one fold is the test part, and the next is for validation."""
    shuffled = np.random.RandomState(0).permutation(len(y))
    by_class = shuffled[np.argsort(y[shuffled], kind="stable")]
    folds_after_test = (by_class.argsort() - fold) % folds
    split = np.select([folds_after_test == 0, folds_after_test == 1], [TEST, VAL], TRAIN)
    return split.astype(np.int8)


def dated_split(
    column: str, days: np.ndarray, y: np.ndarray | None, notes: list[str], has_edges: bool = True
) -> np.ndarray:
    """Split by time: the earliest 60% of the labelled items, the next 20% and the latest 20%.

    Equal dates stay together.

    Args:
        column: The name of the dates, for messages.
        days: [I], days since 1970, or NaN.
        y: [I], as in `Graph.y`. With None, every item counts.
        notes: Gains a sentence that says where the cuts fall.
        has_edges: Whether edges join the items, which the note then warns of.
    """
    labelled = np.ones(len(days), dtype=bool) if y is None else are_known(y)
    dated = labelled & np.isfinite(days)
    last_days = np.quantile(days[dated], [0.6, 0.8], method="lower") if dated.any() else np.zeros(2)
    split = np.where(dated, np.searchsorted(last_days, days), NONE).astype(np.int8)
    if not (split == TEST).any():
        raise InputError(f"The labelled rows have too few different dates in {column!r} to be split by it.")

    training_end, validation_end = np.floor(last_days).astype(np.int64).astype("datetime64[D]")
    note = f"Split by {column!r}: training up to {training_end}, validation up to {validation_end}, test after that."
    if has_edges:
        note += " Edges are not split, so later edges still reach the training rows."
    notes.append(note)
    undated = int((labelled & ~dated).sum())
    if undated:
        notes.append(f"Labelled rows without a date are in no part of the split: {undated:,}.")
    return split


def complete_split(split: np.ndarray | None, y: np.ndarray, notes: list[str]) -> np.ndarray:
    """Return the given split, with a validation part held out of training if it has none; or, for None, a new one."""
    if split is None:
        return stratified_split(y)
    if split.shape != y.shape:
        raise InputError(f"The split must have one entry for each of the {len(y)} labels.")
    split = split.astype(np.int8)
    training = np.flatnonzero(split == TRAIN)
    if len(training) and not (split == VAL).any():
        held_out = training[stratified_split(y[training], test=0) == VAL]
        if len(held_out):
            split[held_out] = VAL
            notes.append(f"The split has no validation part: {len(held_out):,} training rows are held out as one.")
    return split


def _strata(y: np.ndarray) -> np.ndarray:
    """Return [I]: each item's class, 0 for every known number, and -1 for an unlabelled item."""
    return np.where(are_known(y), 0, -1) if y.dtype.kind == "f" else y
