"""A frozen G-NAMRFF on one graph: its filtered columns, and the contributions that follow from them."""

from collections.abc import Iterator
from copy import deepcopy
from typing import Any, final

import numpy as np
import torch
from scipy.sparse import csr_array
from torch import Tensor

from glassgraph.data import Graph
from glassgraph.data.core.mapped import shared
from glassgraph.gnamrff.module import GNAMRFF, pooled
from glassgraph.ops.fourier import Expansion, block_rows
from glassgraph.ops.graph_filter import both_ways


@final
class Engine:
    """The filter and the logits are computed once, on the module's device. All else is small, and on the CPU.

    Attributes:
        columns: [N, width], in their own units. `encoded` is the same with heavy tails drawn in.
        z: [N, D] float64, filtered and scaled.
        counts: [D], the features that count a flag over the neighbours.
        ways: each way's first step and shift, as SciPy matrices.
        starts: [I + 1], where each item's nodes begin.
    """

    def __init__(self, module: GNAMRFF, graph: Graph) -> None:
        module, device, nodes = deepcopy(module).eval().requires_grad_(False), module.weight.device, graph.num_nodes
        edge_index = graph.edge_index.to(device)
        links = both_ways(edge_index, nodes) if graph.directed else edge_index
        columns, ways = module.columns(graph.x.to(device), links), module.ways(edge_index, links, nodes)
        encoded, membership = module.encoded(columns), None if graph.membership is None else graph.membership.to(device)
        self.z = shared("z", lambda: module.filtered(encoded, ways))
        self.logits = shared("logits", lambda: module.read(self.z.to(device), membership))
        self.module, self.columns = module.cpu(), shared("columns", lambda: columns)
        self.cosines, self.weight, self.bias = module.cosines(), module.weight.double(), module.bias.double()
        self.encoded = self.columns if encoded is columns else shared("encoded", lambda: encoded)
        self.ways = [(_scipy(way.first, f"first-{k}"), _scipy(way.shift, f"shift-{k}")) for k, way in enumerate(ways)]
        self.counts = torch.zeros(len(module.features), dtype=torch.bool, device="cpu")
        if module.counted is not None:
            self.counts[module.width :] = module.counted.repeat(2)
        owner = np.arange(nodes) if graph.membership is None else graph.membership.numpy()
        self.starts = np.searchsorted(owner, np.arange(len(graph.item_ids) + 1))
        self.averaging = module.config.filter == "mean"
        self.bounds = as_typed(self.columns.amin(0)), as_typed(self.columns.amax(0))

    def nodes(self, item: int) -> slice:
        return slice(int(self.starts[item]), int(self.starts[item + 1]))

    def factors(self, item: int) -> Tensor:
        """[D]: what turns each feature's mean around a node into its filtered value: 1, or the neighbours' number."""
        sizes = [1 if first is None else first.indptr[item + 1] - first.indptr[item] for first, _ in self.ways]
        return self.z.new_tensor(sizes).repeat_interleave(self.module.width).where(self.counts, 1)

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
        values, columns = z * self.module.spread[features] + self.module.centre[features], features % self.module.width
        values = self.module.taming.restored(values, columns) if self.module.taming else values
        return values.where(self.counts[features], values.clamp(self.bounds[0][columns], self.bounds[1][columns]))


def _scipy(matrix: Tensor | None, name: str) -> Any:
    if matrix is None:
        return None
    parts = {
        "values": matrix.values,
        "columns": lambda: matrix.col_indices().int(),
        "starts": lambda: matrix.crow_indices().int(),
    }
    return csr_array(
        tuple(shared(f"{name}-{role}", part).numpy() for role, part in parts.items()), shape=tuple(matrix.shape)
    )


def as_typed(values: Tensor) -> Tensor:
    """float32 to the float64 with the fewest digits, so that 35.2 does not show as 35.20000076."""
    return torch.from_numpy(values.float().numpy().astype(str).astype(np.float64))
