"""Looking ids up. Whole numbers are compared as numbers, which is quicker, and all else as text."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from glassgraph.data.formats.table import Positions, as_text, is_blank

_ROWS_TRIED = 2000
_MANY_ROWS = 2**16
_MIXER = np.uint64(0x9E3779B97F4A7C15)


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
    # pandas saves whole numbers with a gap among them as 1.0, and accents and spaces can be saved in two ways.
    if len(unknown) and (cells.iloc[unknown].str.endswith(".0").any() or not cells.iloc[unknown].str.isascii().all()):
        plain = cells.iloc[unknown].str.replace(r"^(\d+)\.0$", r"\1", regex=True).str.normalize("NFKC")
        found[unknown] = _index_in(ids if ids.str.isascii().all() else ids.str.normalize("NFKC"), plain)
    return found


def share_in(ids: pd.Series, cells: pd.Series) -> float:
    """Return the share of a sample of the filled cells that stands among `ids`."""
    sample = cells.iloc[:: max(len(cells) // _ROWS_TRIED, 1)]
    sample = sample[~is_blank(sample)]
    return float((positions_in(ids, sample) >= 0).mean()) if len(sample) else 0


def numbered(columns: Sequence[pd.Series]) -> tuple[pd.Series, list[Positions]]:
    """Return the distinct ids of some columns, and each cell's position among them, which is -1 for a blank.

    They come in the order in which they first appear, unless the columns are very long.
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

    A hash table of a million ids does not fit the processor's cache, and a lookup in it waits for memory. So cells
    are first compared, many at once, with the first cell that has their slot, and only the few that differ are hashed.
    """
    cells = pd.concat(columns, ignore_index=True)
    if len(cells) < _MANY_ROWS:
        codes, distinct = pd.factorize(cells)
        return codes, pd.Series(distinct)
    array = pa.chunked_array(pa.array(cells) if cells.dtype == "str" else [cells.to_numpy(np.int64)])
    chunks = [chunk.slice(at, _MANY_ROWS) for chunk in array.chunks for at in range(0, len(chunk), _MANY_ROWS)]
    starts = np.cumsum([0, *map(len, chunks)])
    bits = min(len(cells).bit_length(), 22)
    codes = np.empty(len(cells), np.int32)
    table = np.full(2**bits, -1, np.int32)
    parts = np.split(codes, starts[1:-1])
    firsts = []
    count = 0
    with ThreadPoolExecutor(pa.cpu_count()) as pool:
        for chunk, part, slots in zip(chunks, parts, pool.map(lambda one: _slots(one, bits), chunks), strict=True):
            table.take(slots, out=part)
            new = np.flatnonzero(part < 0)
            numbers, new_slots = pd.factorize(slots[new])
            table[new_slots] = count + np.arange(len(new_slots))
            part[new] = count + numbers
            firsts.append(chunk.take(new[~pd.Index(numbers).duplicated()]))
            count += len(new_slots)
        owners = pa.concat_arrays(firsts)
        differing = list(pool.map(lambda chunk, part: pc.not_equal(chunk, owners.take(part)), chunks, parts))
    others = pc.dictionary_encode(
        pa.concat_arrays([one.filter(mask) for one, mask in zip(chunks, differing, strict=True)])
    )
    codes[np.asarray(pa.concat_arrays(differing))] = count + np.asarray(others.indices)
    return codes, pa.concat_arrays([owners, others.dictionary]).to_pandas()


def _slots(cells: Any, bits: int) -> Positions:
    """Return a quick hash of each Arrow cell: of a number, or of a text's first and last eight bytes."""
    if pa.types.is_integer(cells.type):
        return (np.asarray(cells).view(np.uint64) * _MIXER >> np.uint64(64 - bits)).view(np.int64)
    _, offsets, text = cells.cast(pa.large_string()).buffers()
    bounds = np.frombuffer(offsets, np.int64, len(cells) + 1, 8 * cells.offset)
    padded = bytes(8) + text[bounds[0] : bounds[-1]].to_pybytes() + bytes(8)
    words = np.ndarray(len(padded) - 7, "<u8", padded, strides=1)
    bounds = bounds - bounds[0]
    # The bytes beyond a short text are its neighbours', and are shifted out.
    beyond = (8 * (8 - np.diff(bounds)).clip(min=0)).view(np.uint64)
    mixed = (words[bounds[:-1] + 8] << beyond) * _MIXER + (words[bounds[1:]] >> beyond)
    mixed ^= mixed >> np.uint64(29)
    slots: Positions = (mixed * _MIXER >> np.uint64(64 - bits)).view(np.int64)
    return slots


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
