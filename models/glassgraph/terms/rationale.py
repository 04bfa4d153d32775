"""One item's terms by their contribution, and the nodes that supplied them."""

from functools import cached_property
from typing import final

import numpy as np
import torch
from torch import Tensor

from glassgraph.errors import InputError
from glassgraph.explainer import Request
from glassgraph.graph.neighbourhood import Positions
from glassgraph.metrics.decision import Rule
from glassgraph.schema import (
    EDGE_LIMIT,
    NODE_LIMIT,
    Explained,
    ExplainedEdge,
    ExplainedFeature,
    ExplainedNode,
    Size,
    Sources,
    figure,
)
from glassgraph.terms.frozen import FrozenModel
from glassgraph.terms.part import Values
from glassgraph.terms.sources import shares_of

# A few steps reach most of a graph, so unless more are asked for, a node lists only its main suppliers.
_SUPPLIERS = 20
# A contribution under this share of the largest, or under the second share of the intercept, is rounding noise.
_NOISE = 1e-6
_NOISE_OF_INTERCEPT = 1e-9


def without_noise(contributions: Tensor, intercept: Tensor) -> Tensor:
    """Return `contributions` [..., K] with 0 for those that are only rounding, given the `intercept` [C]."""
    if not contributions.shape[-1]:
        return contributions
    sizes = contributions.abs()
    floor = (_NOISE * sizes.amax(-1, keepdim=True)).clamp(min=_NOISE_OF_INTERCEPT * float(intercept.abs().max()))
    return contributions.where(sizes > floor, 0)


def ranked(contributions: Tensor) -> Tensor:
    """Return [..., K]: the positions of `contributions` by their size, the largest first."""
    return contributions.abs().argsort(dim=-1, descending=True, stable=True)


@final
class Rationale:
    """The largest contributions to one item.

    Args:
        model: The model on its graph.
        request: The item, the budget, and the class to explain.
        rule: How logits become a class.

    Attributes:
        by_class: [K, C], the contributions of the K terms that the item has.
        all_positions: [K], those terms' positions among all the model's terms.
        logits: [C].
        contrast: [C], which is 1 for the class that is explained, and -1 for one that it is set against.
        contribution: [K], to what is explained, without rounding noise.
        chosen: The rationale, as positions among the K, the largest first. A term that adds nothing is never in it.
        positions: The same, as positions among all the model's terms.
    """

    def __init__(self, model: FrozenModel, request: Request, rule: Rule) -> None:
        self.model = model
        self.graph = model.graph
        self.request = request
        self.rule = rule
        own = next(model.contributions(torch.tensor([request.item], device="cpu")))
        self.all_positions = own.terms[0]
        self.by_class = own.values[0]
        self.logits = model.intercept + self.by_class.sum(0)

        outputs = self.graph.task.outputs
        self.label = int(rule.labels(self.logits)) if request.label is None else request.label
        if request.versus == self.label:
            raise InputError(f"{outputs[self.label]!r} cannot be explained against itself. Choose another `versus`.")
        self.contrast = torch.zeros_like(self.logits)
        self.contrast[self.label] = 1
        if request.versus is not None:
            self.contrast[request.versus] = -1
        self.explains = Explained(
            label=outputs[self.label],
            versus=None if request.versus is None else outputs[request.versus],
            value=float(self.logits @ self.contrast),
        )

        self.contribution = without_noise(self.by_class @ self.contrast, model.intercept)
        self.contributing = int(self.contribution.count_nonzero())
        self.chosen = ranked(self.contribution)[: min(int(request.budget), self.contributing)]
        self.positions: list[int] = self.all_positions[self.chosen].tolist()
        self.terms = [model.terms.listed[position] for position in self.positions]
        self.weights: list[float] = self.contribution[self.chosen].tolist()

    @property
    def intercept(self) -> float:
        return float(self.model.intercept @ self.contrast)

    @property
    def remainder(self) -> float:
        """The sum of the contributions outside the rationale."""
        return float((self.by_class @ self.contrast).index_fill(0, self.chosen, 0).sum())

    @property
    def alone(self) -> Tensor:
        """[C]: the logits with every other term at its baseline."""
        return self.model.intercept + self.by_class[self.chosen].sum(0)

    @cached_property
    def features(self) -> list[ExplainedFeature]:
        values: dict[str, Values] = {}
        for part, features in self.model.by_part(self.terms).items():
            values.update(zip((one.name for one in features), part.values(self.request.item, features), strict=True))
        return [
            ExplainedFeature(
                name=term.name, contribution=weight, **_joined([values[one.name] for one in term.features])._asdict()
            )
            for term, weight in zip(self.terms, self.weights, strict=True)
        ]

    def sources(self, name: str, position: int | None = None) -> Sources:
        """Return the nodes that supplied one term's contribution, or else the rationale's.

        Args:
            name: The model's.
            position: The term's. It need not be in the rationale.
        """
        graph = self.graph
        item = self.request.item
        terms = self.terms
        readings = []
        total = sum(self.weights)
        if position is not None:
            terms = [self.model.terms.listed[position]]
            total = float(self.by_class[self.all_positions == position].sum(0) @ self.contrast)
            first, *second = terms[0].features
            if second and self.model.pairs:
                readings = self.model.pairs.readings(item, terms[0], total)
            else:
                readings = self.model.parts[first.part].readings(item, first, total, self.contrast)

        supply = self.model.supply(item, terms, self.contrast)
        is_own = supply.hop == 0
        listed = supply.connected(graph, self.request.limit or int(np.clip(is_own.sum(), _SUPPLIERS, NODE_LIMIT)))
        omitted = int(np.delete(is_own | (supply.contribution != 0), listed).sum())
        nodes = supply.nodes[listed]
        importance = shares_of(np.abs(supply.contribution))
        explained = [
            ExplainedNode(
                id=graph.ids[node],
                name=graph.names[node] if graph.names else None,
                hop=supply.hop[entry],
                importance=importance[entry],
                contribution=supply.contribution[entry],
                in_rationale=bool(supply.contribution[entry]),
                label=None,
                predicted=None,
            )
            for entry, node in zip(listed.tolist(), nodes.tolist(), strict=True)
        ]
        remainder = np.delete(supply.contribution, listed).sum()
        if not supply.complete:
            remainder = total - supply.contribution[listed].sum()
        return Sources(
            model=name,
            node=graph.item_ids[item],
            explains=self.explains,
            features=[one.name for one in terms],
            contribution=total,
            nodes=explained,
            edges=self.edges_among(nodes),
            remainder=remainder,
            complete=supply.complete,
            omitted=Size(nodes=omitted),
            by_distance=supply.by_distance.tolist(),
            influence=supply.influence.tolist(),
            readings=readings,
        )

    def edges_among(self, nodes: Positions) -> list[ExplainedEdge]:
        """Describe the input's edges that join two of `nodes`."""
        graph = self.graph
        adjacency = self.model.adjacency
        return [
            ExplainedEdge(
                source=graph.ids[adjacency.source[edge]],
                target=graph.ids[adjacency.target[edge]],
                mask=1,
                attention=[],
                importance=0,
                in_rationale=True,
                ground_truth=None if graph.edge_truth is None else bool(graph.edge_truth[edge]),
                flow="both" if graph.directed else "forward",
                values=self.model.cells.of_edge(edge),
            )
            for edge in adjacency.edges_among(nodes)[:EDGE_LIMIT].tolist()
        ]


def _joined(values: list[Values]) -> Values:
    """Return what a term reads, given what its features do. A pair has the first one's numbers, and both in words."""
    if len(values) == 1:
        return values[0]
    own = " × ".join(figure(one.value) if one.own_reading is None else one.own_reading or "not read" for one in values)
    read = " × ".join(one.reading or figure(one.filtered_value) for one in values)
    return values[0]._replace(own_reading=own, reading=read)
