"""Choosing, on the training rows alone, the few aggregates that help to predict the label.

Hundreds of near copies of one signal would each get a sliver of its contribution, and no reason would stand out.
"""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.sparse import csr_array

MOST_AGGREGATES = 40
_BINS = 16
_ROUNDS = 150
_RATE = 0.2
_PRIOR_ROWS = 10
_CLASSES = 8
"""The most common classes, which alone are looked at."""


def informative(values: pd.DataFrame) -> list[str]:
    """Return the columns that are not constant, and no copy of an earlier one."""
    seen = set()
    kept = []
    for name, column in values.items():
        content = pd.util.hash_pandas_object(column, index=False).to_numpy().tobytes()
        if column.nunique() > 1 and content not in seen:
            kept.append(str(name))
        seen.add(content)
    return kept


def screen(values: pd.DataFrame, given: pd.DataFrame, y: NDArray[np.generic]) -> list[str]:
    """Choose columns by boosting stumps: each round takes the column whose best cut explains most of what is left.

    Args:
        values: [n, D], the candidates.
        given: [n, G], the features that the model has anyway. They compete, so that no copy of one is chosen.
        y: [n], positions of classes, or numbers.

    Returns:
        At most `MOST_AGGREGATES` columns of `values`, in their order.
    """
    columns = pd.concat([given, values], axis="columns")
    bins = np.column_stack([_binned(cells) for _, cells in columns.items()])
    flags = _flags(bins)
    rows_below, rows_above = _sides(flags @ np.ones((len(y), 1)))
    targets = y[:, None]
    if y.dtype.kind != "f":
        targets = targets == pd.Series(y).value_counts().index[:_CLASSES].to_numpy()
    residual = targets - targets.mean(0)

    gains = np.zeros(columns.shape[1])
    for _ in range(_ROUNDS):
        sum_below, sum_above = _sides(flags @ residual)
        below = sum_below / (rows_below + _PRIOR_ROWS)
        above = sum_above / (rows_above + _PRIOR_ROWS)
        gain = (sum_below * below + sum_above * above).sum(2)
        column, cut = np.unravel_index(gain.argmax(), gain.shape)
        gains[column] += gain[column, cut]
        own = bins[:, column, None]
        residual -= _RATE * np.where(own <= cut, below[column, cut], above[column, cut]) * (own >= 0)

    gains = gains[given.shape[1] :]
    best = [position for position in np.argsort(-gains, kind="stable")[:MOST_AGGREGATES] if gains[position] > 0]
    return list(values.columns[sorted(best)])


def _binned(cells: "pd.Series[Any]") -> NDArray[np.int64]:
    """Return [n]: the quantile of a number, the rank of a category by how common it is, and -1 for a blank."""
    if pd.api.types.is_numeric_dtype(cells):
        bins = (cells.rank(method="min") - 1) * _BINS // cells.count()
    else:
        bins = cells.map({value: rank for rank, value in enumerate(cells.value_counts().index)}).clip(upper=_BINS - 1)
    return bins.fillna(-1).to_numpy(np.int64)


def _flags(bins: NDArray[np.int64]) -> Any:
    """Return the sparse matrix [D * _BINS, n] that says which rows lie in each bin of each column."""
    rows, columns = np.nonzero(bins >= 0)
    places = (columns * _BINS + bins[rows, columns], rows)
    return csr_array((np.ones(len(rows)), places), shape=(bins.shape[1] * _BINS, len(bins)))


def _sides(by_bin: NDArray[np.float64]) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Turn sums [D * _BINS, C] into those up to each bin, and those above it, each [D, _BINS, C]."""
    below = by_bin.reshape(-1, _BINS, by_bin.shape[1]).cumsum(1)
    return below, below[:, -1:] - below
