"""Words, as a part of the model: a weight for each word in a node's own text, and one for it in its neighbours'.

An absent word contributes nothing, so a node's explanation names only the words that are there.
"""

from collections.abc import Iterator, Sequence
from typing import Any, final

import numpy as np
import torch
from torch import Tensor

from glassgraph.graph import Graph
from glassgraph.graph.cells import as_written
from glassgraph.schema import Cell, counted, figure
from glassgraph.terms.block import Block, entries_of, per_block
from glassgraph.terms.channels import OWN
from glassgraph.terms.inputs import Floats, links_of
from glassgraph.terms.listing import Feature
from glassgraph.terms.module import AdditiveModule
from glassgraph.terms.part import Contributions, Part, Shape, Shares, Totals, Values, axis_over, banded, entry, padded
from glassgraph.terms.walks import Entries


@final
class Words(Part):
    """The words of a graph's text columns, or all of its own features if they are large and sparse."""

    def __init__(self, module: AdditiveModule, graph: Graph) -> None:
        self.graph = graph
        self.inputs = module.word_inputs(graph.x, links_of(graph))
        self.weight = module.linear_weight("words")
        self.deviation = module.weights_of("words").deviation
        self._first_term = len(module.terms.of_part.get("curves", ()))
        self._vocabulary = self.inputs.words.shape[1]

    @property
    def logits(self) -> Tensor:
        return torch.from_numpy(self.inputs.total(self.weight.numpy()))

    def contributions(self, block: Block) -> Contributions:
        return padded(self._rows(block), self.weight, self._first_term)

    def own_logits(self, block: Block) -> Floats:
        return np.asarray(self.inputs.words[block.items] @ self.weight[: self._vocabulary].numpy())

    def shares(self, block: Block, totals: Totals) -> Iterator[Shares]:
        own = Entries.ones(block.nodes[totals.rows])
        weights = (self.weight.numpy()[totals.terms] * totals.contrasts[totals.rows[totals.owners]]).sum(1)
        places, words = np.divmod(totals.terms, self._vocabulary)
        for steps, read in enumerate([own] if self.inputs.mean is None else [own, own.times(self.inputs.mean)]):
            asked = np.flatnonzero(places == steps)
            which, entries = entries_of(read.rows, totals.owners[asked])
            counts = self.inputs.words[read.columns[entries], words[asked[which]]] if len(entries) else 0
            amounts = read.values * np.bincount(entries, counts * weights[asked[which]], len(read.rows))
            yield Shares(read.rows, read.columns, np.full(len(amounts), steps), amounts)

    def values(self, block: Block, row: int, features: Sequence[Feature]) -> list[Values]:
        rows = self._rows(block)
        return [Values(as_written(entry(rows, row, one.inputs.start)), entry(rows, row, one.row)) for one in features]

    def cell(self, node: int, feature: Feature) -> Cell:
        value = entry(self.inputs.words, node, feature.inputs.start)
        if feature.word is None:
            return as_written(value)
        return feature.word if value else None

    def clause(self, block: Block, row: int, feature: Feature) -> str:
        read = entry(self._rows(block), row, feature.row)
        if feature.place == OWN:
            return (
                f"{feature.column} has the word “{feature.word}”"
                if feature.word
                else f"{feature.column} is {figure(as_written(read))}"
            )
        assert self.inputs.mean is not None
        starts = self.inputs.mean.indptr
        neighbours = int(starts[block.items[row] + 1] - starts[block.items[row]])
        whose = f"its {counted(neighbours, 'neighbour')}"
        if feature.word:
            return f"{feature.column} has the word “{feature.word}” for {round(read * neighbours):,} of {whose}"
        return f"{feature.column} averages {figure(read)} among {whose}"

    def shape(self, feature: Feature) -> Shape:
        values = self.inputs.words[:, [feature.inputs.start]].toarray()[:, 0]
        axis = feature.name
        if feature.place != OWN and self.inputs.mean is not None:
            values = self.inputs.mean @ values
            axis += ": their mean"
        x, density, kind = axis_over(values)
        deviations = np.outer(np.abs(x), self.deviation[feature.row])
        return Shape(
            axis, x.tolist(), banded(self.graph, np.outer(x, self.weight[feature.row]), deviations), density, kind
        )

    @per_block
    def _rows(self, block: Block) -> Any:
        return self.inputs.rows(block.items)
