"""A Graph from PyG's `Data`."""

from typing import Any

import torch
from scipy.sparse import issparse
from torch import Tensor

from glassgraph.data.core.assembly import assemble
from glassgraph.data.core.columns import MOST_NUMERIC_CLASSES
from glassgraph.data.core.features import from_scipy, settled
from glassgraph.data.core.graph import Graph
from glassgraph.data.core.splits import NONE, TEST, TRAIN, VAL
from glassgraph.errors import InputError

# A node that is in several masks goes to the last of them.
_MASKS = {"test_mask": TEST, "val_mask": VAL, "train_mask": TRAIN}


def from_pyg(data: Any, name: str = "graph", fold: int = 0, **overrides: Any) -> Graph:
    """Convert a PyG `Data`. Each node's id is its position.

    Args:
        data: Its `x`, `edge_index`, `y` and split masks are read, and its `edge_mask` as the ground truth.
        name: The graph's name.
        fold: The column to take of masks that hold several splits.
        overrides: Arguments of `assemble`, which replace what `data` gives.
    """
    x = _features(data)
    y = _dense(data, "y")
    num_nodes = data.num_nodes or 0
    # Without x, PyG guesses the count from the edges, and so misses isolated nodes at the end.
    if x is None and y is not None and y.dim() and "num_nodes" not in data:
        num_nodes = len(y)

    edge_index = _dense(data, "edge_index")
    if edge_index is None:
        edge_index = torch.empty((2, 0), dtype=torch.long, device="cpu")
    edge_mask = _dense(data, "edge_mask")
    parts: dict[str, Any] = {
        "x": x,
        "y": None if y is None else _labels(y),
        "split": _split(data, num_nodes, fold),
        "edge_truth": None if edge_mask is None else edge_mask > 0,
    }
    if any(getattr(data, key, None) is not None for key in ("edge_attr", "edge_weight")):
        parts["warnings"] = ["Edge attributes and weights are not used. To use them, give DataFrames."]
    ids = [str(node) for node in range(num_nodes)]
    return assemble(name, ids, edge_index, **(parts | overrides))


def _tensor(data: Any, key: str) -> Tensor | None:
    value = getattr(data, key, None)
    if value is None:
        return None
    if issparse(value):
        return from_scipy(value)
    return torch.as_tensor(value).detach().cpu()


def _dense(data: Any, key: str) -> Tensor | None:
    tensor = _tensor(data, key)
    return None if tensor is None else tensor.to_dense()


def _features(data: Any) -> Tensor | None:
    x = _tensor(data, "x")
    if x is None:
        return None
    if x.dim() == 1:
        return x.to_dense()[:, None]
    return settled(x) if x.dim() == 2 else x.to_dense()


def _split(data: Any, num_nodes: int, fold: int) -> Tensor | None:
    split = None
    for key, part in _MASKS.items():
        mask = _dense(data, key)
        if mask is None:
            continue
        if len(mask) != num_nodes:
            raise InputError(f"{key} must have one entry for each of the {num_nodes} nodes.")
        if mask.dim() > 1:
            mask = mask.reshape(num_nodes, -1)[:, fold]
        if split is None:
            split = torch.full((num_nodes,), NONE, device="cpu")
        split[mask.bool()] = part
    return split


def _labels(y: Tensor) -> Tensor:
    """Return `y` as [N]. Floats that are a few whole numbers are classes."""
    if y.dim() == 2:
        y = y.squeeze(1)
    if not y.is_floating_point():
        return y
    known = y[y.isfinite()]
    are_codes = bool((known == known.round()).all() and (known >= -1).all())
    if are_codes and len(known.unique()) <= MOST_NUMERIC_CLASSES:
        return y.nan_to_num(nan=-1, posinf=-1, neginf=-1).long()
    return y
