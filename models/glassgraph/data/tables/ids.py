"""Looking ids up. Whole numbers are compared as numbers, which is quicker, and all else as text."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from glassgraph.data.formats.table import Positions, as_text, is_blank

_ROWS_TRIED = 2000


def positions_in(ids: pd.Series, cells: pd.Series) -> Positions:
    """Return where each cell stands among `ids`, or -1."""
    if _are_small_numbers([ids, cells]):
        lookup = np.full(max(ids.max(), cells.max()) + 1, -1, dtype=np.int32)
        lookup[ids.to_numpy()] = np.arange(len(ids))
        return lookup.take(cells.to_numpy())
    if ids.dtype.kind == cells.dtype.kind == "i":
        return _index_in(ids.astype(np.int64), cells.astype(np.int64))
    ids = as_text(ids)
    cells = as_text(cells)
    found = _index_in(ids, cells)
    unknown = np.flatnonzero(found < 0)
    # pandas saves whole numbers with a gap among them as 1.0, 2.0 and so on.
    if cells.iloc[unknown].str.endswith(".0").any():
        found[unknown] = _index_in(ids, cells.iloc[unknown].str.replace(r"^(\d+)\.0$", r"\1", regex=True))
    return found


def share_in(ids: pd.Series, cells: pd.Series) -> float:
    """Return the share of a sample of the filled cells that stands among `ids`."""
    sample = cells.iloc[:: max(len(cells) // _ROWS_TRIED, 1)]
    sample = sample[~is_blank(sample)]
    return float((positions_in(ids, sample) >= 0).mean()) if len(sample) else 0


def numbered(columns: Sequence[pd.Series]) -> tuple[pd.Series, list[Positions]]:
    """Return the distinct ids of some columns, and each cell's position among them, which is -1 for a blank.

    They come in the order in which they first appear, except that very many small numbers ascend.
    """
    if len(columns[0]) >= 50_000 and _are_small_numbers(columns):
        is_used = np.zeros(max(cells.max() for cells in columns) + 1, dtype=bool)
        for cells in columns:
            is_used[cells.to_numpy()] = True
        ids = pd.Series(np.flatnonzero(is_used))
        if is_used.all():
            return ids, [cells.to_numpy() for cells in columns]
        return ids, [positions_in(ids, cells) for cells in columns]
    if not all(cells.dtype == np.int64 for cells in columns):
        columns = [as_text(cells) for cells in columns]
    positions, distinct = pd.factorize(pd.concat(columns, ignore_index=True))
    ids = pd.Series(distinct)
    for blank in np.flatnonzero(is_blank(ids)):
        positions = np.where(positions == blank, -1, positions - (positions > blank))
    return ids[~is_blank(ids)], np.split(positions, np.cumsum([len(cells) for cells in columns[:-1]], dtype=int))


def _are_small_numbers(columns: Sequence[pd.Series]) -> bool:
    """Return whether all cells can be positions in an array that is not much longer than they are."""
    most = 4 * sum(map(len, columns))
    return all(cells.dtype.kind == "i" and len(cells) and cells.min() >= 0 and cells.max() < most for cells in columns)


def _index_in(ids: pd.Series, cells: pd.Series) -> Positions:
    return np.array(pc.index_in(pa.array(cells), value_set=pa.array(ids)).fill_null(-1))
