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


def from_pyg(data: Any, name: str = "graph", fold: int = 0, **overrides: Any) -> Graph:
    """A PyG `Data`: `x`, `edge_index`, `y`, the split masks, and `edge_mask` as ground truth.

    `fold` picks a column of masks that hold several splits. `overrides` go to `assemble`.
    """

    def part(key: str) -> Tensor | None:
        value = getattr(data, key, None)
        if value is None:
            return None
        tensor = from_scipy(value) if issparse(value) else torch.as_tensor(value).detach().cpu()
        return settled(tensor) if key == "x" and tensor.dim() == 2 else tensor.to_dense()

    x, y, edge_index, truth = part("x"), part("y"), part("edge_index"), part("edge_mask")
    # PyG guesses the count from the edges when there is no x, and so misses trailing isolated nodes.
    nodes = len(y) if x is None and y is not None and y.dim() and "num_nodes" not in data else data.num_nodes or 0
    split = None
    for code, key in ((TEST, "test_mask"), (VAL, "val_mask"), (TRAIN, "train_mask")):
        if (mask := part(key)) is not None:
            if len(mask) != nodes:
                raise InputError(f"{key} must have one entry for each of the {nodes} nodes.")
            masks = mask.reshape(nodes, -1)
            split = torch.full((nodes,), NONE, device="cpu") if split is None else split
            split[masks[:, fold if mask.dim() > 1 else 0].bool()] = code
    parts: dict[str, Any] = {
        "x": x[:, None] if x is not None and x.dim() == 1 else x,
        "y": None if y is None else _classes_or_target(y.squeeze(1) if y.dim() == 2 else y),
        "split": split,
        "edge_truth": None if truth is None else truth > 0,
    }
    if part("edge_attr") is not None or part("edge_weight") is not None:
        parts["warnings"] = ["Edge attributes and weights are not used. To use them, give DataFrames."]
    edges = torch.empty((2, 0), dtype=torch.long, device="cpu") if edge_index is None else edge_index
    return assemble(name, [str(node) for node in range(nodes)], edges, **parts | overrides)


def _classes_or_target(y: Tensor) -> Tensor:
    """Floats that are a few whole numbers are classes."""
    if not y.is_floating_point():
        return y
    known = y[y.isfinite()]
    if (known == known.round()).all() and (known >= -1).all() and len(known.unique()) <= MOST_NUMERIC_CLASSES:
        return y.nan_to_num(-1, -1, -1).long()
    return y
