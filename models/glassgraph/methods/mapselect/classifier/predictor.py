"""The classifier on one node's computation graph, under many masks or many draws of noise at once."""

from functools import cached_property
from typing import Any, final

import numpy as np
import torch
from torch import Tensor

from glassgraph.edges.extras import AttentionFlow
from glassgraph.graph.features import dense_rows
from glassgraph.graph.neighbourhood import Subgraph
from glassgraph.methods.mapselect.classifier.classifier import Pass
from glassgraph.methods.mapselect.classifier.frozen import FrozenModel
from glassgraph.methods.mapselect.classifier.numpy_classifier import NumPyClassifier
from glassgraph.methods.mapselect.classifier.whole_graph import WholeGraph
from glassgraph.metrics.controls import seeded
from glassgraph.metrics.fidelity import noise_rows

# Batches are cut so that no intermediate tensor is much larger than this many numbers.
_CELLS_AT_ONCE = 4_000_000
_NOISE_ROWS = 2048
_MOST_NUMPY_ENTRIES = 2_000


@final
class AttentionPredictor:
    """The `Predictor` of masked attention, and its `Attention`."""

    def __init__(self, model: FrozenModel, whole_graph: WholeGraph) -> None:
        self.model = model
        self.whole_graph = whole_graph
        self.classifier = model.module.classifier
        self.numpy_classifier = NumPyClassifier(model)
        self.hops = self.classifier.hops

    def logits(self, around: Subgraph, masks: Tensor) -> Tensor:
        if _is_small(around, masks):
            return self.numpy_classifier.flow(around, masks).logits
        parts = masks.split(self._batch_size(around))
        return torch.cat([self.run(around, part.T).logits[0] for part in parts])

    def flow(self, around: Subgraph, masks: Tensor) -> AttentionFlow:
        if _is_small(around, masks):
            return self.numpy_classifier.flow(around, masks)
        logits = []
        importance = []
        for part in masks.split(self._batch_size(around)):
            result = self.run(around, part.T)
            logits.append(result.logits[0])
            importance.append(_importance(around, result))
        return AttentionFlow(torch.cat(logits), torch.cat(importance))

    def of_links(self, mask: Tensor) -> Tensor:
        return self.whole_graph.attention(mask)

    def of_nodes(self, mask: Tensor) -> tuple[Tensor, Any]:
        return self.whole_graph.importances(mask)

    def run(self, around: Subgraph, masks: Tensor, projected: Tensor | None = None) -> Pass:
        """Run the classifier for the centres of a subgraph.

        Args:
            around: Their computation graph.
            masks: [e, K].
            projected: [n, 1 or K, P], in place of the nodes' stored projection.
        """
        if projected is None:
            projected = self.model.projected[around.nodes].unsqueeze(1)
        link_columns = self.model.columns_of(around)
        result: Pass = self.classifier(projected, around.edge_index, masks, link_columns, around.layer_extents)
        return result

    def saliency(self, nodes: Tensor, label: int, budget: float) -> dict[str, float]:
        """Return gradient times input, of a class's lead over the mean class at `nodes` [n], with the mask held."""
        model = self.model
        graph = model.graph
        around = model.linked.adjacency.around(nodes.numpy(), self.hops)
        inputs = model.module.inputs.for_classifier(around.x, graph.degree[around.nodes])
        with torch.enable_grad():
            projected = self.classifier.first.project(inputs.requires_grad_())
            logits = self.run(around, model.mask(around, budget)[:, None], projected[:, None]).logits[:, 0]
            (slopes,) = torch.autograd.grad((logits[:, label] - logits.mean(1)).mean(), inputs)
        weights = (slopes * inputs.detach()).sum(0)
        of_degree = float(weights[len(graph.features) :].sum())
        return {"degree": of_degree} | dict(zip(graph.features, weights.tolist(), strict=False))

    def logits_under_noise(
        self,
        around: Subgraph,
        budget: float,
        weights: Tensor,
        random: torch.Generator,
    ) -> Tensor | None:
        if self.model.module.selector.encoder is not None:
            return None
        drawn_rows = torch.randint(_NOISE_ROWS, weights.T.shape, generator=random, device="cpu")
        return self.noisy_logits(around, budget, weights.T, drawn_rows)

    def noisy_logits(self, around: Subgraph, budget: float, weights: Tensor, drawn_rows: Tensor) -> Tensor:
        """Run the whole model on `weights * x + (1 - weights) * noise()[drawn_rows]`.

        The first step of the selector and of the classifier is affine in the encoded features, so the noise is mixed
        in after it.

        Args:
            around: The computation graph of one node.
            budget: The selector's budget.
            weights: [n, K].
            drawn_rows: [n, K].

        Returns:
            [K, C].
        """
        model = self.model
        module = model.module
        selector = module.selector
        target = around.edge_index[1]
        x = dense_rows(model.graph.x, around.nodes)
        stored = module.selecting(x, model.graph.degree[around.nodes]), model.projected[around.nodes]
        own = self._project(x) if module.inputs.num_degrees else stored

        def mixed(step: int, weight: Tensor, row: Tensor) -> Tensor:
            noise = self._projected_noise[step].index_select(0, row.flatten()).view(*row.shape, -1)
            return noise.sub_(own[step][:, None]).mul_(1 - weight[..., None]).add_(stored[step][:, None])

        logits = []
        size = self._batch_size(around)
        for weight, row in zip(weights.split(size, dim=1), drawn_rows.split(size, dim=1), strict=True):
            if selector.is_settled(budget):
                mask = selector.mask(model.scores[around.edges], target, budget)
                masks = mask[:, None].expand(-1, weight.shape[1])
            else:
                scores = selector.scores(mixed(0, weight, row), around.edge_index, attributes=model.columns_of(around))
                masks = selector.mask(scores, target, budget)
            # A link that no draw keeps need not be computed.
            kept = masks.any(1)
            logits.append(self.run(around.only(kept), masks[kept].float(), mixed(1, weight, row)).logits[0])
        return torch.cat(logits)

    def noise(self) -> Tensor:
        """Return the rows [R, D] that draws of noise pick from."""
        return noise_rows(self.model.graph.x, _NOISE_ROWS, seeded())

    @cached_property
    def _projected_noise(self) -> tuple[Tensor, Tensor]:
        return self._project(self.noise())

    def _project(self, x: Tensor) -> tuple[Tensor, Tensor]:
        """Project at degree 0. Only differences between these projections are used, and in those the degree cancels."""
        degree = self.model.graph.degree
        return self.model.module.project(x, degree.new_zeros(len(x), degree.shape[1]))

    def _batch_size(self, around: Subgraph) -> int:
        return max(_CELLS_AT_ONCE // (self.model.projected.shape[1] * (around.num_edges + 1)), 1)


def _is_small(around: Subgraph, masks: Tensor) -> bool:
    """Return whether torch's overhead would outweigh the work."""
    if masks.requires_grad or around.num_centres > 1:
        return False
    return 0 < len(masks) * around.node_counts[-2] <= _MOST_NUMPY_ENTRIES - int(np.count_nonzero(masks.numpy()))


def _importance(around: Subgraph, result: Pass) -> Tensor:
    """Return [K, n]: the centre's row of the product of the layers' attention matrices (the paper's appendix C)."""
    share = result.logits.new_ones(result.logits.shape[:2])
    for attention, num_senders in zip(reversed(result.attention), around.node_counts[1:], strict=True):
        source, target = around.edge_index[:, : len(attention.edges)]
        earlier = share.new_zeros(num_senders, share.shape[1])
        earlier[: len(share)] = share * attention.loops.mean(-1)
        share = earlier.index_add_(0, source, share[target] * attention.edges.mean(-1))
    return share.T
