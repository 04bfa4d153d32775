"""The classifier as a `Predictor`: on one node's computation graph under many masks, and on the whole graph."""

from collections.abc import Callable
from functools import cached_property
from typing import Any, final

import numpy as np
import torch
from torch import Tensor

from glassgraph.graph import Graph
from glassgraph.graph.features import dense_rows
from glassgraph.graph.neighbourhood import Subgraph
from glassgraph.methods.mapselect.explain.frozen import FrozenModel
from glassgraph.methods.mapselect.explain.judge import judge_of
from glassgraph.methods.mapselect.nn.classifier import Pass
from glassgraph.methods.mapselect.nn.conv import rows
from glassgraph.metrics.controls import seeded
from glassgraph.metrics.fidelity import noise_rows
from glassgraph.ops.attention import PerEdge, rollout

MOST_NUMPY_ARCS = 500
"""Up to this many arcs in all masks together, torch's overhead would outweigh the work."""
# Batches are cut so that no intermediate tensor is much larger than this many numbers.
_CELLS_AT_ONCE = 4_000_000
_NOISE_ROWS = 2048
_MOST_DENSE_NODES = 200


@final
class AttentionPredictor:
    """The `Predictor` of masked attention. It is also `Attention`, `WholeGraphPass`, `RunsMany` and `Judged`."""

    def __init__(self, model: FrozenModel) -> None:
        config = model.module.config
        self.model = model
        self.classifier = model.module.classifier
        self.hops = self.classifier.hops
        self.orders_reasons = config.reads_degrees
        # A classifier that counts reads an edge whatever attention it gets, so attention is no measure of its worth.
        ranks_by_scores = config.counting and config.scope == "global" and model.module.selector.is_learned
        self.ranking = model.scores if ranks_by_scores else None

        device = model.weights.device
        self._edge_index = model.message_graph.arcs.edge_index.to(device)
        self._scores = model.scores.to(device)
        self._projected = model.projected.to(device)
        self._arc_columns = None if model.arc_columns is None else model.arc_columns.to(device)

    # The whole graph, on the module's device

    def whole_mask(self, budget: float) -> Tensor:
        mask = self.model.weights.on_device.selector.mask(self._scores, self._edge_index[1], budget).float()
        return mask if self.model.is_open is None else mask * self.model.is_open.to(mask.device)

    def whole_logits(self, mask: Tensor) -> Tensor:
        logits: Tensor = self._run_whole(mask.to(self._scores.device)).logits.cpu()
        return logits

    def judge(self, training: Graph) -> Callable[[Tensor], Tensor]:
        weights = judge_of(self.model.weights, training)
        return AttentionPredictor(FrozenModel(weights, self.model.graph)).whole_logits

    def of_arcs(self, budget: float) -> Tensor:
        mask = self.whole_mask(budget)
        retained = torch.stack([layer.edges.mean(-1) for layer in self._run_whole(mask).attention])
        return mask.new_zeros(len(retained), len(mask)).masked_scatter(mask > 0, retained).cpu()

    def of_nodes(self, budget: float) -> Any:
        mask = self.whole_mask(budget)
        edge_index = self._edge_index[:, mask > 0].cpu().numpy()
        return rollout(self._run_whole(mask).mean_attention(), edge_index, self.model.graph.num_nodes)

    def _run_whole(self, mask: Tensor) -> Pass:
        """Run the classifier under `mask` [L]. The attention is listed for the retained arcs only."""
        kept = slice(None) if mask.all() else mask.nonzero().squeeze(1)
        classifier = self.model.weights.on_device.classifier
        return classifier.sweep(self._projected, self._edge_index[:, kept], mask[kept], rows(self._arc_columns, kept))

    # A computation graph, on the CPU

    def logits(self, around: Subgraph, masks: Tensor) -> Tensor:
        return self.logits_of_centres(around, masks)[0]

    def logits_of_centres(self, around: Subgraph, masks: Tensor) -> Tensor:
        parts = masks.split(self._batch_size(around))
        return torch.cat([torch.as_tensor(self.run(around, part.T).logits, device="cpu") for part in parts], dim=1)

    def centre_logits(self, around: Subgraph, mask: Tensor) -> Tensor:
        kept = around.only(mask > 0)
        projected = self.model.projected[kept.nodes]
        columns = self.model.columns_of(kept)
        result = self.classifier.sweep(projected, kept.edge_index, mask[mask > 0], columns, kept.layer_extents)
        logits: Tensor = result.logits
        return logits

    def flow(self, around: Subgraph, masks: Tensor) -> Tensor:
        dense = around.num_nodes <= _MOST_DENSE_NODES
        shares = []
        for part in masks.split(self._batch_size(around)):
            layers = self.run(around, part.T).mean_attention()
            for k in range(len(part)):
                attention = [PerEdge(edges[:, k], loops[:, k]) for edges, loops in layers]
                shares.append(np.ones(1) @ rollout(attention, around.edge_index.numpy(), around.num_nodes, dense))
        return torch.from_numpy(np.stack(shares)).float()

    def run(self, around: Subgraph, masks: Tensor, projected: Tensor | None = None) -> Pass:
        """Run the classifier for the centres of a subgraph.

        Args:
            around: Their computation graph.
            masks: [e, K].
            projected: [n, 1 or K, P], in place of the nodes' stored projection. Only with it is the result always
                in torch.
        """
        columns = self.model.columns_of(around)
        is_small = projected is None and masks.numel() <= MOST_NUMPY_ARCS and not masks.requires_grad
        if projected is None:
            projected = self.model.projected[around.nodes].unsqueeze(1)
        if not is_small:
            return self.classifier.forward(projected, around.edge_index, masks, columns, around.layer_extents)
        arrays = projected.numpy(), around.edge_index.numpy(), masks.float().numpy()
        attributes = None if columns is None else columns.numpy()
        return self.model.weights.numpy_classifier.forward(*arrays, attributes, around.layer_extents)

    def saliency(self, nodes: Tensor, label: int, budget: float) -> dict[str, float]:
        """Return gradient times input, of a class's lead over the mean class at `nodes` [n], with the mask held."""
        model = self.model
        graph = model.graph
        around = model.message_graph.adjacency.around(nodes.numpy(), self.hops)
        inputs = model.module.inputs.for_classifier(around.x, graph.degree[around.nodes])
        with torch.enable_grad():
            projected = self.classifier.first.project(inputs.requires_grad_())
            mask = model.mask(around.edges, around.edge_index[1], budget)
            logits = self.run(around, mask[:, None], projected[:, None]).logits[:, 0]
            (slopes,) = torch.autograd.grad((logits[:, label] - logits.mean(1)).mean(), inputs)
        weights = (slopes * inputs.detach()).sum(0)
        of_degree = float(weights[len(graph.features) :].sum())
        return {"degree": of_degree} | dict(zip(graph.features, weights.tolist(), strict=False))

    def logits_under_noise(
        self, around: Subgraph, budget: float, weights: Tensor, random: torch.Generator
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
            # An arc that no draw keeps need not be computed.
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
        degree = degree.new_zeros(len(x), degree.shape[1])
        return self.model.module.selecting(x, degree), self.model.module.classifying(x, degree)

    def _batch_size(self, around: Subgraph) -> int:
        return max(_CELLS_AT_ONCE // (self.model.projected.shape[1] * (around.num_edges + 1)), 1)
