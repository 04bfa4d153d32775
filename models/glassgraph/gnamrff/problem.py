"""What both recipes train on. It holds no test label."""

from typing import final

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy, one_hot

from glassgraph.data import Graph
from glassgraph.data.columns import typical_size
from glassgraph.gnamrff.design import Rows
from glassgraph.gnamrff.module import GNAMRFF
from glassgraph.ops.graph_filter import both_ways, powers, shift_operator


@final
class Problem:
    """A numeric target is standardised: `offset` and `unit` turn it back."""

    def __init__(self, module: GNAMRFF, graph: Graph) -> None:
        self.module, self.graph, self.device = module, graph, module.weight.device
        self.links = both_ways(graph.edge_index.to(self.device), graph.num_nodes)
        self.columns = module.columns(graph.x.to(self.device), self.links)
        self.train, self.val = self.rows(graph.rows("train")), self.rows(graph.rows("val"))
        self.flags = module.measure(self.columns, self.train.nodes)
        # Words share one scale, so that a rare one is not blown up. Readable columns each have their own.
        own = typical_size(self.columns).where(self.flags, 1)
        self.sizes = own if module.config.filter == "mean" else torch.ones_like(own)
        self.offset, self.unit = 0.0, 1.0
        if not graph.classes:
            known = graph.y[self.train.items].double()
            self.offset, self.unit = float(known.mean()), float(known.std(correction=0)) or 1.0

    def rows(self, items: Tensor) -> Rows:
        return Rows.of(self.graph, items, self.device)

    def targets(self, rows: Rows) -> Tensor:
        """[items, C]: one-hot classes, or the standardised target."""
        y = self.graph.y[rows.items].to(self.device)
        if self.graph.classes:
            return one_hot(y, len(self.graph.classes)).float()
        return ((y.double() - self.offset) / self.unit).float()[:, None]

    def losses(self, logits: Tensor, targets: Tensor) -> Tensor:
        """[items, ...] from logits [items, ..., C]: cross-entropy, or half the squared error."""
        targets = targets.view(len(targets), *[1] * (logits.dim() - 2), targets.shape[1]).expand_as(logits)
        if self.graph.classes:
            return cross_entropy(logits.movedim(-1, 1), targets.movedim(-1, 1), reduction="none")
        return (logits - targets).square().sum(-1) / 2

    def hops(self, nodes: Tensor, self_loops: bool) -> Tensor:
        """[nodes, D, R + 1] float32: the centred columns after 0 to R steps. Times the taps, it is their filter."""
        module = self.module
        shift = shift_operator(self.links, len(self.columns), module.config.filter == "mean", self_loops)
        stepped = powers(shift, self.columns - module.centre, len(module.taps))
        return torch.stack([power[nodes].float() for power in stepped], dim=-1)

    def spread(self, filtered: Tensor) -> Tensor:
        """[D]: what brings `filtered` [nodes, D] to about 1, so that one theta suits every column."""
        shares = filtered[:, self.flags] / self.sizes[self.flags]
        shared = shares.square().sum() / shares.abs().sum().clamp(min=1e-30)
        spread = torch.where(self.flags, shared * self.sizes, filtered.square().mean(0).sqrt())
        return spread.where(spread > 0, 1)
