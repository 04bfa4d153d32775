"""A Graph as plain tensors and a description, which is how a checkpoint carries it."""

import json
from collections.abc import Mapping

import torch
from scipy.sparse import csr_array
from torch import Tensor

from glassgraph.data.core.features import from_scipy
from glassgraph.data.core.graph import Graph
from glassgraph.data.molecules.chemistry import chemistry_of
from glassgraph.schema import SPLITS, DataInfo

_TEXTS = ("ids", "graph_ids", "names", "smiles")


def describe(graph: Graph) -> DataInfo:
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
    """Mostly-zero features go as CSR arrays, and ids and names as the bytes of JSON."""
    texts = bytearray(json.dumps({name: getattr(graph, name) for name in _TEXTS}).encode())
    parts = {
        "texts": torch.frombuffer(texts, dtype=torch.uint8),
        "edge_index": graph.edge_index,
        "y": graph.y,
        "split": graph.split,
        "edge_truth": graph.edge_truth,
        "membership": graph.membership,
        "edge_x": graph.edge_x,
        "missing": graph.missing,
    }
    parts |= {f"source_table_{position}": table for position, table in enumerate(graph.source_tables)}
    if graph.x.is_sparse_csr:
        parts |= {
            "x_starts": graph.x.crow_indices(),
            "x_columns": graph.x.col_indices().int(),
            "x_values": graph.x.values(),
        }
        parts["stays_sparse"] = graph.split.new_ones(1)
    # By their bits, since -0.0 equals 0 but has another fingerprint.
    elif 3 * (present := graph.x.view(torch.int32) != 0).sum() < present.numel():
        rows, columns = present.nonzero().T
        starts = torch.searchsorted(rows.contiguous(), torch.arange(graph.num_nodes + 1, device="cpu"))
        parts |= {"x_starts": starts, "x_columns": columns.int(), "x_values": graph.x[present]}
    else:
        parts["x"] = graph.x
    return {name: tensor.contiguous() for name, tensor in parts.items() if tensor is not None}


def unpack(parts: Mapping[str, Tensor], data: DataInfo) -> Graph:
    """Raises ValueError for parts that are not the described graph in canonical form."""
    try:
        texts = json.loads(parts["texts"].numpy().tobytes())
        ids, graph_ids, names, smiles = (({"smiles": []} | texts)[name] for name in _TEXTS)
        graph = Graph(
            name=data.name,
            ids=tuple(ids),
            x=parts["x"] if "x" in parts else _from_csr(parts, len(ids), len(data.features)),
            edge_index=parts["edge_index"],
            y=parts["y"],
            split=parts["split"],
            classes=tuple(data.classes),
            features=tuple(data.features),
            directed=data.directed,
            target=data.target,
            edge_truth=parts.get("edge_truth"),
            membership=parts.get("membership"),
            graph_ids=tuple(graph_ids),
            names=tuple(names),
            fold=data.fold,
            reading=data.reading,
            warnings=tuple(data.warnings),
            edge_x=parts.get("edge_x"),
            edge_columns=tuple(data.edge_columns),
            missing=parts.get("missing"),
            positive=data.positive,
            smiles=tuple(smiles),
            chemistry=data.chemistry,
            source_tables=tuple(
                parts[f"source_table_{k}"] for k in range(sum(name.startswith("source_table_") for name in parts))
            ),
        )
        _check(graph, data)
    except (KeyError, IndexError, TypeError) as error:
        raise ValueError(f"its graph lacks a part or has a malformed one ({error}).") from None
    return graph


def _from_csr(parts: Mapping[str, Tensor], height: int, width: int) -> Tensor:
    if "stays_sparse" in parts:
        matrix = csr_array(
            tuple(parts[f"x_{name}"].numpy() for name in ("values", "columns", "starts")), shape=(height, width)
        )
        matrix.check_format()
        return from_scipy(matrix)
    x = parts["x_values"].new_zeros(height, width)
    x[torch.repeat_interleave(parts["x_starts"].diff()), parts["x_columns"]] = parts["x_values"]
    return x


def _within(values: Tensor, low: int, end: int) -> bool:
    return bool(((values >= low) & (values < end)).all())


def _check(graph: Graph, data: DataInfo) -> None:
    nodes, items, (source, target) = data.nodes, len(graph.item_ids), graph.edge_index
    sound = {
        "ids": len(set(graph.ids)) == graph.num_nodes == nodes and len(graph.names) in (0, nodes),
        "features": graph.x.shape == (nodes, len(data.features))
        and bool((graph.x.values() if graph.x.is_sparse_csr else graph.x).isfinite().all()),
        "edges": graph.edge_index.shape == (2, data.edges)
        and _within(graph.edge_index, 0, nodes)
        and bool(((target * nodes + source).diff() > 0).all() & (source != target).all()),
        "labels": graph.y.shape == (items,)
        and (graph.y.is_floating_point() or _within(graph.y, -1, len(data.classes))),
        "split": graph.split.shape == (items,) and _within(graph.split, 0, len(SPLITS)),
        "ground truth": graph.edge_truth is None or graph.edge_truth.shape == (data.edges,),
        "graphs": graph.membership is None or _within(graph.membership, 0, items),
        "edge columns": not data.edge_columns
        if graph.edge_x is None
        else graph.edge_x.shape == (data.edges, len(data.edge_columns)) and bool(graph.edge_x.isfinite().all()),
        "missing cells": graph.missing is None or (graph.missing.dim() == 2 and len(graph.missing) == 2),
        "positive class": data.positive in (None, *data.classes),
        "molecules": len(graph.smiles) in (0, items),
        "fingerprint": graph.fingerprint == data.fingerprint,
    }
    if wrong := [part for part, fine in sound.items() if not fine]:
        raise ValueError(f"its graph does not fit the manifest, in: {', '.join(wrong)}.")
