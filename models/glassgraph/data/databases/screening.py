"""Choosing, on the training rows alone, the few aggregates that help to predict the label.

Hundreds of near copies of one signal would each get a sliver of its contribution, and no reason would stand out.
"""

from typing import Any

import numpy as np
import pandas as pd
import scipy
from numpy.typing import NDArray

MOST_AGGREGATES = 40
_FEW_AGGREGATES = 12
"""After so many, a new column must beat the chosen ones by a margin, which grows with the number of cuts to try."""
_SCREENED_ROWS = 10_000
_BINS = 16
_ROUNDS = 120
_RATE = 0.2
_PRIOR_WEIGHT = 2
_CLASSES = 8
"""The most common classes, which alone are looked at."""

Numbers = NDArray[np.float64]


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


def sampled(training: NDArray[np.int64]) -> NDArray[np.int64]:
    """Return, ascending, those of the training rows on which all candidates are worked out."""
    return np.sort(np.random.RandomState(0).permutation(training)[:_SCREENED_ROWS])


def chosen(values: pd.DataFrame, given: pd.DataFrame, y: NDArray[np.generic] | None, notes: list[str]) -> list[str]:
    """Return the candidates to keep, which are screened if they are many. Without labels, the first are kept."""
    if y is None or values.shape[1] <= MOST_AGGREGATES:
        return list(values.columns[:MOST_AGGREGATES])
    kept = screen(values, given, y)
    notes.append(f"Of {values.shape[1]:,} aggregates, the {len(kept)} that help most on the training rows are kept.")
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
    is_numeric = y.dtype.kind == "f"
    targets = _targets(y)
    scores = np.zeros_like(targets)
    if not is_numeric:
        scores += scipy.special.logit(targets.mean(0).clip(1e-6, 1 - 1e-6))
    margin = np.log(flags.shape[0])

    gains = np.zeros(columns.shape[1])
    own_gains = gains[given.shape[1] :]
    for _ in range(_ROUNDS):
        gain, below, above = _cuts(flags, *_derivatives(scores, targets, is_numeric))
        prices = np.zeros_like(gains)
        if np.count_nonzero(own_gains) >= _FEW_AGGREGATES:
            prices[given.shape[1] :] = margin * (own_gains == 0)
        column, cut = np.unravel_index((gain - prices[:, None]).argmax(), gain.shape)
        gains[column] += gain[column, cut]
        own = bins[:, column, None]
        scores += _RATE * np.where(own <= cut, below[column, cut], above[column, cut]) * (own >= 0)

    best = np.argsort(-own_gains, kind="stable")[:MOST_AGGREGATES]
    return list(values.columns[sorted(best[own_gains[best] > 0])])


def _targets(y: NDArray[Any]) -> Numbers:
    """Return [n, C]: a standardised number, or a flag for each common class. Of two classes, one says it all."""
    if y.dtype.kind == "f":
        return np.asarray((y - y.mean()) / (y.std() or 1), dtype=float)[:, None]
    common = pd.Series(y).value_counts().index[:_CLASSES].to_numpy()
    flags: Numbers = (y[:, None] == common[: 1 if len(common) == 2 else None]).astype(float)
    return flags


def _derivatives(scores: Numbers, targets: Numbers, is_numeric: bool) -> tuple[Numbers, Numbers]:
    """Return the slope and the negative curvature of each row's log-likelihood, both [n, C]."""
    if is_numeric:
        residuals = targets - scores
        precision = 1 / max(float(residuals.var()), 1e-6)
        return precision * residuals, np.full_like(scores, precision)
    chances = scipy.special.expit(scores)
    return targets - chances, chances * (1 - chances)


def _cuts(flags: Any, slopes: Numbers, curvatures: Numbers) -> tuple[Numbers, Numbers, Numbers]:
    """Return each cut's chi-square statistic [D, _BINS], and the Newton steps below and above it [D, _BINS, C].

    The model takes a blank for no evidence. So the steps are counted from the mean of the column's filled cells.
    """
    slope_below, slope_above = _sides(flags @ slopes)
    weight_below, weight_above = _sides(flags @ curvatures)
    mean = (slope_below + slope_above) / (weight_below + weight_above + 1e-12)
    slope_below -= mean * weight_below
    slope_above -= mean * weight_above
    below = slope_below / (weight_below + _PRIOR_WEIGHT)
    above = slope_above / (weight_above + _PRIOR_WEIGHT)
    return (slope_below * below + slope_above * above).sum(2), below, above


def _binned(cells: "pd.Series[Any]") -> NDArray[np.int64]:
    """Return [n]: the quantile of a number, the rank of a category by how common it is, and -1 for a blank."""
    if pd.api.types.is_numeric_dtype(cells):
        bins = (cells.rank(method="min") - 1) * _BINS // cells.count()
    else:
        bins = cells.map({value: rank for rank, value in enumerate(cells.value_counts().index)}).clip(upper=_BINS - 1)
    return np.asarray(bins.fillna(-1), dtype=np.int64)


def _flags(bins: NDArray[np.int64]) -> Any:
    """Return the sparse matrix [D * _BINS, n] that says which rows lie in each bin of each column."""
    rows, columns = np.nonzero(bins >= 0)
    places = (columns * _BINS + bins[rows, columns], rows)
    return scipy.sparse.csr_array((np.ones(len(rows)), places), shape=(bins.shape[1] * _BINS, len(bins)))


def _sides(by_bin: Numbers) -> tuple[Numbers, Numbers]:
    """Turn sums [D * _BINS, C] into those up to each bin, and those above it, each [D, _BINS, C]."""
    below = by_bin.reshape(-1, _BINS, by_bin.shape[1]).cumsum(1)
    return below, below[:, -1:] - below
