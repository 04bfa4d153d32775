"""Explainers that come after training, on a dense GAT: PyG's GNNExplainer and PGExplainer, and two plain rankings.

They are set beside MapSelect's rationales, and so choose directed edges under soft masks as it does. To explain a model
of your own, use `glassgraph.wrap`.
"""

from collections.abc import Callable
from copy import deepcopy
from functools import partial
from typing import Any, NamedTuple, cast, final

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import elu

from glassgraph.edges import EdgeExplainer, Subgraph
from glassgraph.edges.method import rationale_mask
from glassgraph.errors import InputError
from glassgraph.methods.mapselect.nn.conv import MaskedGATv2
from glassgraph.methods.mapselect.nn.masked_attention import MaskedAttention
from glassgraph.methods.wrapped.pyg_rankers import Arguments, EdgeWeigher
from glassgraph.model import Model

Ranking = Callable[[Subgraph], Tensor]
"""Gives a weight [e] to each edge of one node's computation graph."""


class Judged(NamedTuple):
    """Whether a rationale alone gives the verdict, and how far the verdict's probability falls without it."""

    agreement: float
    necessity: float


def as_pyg(layer: MaskedGATv2) -> Any:
    """Return PyG's `GATv2Conv` with the same weights, since its explainers can mask only its own layers."""
    from torch_geometric.nn import GATv2Conv

    # The layer holds the sender's, the receiver's and perhaps a residual map side by side.
    size = layer.heads * layer.width
    sender_weight, receiver_weight, *residual_weight = layer.weight.detach().split(size, -1)
    sender_bias, receiver_bias, *residual_bias = layer.shift.detach().split(size, -1)
    state = {
        "att": layer.vector[None],
        "bias": layer.bias + sum(residual_bias),
        "lin_l.weight": sender_weight.T,
        "lin_l.bias": sender_bias,
        "lin_r.weight": receiver_weight.T,
        "lin_r.bias": receiver_bias,
    }
    if residual_weight:
        state["res.weight"] = residual_weight[0].T
    conv = GATv2Conv(len(layer.weight), layer.width, layer.heads, residual=bool(residual_weight))
    conv.load_state_dict(state)
    return conv


@final
class Dense(nn.Module):
    """A model's classifier in PyG's layers.

    Attributes:
        x: [N, D], the inputs that it takes.
    """

    def __init__(self, model: Model) -> None:
        super().__init__()
        self.explainer = _edge_explainer(model)
        module = cast(MaskedAttention, model.module)
        config = module.config
        classifier = module.classifier
        is_plain = classifier.first.alpha == 1 and config.keep_self_loops and not config.counting
        if module.inputs.arc_sizes.attributes or not is_plain:
            raise InputError("PyG's explainers are run only on plain attention: no counting, edge columns or two ways.")
        self.x = module.inputs.for_classifier(model.graph.x, model.graph.degree)
        self.gain = float(classifier.gain)
        self.layers = nn.ModuleList(as_pyg(layer) for layer in classifier.layers)
        self.eval().requires_grad_(False)

    def forward(self, x: Tensor, edge_index: Tensor) -> Tensor:
        first, *others = self.layers
        hidden: Tensor = first(x, edge_index)
        for layer in others:
            hidden = layer(elu(hidden), edge_index)
        return self.gain * hidden


def around(model: Model, node: int) -> Subgraph:
    """Return a node's computation graph."""
    explainer = _edge_explainer(model)
    return explainer.message_graph.around(node, explainer.hops)


def gnn_explainer(dense: Dense, epochs: int = 100) -> Ranking:
    """Rank by the mask that GNNExplainer learns for each node in so many `epochs`."""
    from torch_geometric.explain import GNNExplainer

    return _ranking(dense, GNNExplainer(epochs), [])


def pg_explainer(dense: Dense, nodes: Tensor, epochs: int = 30, **coefficients: float) -> Ranking:
    """Train a PGExplainer on the model's own predictions, and rank by it.

    Args:
        dense: The model.
        nodes: [n], the nodes to train on.
        epochs: How often each is seen.
        coefficients: PGExplainer's own, such as `edge_size`.
    """
    from torch_geometric.explain import PGExplainer

    subgraphs = [dense.explainer.message_graph.around(node, dense.explainer.hops) for node in nodes.tolist()]
    return _ranking(dense, PGExplainer(epochs, **coefficients), [near for near in subgraphs if near.num_edges])


def low_degree(model: Model) -> Ranking:
    """Rank first the edges whose two ends have the fewest edges."""
    degree = model.graph.degree.sum(1)
    return lambda subgraph: -degree[subgraph.nodes[subgraph.edge_index]].sum(0).float()


def at_random(seed: int) -> Ranking:
    random = torch.Generator().manual_seed(seed)
    return lambda subgraph: torch.rand(subgraph.num_edges, generator=random)


def own_rationale(model: Model, near: Subgraph, budget: float) -> Tensor:
    """Return the model's own mask [e] on the edges of a computation graph that reach its node."""
    return rationale_mask(_edge_explainer(model).ranker, near, budget)


def best_edges(near: Subgraph, weights: Tensor, count: int) -> Tensor:
    """Return a mask [e] of `count` edges, each the heaviest by `weights` [e] of those that would reach the node.

    The plain top of a ranking is often cut off from the node, which would make the explainer look worse than it is.
    """
    source, target = near.edge_index.numpy()
    heaviest_first = np.argsort(-weights.numpy(), kind="stable")
    is_chosen = np.zeros(near.num_edges, dtype=bool)
    steps = np.full(near.num_nodes, near.hops)
    steps[0] = 0
    for _ in range(count):
        is_candidate = (steps[target] < near.hops) & ~is_chosen
        is_chosen[heaviest_first[is_candidate[heaviest_first]][0]] = True
        for _ in range(near.hops - 1):
            np.minimum.at(steps, source[is_chosen], steps[target[is_chosen]] + 1)
    return torch.from_numpy(is_chosen).float()


def judged(model: Model, near: Subgraph, mask: Tensor) -> Judged:
    """Score a rationale [e] on the model that it claims to explain."""
    masks = torch.stack([torch.ones_like(mask), mask, (mask == 0).float()])
    full, alone, without = _edge_explainer(model).predictor.logits(near, masks).softmax(1)
    label = full.argmax()
    return Judged(float(alone.argmax() == label), float(full[label] - without[label]))


def _edge_explainer(model: Model) -> EdgeExplainer:
    if not model.explainer.can("attention"):
        raise InputError(f"{model.name} is no attention model.")
    return cast(EdgeExplainer, model.explainer)


def _ranking(dense: Dense, algorithm: Any, examples: list[Subgraph]) -> Ranking:
    def arguments(near: Subgraph) -> Arguments:
        return {"x": dense.x[near.nodes], "edge_index": near.edge_index, "index": 0}

    weigher = EdgeWeigher(algorithm, deepcopy(dense, {id(dense.explainer): dense.explainer}))
    weigher.train([partial(arguments, near) for near in examples])
    return lambda near: weigher.weights(partial(arguments, near))
