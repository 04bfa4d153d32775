"""Looking ids up. Whole numbers are compared as numbers, which is quicker, and all else as text."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from glassgraph.data.formats.table import Positions, as_text, is_blank, matches

_ROWS_TRIED = 2000
_MANY_ROWS = 2**16
_LONGEST_PACKED = 64
_MOST_BITS = 23


def positions_in(ids: pd.Series, cells: pd.Series) -> Positions:
    """Return where each cell stands among `ids`, or -1."""
    if _are_small_numbers([ids, cells]):
        return _looked_up(ids.to_numpy(), cells.to_numpy(), max(ids.max(), cells.max()) + 1)
    if ids.dtype.kind == cells.dtype.kind == "i":
        return _index_in(ids.astype(np.int64), cells.astype(np.int64))
    ids = as_text(ids)
    cells = as_text(cells)
    if len(cells) < _MANY_ROWS:
        found = _index_in(ids, cells)
    else:
        codes, distinct = _factorized([ids, cells])
        found = _looked_up(codes[: len(ids)], codes[len(ids) :], len(distinct))
    unknown = np.flatnonzero(found < 0)
    if len(unknown) and any(map(_has_other_spellings, (cells.iloc[unknown], ids.head(_ROWS_TRIED)))):
        found[unknown] = _index_in(_plain(ids), _plain(cells.iloc[unknown]))
    return found


def without_fraction(ids: pd.Series) -> pd.Series:
    """Return `188.0` as `188`, if all ids are written so. That is how pandas saves whole numbers with a gap."""
    if ids.dtype != "str" or not all(matches(part, r"-?\d+\.0").all() for part in (ids.head(100), ids)):
        return ids
    return ids.str.removesuffix(".0")


def _has_other_spellings(ids: pd.Series) -> bool:
    """A whole number can be saved as 1.0, and accents and spaces in two ways."""
    return bool(ids.str.endswith(".0").any() or not ids.str.isascii().all())


def _plain(ids: pd.Series) -> pd.Series:
    whole = ids.str.replace(r"^(-?\d+)\.0$", r"\1", regex=True)
    return whole if whole.str.isascii().all() else whole.str.normalize("NFKC")


def share_in(ids: pd.Series, cells: pd.Series) -> float:
    """Return the share of a sample of the filled cells that stands among `ids`."""
    sample = cells.iloc[:: max(len(cells) // _ROWS_TRIED, 1)]
    sample = sample[~is_blank(sample)]
    return float((positions_in(ids, sample) >= 0).mean()) if len(sample) else 0


def numbered(columns: Sequence[pd.Series]) -> tuple[pd.Series, list[Positions]]:
    """Return the distinct ids of some columns, and each cell's position among them, which is -1 for a blank.

    They come in the order in which they first appear, but those of a long list of small numbers ascend.
    """
    if len(columns[0]) >= _MANY_ROWS and _are_small_numbers(columns):
        is_used = np.zeros(max(cells.max() for cells in columns) + 1, dtype=bool)
        for cells in columns:
            is_used[cells.to_numpy()] = True
        ids = pd.Series(np.flatnonzero(is_used))
        return ids, [cells.to_numpy() if is_used.all() else positions_in(ids, cells) for cells in columns]
    if not all(cells.dtype.kind == "i" for cells in columns):
        columns = [as_text(cells) for cells in columns]
    positions, ids = _factorized(columns)
    for blank in np.flatnonzero(is_blank(ids)):
        positions = np.where(positions == blank, -1, positions - (positions > blank))
        ids = ids.drop(blank)
    return ids, np.split(positions, np.cumsum([len(cells) for cells in columns[:-1]], dtype=int))


def _factorized(columns: Sequence[pd.Series]) -> tuple[Positions, pd.Series]:
    """Do what `pandas.factorize` does for the columns, one below the other.

    Its table of a million texts does not fit the processor's cache, and each lookup waits for memory in turn. So long
    columns are looked up a block at a time, and it gets only the few cells that this leaves.
    """
    cells = pd.concat(columns, ignore_index=True)
    is_long = len(cells) >= _MANY_ROWS and cells.dtype == "str"
    texts: Any = pa.chunked_array(pa.array(cells)) if is_long else []
    longest = max((pc.max(pc.binary_length(texts[block])).as_py() for block in _blocks(len(texts))), default=0)
    if not 0 < longest <= _LONGEST_PACKED:
        positions, distinct = pd.factorize(cells)
        return positions, pd.Series(distinct)
    codes, first_rows = _numbered_by_slot(texts, math.ceil(longest / 8))
    is_left = codes < 0
    left = np.flatnonzero(is_left)
    further = pd.Index(pd.factorize(texts.filter(is_left).to_pandas())[0])
    codes[left] = len(first_rows) + further
    first_rows = np.append(first_rows, left[~further.duplicated()])

    in_order = first_rows.argsort(kind="stable").argsort(kind="stable").astype(np.int32)
    for block in _blocks(len(codes)):
        codes[block] = in_order.take(codes[block])
    is_first = np.zeros(len(cells), dtype=bool)
    is_first[first_rows] = True
    return codes, texts.filter(is_first).to_pandas()


def _blocks(rows: int) -> list[slice]:
    """Fresh memory for a whole column costs more than the work on it."""
    return [slice(start, start + _MANY_ROWS) for start in range(0, rows, _MANY_ROWS)]


def _numbered_by_slot(texts: Any, words: int) -> tuple[Positions, Positions]:
    """Give a number to the first text in each slot of a hash table.

    Args:
        texts: In Arrow. They are trimmed, so padding them with spaces keeps them distinct.
        words: How many words of eight bytes the longest takes.

    Returns:
        Each text's number, or -1 if another text has its slot; and the row in which each number first stands.
    """
    bits = min(len(texts).bit_length(), _MOST_BITS)
    multipliers = pd.util.hash_array(np.arange(1, words + 1)) | 1
    numbers = np.full(2**bits, -1, np.int32)
    known = np.empty((2**bits, words), np.uint64)
    first_rows = np.empty(2**bits, np.int64)
    codes = np.empty(len(texts), np.int32)
    count = 0
    for rows in _blocks(len(texts)):
        padded = pc.ascii_rpad(texts[rows].combine_chunks(), 8 * words)
        block = np.ndarray((len(padded), words), np.uint64, padded.buffers()[2])
        slots = (block @ multipliers >> (64 - bits)).view(np.int64)

        own = numbers.take(slots)
        unseen = np.flatnonzero(own < 0)
        firsts = unseen[~pd.Index(slots[unseen]).duplicated()]
        new = np.arange(count, count + len(firsts))
        numbers[slots[firsts]] = new
        known[new] = block[firsts]
        first_rows[new] = rows.start + firsts
        count += len(new)
        own[unseen] = numbers[slots[unseen]]
        own[np.flatnonzero(known.take(own, axis=0) != block) // words] = -1
        codes[rows] = own
    return codes, first_rows[:count]


def _looked_up(ids: Positions, cells: Positions, size: int) -> Positions:
    lookup = np.full(size, -1, dtype=np.int32)
    lookup[ids] = np.arange(len(ids))
    return lookup[cells]


def _are_small_numbers(columns: Sequence[pd.Series]) -> bool:
    """Return whether all cells can be positions in an array that is not much longer than they are."""
    most = 4 * sum(map(len, columns))
    return all(cells.dtype.kind == "i" and len(cells) and cells.min() >= 0 and cells.max() < most for cells in columns)


def _index_in(ids: pd.Series, cells: pd.Series) -> Positions:
    return np.array(pc.index_in(pa.array(cells), value_set=pa.array(ids)).fill_null(-1))
