"""A trained additive model on one graph: its parts, and what they add up to."""

from collections.abc import Iterator, Sequence
from copy import deepcopy
from functools import cached_property
from typing import Self, final

import torch
from torch import Tensor

from glassgraph.graph import Graph
from glassgraph.graph.cells import Cells
from glassgraph.graph.neighbourhood import Adjacency
from glassgraph.ops.fourier import block_rows
from glassgraph.terms.baseline import centred_columns, measure_baseline
from glassgraph.terms.curves import Curves
from glassgraph.terms.filtered import FilteredColumns
from glassgraph.terms.fragments import Fragments, TrainingMolecules
from glassgraph.terms.labels import NeighbourLabels
from glassgraph.terms.listing import Feature, PartName, Term
from glassgraph.terms.module import AdditiveModule
from glassgraph.terms.pairs import Pairs
from glassgraph.terms.part import Contributions, Part
from glassgraph.terms.sources import Supply
from glassgraph.terms.words import Words

# A node's words, with those of its neighbours, are taken to be about so many.
_USUAL_SPARSE_TERMS = 500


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
        logits: [I, C].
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
        self.logits: Tensor = sum((one.logits for one in self._summands), self.module.bias.double())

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

    def contributions(self, items: Tensor) -> Iterator[Contributions]:
        """Yield the contributions to one block of `items` [n] after another, as [block, K] and [block, K, C]."""
        cells_each = len(self.module.centre) * self.graph.num_nodes // len(self.graph.y)
        if self.module.linear:
            cells_each += _USUAL_SPARSE_TERMS
        for block in items.split(4 * block_rows(cells_each)) if len(items) else ():
            terms, values = zip(*(one.contributions(block) for one in self._summands), strict=True)
            yield Contributions(torch.cat(terms, 1), torch.cat(values, 1))

    def clause(self, item: int, term: Term) -> str:
        """Say what a term reads of an item, as in "balance is 412"."""
        clauses = dict.fromkeys(self.parts[feature.part].clause(item, feature) for feature in term.features)
        return " while ".join(clauses)

    def by_part(self, terms: Sequence[Term]) -> dict[Part, list[Feature]]:
        """Return the features of some terms, under the part that each belongs to."""
        grouped: dict[Part, list[Feature]] = {}
        for term in terms:
            for feature in term.features:
                grouped.setdefault(self.parts[feature.part], []).append(feature)
        return grouped

    def supply(self, item: int, terms: Sequence[Term], contrast: Tensor) -> Supply:
        """Trace the contribution of some terms to the nodes that supplied it."""
        alone = [term for term in terms if len(term.features) == 1]
        grouped = self.by_part(alone) or {part: [] for part in self.parts.values()}
        shares = [part.shares(item, features, contrast) for part, features in grouped.items()]
        if self.pairs and len(alone) < len(terms):
            shares += self.pairs.shares(item, terms, contrast)
        return Supply(shares, self.most_steps)

    def own_logits(self, node: int) -> Tensor:
        """Return [C]: the intercept, and as much of all contributions as a node supplied itself."""
        return self.intercept + sum(one.own_logits(node) for one in self._summands)
