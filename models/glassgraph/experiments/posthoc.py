"""Explainers that come after training, on a dense GAT: PyG's GNNExplainer and PGExplainer, and two plain rankings."""

from collections.abc import Callable
from typing import Any, NamedTuple, cast, final

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import elu

from glassgraph.attention.layer import MaskedGATv2
from glassgraph.attention.module import MaskedAttention
from glassgraph.edges import EdgeExplainer, Subgraph
from glassgraph.edges.whole_graph import rationale_mask
from glassgraph.errors import InputError
from glassgraph.metrics import fidelity
from glassgraph.model import Model

Ranking = Callable[[Subgraph], Tensor]
"""A weight for each edge of one node's computation graph."""


class Judged(NamedTuple):
    agreement: float
    necessity: float


def as_pyg(layer: MaskedGATv2) -> Any:
    """PyG's `GATv2Conv` with the same weights. Its explainers can only mask its own layers."""
    from torch_geometric.nn import GATv2Conv

    weights, shifts = (part.detach().split(layer.heads * layer.width, -1) for part in (layer.weight, layer.shift))
    conv = GATv2Conv(len(layer.weight), layer.width, layer.heads, residual=len(weights) == 3)
    state = {"att": layer.vector[None], "bias": layer.bias + sum(shifts[2:])}
    state |= {f"{name}.weight": weight.T for name, weight in zip(("lin_l", "lin_r", "res"), weights, strict=False)}
    conv.load_state_dict(state | {"lin_l.bias": shifts[0], "lin_r.bias": shifts[1]})
    return conv


@final
class Dense(nn.Module):
    """A model's classifier in PyG's layers, on the inputs `x`."""

    def __init__(self, model: Model) -> None:
        super().__init__()
        self.explainer = _explainer(model)
        module = cast(MaskedAttention, model.module)
        config = module.config
        classifier = module.classifier
        is_plain = classifier.first.alpha == 1 and config.keep_self_loops and not config.counting
        if module.inputs.link_sizes.attributes or not is_plain:
            raise InputError("PyG's explainers are run only on plain attention: no counting, edge columns or two ways.")
        self.x = module.inputs.for_classifier(model.graph.x, model.graph.degree)
        self.gain = float(classifier.gain)
        self.layers = nn.ModuleList(as_pyg(layer) for layer in classifier.layers)
        self.eval().requires_grad_(False)

    def forward(self, x: Tensor, edge_index: Tensor) -> Tensor:
        for depth, layer in enumerate(self.layers):
            x = layer(elu(x) if depth else x, edge_index)
        return self.gain * x


def around(model: Model, node: int) -> Subgraph:
    """Return a node's computation graph."""
    explainer = _explainer(model)
    return explainer.linked.around(node, explainer.hops)


def _explainer(model: Model) -> EdgeExplainer:
    if not model.explainer.can("attention"):
        raise InputError(f"{model.name} is no attention model.")
    return cast(EdgeExplainer, model.explainer)


def _wrapped(dense: Dense, algorithm: Any, kind: str) -> Any:
    from torch_geometric.explain import Explainer

    task = {"mode": "multiclass_classification", "task_level": "node", "return_type": "raw"}
    return Explainer(dense, algorithm, kind, task, edge_mask_type="object")


def gnn_explainer(dense: Dense, epochs: int = 100) -> Ranking:
    from torch_geometric.explain import GNNExplainer

    explainer = _wrapped(dense, GNNExplainer(epochs), "model")
    return lambda near: explainer(dense.x[near.nodes], near.edge_index, index=0).edge_mask


def pg_explainer(dense: Dense, nodes: Tensor, epochs: int = 30, **coefficients: float) -> Ranking:
    """Trained on the model's own predictions for `nodes`."""
    from torch_geometric.explain import PGExplainer

    def inputs(near: Subgraph) -> dict[str, Any]:
        x = dense.x[near.nodes]
        return {"x": x, "edge_index": near.edge_index, "target": dense(x, near.edge_index).argmax(1), "index": 0}

    explainer = _wrapped(dense, PGExplainer(epochs, **coefficients), "phenomenon")
    subgraphs = [dense.explainer.linked.around(node, dense.explainer.hops) for node in nodes.tolist()]
    examples = [inputs(near) for near in subgraphs if near.num_edges]
    for epoch in range(epochs):
        for example in examples:
            explainer.algorithm.train(epoch, dense, **example)
    # The logits, since their sigmoid can round to 0 or 1, which would tie edges that they tell apart.
    logits: list[Tensor] = []
    explainer.algorithm.mlp.register_forward_hook(lambda _, __, output: logits.append(output.detach().flatten()))

    def rank(near: Subgraph) -> Tensor:
        explainer(**inputs(near))
        return logits.pop()

    return rank


def low_degree(model: Model) -> Ranking:
    degree = model.graph.degree.sum(1)
    return lambda near: -degree[near.nodes][near.edge_index].sum(0).float()


def at_random(seed: int) -> Ranking:
    random = torch.Generator().manual_seed(seed)
    return lambda near: torch.rand(len(near.edges), generator=random)


def own_rationale(model: Model, near: Subgraph, budget: float) -> Tensor:
    """[e]: the model's mask on the edges that reach the node."""
    return rationale_mask(_explainer(model).ranker, near, budget)


def best_edges(near: Subgraph, weights: Tensor, count: int) -> Tensor:
    """[e]: 1 for `count` edges, each the heaviest of those that would reach the node.

    The plain top of a ranking is often cut off from the node, which would make the explainer look worse than it is.
    """
    source, target = near.edge_index.numpy()
    order = np.argsort(-weights.numpy(), kind="stable")
    chosen = np.zeros(len(order), dtype=bool)
    steps = np.full(near.num_nodes, near.hops)
    steps[0] = 0
    for _ in range(count):
        edge = order[((steps[target] < near.hops) & ~chosen)[order]][0]
        chosen[edge] = True
        for _ in range(near.hops - 1):
            np.minimum.at(steps, source[chosen], steps[target[chosen]] + 1)
    return torch.from_numpy(chosen).float()


def judged(model: Model, near: Subgraph, mask: Tensor) -> Judged:
    """A rationale [e], on the model that it claims to explain."""
    masks = torch.stack([torch.ones_like(mask), mask, (mask == 0).float()])
    full, alone, without = _explainer(model).predictor.logits(near, masks).softmax(1)
    return Judged(float(fidelity.agreement(alone[None], full)), float(fidelity.necessity(without[None], full)))
