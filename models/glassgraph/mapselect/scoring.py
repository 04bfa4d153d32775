"""One node's scores, beside those of random rationales of the same size."""

from functools import cached_property
from typing import final

import torch
from torch import Tensor

from glassgraph.data import Graph
from glassgraph.data.core.features import dense_rows
from glassgraph.data.core.neighbourhood import Neighbourhood
from glassgraph.mapselect.engine import Engine, Flow, reaching
from glassgraph.metrics import fidelity, truth
from glassgraph.metrics.controls import CONTROLS, beside_controls, not_applicable, seeded
from glassgraph.metrics.decision import MOST_PROBABLE, Rule
from glassgraph.metrics.fidelity import RDT_DRAWS, noise_rows
from glassgraph.schema import RationaleScores, Score

_POOL = 2048
# Links within two steps. Beyond these, a hub's scores would take minutes.
_SCORED_UP_TO, _NOISY_UP_TO = 100_000, 25_000


def _too_many(limit: int) -> Score:
    return Score(value=None, random=None, note=f"Not measured: over {limit:,} edges lie within two steps.")


@final
class Scorer:
    def __init__(self, engine: Engine, graph: Graph) -> None:
        self.engine, self.graph = engine, graph

    def scores(self, node: int, budget: float, rule: Rule = MOST_PROBABLE, noisy: bool = True) -> dict[str, Score]:
        """Without `noisy`, RDT-fidelity is left out, which takes most of the time."""
        engine, graph = self.engine, self.graph
        near, random = engine.around(node), seeded(graph.ids[node])
        if len(near.edges) > _SCORED_UP_TO:
            return dict.fromkeys(RationaleScores.model_fields, _too_many(_SCORED_UP_TO))
        mask = engine.mask(near, budget)
        mask = mask * reaching(near, mask > 0)
        masks = torch.cat([mask[None], random_rationales(near, mask[mask > 0], random)])
        alone = engine.flow(near, masks)
        everything = engine.mask(near, engine.module.selector.everything)
        rest = engine.flow(near, torch.cat([everything[None], everything * (masks == 0)])).logits.softmax(1)
        full, probabilities = rest[0], alone.logits.softmax(1)
        scores = {
            "agreement": beside_controls(fidelity.agreement(probabilities, full, rule)),
            "sufficiency": beside_controls(fidelity.sufficiency(probabilities, full, rule)),
            "necessity": beside_controls(fidelity.necessity(rest[1:], full, rule)),
            "entropy": beside_controls(fidelity.entropy(alone.importance)),
        }
        if noisy:
            scores["rdt_fidelity"] = (
                not_applicable("no feature varies, so there is no noise")
                if graph.featureless
                else _too_many(_NOISY_UP_TO)
                if len(near.edges) > _NOISY_UP_TO
                else self._rdt(near, budget, alone, rule, random)
            )
        if self._truth is not None:
            marked, kept = self._truth[near.edges], masks > 0
            scores["precision"] = (
                beside_controls(truth.precision(kept, marked)) if mask.any() else not_applicable("no edge is kept")
            )
            scores["recall"] = (
                beside_controls(truth.recall(kept, marked))
                if marked.any()
                else not_applicable("no ground-truth edge lies within two steps")
            )
        return scores

    @cached_property
    def _truth(self) -> Tensor | None:
        """[L]: the links along a ground-truth edge."""
        truth = self.graph.edge_truth
        return None if truth is None else torch.stack(self.engine.links.spread(truth)).any(0)

    def _rdt(self, near: Neighbourhood, budget: float, alone: Flow, rule: Rule, random: torch.Generator) -> Score:
        """The controls share another 100 draws. `alone` is the rationale's flow, and then theirs."""
        controls = alone.importance[1:].repeat_interleave(RDT_DRAWS // CONTROLS, dim=0)
        weights = torch.cat([alone.importance[:1].expand(RDT_DRAWS, -1), controls])
        same = (rule.labels(self.drawn_logits(near, budget, weights, random)) == rule.labels(alone.logits[0])).double()
        return Score(value=float(same[:RDT_DRAWS].mean()), random=float(same[RDT_DRAWS:].mean()))

    def drawn_logits(self, near: Neighbourhood, budget: float, weights: Tensor, random: torch.Generator) -> Tensor:
        """[K, C]: a draw of noise for each of the node-level explanations `weights` [K, n]."""
        rows = torch.randint(_POOL, weights.T.shape, generator=random, device="cpu")
        return self.noisy_logits(near, budget, weights.T, rows)

    def noisy_logits(self, near: Neighbourhood, budget: float, weights: Tensor, rows: Tensor) -> Tensor:
        """[K, C]: the whole model on `weights * x + (1 - weights) * noise[rows]`, both of them [n, K].

        The first step of selector and classifier is affine in the encoded x, so the noise is mixed in after it.
        """
        engine, size = self.engine, self.engine.batch_size(near)
        selector, target, attributes = engine.module.selector, near.edge_index[1], engine.attributes_of(near)
        x, degree, logits = dense_rows(self.graph.x, near.nodes), self.graph.degree[near.nodes], []
        stored = engine.module.selecting(x, degree), engine.projected[near.nodes]
        own = self._project(x) if len(engine.module.inputs.degree_centre) else stored

        def mixed(part: int, weight: Tensor, row: Tensor) -> Tensor:
            noise = self._pool[part].index_select(0, row.flatten()).view(*row.shape, -1).sub_(own[part][:, None])
            return noise.mul_(1 - weight[..., None]).add_(stored[part][:, None])

        for weight, row in zip(weights.split(size, dim=1), rows.split(size, dim=1), strict=True):
            if selector.is_settled(budget):
                masks = selector.mask(engine.scores[near.edges], target, budget)[:, None].expand(-1, weight.shape[1])
            else:
                masks = selector.mask(
                    selector.scores(mixed(0, weight, row), near.edge_index, attributes=attributes), target, budget
                )
            # A link that no draw keeps need not be computed.
            kept = masks.any(1)
            logits.append(engine.run(near.only(kept), masks[kept].float(), mixed(1, weight, row)).logits[0])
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
    source, target = near.edge_index
    before = turn.new_zeros(CONTROLS, near.receivers).index_copy_(1, source[: near.inner], turn[:, : near.inner])
    before = before[:, target[near.inner :]]
    # An outer edge's turn comes at a random time after that of the edge that leads on from it.
    turn[:, near.inner :] = before + (1 - before) * turn[:, near.inner :]
    chosen = turn.argsort(dim=1, stable=True)[:, : len(values)]
    shuffles = torch.rand(chosen.shape, generator=random, device="cpu").argsort(dim=1)
    return torch.zeros_like(turn).scatter_(1, chosen, values[shuffles])
