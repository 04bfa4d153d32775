"""What both recipes train on. It holds no test label."""

from typing import final

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy, one_hot

from glassgraph.data import Graph
from glassgraph.data.core.columns import typical_size
from glassgraph.gnamrff.design import Rows
from glassgraph.gnamrff.module import GNAMRFF
from glassgraph.gnamrff.ways import side_by_side
from glassgraph.metrics.calibration import class_weights
from glassgraph.ops.graph_filter import both_ways


@final
class Problem:
    """A numeric target is standardised: `offset` and `unit` turn it back."""

    def __init__(self, module: GNAMRFF, graph: Graph) -> None:
        self.module, self.graph, self.device = module, graph, module.weight.device
        self.edge_index = graph.edge_index.to(self.device)
        self.links = both_ways(self.edge_index, graph.num_nodes) if graph.directed else self.edge_index
        columns = module.columns(graph.x.to(self.device), self.links)
        if module.taming:
            module.taming.measure(columns)
        self.columns = module.encoded(columns)
        self.train, self.val = self._capped(graph.rows("train"), 1), self._capped(graph.rows("val"), 4)
        self.flags = module.measure(self.columns, self.train.nodes)
        # Words share one scale, so that a rare one is not blown up. Readable columns each have their own.
        own = typical_size(self.columns).float().repeat(len(self.flags) // module.width).where(self.flags, 1)
        self.sizes = own if module.config.filter == "mean" else torch.ones_like(own)
        self.offset, self.unit = 0.0, 1.0
        self.weights = self.sizes.new_ones(1)
        if graph.classes:
            labels = graph.y[self.train.items].to(self.device)
            self.weights = class_weights(labels, len(graph.classes), module.config.balance)
        else:
            known = graph.y[self.train.items].double()
            self.offset, self.unit = float(known.mean()), float(known.std(correction=0)) or 1.0

    def rows(self, items: Tensor) -> Rows:
        return Rows.of(self.graph, items, self.device)

    def _capped(self, items: Tensor, fraction: int) -> Rows:
        """A sample, if there are so many that their design would not fit."""
        most = self.module.config.most_items // fraction
        if len(items) > most:
            items = items[torch.randperm(len(items), device="cpu")[:most].sort().values]
        return self.rows(items)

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
        """[nodes, D, taps] float32: the centred columns after each step. Times the taps, it is their filter."""
        module = self.module
        centred, ways = (
            self.columns - module.centre[: module.width],
            module.ways(self.edge_index, self.links, len(self.columns), self_loops),
        )
        stepped = (
            [way.counting(power, module.counted)[nodes].float() for power in way.powers(centred, len(module.taps))]
            for way in ways
        )
        return side_by_side([torch.stack(powers, dim=-1) for powers in stepped])

    def spread(self, filtered: Tensor) -> Tensor:
        """[D]: what brings `filtered` [nodes, D] to about 1, so that one theta suits every column."""
        shares = filtered[:, self.flags] / self.sizes[self.flags]
        shared = shares.square().sum() / shares.abs().sum().clamp(min=1e-30)
        if self.module.directed:
            # A flag among a node's many neighbours is a small share, and needs a finer scale than the node's own.
            shared = self.sizes.new_ones(len(self.flags)).masked_scatter(
                self.flags, (shares.square().sum(0) / shares.abs().sum(0).clamp(min=1e-30)).to(self.sizes.dtype)
            )
        spread = torch.where(self.flags, shared * self.sizes, filtered.square().mean(0).sqrt())
        return spread.where(spread > 0, 1)
