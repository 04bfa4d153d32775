"""A trained G-NAMRFF on one graph: its parts, and what they add up to."""

from collections.abc import Iterator, Sequence
from copy import deepcopy
from functools import cached_property
from typing import Self, final

import torch
from torch import Tensor

from glassgraph.graph import Graph
from glassgraph.graph.cells import Cells
from glassgraph.graph.neighbourhood import Adjacency
from glassgraph.methods.gnamrff.baseline import centred_columns, measure_baseline
from glassgraph.methods.gnamrff.config import steps_read
from glassgraph.methods.gnamrff.curves import Curves
from glassgraph.methods.gnamrff.filtered import FilteredColumns
from glassgraph.methods.gnamrff.fragments import Fragments, TrainingMolecules
from glassgraph.methods.gnamrff.labels import NeighbourLabels
from glassgraph.methods.gnamrff.module import GNAMRFF
from glassgraph.methods.gnamrff.part import Contributions, Part
from glassgraph.methods.gnamrff.sources import Supply
from glassgraph.methods.gnamrff.terms import PartName, Term
from glassgraph.methods.gnamrff.words import Words
from glassgraph.ops.fourier import block_rows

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
        intercept: [C], the average training item's logits, not counting what is measured from absence.
        logits: [I, C].
    """

    def __init__(self, module: GNAMRFF, graph: Graph, trained: Self | None = None) -> None:
        self.module = module if trained else deepcopy(module).eval().requires_grad_(False)
        self.graph = graph
        self.training: Graph = trained.training if trained else graph
        self.terms = module.terms
        self.most_steps = 0 if self.terms.substructures else steps_read(module.config)
        self.cells = Cells(graph)
        self.parts: dict[PartName, Part] = {}

        filtered = FilteredColumns(self.module, graph) if module.width else None
        if not trained:
            self.module.cpu()
        self.intercept = self.module.bias.double()
        self.logits = self.intercept.expand(len(graph.y), -1)
        self.curves = self._add_curves(filtered) if filtered else None
        self.fragments: Fragments | None = None
        if "words" in module.linear:
            self._add_linear_part("words", Words(self.module, graph))
        if "labels" in module.linear:
            self._add_linear_part("labels", NeighbourLabels(self.module, graph, self.training))
        if "fragments" in module.linear:
            molecules = trained.fragments.training if trained and trained.fragments else None
            molecules = molecules or TrainingMolecules(graph, self.module.environments)
            self.fragments = Fragments(self.module, graph, molecules)
            self._add_linear_part("fragments", self.fragments)

    def _add_curves(self, filtered: FilteredColumns) -> Curves:
        module = self.module
        if module.average is None:
            has_blanks = torch.zeros(module.width, dtype=torch.bool, device="cpu")
            if self.terms.categories:
                has_blanks = filtered.is_missing.any(0)
            measure_baseline(module, filtered.encoded, filtered.z, has_blanks, self.graph.rows("train"))
        assert module.average is not None
        curves = Curves(filtered, module.average, self.cells)
        self.parts["curves"] = curves
        self.intercept = self.intercept + module.average.sum(0)
        self.logits = filtered.logits
        return curves

    def _add_linear_part(self, name: PartName, part: Words | NeighbourLabels | Fragments) -> None:
        self.parts[name] = part
        self.logits = self.logits + part.logits

    @cached_property
    def adjacency(self) -> Adjacency:
        return Adjacency(self.graph)

    @cached_property
    def intercept_is_average(self) -> bool:
        """Whether every term is measured from the average item, and none from absence."""
        return set(self.parts) <= {"curves", "labels"} and bool(centred_columns(self.module).all())

    def contributions(self, item: int) -> Contributions:
        """Return one item's contributions, as [K] and [K, C]."""
        return Contributions.joined([part.contributions(item) for part in self.parts.values()])

    def many_contributions(self, items: Tensor) -> Iterator[Contributions]:
        """Yield the contributions to one block of `items` [n] after another, as [block, K] and [block, K, C]."""
        cells_each = len(self.module.features) * self.graph.num_nodes // len(self.graph.y)
        if self.module.linear:
            cells_each += _USUAL_SPARSE_TERMS
        for block in items.split(block_rows(cells_each)):
            if len(block):
                yield Contributions.joined([part.many_contributions(block) for part in self.parts.values()])

    def supply(self, item: int, terms: Sequence[Term], contrast: Tensor) -> Supply:
        """Trace the contribution of some terms to the nodes that supplied it."""
        by_part = {name: [term for term in terms if term.part == name] for name in self.parts}
        by_part = {name: own for name, own in by_part.items() if own} or by_part
        shares = [self.parts[name].shares(item, own, contrast) for name, own in by_part.items()]
        return Supply(shares, self.most_steps)

    def own_logits(self, node: int) -> Tensor:
        """Return [C]: the intercept, and as much of all contributions as a node supplied itself."""
        return self.intercept + sum(part.own_logits(node) for part in self.parts.values())
