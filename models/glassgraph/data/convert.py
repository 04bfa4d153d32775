"""Graphs from other libraries' objects."""

from numbers import Real
from typing import Any

import networkx as nx
import numpy as np
import pandas as pd
import torch
from torch import Tensor

from glassgraph.data.assembly import assemble, some
from glassgraph.data.graph import Graph
from glassgraph.data.splits import NONE, TEST, TRAIN, VAL
from glassgraph.errors import InputError, choices

_LABEL_NAMES = ("y", "label", "class", "target")
_MOST_NUMERIC_CLASSES = 50


def from_pyg(data: Any, name: str = "graph", fold: int = 0, **overrides: Any) -> Graph:
    """A PyG `Data`: `x`, `edge_index`, `y`, the split masks, and `edge_mask` as ground truth.

    `fold` picks a column of masks that hold several splits. `overrides` go to `assemble`.
    """

    def part(key: str) -> Tensor | None:
        value = getattr(data, key, None)
        return None if value is None else torch.as_tensor(value).detach().cpu().to_dense()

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
        parts["warnings"] = ["Edge attributes and weights are not used."]
    edges = torch.empty((2, 0), dtype=torch.long, device="cpu") if edge_index is None else edge_index
    return assemble(name, [str(node) for node in range(nodes)], edges, **parts | overrides)


def _classes_or_target(y: Tensor) -> Tensor:
    """Floats that are a few whole numbers are classes."""
    if not y.is_floating_point():
        return y
    known = y[y.isfinite()]
    if (known == known.round()).all() and (known >= -1).all() and len(known.unique()) <= _MOST_NUMERIC_CLASSES:
        return y.nan_to_num(-1, -1, -1).long()
    return y


def from_networkx(graph: Any, label: str | None = None, directed: bool | None = None) -> Graph:
    """A networkx graph. Numeric node attributes, and vectors of numbers, become features."""
    position = {node: k for k, node in enumerate(graph)}
    table = pd.DataFrame([attributes for _, attributes in graph.nodes(data=True)], dtype=object)
    table.columns = table.columns.map(str)
    label = label or next((name for name in _LABEL_NAMES if name in table), None)
    if label is not None and label not in table:
        raise InputError(f"No node has the attribute {label!r}. {choices(label, list(table.columns))}")
    y, classes = (None, None) if label is None else _labels(table.pop(label))
    split = _split(table.pop("split")) if "split" in table else None
    columns: dict[str, Any] = {}
    unused = []
    for name in table.columns:
        found = _numbers(name, table[name])
        columns |= found
        if not found:
            unused.append(name)
    notes = [f"Node attributes that are not numbers are not used: {some(unused)}."] if unused else []
    edges = list(graph.edges(data=True))
    edge_keys = sorted({str(key) for *_, attributes in edges for key in attributes})
    if ignored := [key for key in edge_keys if key != "ground_truth"]:
        notes.append(f"Edge attributes are not used: {some(ignored)}.")
    pairs = np.array([(position[u], position[v]) for u, v, _ in edges], dtype=np.int64).reshape(-1, 2)
    truth = np.array([bool(attributes.get("ground_truth")) for *_, attributes in edges])
    return assemble(
        str(graph.name or "graph"),
        [str(node) for node in position],
        torch.from_numpy(pairs.T),
        x=torch.from_numpy(np.stack(list(columns.values()), axis=1)) if columns else None,
        y=y,
        split=split,
        classes=classes,
        features=list(columns),
        directed=nx.is_directed(graph) if directed is None else directed,
        target=label or "label",
        edge_truth=torch.from_numpy(truth) if "ground_truth" in edge_keys else None,
        warnings=notes,
    )


def _is_numeric(column: "pd.Series[Any]") -> bool:
    return all(isinstance(value, Real | np.bool_) for value in column.dropna())


def _labels(column: "pd.Series[Any]") -> tuple[Tensor, list[str] | None]:
    if _is_numeric(column) and not all(isinstance(value, bool) for value in column.dropna()):
        values = torch.from_numpy(column.to_numpy(dtype=float, na_value=np.nan, copy=True))
        known = values[values.isfinite()]
        if (known != known.round()).any() or len(known.unique()) > _MOST_NUMERIC_CLASSES:
            return values, None
        codes, numbers = pd.factorize(values.numpy(), sort=True)
        return torch.from_numpy(codes).long(), [f"{number:.0f}" for number in numbers]
    codes, names = pd.factorize(column.map(str, na_action="ignore"), sort=True)
    return torch.from_numpy(codes).long(), list(names)


def _split(column: "pd.Series[Any]") -> Tensor:
    codes = {"train": TRAIN, "val": VAL, "valid": VAL, "validation": VAL, "test": TEST, "none": NONE}
    names = column.fillna("none").map(lambda value: str(value).strip().lower())
    if unknown := sorted(set(names) - set(codes)):
        raise InputError(f"The split attribute holds {some(unknown)}. Use train, val or test.")
    return torch.from_numpy(names.map(codes).to_numpy(dtype=np.int8, copy=True))


def _numbers(name: str, column: "pd.Series[Any]") -> dict[str, Any]:
    """The feature columns in one attribute: one for a number, several for a vector, none otherwise."""
    if _is_numeric(column):
        return {name: column.to_numpy(dtype=float, na_value=np.nan)}
    try:
        matrix = np.array([np.asarray(value, dtype=float) for value in column])
    except (TypeError, ValueError):
        return {}
    return {f"{name} {k}": values for k, values in enumerate(matrix.T)} if matrix.ndim == 2 else {}
