"""The user's model as a `Predictor`: under a mask, the dropped edges are really deleted."""

from functools import cached_property
from typing import final

import numpy as np
import torch
from torch import Tensor, nn

from glassgraph.edges.message_graph import MessageGraph, arcs_of
from glassgraph.errors import InputError
from glassgraph.graph import Graph
from glassgraph.graph.neighbourhood import Positions, Subgraph
from glassgraph.methods.wrapped.calling import call_by_names, prediction_in, returned_by
from glassgraph.methods.wrapped.copies import Copies, disjoint_copies, overlapping_copies
from glassgraph.methods.wrapped.inputs import Batch, Inputs
from glassgraph.methods.wrapped.levels import LEVELS
from glassgraph.methods.wrapped.module import Wrapped
from glassgraph.methods.wrapped.outputs import as_logits, scale_of

# One pass takes about this many cells of features, which bounds its memory. A row counts for at least a hidden layer.
_MOST_CELLS = 2**25
_LEAST_WIDTH = 256
# As a share of the largest output. It is looser than the check at `wrap`, since a hub's long sums round more.
_CONFIRMED_SHARE = 1e-3


@final
class DeletionPredictor:
    """Runs a wrapped model on copies of a neighbourhood, all in one pass.

    Args:
        wrapped: The model.
        original: The Graph that its data was flattened to.
        graph: The graph to answer on: that one, or an edited part of it.

    Attributes:
        hops: How many steps away an edge can still change a prediction.
        message_graph: The graph's arcs. The two directions of an undirected edge are tied.
    """

    def __init__(self, wrapped: Wrapped, original: Graph, graph: Graph) -> None:
        self.model = wrapped.model
        self.config = wrapped.config
        self.original = original
        self.graph = graph
        self.hops = self.config.hops
        self.inputs = Inputs(wrapped, original, graph)
        self.call = self.config.call or call_by_names(self.model, set(self.config.inputs))
        self.message_graph = MessageGraph(
            graph,
            arcs_of(graph.edge_index, graph.num_nodes, self.config.both_ways, with_loops=False),
            tied=True,
            has_prediction=self.inputs.has_prediction,
            ends=self.inputs.ends,
        )
        self._confirmed: set[int] = set()
        self.level = LEVELS[self.config.level]
        affordable = _MOST_CELLS // max(len(graph.features), _LEAST_WIDTH)
        self._most_rows = self.level.most_rows(affordable, self.config.inputs)

    def logits(self, around: Subgraph, masks: Tensor) -> Tensor:
        """Return [K, C]. An edge is deleted where its mask [K, e] is 0, and kept whole elsewhere."""
        return self._as_logits(self.outputs(around, masks))

    def outputs(self, around: Subgraph, masks: Tensor) -> Tensor:
        """Return [K, C] as `logits` does, but as the model gave them."""
        kept = masks.numpy() > 0
        is_used = kept.any(0)
        if not is_used.all():
            around, _ = around.restricted(torch.from_numpy(is_used))
            kept = kept[:, is_used]
        rows_each = min(around.num_nodes, around.num_centres + int(kept.sum(1).max()))
        at_once = max(self._most_rows // max(rows_each, around.num_edges // 8), 1)
        parts = [self._copies(around, kept[start : start + at_once]) for start in range(0, len(kept), at_once)]
        return self._run(parts)

    def whole_outputs(self, edges: Positions) -> Tensor:
        """Return [I, C] as the model gives them on the whole graph with only these `edges`, which ascend.

        The row of a node that gets no prediction is 0.
        """
        items = np.flatnonzero(self.inputs.has_prediction)
        centres = items[:, None]
        if self.inputs.ends:
            centres = np.array([self.message_graph.centres(item) for item in items.tolist()])
        found = self._run(self.level.passes(self.graph, edges, centres, self._most_rows))
        outputs = found.new_zeros(len(self.inputs.has_prediction), found.shape[1])
        outputs[items] = found
        return outputs

    @cached_property
    def full_logits(self) -> Tensor:
        """[I, C], with every edge."""
        return self._as_logits(self._full_outputs)

    def full_and_empty(self) -> tuple[Tensor, Tensor]:
        """Return all items' logits [I, C] with every edge, and with none."""
        return self.full_logits, self._as_logits(self.whole_outputs(np.arange(0)))

    def confirm(self, around: Subgraph) -> None:
        """Refuse an item whose computation graph does not give it the answer that the whole graph does.

        The depth was found from a sample of the items, and another may reach further than any of those.
        """
        item = self.message_graph.item_of(int(around.nodes[0]))
        if item in self._confirmed:
            return
        found = self.outputs(around, torch.ones(1, around.num_edges, device="cpu"))[0]
        if not torch.allclose(found, self._full_outputs[item], rtol=0, atol=self._confirmed_within):
            raise InputError(
                f"The model's answer for {self.graph.item_ids[item]} changes with what lies over {self.hops} steps "
                f"away, unlike those that were checked when it was wrapped. Wrap it with hops={self.hops + 1} or more."
            )
        self._confirmed.add(item)

    def all_outputs(self, model: nn.Module, batch: Batch) -> Tensor:
        """Run `model`, which is this one or a copy of it. Return a row for each node of the type, graph or link."""
        returned = returned_by(model, self.call, batch.values, self.config.layout)
        outputs = prediction_in(returned, self.call, self.config.node_type)
        rows = batch.num_rows
        # A model that squeezes its output drops the first axis when there is one row.
        if rows > 1 and outputs.shape[:1] != (rows,):
            raise InputError(f"The model gave the shape {list(outputs.shape)} for {rows:,} {self.config.level}s.")
        outputs = outputs.reshape(rows, -1)
        return outputs if self.call.column is None else outputs[:, [self.call.column]]

    def _run(self, parts: list[Copies]) -> Tensor:
        """Return [K, C]: a row for each copy in `parts`, each of which is one pass."""
        with torch.no_grad():
            batches = map(self.inputs.batch, parts)
            return torch.cat([self.all_outputs(self.model, batch)[batch.rows] for batch in batches])

    @cached_property
    def _full_outputs(self) -> Tensor:
        return self.whole_outputs(np.arange(self.graph.num_edges))

    @cached_property
    def _confirmed_within(self) -> float:
        return _CONFIRMED_SHARE * scale_of(self._full_outputs)

    def _as_logits(self, outputs: Tensor) -> Tensor:
        logits = as_logits(outputs, self.config.output)
        if logits.isfinite().all():
            return logits
        if logits.isnan().any() or not self.graph.task.has_classes:
            raise InputError(
                "The model gives NaN or infinity when edges are deleted. It may divide by a degree that is then 0."
            )
        # The logarithm of a probability that was rounded to 0.
        return logits.nan_to_num(posinf=1e4, neginf=-1e4)

    def _copies(self, around: Subgraph, kept: np.ndarray) -> Copies:
        if self.config.shares_nodes and len(kept) > 1:
            return overlapping_copies(around, kept)
        return disjoint_copies(self.message_graph, around, kept)
