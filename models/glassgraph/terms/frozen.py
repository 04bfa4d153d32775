"""A trained additive model on one graph: its parts, and what they add up to."""

from collections.abc import Iterator, Sequence
from copy import deepcopy
from functools import cached_property
from itertools import accumulate, pairwise, starmap
from typing import Self, final

import numpy as np
import torch
from torch import Tensor

from glassgraph.graph import Graph
from glassgraph.graph.cells import Cells
from glassgraph.graph.neighbourhood import Adjacency, Positions
from glassgraph.ops.fourier import block_rows
from glassgraph.terms.baseline import centred_columns, measure_baseline
from glassgraph.terms.block import Block
from glassgraph.terms.curves import Curves
from glassgraph.terms.filtered import FilteredColumns
from glassgraph.terms.fragments import Fragments, TrainingMolecules
from glassgraph.terms.inputs import Floats, adjacency_of, links_of
from glassgraph.terms.labels import NeighbourLabels
from glassgraph.terms.listing import Feature, PartName, Term
from glassgraph.terms.module import AdditiveModule
from glassgraph.terms.pairs import Pairs
from glassgraph.terms.part import Contributions, Part, Shares, Totals
from glassgraph.terms.sources import Supplies
from glassgraph.terms.words import Words

# A node's words, with those of its neighbours, are taken to be about so many.
_USUAL_SPARSE_TERMS = 500
# The items whose suppliers are traced together have about so many walks.
_WALKS_AT_ONCE = 500_000


@final
class FrozenModel:
    """The one view of a model that explanations are worked out from. All its tensors are on the CPU.

    Args:
        module: It is copied, so later changes to it do not matter.
        graph: The graph that it was trained on.
        trained: Instead, the same model on its training graph. `graph` is then another, and `module` is shared.

    Attributes:
        parts: Those that the model has, by name.
        curves: The part of that name, if it has it. So is `fragments`.
        pairs: The terms of two features, if it has any.
        intercept: [C], the average training item's logits, not counting what is measured from absence.
        shared_logits: As an Explainer has them.
    """

    def __init__(self, module: AdditiveModule, graph: Graph, trained: Self | None = None) -> None:
        self.module = module if trained else deepcopy(module).eval().requires_grad_(False)
        self.graph = graph
        self.training: Graph = trained.training if trained else graph
        self.terms = module.terms
        self.most_steps = 0 if self.terms.substructures else module.config.steps_read
        self.cells = Cells(graph)
        self.parts: dict[PartName, Part] = {}

        filtered = FilteredColumns(self.module, graph) if module.width else None
        # An edited graph is asked about a few items, so nothing is worked out for all of them until that is needed.
        is_edited = graph.origin is not None
        self.shared_logits = {"logits": filtered.logits} if filtered and not is_edited else {}
        if not trained:
            self.module.cpu()
        self.intercept = self.module.bias.double()
        self.curves: Curves | None = None
        self.fragments: Fragments | None = None
        if filtered:
            if self.module.average is None:
                measure_baseline(filtered)
            self.parts["curves"] = self.curves = Curves(filtered, self.cells)
            self.intercept = self.intercept + self.curves.average.sum(0)
        if "words" in module.linear:
            self.parts["words"] = Words(self.module, graph)
        labels = None
        if "labels" in module.linear:
            self.parts["labels"] = labels = NeighbourLabels(self.module, graph, self.training)
        if "fragments" in module.linear:
            molecules = trained.fragments.training if trained and trained.fragments else None
            molecules = molecules or TrainingMolecules(graph, self.module.environments)
            self.parts["fragments"] = self.fragments = Fragments(self.module, graph, molecules)
        self.pairs = Pairs(self.curves, labels) if self.curves and self.terms.pairs else None
        self._summands: list[Part | Pairs] = [*self.parts.values(), *filter(None, [self.pairs])]
        self._logits = None if is_edited else self._summed_logits()

    @property
    def logits(self) -> Tensor:
        """[I, C]."""
        if self._logits is None:
            self._logits = self._summed_logits()
        return self._logits

    def _summed_logits(self) -> Tensor:
        return sum((one.logits for one in self._summands), self.module.bias.double())

    def logits_of(self, items: Tensor) -> Tensor:
        """Return the logits [n, C] of some `items` [n]."""
        if self._logits is not None:
            return self._logits[items]
        return self.intercept + torch.cat([values.sum(1) for _, values in self.contributions(items)])

    @cached_property
    def steps_used(self) -> int:
        """How far it reads, which is less than `most_steps` where training left the last taps at 0."""
        channels = self.curves.filtered.channels if self.curves else []
        steps = [len(channel.taps) - (channel.first is None) for channel in channels]
        if "words" in self.parts:
            steps.append(len(self.terms.word_places) - 1)
        if "labels" in self.parts or any(place.summary == "clustering" for place in self.terms.places):
            steps.append(2)
        return min(max(steps, default=0), self.most_steps)

    @cached_property
    def positions(self) -> dict[PartName, range]:
        """Those of each part's terms among all."""
        ends = accumulate((len(self.terms.of_part[name]) for name in self.parts), initial=0)
        return dict(zip(self.parts, starmap(range, pairwise(ends)), strict=True))

    @cached_property
    def adjacency(self) -> Adjacency:
        return Adjacency(self.graph)

    @cached_property
    def aggregates(self) -> set[str]:
        """The columns that are worked out from other rows."""
        return set(self.graph.reading.made_from if self.graph.reading else ())

    @cached_property
    def intercept_is_average(self) -> bool:
        """Whether every term is measured from the average item, and none from absence."""
        return set(self.parts) <= {"curves", "labels"} and bool(centred_columns(self.module).all())

    def blocks(self, items: Positions, traced: bool = False) -> Iterator[Block]:
        """Split `items` [n] into blocks that take little memory: if they are to be `traced`, with their walks too."""
        cells_each = len(self.module.centre) * self.graph.num_nodes // len(self.graph.y)
        if self.module.linear:
            cells_each += _USUAL_SPARSE_TERMS
        loads = np.full(len(items), 1 / (4 * block_rows(cells_each)))
        if traced and len(items) > 1:
            loads += self._walk_counts[items] / _WALKS_AT_ONCE
        for some in np.split(items, np.flatnonzero(np.diff(loads.cumsum() // 1)) + 1) if len(items) else ():
            yield Block(self.graph, some)

    @cached_property
    def _walk_counts(self) -> Floats:
        """[I], about how many edges are followed to trace each item's suppliers."""
        adjacency = adjacency_of(links_of(self.graph), self.graph.num_nodes)
        counts = np.ones(self.graph.num_nodes)
        for _ in range(self.steps_used):
            counts = (1 + adjacency @ counts).clip(max=adjacency.nnz)
        return np.asarray(self.graph.items.sum(torch.from_numpy(counts)).numpy())

    def contributions_to(self, block: Block) -> Contributions:
        terms, values = zip(*(one.contributions(block) for one in self._summands), strict=True)
        return Contributions(torch.cat(terms, 1), torch.cat(values, 1))

    def contributions(self, items: Tensor) -> Iterator[Contributions]:
        """Yield the contributions to one block of `items` [n] after another, as [block, K] and [block, K, C]."""
        return map(self.contributions_to, self.blocks(items.numpy()))

    def clause(self, block: Block, row: int, term: Term) -> str:
        """Say what a term reads of a row's item, as in "balance is 412"."""
        clauses = [self.parts[feature.part].clause(block, row, feature) for feature in term.features]
        return clauses[0] if clauses[0] == clauses[-1] else " while ".join(clauses)

    def by_part(self, terms: Sequence[Term]) -> dict[Part, list[Feature]]:
        """Return the features of some terms, under the part that each belongs to."""
        grouped: dict[Part, list[Feature]] = {}
        for term in terms:
            for feature in term.features:
                grouped.setdefault(self.parts[feature.part], []).append(feature)
        return grouped

    def supplies(self, block: Block, totals: Totals) -> Supplies:
        """Trace some totals to the nodes that supplied them."""
        nothing = np.zeros(len(block.nodes))
        shares = [Shares(block.rows, block.nodes, nothing.astype(np.int64), nothing).of(totals.rows)]
        complete = np.ones(len(totals.rows), dtype=bool)
        of_pairs = range(len(self.terms.features), len(self.terms.listed))
        for summand, positions in zip(self._summands, [*self.positions.values(), of_pairs], strict=False):
            own = totals.within(positions)
            if not len(own.terms):
                continue
            shares += summand.shares(block, own)
            if self.curves and summand in (self.curves, self.pairs):
                complete[own.owners] = self.curves.filtered.walks(block).complete[totals.rows[own.owners]]
        return Supplies(shares, complete, self.most_steps, self.graph.num_nodes)

    def own_logits(self, block: Block) -> Floats:
        """Return [n, C]: the intercept, and as much of all contributions as each node supplied itself."""
        return np.asarray(self.intercept.numpy() + sum(one.own_logits(block) for one in self._summands))
