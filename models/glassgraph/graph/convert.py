"""A Graph from named arrays: those of PyG's `Data`, or of an .npz file."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import numpy as np
import scipy

from glassgraph.errors import InputError
from glassgraph.graph.arrays import Matrix, as_array, is_sparse
from glassgraph.graph.assembly import assemble
from glassgraph.graph.columns import MOST_NUMERIC_CLASSES
from glassgraph.graph.graph import Graph
from glassgraph.graph.limits import require_within
from glassgraph.graph.names import some
from glassgraph.graph.splits import NONE, TEST, TRAIN, VAL

Arrays = dict[str, Any]
# A node that is in several parts goes to the last of them.
_PARTS = {"test": TEST, "valid": VAL, "val": VAL, "train": TRAIN}


def from_pyg(data: Any, name: str = "graph", fold: int = 0, **overrides: Any) -> Graph:
    """Convert a PyG `Data`. The arguments are those of `from_arrays`."""
    return from_arrays(data.to_dict(), name, fold, **overrides)


def from_arrays(given: Mapping[str, Any], name: str = "graph", fold: int = 0, **overrides: Any) -> Graph:
    """Convert arrays that have PyG's names. Each node's id is its position.

    Args:
        given: These are read: `x`, `y`, one of `edge_index`, `adj_t` and `adj`, the split as `train_mask` or
            `train_idx` and their like, and `edge_mask` as the ground truth. The others are named in a warning.
        name: The graph's name.
        fold: The column to take of masks that hold several splits.
        overrides: Arguments of `assemble`, which replace what the arrays give.
    """
    unread = {key: value for key, value in given.items() if value is not None}
    notes: list[str] = []
    x = _features(unread)
    y, classes = _labels(unread, notes)
    edge_index, matrix_size = _edges(unread, notes)
    sizes = [unread.pop("num_nodes", None), matrix_size, *(part.shape[0] for part in (x, y) if part is not None)]
    num_nodes = next((int(size) for size in sizes if size is not None), None)
    if num_nodes is None:
        num_nodes = int(edge_index.max()) + 1 if edge_index.size else 0
    require_within("nodes", num_nodes, name)

    edge_mask = _dense(unread, "edge_mask")
    parts: Arrays = {
        "x": x,
        "y": y,
        "classes": classes,
        "split": split_of(unread, num_nodes, fold),
        "edge_truth": None if edge_mask is None else edge_mask > 0,
        "warnings": notes,
    }
    if {"edge_attr", "edge_weight"} & set(unread):
        notes.append("Edge attributes and weights are not used. To use them, give DataFrames.")
    if others := [key for key in unread if key not in ("edge_attr", "edge_weight", "num_classes")]:
        notes.append(f"Attributes that are not used: {some(others, 30)}. Put features in `x`, or give DataFrames.")
    return assemble(name, [str(node) for node in range(num_nodes)], edge_index, **(parts | overrides))


def _array(unread: Arrays, key: str) -> Matrix | None:
    """Take an array out of `unread`."""
    value = as_array(unread.pop(key, None))
    if value is None or is_sparse(value):
        return value
    with suppress(TypeError, ValueError, RuntimeError):
        array = np.asarray(value)
        if array.dtype.kind in "biuf":
            return array.astype(np.int64) if array.dtype.kind == "u" else array
    raise InputError(f"`{key}` must be a tensor or an array of numbers, and is {str(value)[:60]!r}.")


def _dense(unread: Arrays, key: str) -> np.ndarray | None:
    array: Any = _array(unread, key)
    return array.toarray() if is_sparse(array) else array  # type: ignore[no-any-return]


def _features(unread: Arrays) -> Matrix | None:
    x = _array(unread, "x")
    return x.reshape(-1, 1) if x is not None and x.ndim < 2 else x


def _edges(unread: Arrays, notes: list[str]) -> tuple[np.ndarray, int | None]:
    """Return the edges [2, E], and the number of nodes if they came as a matrix."""
    edge_index = _dense(unread, "edge_index")
    key = next((key for key in ("adj_t", "adj") if key in unread), None)
    if edge_index is not None:
        return edge_index, None
    matrix = _array(unread, key or "")
    if matrix is None:
        notes.append("There is no `edge_index`, so the graph has no edges.")
        return np.empty((2, 0), dtype=np.int64), None
    if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1]:
        raise InputError(f"`{key}` must be a square matrix, and its shape is {list(matrix.shape)}.")
    entries = scipy.sparse.coo_array(matrix, dtype=np.float32, copy=True)
    entries.sum_duplicates()
    entries.eliminate_zeros()
    if (entries.data != 1).any():
        notes.append(f"The weights in `{key}` are not used. To use them, give DataFrames.")
    edge_index = np.stack(entries.coords)
    return edge_index[::-1] if key == "adj_t" else edge_index, matrix.shape[0]


def split_of(unread: Arrays, num_nodes: int, fold: int = 0) -> np.ndarray | None:
    """Take `train_mask`, `test_idx` and their like out of `unread`. Return each node's part [N], if there are any."""
    split = None
    for word, part in _PARTS.items():
        for key in (f"{word}_idx", f"{word}_index", f"idx_{word}", f"{word}_mask"):
            members = _dense(unread, key)
            if members is not None:
                if split is None:
                    split = np.full(num_nodes, NONE)
                split[_members(key, members, num_nodes, fold)] = part
    return split


def _members(key: str, given: np.ndarray, num_nodes: int, fold: int) -> np.ndarray:
    """Return the mask or the positions of one part of the split."""
    are_flags = key.endswith("mask") and bool(((given == 0) | (given == 1)).all())
    # A mask may hold positions too. Of those, only [0], [1] and [0, 1] look like flags.
    if given.dtype != bool and (not are_flags or given.size < min(3, num_nodes)):
        if given.ndim != 1 or given.dtype.kind == "f" or ((given < 0) | (given >= num_nodes)).any():
            raise InputError(f"{key} must be a list of nodes, from 0 to {num_nodes - 1}.")
        return given
    if not given.ndim or len(given) != num_nodes:
        raise InputError(f"{key} must have one entry for each of the {num_nodes} nodes.")
    if given.ndim == 1:
        return given.astype(bool)
    folds = given.reshape(num_nodes, -1)
    if not 0 <= fold < folds.shape[1]:
        raise InputError(f"There is no fold {fold}: {key} has {folds.shape[1]} folds, counted from 0.")
    return folds[:, fold].astype(bool)


def _labels(unread: Arrays, notes: list[str]) -> tuple[np.ndarray | None, list[str] | None]:
    """Return `y` as [N], and the classes if they are not its own numbers. A few whole floats are classes."""
    if isinstance(unread.get("y"), np.ndarray) and unread["y"].dtype.kind == "U":
        classes, codes = np.unique(unread.pop("y"), return_inverse=True)
        return codes, classes.tolist()
    y = _dense(unread, "y")
    if y is None:
        return None, None
    y = y[:, 0] if y.shape[1:] == (1,) else np.atleast_1d(y)
    is_known = np.isfinite(y)
    known = np.unique(y[is_known])
    if y.dtype.kind == "f" and ((known % 1).any() or (known < -1).any() or len(known) > MOST_NUMERIC_CLASSES):
        return y, None
    y = np.where(is_known, y, -1).astype(np.int64)
    if known.tolist() == [-1, 1]:
        notes.append("The labels are -1 and 1, which are read as two classes.")
        return np.where(is_known, y > 0, -1), ["-1", "1"]
    if negative := int((y[is_known] < 0).sum()):
        notes.append(f"Labels below 0, such as -1, are read as no label: {negative:,} nodes.")
    return y, None
