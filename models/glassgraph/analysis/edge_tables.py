"""An edge model's masks, attention and rationales for the whole graph, in columns."""

from functools import cached_property, lru_cache, partial
from typing import Any, NamedTuple, final

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from glassgraph.edges import EdgeExplainer
from glassgraph.schema import AttentionPage, MaskPage, RationalePage

# A table of a large graph takes hundreds of megabytes, so few are kept.
_KEPT_BUDGETS = 2


class _Masks(NamedTuple):
    """The masks at one budget.

    Attributes:
        by_direction: [E] for each direction in which an edge is read.
        larger: [E], the larger of each edge's.
        retained: The positions of the edges for which that is above 0.
    """

    by_direction: list[Tensor]
    larger: Tensor
    retained: Tensor


def _masks_at(explainer: EdgeExplainer, budget: float) -> _Masks:
    by_direction = explainer.masks_by_direction(budget)
    larger = torch.stack(by_direction).amax(0)
    return _Masks(by_direction, larger, larger.nonzero().squeeze(1))


@final
class EdgeTables:
    """The masks, attention and rationales of a whole graph. A table is computed once for all its pages."""

    def __init__(self, explainer: EdgeExplainer) -> None:
        self.explainer = explainer
        self._masks = lru_cache(_KEPT_BUDGETS)(partial(_masks_at, explainer))
        self._attention = lru_cache(_KEPT_BUDGETS)(explainer.attention)
        self._importances = lru_cache(_KEPT_BUDGETS)(explainer.importances)

    def mask(self, budget: float) -> Tensor:
        """Return [E], the larger of each edge's masks in the directions in which it is read."""
        return self._masks(budget).larger

    def mask_page(self, budget: float, retained_only: bool, window: slice) -> MaskPage:
        _, columns = self._columns(budget, retained_only, window)
        return MaskPage(retained=len(self._masks(budget).retained), **columns)

    def attention_page(self, budget: float, retained_only: bool, window: slice) -> AttentionPage:
        edges, columns = self._columns(budget, retained_only, window)
        attention = self._attention(budget)[:, edges]
        return AttentionPage(attention=attention.tolist(), importance=attention.mean(0).tolist(), **columns)

    def rationales(self, budget: float) -> pd.DataFrame:
        """Return every node's sources. The ids are categories, so that no string is made for an entry."""
        matrix = self._importances(budget)
        nodes = np.arange(matrix.shape[0]).repeat(np.diff(matrix.indptr))
        id_type = self._id_type
        columns = {
            "node": pd.Categorical.from_codes(nodes, dtype=id_type, validate=False),
            "source": pd.Categorical.from_codes(matrix.indices.copy(), dtype=id_type, validate=False),
            "importance": matrix.data.copy(),
        }
        return pd.DataFrame(columns, copy=False)

    def rationale_page(self, budget: float, window: slice) -> RationalePage:
        """Return some rows of `rationales`."""
        matrix = self._importances(budget)
        ids = self.explainer.graph.ids
        entries = np.arange(*window.indices(len(matrix.data)))
        nodes = matrix.indptr.searchsorted(entries, side="right") - 1
        return RationalePage(
            model=self.explainer.name,
            budget=budget,
            total=len(matrix.data),
            offset=window.start,
            node=[ids[node] for node in nodes.tolist()],
            source=[ids[node] for node in matrix.indices[window].tolist()],
            importance=matrix.data[window].tolist(),
        )

    @cached_property
    def _id_type(self) -> pd.CategoricalDtype:
        return pd.CategoricalDtype(list(self.explainer.graph.ids))

    def _columns(self, budget: float, retained_only: bool, window: slice) -> tuple[Tensor, dict[str, Any]]:
        """Return the edges of one page, and the fields that all pages have."""
        graph = self.explainer.graph
        masks = self._masks(budget)
        if retained_only:
            total = len(masks.retained)
            edges = masks.retained[window]
        else:
            total = graph.num_edges
            edges = torch.arange(*window.indices(total), device="cpu")
        source, target = graph.edge_index[:, edges].tolist()
        columns = {
            "model": self.explainer.name,
            "budget": budget,
            "total": total,
            "offset": window.start,
            "source": [graph.ids[node] for node in source],
            "target": [graph.ids[node] for node in target],
            "mask": masks.larger[edges].tolist(),
        }
        forward, *backward = masks.by_direction
        if backward:
            columns["forward_mask"] = forward[edges].tolist()
            columns["backward_mask"] = backward[0][edges].tolist()
        return edges, columns
