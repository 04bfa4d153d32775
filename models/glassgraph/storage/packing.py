"""A Graph as plain tensors and a description, which is how a checkpoint carries it."""

import json
from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from scipy.sparse import csr_array
from torch import Tensor

from glassgraph.data.molecules.chemistry import chemistry_of
from glassgraph.graph.canonical import edge_keys
from glassgraph.graph.features import from_scipy
from glassgraph.graph.graph import Graph
from glassgraph.schema import SPLITS, DataInfo
from glassgraph.storage import migrations

_TEXTS = ("ids", "graph_ids", "names", "smiles", "carried", "unknown_categories", "unreadable_rows")
_TENSORS = ("edge_index", "y", "split", "edge_truth", "membership", "edge_x", "missing", "held_out_x")
_SOURCE_TABLE = "source_table_"
# An entry of a CSR matrix takes a value and a column, so with more than this share of them nothing is gained.
_SPARSE_BELOW = 1 / 3


def describe(graph: Graph) -> DataInfo:
    """Return all that is said of a graph apart from its tensors."""
    return DataInfo(
        name=graph.name,
        task=graph.task.name,
        target=graph.target,
        nodes=graph.num_nodes,
        edges=graph.num_edges,
        graphs=len(graph.graph_ids) or None,
        directed=graph.directed,
        classes=list(graph.classes),
        features=list(graph.features),
        ground_truth=graph.edge_truth is not None,
        fingerprint=graph.fingerprint,
        catalogue=graph.catalogue,
        fold=graph.fold,
        reading=graph.reading,
        edge_columns=list(graph.edge_columns),
        positive=graph.positive,
        chemistry=chemistry_of(graph),
        warnings=list(graph.warnings),
    )


def pack(graph: Graph) -> dict[str, Tensor]:
    """Return a graph's tensors by name. Its ids and names go as the bytes of JSON."""
    texts = {name: getattr(graph, name) for name in _TEXTS}
    parts = {
        "texts": torch.frombuffer(bytearray(json.dumps(texts).encode()), dtype=torch.uint8),
        **{name: getattr(graph, name) for name in _TENSORS},
        **_packed_features(graph.x),
    }
    for position, table in enumerate(graph.source_tables):
        parts[f"{_SOURCE_TABLE}{position}"] = torch.from_numpy(table)
    return {name: tensor.contiguous() for name, tensor in parts.items() if tensor is not None}


def _packed_features(x: Tensor) -> dict[str, Tensor]:
    """Features that are mostly zero go as the three arrays of a CSR matrix."""
    if x.is_sparse_csr:
        return {
            "x_starts": x.crow_indices(),
            "x_columns": x.col_indices().int(),
            "x_values": x.values(),
            "stays_sparse": torch.ones(1, dtype=torch.int8, device="cpu"),
        }
    # By their bits, since -0.0 equals 0 but has another fingerprint.
    is_present = x.view(torch.int32) != 0
    if int(is_present.sum()) >= _SPARSE_BELOW * x.numel():
        return {"x": x}
    rows, columns = is_present.nonzero().T
    starts = torch.searchsorted(rows.contiguous(), torch.arange(len(x) + 1, device="cpu"))
    return {"x_starts": starts, "x_columns": columns.int(), "x_values": x[is_present]}


def unpack(parts: Mapping[str, Tensor], data: DataInfo) -> Graph:
    """Make a Graph of what `pack` and `describe` gave.

    Raises:
        ValueError: If the parts are not the described graph in canonical form.
    """
    try:
        graph = _assembled(parts, data)
        unsound = [part for part, is_sound in _soundness(graph, data).items() if not is_sound]
        verified = None if unsound else migrations.verified(graph, data.fingerprint)
    except (KeyError, IndexError, TypeError, AttributeError) as error:
        raise ValueError(f"its graph lacks a part or has a malformed one ({error}).") from None
    if verified is None:
        raise ValueError(f"its graph does not fit the manifest, in: {', '.join(unsound or ['fingerprint'])}.")
    return verified


def _assembled(parts: Mapping[str, Tensor], data: DataInfo) -> Graph:
    texts = json.loads(parts["texts"].numpy().tobytes())
    tensors: dict[str, Any] = {name: parts[name] for name in _TENSORS if name in parts}
    source_tables = sum(name.startswith(_SOURCE_TABLE) for name in parts)
    return Graph(
        name=data.name,
        ids=tuple(texts["ids"]),
        x=_unpacked_features(parts, len(texts["ids"]), len(data.features)),
        classes=tuple(data.classes),
        features=tuple(data.features),
        directed=data.directed,
        target=data.target,
        graph_ids=tuple(texts["graph_ids"]),
        names=tuple(texts["names"]),
        fold=data.fold,
        reading=data.reading,
        warnings=tuple(data.warnings),
        edge_columns=tuple(data.edge_columns),
        positive=data.positive,
        smiles=tuple(texts.get("smiles", ())),
        chemistry=data.chemistry,
        source_tables=tuple(parts[f"{_SOURCE_TABLE}{position}"].numpy() for position in range(source_tables)),
        unknown_categories=texts.get("unknown_categories", {}),
        unreadable_rows=int(texts.get("unreadable_rows", 0)),
        carried={column: tuple(cells) for column, cells in texts.get("carried", {}).items()},
        **tensors,
    )


def _unpacked_features(parts: Mapping[str, Tensor], height: int, width: int) -> Tensor:
    if "x" in parts:
        return parts["x"]
    values = parts["x_values"]
    columns = parts["x_columns"]
    starts = parts["x_starts"]
    if "stays_sparse" in parts:
        matrix = csr_array((values.numpy(), columns.numpy(), starts.numpy()), shape=(height, width))
        matrix.check_format()
        return from_scipy(matrix)
    x = values.new_zeros(height, width)
    x[torch.repeat_interleave(starts.diff()), columns] = values
    return x


def _soundness(graph: Graph, data: DataInfo) -> dict[str, bool]:
    """Say of each part whether it is as described, and safe to index with."""
    items = len(graph.item_ids)
    has_distinct_ids = len(set(graph.ids)) == graph.num_nodes == data.nodes
    has_known_labels = graph.y.is_floating_point() or _is_within(graph.y, -1, len(data.classes))
    return {
        "ids": has_distinct_ids and len(graph.names) in (0, data.nodes),
        "features": _is_finite(graph.x, (data.nodes, len(data.features))),
        "held-out features": graph.held_out_x is None or _is_finite(graph.held_out_x, (items, len(data.features))),
        "edges": _are_canonical(graph.edge_index, data),
        "labels": graph.y.shape == (items,) and has_known_labels,
        "split": graph.split.shape == (items,) and _is_within(graph.split, 0, len(SPLITS)),
        "ground truth": graph.edge_truth is None or graph.edge_truth.shape == (data.edges,),
        "graphs": _is_within(graph.items.of_nodes(torch.arange(data.nodes, device="cpu")), 0, items),
        "edge columns": _are_edge_columns(graph.edge_x, data),
        "missing cells": graph.missing is None or _are_cells(graph.missing, data),
        "positive class": data.positive in (None, *data.classes),
        "molecules": len(graph.smiles) in (0, items),
        "carried columns": all(len(cells) == items for cells in graph.carried.values()),
    }


def _is_within(values: Tensor, low: int, end: int) -> bool:
    return not values.numel() or (low <= int(values.min()) and int(values.max()) < end)


def _is_finite(matrix: Tensor, shape: tuple[int, int]) -> bool:
    values = matrix.values() if matrix.is_sparse_csr else matrix
    return matrix.shape == shape and bool(np.isfinite(values.numpy()).all())


def _are_canonical(edge_index: Tensor, data: DataInfo) -> bool:
    if edge_index.shape != (2, data.edges) or not _is_within(edge_index, 0, data.nodes):
        return False
    source, target = ends = edge_index.numpy()
    keys = edge_keys(ends)
    return bool((keys[1:] > keys[:-1]).all() and (source != target).all())


def _are_edge_columns(edge_x: Tensor | None, data: DataInfo) -> bool:
    if edge_x is None:
        return not data.edge_columns
    return _is_finite(edge_x, (data.edges, len(data.edge_columns)))


def _are_cells(cells: Tensor, data: DataInfo) -> bool:
    if cells.dim() != 2 or len(cells) != 2:
        return False
    nodes, features = cells
    return _is_within(nodes, 0, data.nodes) and _is_within(features, 0, len(data.features))
