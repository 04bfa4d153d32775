"""Whole-graph results in columns."""

from functools import lru_cache
from typing import Any, final

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from glassgraph.explainer.base import Explainer, ExplainsByEdges
from glassgraph.schema import AttentionPage, MaskPage, Overview
from glassgraph.views.layout import Drawing

# A table of a large graph takes hundreds of megabytes, so few are kept.
_KEPT_BUDGETS = 2


@final
class EdgeTables:
    """The masks, attention and rationales of a whole graph. A table is computed once for all its pages."""

    def __init__(self, explainer: ExplainsByEdges) -> None:
        self.explainer = explainer
        self._ways = lru_cache(_KEPT_BUDGETS)(explainer.ways)
        self._attention = lru_cache(_KEPT_BUDGETS)(explainer.attention)
        self._importances = lru_cache(_KEPT_BUDGETS)(explainer.importances)

    def mask(self, budget: float) -> Tensor:
        """Return [E], the larger of each edge's masks in the directions in which it is read."""
        return torch.stack(self._ways(budget)).amax(0)

    def mask_page(self, budget: float, retained_only: bool, window: slice) -> MaskPage:
        _, columns = self._columns(budget, retained_only, window)
        return MaskPage(retained=int(self.mask(budget).count_nonzero()), **columns)

    def attention_page(self, budget: float, retained_only: bool, window: slice) -> AttentionPage:
        edges, columns = self._columns(budget, retained_only, window)
        attention = self._attention(budget)[:, edges]
        return AttentionPage(attention=attention.tolist(), importance=attention.mean(0).tolist(), **columns)

    def rationales(self, budget: float) -> pd.DataFrame:
        """Return every node's sources. The ids are categories, so that no string is made for an entry."""
        _, matrix = self._importances(budget)
        nodes = np.arange(matrix.shape[0]).repeat(np.diff(matrix.indptr))
        id_type = self.explainer.id_type
        columns = {
            "node": pd.Categorical.from_codes(nodes, dtype=id_type, validate=False),
            "source": pd.Categorical.from_codes(matrix.indices.copy(), dtype=id_type, validate=False),
            "importance": matrix.data.copy(),
        }
        return pd.DataFrame(columns, copy=False)

    def _columns(self, budget: float, retained_only: bool, window: slice) -> tuple[Tensor, dict[str, Any]]:
        """Return the edges of one page, and the fields that all pages have."""
        graph = self.explainer.graph
        mask = self.mask(budget)
        listed = mask.nonzero().squeeze(1) if retained_only else torch.arange(len(mask), device="cpu")
        edges = listed[window]
        source, target = graph.edge_index[:, edges].tolist()
        columns = {
            "model": self.explainer.name,
            "budget": budget,
            "total": len(listed),
            "offset": window.start,
            "source": [graph.ids[node] for node in source],
            "target": [graph.ids[node] for node in target],
            "mask": mask[edges].tolist(),
        }
        forward, *backward = self._ways(budget)
        if backward:
            columns["forward_mask"] = forward[edges].tolist()
            columns["backward_mask"] = backward[0][edges].tolist()
        return edges, columns


def overview(explainer: Explainer, drawing: Drawing) -> Overview:
    """Return the drawn part of the graph, with what is predicted for each node."""
    graph = explainer.graph
    nodes = drawing.nodes.tolist()
    x, y = drawing.positions.double().round(decimals=5).T.tolist()
    source, target = torch.searchsorted(drawing.nodes, graph.edge_index[:, drawing.edges]).tolist()
    return Overview(
        model=explainer.name,
        total_nodes=graph.num_nodes,
        total_edges=graph.num_edges,
        id=[graph.ids[node] for node in nodes],
        name=[graph.names[node] for node in nodes] if graph.names else None,
        x=x,
        y=y,
        predicted=[explainer.outcome(node) for node in nodes],
        source=source,
        target=target,
        ground_truth=None if graph.edge_truth is None else graph.edge_truth[drawing.edges].tolist(),
    )
