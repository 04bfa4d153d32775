"""Items' terms by their contribution, and the nodes that supplied them."""

from collections.abc import Iterator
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
from glassgraph.terms.block import Block
from glassgraph.terms.frozen import FrozenModel
from glassgraph.terms.part import Totals, Values
from glassgraph.terms.sources import Supplies, Supply, shares_of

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
class Rationales:
    """The largest contributions to each of a block's n items. Each item's K terms stand in that order.

    Args:
        model: The model on its graph.
        block: The items.
        request: The budget, and the class to explain.
        rule: How logits become a class.

    Attributes:
        positions: [n, K], among all the model's terms, or -1 for padding.
        by_class: [n, K, C], their contributions.
        logits: [n, C]. `alone` is the same with every term outside the rationale at its baseline.
        labels: [n], the classes that are explained.
        contrasts: [n, C], which is 1 for that class, and -1 for one that it is set against.
        contribution: [n, K], to what is explained, without rounding noise.
        contributing: [n], how many of those are not 0.
        sizes: [n], how many are in the rationale. A term that adds nothing never is.
    """

    def __init__(self, model: FrozenModel, block: Block, request: Request, rule: Rule) -> None:
        self.model = model
        self.graph = model.graph
        self.block = block
        self.request = request
        self.rule = rule
        terms, by_class = model.contributions_to(block)
        self.logits = model.intercept + by_class.sum(1)

        self.labels = rule.labels(self.logits)
        if request.label is not None:
            self.labels.fill_(request.label)
        self.contrasts = torch.zeros_like(self.logits).scatter_(1, self.labels[:, None], 1)
        if request.versus is not None:
            if request.versus in self.labels:
                own = self.graph.task.outputs[request.versus]
                raise InputError(f"{own!r} cannot be explained against itself. Choose another `versus`.")
            self.contrasts[:, request.versus] = -1

        contribution = without_noise((by_class @ self.contrasts[..., None])[..., 0], model.intercept)
        order = ranked(contribution)
        self.positions: Positions = terms.gather(1, order).numpy()
        self.by_class = by_class.take_along_dim(order[..., None], 1)
        self.contribution = contribution.gather(1, order).numpy()
        self.contributing = np.count_nonzero(self.contribution, axis=1)
        self.sizes = self.contributing.clip(max=int(request.budget))
        self._is_chosen = np.arange(order.shape[1]) < self.sizes[:, None]
        self.alone = model.intercept + (torch.from_numpy(self._is_chosen[:, None] * 1.0) @ self.by_class)[:, 0]

    @cached_property
    def figures(self) -> list[tuple[int, int, int, int, float]]:
        """Each row's item, `contributing`, size and label, and the value that is explained, as plain numbers."""
        columns = self.block.items, self.contributing, self.sizes, self.labels, (self.logits * self.contrasts).sum(1)
        return list(zip(*(column.tolist() for column in columns), strict=True))

    def __iter__(self) -> Iterator["Rationale"]:
        return (Rationale(self, row) for row in range(len(self.block)))

    @cached_property
    def supplies(self) -> Supplies:
        """Of each whole rationale."""
        rows, ranks = np.nonzero(self._is_chosen)
        return self.trace(np.arange(len(self.block)), rows, ranks)

    def trace(self, rows: Positions, owners: Positions, ranks: Positions) -> Supplies:
        """Trace a total for each of `rows` [q]. The terms with the `ranks` [a] belong to ascending `owners` [a]."""
        cells = rows[owners], ranks
        totals = Totals(rows, self.contrasts.numpy(), owners, self.positions[cells], self.contribution[cells])
        return self.model.supplies(self.block, totals)


@final
class Rationale:
    """One row of some `Rationales`.

    Attributes:
        positions: The rationale's terms, the largest first, as positions among all the model's terms.
        terms: The same, with their `weights`.
    """

    def __init__(self, among: Rationales, row: int) -> None:
        self.among = among
        self.row = row
        self.model = among.model
        self.graph = among.graph
        self.item, self.contributing, size, label, value = among.figures[row]
        self.positions: list[int] = among.positions[row, :size].tolist()
        self.terms = [self.model.terms.listed[position] for position in self.positions]
        self.weights: list[float] = among.contribution[row, :size].tolist()
        outputs = self.graph.task.outputs
        versus = among.request.versus
        self.explains = Explained(label=outputs[label], versus=None if versus is None else outputs[versus], value=value)
        self._clauses: dict[int, str] = {}
        self._edges: dict[int, ExplainedEdge] = {}

    @classmethod
    def of(cls, model: FrozenModel, request: Request, rule: Rule) -> "Rationale":
        """Return the rationale of the request's item."""
        return cls(Rationales(model, Block(model.graph, np.array([request.item])), request, rule), 0)

    @property
    def contrast(self) -> Tensor:
        return self.among.contrasts[self.row]

    @property
    def intercept(self) -> float:
        return float(self.model.intercept @ self.contrast)

    @property
    def remainder(self) -> float:
        """The sum of the contributions outside the rationale."""
        return float(self.among.by_class[self.row, len(self.terms) :].sum(0) @ self.contrast)

    def clause(self, position: int) -> str:
        """Say what the term at this position reads of the item, as in "balance is 412"."""
        if position not in self._clauses:
            self._clauses[position] = self.model.clause(self.among.block, self.row, self.model.terms.listed[position])
        return self._clauses[position]

    def supply(self, is_wanted: np.ndarray) -> Supply:
        """Trace the sum of those of the item's terms that are wanted [K]."""
        ranks = np.flatnonzero(is_wanted)
        return self.among.trace(np.array([self.row]), np.zeros_like(ranks), ranks)[0]

    @cached_property
    def features(self) -> list[ExplainedFeature]:
        values: dict[str, Values] = {}
        for part, features in self.model.by_part(self.terms).items():
            values.update(
                zip((one.name for one in features), part.values(self.among.block, self.row, features), strict=True)
            )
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
        item = self.item
        terms = self.terms
        readings = []
        total = sum(self.weights)
        if position is None:
            supply = self.among.supplies[self.row]
        else:
            terms = [self.model.terms.listed[position]]
            is_wanted = self.among.positions[self.row] == position
            supply = self.supply(is_wanted)
            total = float(self.among.by_class[self.row, is_wanted].sum(0) @ self.contrast)
            first, *second = terms[0].features
            if second and self.model.pairs:
                readings = self.model.pairs.readings(item, terms[0], total)
            else:
                readings = self.model.parts[first.part].readings(
                    self.among.block, self.row, first, total, self.contrast
                )

        is_own = supply.hop == 0
        limit = self.among.request.limit or int(np.clip(is_own.sum(), _SUPPLIERS, NODE_LIMIT))
        listed = supply.connected(graph, limit)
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
        edges = self.model.adjacency.edges_among(nodes)[:EDGE_LIMIT].tolist()
        self._edges |= {edge: self._describe(edge) for edge in edges if edge not in self._edges}
        return [self._edges[edge] for edge in edges]

    def _describe(self, edge: int) -> ExplainedEdge:
        graph = self.graph
        adjacency = self.model.adjacency
        return ExplainedEdge(
            source=graph.ids[adjacency.source[edge]],
            target=graph.ids[adjacency.target[edge]],
            mask=1,
            attention=[],
            importance=0,
            in_rationale=True,
            ground_truth=None if graph.edge_truth is None else bool(graph.edge_truth.numpy()[edge]),
            flow="both" if graph.directed else "forward",
            values=self.model.cells.of_edge(edge),
        )


def _joined(values: list[Values]) -> Values:
    """Return what a term reads, given what its features do. A pair has the first one's numbers, and both in words."""
    if len(values) == 1:
        return values[0]
    own = " × ".join(figure(one.value) if one.own_reading is None else one.own_reading or "not read" for one in values)
    read = " × ".join(one.reading or figure(one.filtered_value) for one in values)
    return values[0]._replace(own_reading=own, reading=read)
