"""A trained module whose weights can no longer change, and what it works out once for a graph."""

from copy import deepcopy
from typing import final

from torch import Tensor

from glassgraph.edges.message_graph import MessageGraph
from glassgraph.graph import Graph
from glassgraph.graph.neighbourhood import Subgraph
from glassgraph.methods.mapselect.nn.conv import rows
from glassgraph.methods.mapselect.nn.masked_attention import MaskedAttention
from glassgraph.ops.arrays import in_numpy
from glassgraph.runtime.mapped import shared


@final
class FrozenWeights:
    """A module on its device for the whole graph, on the CPU for a neighbourhood, and in NumPy for a few edges.

    Attributes:
        judge: Its judge, once `judge_of` has trained one.
    """

    def __init__(self, module: MaskedAttention) -> None:
        self.device = module.classifier.gain.device
        self.on_device = deepcopy(module).eval().requires_grad_(False)
        if encoder := self.on_device.selector.encoder:
            # Scores are served in float64, and each what-if would convert the encoder again.
            encoder.double()
        self.on_cpu = self.on_device if self.device.type == "cpu" else deepcopy(self.on_device).cpu()
        self.numpy_classifier = in_numpy(self.on_cpu.classifier)
        self.judge: FrozenWeights | None = None


@final
class FrozenModel:
    """Frozen weights on one graph. Its tensors are on the CPU.

    Attributes:
        module: The weights on the CPU.
        message_graph: The graph with the module's arcs.
        arc_columns: [L, A], if arcs have any.
        scores: [L], the selector's.
        projected: [N, P], the classifier's first step.
        is_open: [L] bool, the arcs that entmax attends to at all. None for softmax.
    """

    def __init__(self, weights: FrozenWeights, graph: Graph) -> None:
        self.weights = weights
        self.module = weights.on_cpu
        self.graph = graph
        arcs = self.module.arcs(graph.edge_index, graph.num_nodes)
        self.message_graph = MessageGraph(graph, arcs)
        self.arc_columns = self.module.inputs.for_arcs(arcs, graph.edge_x)

        module = weights.on_device
        x = graph.x.to(weights.device)
        degree = graph.degree.to(weights.device)
        edge_index = arcs.edge_index.to(weights.device)
        arc_columns = None if self.arc_columns is None else self.arc_columns.to(weights.device)

        def scores() -> Tensor:
            selecting = module.selecting_in_context(x, degree, edge_index, arc_columns)
            return module.selector.scores(selecting, edge_index, attributes=arc_columns)

        self.scores = shared("scores", scores)
        self.projected = shared("projected", lambda: module.classifying(x, degree))
        is_open = module.open_arcs(self.projected.to(weights.device), edge_index, arc_columns)
        self.is_open = None if is_open is None else is_open.cpu()

    def mask(self, arcs: Tensor, receivers: Tensor, budget: float) -> Tensor:
        """Return the mask [l] of all the `arcs` into some nodes, which `receivers` [l] numbers in ascending order."""
        mask = self.module.selector.mask(self.scores[arcs], receivers, budget).float()
        return mask if self.is_open is None else mask * self.is_open[arcs]

    def columns_of(self, around: Subgraph) -> Tensor | None:
        """Return the columns [e, A] of a subgraph's arcs, if they have any."""
        return rows(self.arc_columns, around.edges)
