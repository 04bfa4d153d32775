"""One node's scores, beside those of random rationales of the same size."""

from functools import cached_property
from typing import final

import torch
from torch import Tensor

from glassgraph.data import Graph
from glassgraph.data.neighbourhood import Neighbourhood
from glassgraph.mapselect.engine import Engine, reaching
from glassgraph.metrics import fidelity, truth
from glassgraph.metrics.controls import CONTROLS, beside_controls, not_applicable, seeded
from glassgraph.metrics.fidelity import RDT_DRAWS, noise_rows
from glassgraph.schema import Score

_POOL = 2048


@final
class Scorer:
    def __init__(self, engine: Engine, graph: Graph) -> None:
        self.engine, self.graph = engine, graph

    def scores(self, node: int, budget: float) -> dict[str, Score]:
        engine, graph = self.engine, self.graph
        near, random = engine.around(node), seeded(graph.ids[node])
        mask = engine.mask(near, budget)
        mask = mask * reaching(near, mask > 0)
        masks = torch.cat([mask[None], random_rationales(near, mask[mask > 0], random)])
        alone = engine.flow(near, masks)
        rest = engine.flow(near, torch.cat([torch.ones_like(masks[:1]), (masks == 0).float()])).logits.softmax(1)
        full, probabilities = rest[0], alone.logits.softmax(1)
        scores = {
            "agreement": beside_controls(fidelity.agreement(probabilities, full)),
            "sufficiency": beside_controls(fidelity.sufficiency(probabilities, full)),
            "necessity": beside_controls(fidelity.necessity(rest[1:], full)),
            "entropy": beside_controls(fidelity.entropy(alone.importance)),
            "rdt_fidelity": not_applicable("no feature varies, so there is no noise")
            if graph.featureless
            else self._rdt(near, budget, alone.importance, int(alone.logits[0].argmax()), random),
        }
        if graph.edge_truth is not None:
            marked, kept = graph.edge_truth[near.edges], masks > 0
            scores["precision"] = (
                beside_controls(truth.precision(kept, marked)) if mask.any() else not_applicable("no edge is kept")
            )
            scores["recall"] = (
                beside_controls(truth.recall(kept, marked))
                if marked.any()
                else not_applicable("no ground-truth edge lies within two steps")
            )
        return scores

    def _rdt(
        self, near: Neighbourhood, budget: float, importance: Tensor, label: int, random: torch.Generator
    ) -> Score:
        """The controls share another 100 draws. `importance` is [1 + CONTROLS, n]."""
        controls = importance[1:].repeat_interleave(RDT_DRAWS // CONTROLS, dim=0)
        weights = torch.cat([importance[:1].expand(RDT_DRAWS, -1), controls]).T
        rows = torch.randint(_POOL, weights.shape, generator=random, device="cpu")
        same = (self.noisy_logits(near, budget, weights, rows).argmax(1) == label).double()
        return Score(value=float(same[:RDT_DRAWS].mean()), random=float(same[RDT_DRAWS:].mean()))

    def noisy_logits(self, near: Neighbourhood, budget: float, weights: Tensor, rows: Tensor) -> Tensor:
        """[K, C]: the whole model on `weights * x + (1 - weights) * noise[rows]`, both of them [n, K].

        The first step of selector and classifier is affine in x, so the noise is mixed in after it.
        """
        engine, size = self.engine, self.engine.batch_size(near)
        stored = engine.selecting[near.nodes], engine.projected[near.nodes]
        own = self._project(self.graph.x[near.nodes])
        logits = []
        for weight, row in zip(weights.split(size, dim=1), rows.split(size, dim=1), strict=True):
            selecting, classifying = (
                torch.addcmul(clean[:, None], 1 - weight[..., None], pool[row] - features[:, None])
                for clean, features, pool in zip(stored, own, self._pool, strict=True)
            )
            selector = engine.module.selector
            masks = selector.mask(selector.scores(selecting, near.edge_index), near.edge_index[1], budget)
            logits.append(engine.run(near, masks.float(), classifying).logits[0])
        return torch.cat(logits)

    def noise(self) -> Tensor:
        """[pool, D]: the rows that draws pick from."""
        return noise_rows(self.graph.x, _POOL, seeded())

    @cached_property
    def _pool(self) -> tuple[Tensor, Tensor]:
        return self._project(self.noise())

    def _project(self, x: Tensor) -> tuple[Tensor, Tensor]:
        """At degree 0: only differences between these projections are used, and in those the degree cancels."""
        return self.engine.module.project(x, self.graph.degree.new_zeros(len(x), self.graph.degree.shape[1]))


def random_rationales(near: Neighbourhood, values: Tensor, random: torch.Generator) -> Tensor:
    """[CONTROLS, e]: masks that hold the same `values`, on random edges that all reach the centre.

    A random set of edges would mostly be cut off from the centre, and make a control that is too easy to beat.
    """
    turn = torch.rand(CONTROLS, len(near.edges), generator=random, device="cpu")
    before = turn[:, near.edge_index[1, near.inner :] - 1]
    # An outer edge's turn comes at a random time after that of the edge that leads on from it.
    turn[:, near.inner :] = before + (1 - before) * turn[:, near.inner :]
    chosen = turn.argsort(dim=1, stable=True)[:, : len(values)]
    shuffles = torch.rand(chosen.shape, generator=random, device="cpu").argsort(dim=1)
    return torch.zeros_like(turn).scatter_(1, chosen, values[shuffles])
