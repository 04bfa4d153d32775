"""What a training step reads: the computation graph of the nodes that it learns from, whole or sampled."""

from typing import NamedTuple, final

import numpy as np
import torch
from torch import Tensor

from glassgraph.graph import Graph
from glassgraph.graph.features import sparse_rows
from glassgraph.graph.neighbourhood import Adjacency, LayerExtent, Sampler
from glassgraph.methods.mapselect.nn.conv import rows
from glassgraph.methods.mapselect.nn.masked_attention import MaskedAttention
from glassgraph.ops.sparse import SparseRows

_SPARSE_BELOW = 0.4


class Batch(NamedTuple):
    """Some centre nodes with their computation graph, on the module's device.

    Attributes:
        nodes: [n], positions in the graph. The centres come first.
        arcs: [e], positions among the graph's arcs.
        edge_index: [2, e], as positions in `nodes`.
        extents: What each layer has to compute.
        arc_columns: [e, A], if arcs have any.
        multiplicity: [e], how many of its receiver's arcs each sampled one stands for. None if it stands for itself.
        selector_inputs: [n, D], the encoded nodes. `classifier_inputs` are those of the classifier.
        keeps_shape: Whether an arc that is left out stays, with a multiplicity of 0, as a CUDA graph needs.
    """

    nodes: Tensor
    arcs: Tensor
    edge_index: Tensor
    extents: list[LayerExtent]
    arc_columns: Tensor | None
    multiplicity: Tensor | None
    selector_inputs: Tensor | SparseRows
    classifier_inputs: Tensor | SparseRows
    keeps_shape: bool = False

    @property
    def centres(self) -> Tensor:
        return self.nodes[: self.extents[-1].receivers]

    def only(self, kept: Tensor) -> "Batch":
        """Return this batch with the same nodes, and with only the arcs that are `kept` [e]."""
        if self.keeps_shape:
            return self._replace(multiplicity=kept.float())
        places = kept.nonzero().squeeze(1)
        return self._replace(
            arcs=self.arcs[places],
            edge_index=self.edge_index[:, places],
            extents=[extent._replace(edges=int(kept[: extent.edges].sum())) for extent in self.extents],
            arc_columns=rows(self.arc_columns, places),
            multiplicity=rows(self.multiplicity, places),
        )


@final
class Batches:
    """Cuts batches out of a graph. With the setting `batch_size`, they follow a sample of each node's arcs.

    Args:
        module: The model, whose inputs have been measured.
        graph: The training graph.
    """

    def __init__(self, module: MaskedAttention, graph: Graph) -> None:
        self.module = module
        self.device = module.classifier.gain.device
        self.x = graph.x.to(self.device)
        self.degree = graph.degree.to(self.device)
        self.arcs = module.arcs(graph.edge_index, graph.num_nodes)
        self.adjacency = Adjacency(graph, self.arcs.edge_index)
        edge_x = None if graph.edge_x is None else graph.edge_x.to(self.device)
        self.arc_columns = module.inputs.for_arcs(self.arcs.to(self.device), edge_x)
        self.sampled = module.config.batch_size > 0
        self.random = np.random.default_rng(int(torch.randint(2**31, (), device="cpu")))

    def around(self, centres: Tensor, reused: bool = True, exact: bool = False) -> Batch:
        """Make the batch of some distinct nodes, as deep as the module is now.

        Args:
            centres: [T], on the CPU.
            reused: Whether the batch serves many steps, so that it pays to store mostly-zero inputs as sparse.
            exact: Follow every arc, even if training is sampled.
        """
        module = self.module
        sampler = Sampler(module.config.fanout, self.random) if self.sampled and not exact else None
        subgraph = self.adjacency.around(centres.numpy(), module.classifier.hops, sampler)
        nodes = subgraph.nodes.to(self.device)
        arcs = subgraph.edges.to(self.device)
        x = sparse_rows(self.x, nodes) if self.x.is_sparse_csr else self.x[nodes]
        degree = self.degree[nodes]

        multiplicity = None
        if sampler is not None and not module.config.reads_degrees:
            # Sums and counts must come out as on the whole graph, which is what the model is served on.
            sizes = self.adjacency.count_into(self.adjacency.target[subgraph.edges.numpy()])
            multiplicity = torch.from_numpy(sizes / sampler.fanout).float().clamp(min=1).to(self.device)
        return Batch(
            nodes=nodes,
            arcs=arcs,
            edge_index=subgraph.edge_index.to(self.device),
            extents=subgraph.layer_extents,
            arc_columns=rows(self.arc_columns, arcs),
            multiplicity=multiplicity,
            selector_inputs=_compact(module.selector_inputs(x, degree), reused),
            classifier_inputs=_compact(module.inputs.for_classifier(x, degree), reused),
        )

    def drawn(self, nodes: Tensor, cumulative_chances: Tensor | None = None) -> Batch:
        """Make a batch of `batch_size` draws from `nodes` [n], by their chances [n] if any. Repeats count once."""
        size = self.module.config.batch_size
        if cumulative_chances is None:
            places = self.random.choice(len(nodes), min(size, len(nodes)), replace=False)
        else:
            draws = self.random.random(size) * float(cumulative_chances[-1])
            places = np.searchsorted(cumulative_chances.numpy(), draws)
        return self.around(nodes[np.unique(places)], reused=False)


def _compact(inputs: Tensor, reused: bool) -> Tensor | SparseRows:
    if inputs.is_sparse or (reused and inputs.count_nonzero() < _SPARSE_BELOW * inputs.numel()):
        return SparseRows.of(inputs)
    return inputs
