"""A frozen G-NAMRFF on one graph: its filtered columns, and the contributions that follow from them."""

from collections.abc import Iterator
from copy import deepcopy
from typing import final

import numpy as np
import torch
from scipy.sparse import csr_array
from torch import Tensor

from glassgraph.data import Graph
from glassgraph.gnamrff.module import GNAMRFF, pooled
from glassgraph.ops.fourier import Expansion, block_rows
from glassgraph.ops.graph_filter import both_ways


@final
class Engine:
    """The filter and the logits are computed once, on the module's device. All else is small, and on the CPU.

    Attributes:
        columns: [N, D], in their own units. `z` is the same, filtered and scaled, in float64.
        starts: [I + 1], where each item's nodes begin.
    """

    def __init__(self, module: GNAMRFF, graph: Graph) -> None:
        module, device, nodes = deepcopy(module).eval().requires_grad_(False), module.weight.device, graph.num_nodes
        links = both_ways(graph.edge_index.to(device), nodes)
        columns, shift = module.columns(graph.x.to(device), links), module.shift(links, nodes)
        z = module.filtered(columns, shift)
        self.logits = module.read(z, None if graph.membership is None else graph.membership.to(device)).cpu()
        self.module, self.columns, self.z = module.cpu(), columns.cpu(), z.cpu()
        self.cosines, self.weight, self.bias = module.cosines(), module.weight.double(), module.bias.double()
        arrays = tuple(part.cpu().numpy() for part in (shift.values(), shift.col_indices(), shift.crow_indices()))
        self.shift = csr_array(arrays, shape=(nodes, nodes))
        owner = np.arange(nodes) if graph.membership is None else graph.membership.numpy()
        self.starts = np.searchsorted(owner, np.arange(len(graph.item_ids) + 1))
        self.averaging = module.config.filter == "mean"
        self.bounds = as_typed(self.columns.amin(0)), as_typed(self.columns.amax(0))

    def nodes(self, item: int) -> slice:
        return slice(int(self.starts[item]), int(self.starts[item + 1]))

    def contributions(self, item: int) -> Tensor:
        """[D, C] by the direct formula, so that a feature at its baseline gives exactly 0."""
        blocks = self.z[self.nodes(item)].split(block_rows(self.z.shape[1]))
        summed = sum(self.cosines.features(block).sum(0) for block in blocks)
        return torch.einsum("dm,dmc->dc", summed, self.weight)

    def all_contributions(self, items: Tensor) -> Iterator[Tensor]:
        """[block, D, C] for one block of `items` after another, by the fast path."""
        expansion = Expansion(self.cosines, self.z, self.weight.abs().sum(0).amax(-1), 1e-6)
        folded, starts = expansion.fold(self.weight), torch.from_numpy(self.starts)
        for block in items.split(block_rows(self.z.numel() // (len(starts) - 1))):
            sizes = starts[block + 1] - starts[block]
            owner = torch.repeat_interleave(sizes)
            z = self.z[(starts[block] - sizes.cumsum(0) + sizes)[owner] + torch.arange(len(owner), device="cpu")]
            if len(block):
                yield pooled(expansion.each(z, self.weight, folded) * (z != 0).unsqueeze(-1), owner)

    def shown(self, z: Tensor, features: Tensor | int) -> Tensor:
        """Filtered values as people read them: in the columns' own units if the filter is a mean."""
        if not self.averaging:
            return z
        # A mean lies within its column's range, and rounding must not carry it out.
        values = z * self.module.spread[features] + self.module.centre[features]
        return values.clamp(self.bounds[0][features], self.bounds[1][features])


def as_typed(values: Tensor) -> Tensor:
    """float32 to the float64 with the fewest digits, so that 35.2 does not show as 35.20000076."""
    return torch.from_numpy(values.float().numpy().astype(str).astype(np.float64))
