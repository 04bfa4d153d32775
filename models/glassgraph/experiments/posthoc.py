"""Explainers that come after training, on a dense GAT: PyG's GNNExplainer and PGExplainer, and two plain rankings."""

from collections.abc import Callable
from typing import Any, NamedTuple, final

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import elu

from glassgraph.data.core.neighbourhood import Neighbourhood
from glassgraph.errors import InputError
from glassgraph.mapselect import MapSelectExplainer
from glassgraph.mapselect.engine import reaching
from glassgraph.mapselect.layer import MaskedGATv2
from glassgraph.metrics import fidelity
from glassgraph.model import Model

Ranking = Callable[[Neighbourhood], Tensor]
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
        self.engine, graph = _explainer(model).engine, model.graph
        module = self.engine.module
        if module.inputs.link_size or module.classifier.first.alpha > 1 or not module.config.keep_self_loops:
            raise InputError("PyG's explainers are run only on plain attention, without edge columns or two ways.")
        self.x, self.gain = module.inputs.for_classifier(graph.x, graph.degree), float(module.classifier.gain)
        self.first, self.second = as_pyg(module.classifier.first), as_pyg(module.classifier.second)
        self.eval().requires_grad_(False)

    def forward(self, x: Tensor, edge_index: Tensor) -> Tensor:
        logits: Tensor = self.gain * self.second(elu(self.first(x, edge_index)), edge_index)
        return logits


def _explainer(model: Model) -> MapSelectExplainer:
    if not isinstance(model.explainer, MapSelectExplainer):
        raise InputError(f"{model.name} is no attention model.")
    return model.explainer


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

    def inputs(near: Neighbourhood) -> dict[str, Any]:
        x = dense.x[near.nodes]
        return {"x": x, "edge_index": near.edge_index, "target": dense(x, near.edge_index).argmax(1), "index": 0}

    explainer = _wrapped(dense, PGExplainer(epochs, **coefficients), "phenomenon")
    lessons = [inputs(near) for near in map(dense.engine.around, nodes.tolist()) if len(near.edges)]
    for epoch in range(epochs):
        for lesson in lessons:
            explainer.algorithm.train(epoch, dense, **lesson)
    # The logits, since their sigmoid can round to 0 or 1, which would tie edges that they tell apart.
    logits: list[Tensor] = []
    explainer.algorithm.mlp.register_forward_hook(lambda _, __, output: logits.append(output.detach().flatten()))

    def rank(near: Neighbourhood) -> Tensor:
        explainer(**inputs(near))
        return logits.pop()

    return rank


def low_degree(model: Model) -> Ranking:
    degree = model.graph.degree.sum(1)
    return lambda near: -degree[near.nodes][near.edge_index].sum(0).float()


def at_random(seed: int) -> Ranking:
    random = torch.Generator().manual_seed(seed)
    return lambda near: torch.rand(len(near.edges), generator=random)


def own_rationale(model: Model, near: Neighbourhood, budget: float) -> Tensor:
    """[e]: the model's mask on the edges that reach the node."""
    mask = _explainer(model).engine.mask(near, budget)
    return mask * reaching(near, mask > 0)


def best_edges(near: Neighbourhood, weights: Tensor, count: int) -> Tensor:
    """[e]: 1 for `count` edges, each the heaviest of those that would reach the node.

    The plain top of a ranking is often cut off from the node, which would make the explainer look worse than it is.
    """
    (source, target), order = near.edge_index.numpy(), np.argsort(-weights.numpy(), kind="stable")
    chosen, reached = np.zeros(len(order), dtype=bool), np.arange(len(near.nodes)) == 0
    for _ in range(count):
        edge = order[(reached[target] & ~chosen)[order]][0]
        chosen[edge] = True
        reached[source[edge]] |= edge < near.inner
    return torch.from_numpy(chosen).float()


def judged(model: Model, near: Neighbourhood, mask: Tensor) -> Judged:
    """A rationale [e], on the model that it claims to explain."""
    masks = torch.stack([torch.ones_like(mask), mask, (mask == 0).float()])
    full, alone, without = _explainer(model).engine.flow(near, masks).logits.softmax(1)
    return Judged(float(fidelity.agreement(alone[None], full)), float(fidelity.necessity(without[None], full)))
