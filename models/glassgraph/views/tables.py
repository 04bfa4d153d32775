"""Whole-graph results in columns."""

from typing import Any

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from glassgraph.explainer.base import Explainer, ExplainsByEdges
from glassgraph.schema import AttentionPage, MaskPage, Overview
from glassgraph.views.layout import Drawing


def mask_page(explainer: ExplainsByEdges, budget: float, retained_only: bool, window: slice) -> MaskPage:
    mask = explainer.mask(budget)
    _, columns = _edge_columns(explainer, budget, mask, retained_only, window)
    return MaskPage(retained=int(mask.count_nonzero()), **columns)


def attention_page(explainer: ExplainsByEdges, budget: float, retained_only: bool, window: slice) -> AttentionPage:
    edges, columns = _edge_columns(explainer, budget, explainer.mask(budget), retained_only, window)
    attention = explainer.attention(budget)[:, edges]
    return AttentionPage(attention=attention.tolist(), importance=attention.mean(0).tolist(), **columns)


def _edge_columns(
    explainer: ExplainsByEdges, budget: float, mask: Tensor, retained_only: bool, window: slice
) -> tuple[Tensor, dict[str, Any]]:
    listed = mask.nonzero().squeeze(1) if retained_only else torch.arange(len(mask), device="cpu")
    edges, ids = listed[window], explainer.graph.ids
    source, target = explainer.graph.edge_index[:, edges].tolist()
    ways = [way[edges].tolist() for way in explainer.ways(budget)] if explainer.graph.directed else []
    return edges, dict(zip(("forward_mask", "backward_mask"), ways if ways[1:] else (), strict=False)) | {
        "model": explainer.name,
        "budget": budget,
        "total": len(listed),
        "offset": window.start,
        "source": [ids[node] for node in source],
        "target": [ids[node] for node in target],
        "mask": mask[edges].tolist(),
    }


def rationales(explainer: ExplainsByEdges, budget: float) -> pd.DataFrame:
    """Ids are categories, so that no string is made for an entry."""
    _, matrix = explainer.importances(budget)
    nodes = np.arange(matrix.shape[0]).repeat(np.diff(matrix.indptr))
    node, source = (
        pd.Categorical.from_codes(codes, dtype=explainer.id_type, validate=False) for codes in (nodes, matrix.indices)
    )
    return pd.DataFrame({"node": node, "source": source, "importance": matrix.data}, copy=False)


def overview(explainer: Explainer, drawing: Drawing) -> Overview:
    graph = explainer.graph
    x, y = drawing.positions.double().round(decimals=5).T.tolist()
    source, target = torch.searchsorted(drawing.nodes, graph.edge_index[:, drawing.edges]).tolist()
    return Overview(
        model=explainer.name,
        total_nodes=graph.num_nodes,
        total_edges=graph.num_edges,
        id=[graph.ids[node] for node in drawing.nodes.tolist()],
        name=[graph.names[node] for node in drawing.nodes.tolist()] if graph.names else None,
        x=x,
        y=y,
        predicted=[explainer.outcome(node) for node in drawing.nodes.tolist()],
        source=source,
        target=target,
        ground_truth=None if graph.edge_truth is None else graph.edge_truth[drawing.edges].tolist(),
    )
