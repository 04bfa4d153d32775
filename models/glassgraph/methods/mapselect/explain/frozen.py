"""A trained module whose weights can no longer change, and what it works out once for a graph."""

from copy import deepcopy
from typing import final

from torch import Tensor

from glassgraph.edges.links import LinkedGraph
from glassgraph.graph import Graph
from glassgraph.graph.neighbourhood import Subgraph
from glassgraph.methods.mapselect.nn.conv import rows
from glassgraph.methods.mapselect.nn.masked_attention import MaskedAttention
from glassgraph.ops.arrays import in_numpy
from glassgraph.runtime.mapped import shared


@final
class FrozenWeights:
    """A module on its device for the whole graph, on the CPU for a neighbourhood, and in NumPy for a few edges."""

    def __init__(self, module: MaskedAttention) -> None:
        self.device = module.classifier.gain.device
        self.on_device = deepcopy(module).eval().requires_grad_(False)
        self.on_cpu = self.on_device if self.device.type == "cpu" else deepcopy(self.on_device).cpu()
        self.numpy_classifier = in_numpy(self.on_cpu.classifier)


@final
class FrozenModel:
    """Frozen weights on one graph. Its tensors are on the CPU.

    Attributes:
        module: The weights on the CPU.
        linked: The graph with the module's links.
        link_columns: [L, A], if links have any.
        scores: [L], the selector's.
        projected: [N, P], the classifier's first step.
        is_open: [L] bool, the links that entmax attends to at all. None for softmax.
    """

    def __init__(self, weights: FrozenWeights, graph: Graph) -> None:
        self.weights = weights
        self.module = weights.on_cpu
        self.graph = graph
        links = self.module.links(graph.edge_index, graph.num_nodes)
        self.linked = LinkedGraph(graph, links)
        self.link_columns = self.module.inputs.for_links(links, graph.edge_x)

        module = weights.on_device
        x = graph.x.to(weights.device)
        degree = graph.degree.to(weights.device)
        edge_index = links.edge_index.to(weights.device)
        link_columns = None if self.link_columns is None else self.link_columns.to(weights.device)

        def scores() -> Tensor:
            selecting = module.selecting_in_context(x, degree, edge_index, link_columns)
            return module.selector.scores(selecting, edge_index, attributes=link_columns)

        self.scores = shared("scores", scores)
        self.projected = shared("projected", lambda: module.classifying(x, degree))
        is_open = module.open_links(self.projected.to(weights.device), edge_index, link_columns)
        self.is_open = None if is_open is None else is_open.cpu()

    def mask(self, links: Tensor, receivers: Tensor, budget: float) -> Tensor:
        """Return the mask [l] of all the `links` into some nodes, which `receivers` [l] numbers in ascending order."""
        mask = self.module.selector.mask(self.scores[links], receivers, budget).float()
        return mask if self.is_open is None else mask * self.is_open[links]

    def columns_of(self, around: Subgraph) -> Tensor | None:
        """Return the columns [e, A] of a subgraph's links, if they have any."""
        return rows(self.link_columns, around.edges)
