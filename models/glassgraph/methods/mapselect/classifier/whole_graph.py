"""Passes over the whole graph, on the module's device."""

from typing import Any, final

import numpy as np
import torch
from scipy.sparse import csr_array, diags_array
from torch import Tensor

from glassgraph.graph.neighbourhood import Subgraph
from glassgraph.methods.mapselect.classifier.classifier import Pass
from glassgraph.methods.mapselect.classifier.frozen import FrozenModel
from glassgraph.methods.mapselect.classifier.layer import rows


@final
class WholeGraph:
    """The `WholeGraphPass` of masked attention. Masks stay on the device, and all else comes back on the CPU."""

    def __init__(self, model: FrozenModel) -> None:
        device = model.weights.device
        self.model = model
        self.module = model.weights.on_device
        self.edge_index = model.linked.links.edge_index.to(device)
        self.scores = model.scores.to(device)
        self.projected = model.projected.to(device)
        self.link_columns = None if model.link_columns is None else model.link_columns.to(device)
        self.is_open = None if model.is_open is None else model.is_open.to(device)

    def mask(self, budget: float) -> Tensor:
        mask = self.module.selector.mask(self.scores, self.edge_index[1], budget).float()
        if self.is_open is None:
            return mask
        return mask * self.is_open

    def logits(self, mask: Tensor) -> Tensor:
        return self.run(mask).logits.cpu()

    def centre_logits(self, around: Subgraph, mask: Tensor) -> Tensor:
        model = self.model
        kept = around.only(mask > 0)
        result = model.module.classifier.sweep(
            model.projected[kept.nodes],
            kept.edge_index,
            mask[mask > 0],
            model.columns_of(kept),
            kept.layer_extents,
        )
        return result.logits

    def run(self, mask: Tensor) -> Pass:
        """Run the classifier under `mask` [L]. The attention is listed for the retained links only."""
        if mask.all():
            return self.module.classifier.sweep(self.projected, self.edge_index, mask, self.link_columns)
        kept = mask.nonzero().squeeze(1)
        return self.module.classifier.sweep(
            self.projected,
            self.edge_index.index_select(1, kept),
            mask.index_select(0, kept),
            rows(self.link_columns, kept),
        )

    def attention(self, mask: Tensor) -> Tensor:
        """Return the attention [layers, L] under `mask` [L], averaged over the heads."""
        retained = torch.stack([layer.edges.mean(-1) for layer in self.run(mask).attention])
        return mask.new_zeros(len(retained), len(mask)).masked_scatter(mask > 0, retained).cpu()

    def importances(self, mask: Tensor) -> tuple[Tensor, Any]:
        """Return all logits [N, C], and the product of the layers' attention matrices as a SciPy CSR matrix."""
        result = self.run(mask)
        source, target = self.edge_index[:, mask > 0].cpu().numpy()
        num_nodes = len(result.logits)
        starts = np.searchsorted(target, np.arange(num_nodes + 1))
        product = None
        for layer in result.attention:
            on_links = csr_array((layer.edges.mean(-1).cpu().numpy(), source, starts), shape=(num_nodes, num_nodes))
            matrix = on_links + diags_array(layer.loops.mean(-1).cpu().numpy())
            product = matrix if product is None else matrix @ product
        return result.logits.cpu(), product
