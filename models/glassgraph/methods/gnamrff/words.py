"""Words, as a part of the model: a weight for each word in a node's own text, and one for it in its neighbours'.

An absent word contributes nothing, so a node's explanation names only the words that are there.
"""

from collections.abc import Sequence
from typing import final

import numpy as np
import torch
from torch import Tensor

from glassgraph.graph import Graph
from glassgraph.graph.cells import as_written
from glassgraph.graph.neighbourhood import Positions
from glassgraph.methods.gnamrff.channels import OWN
from glassgraph.methods.gnamrff.inputs import Floats, links_of
from glassgraph.methods.gnamrff.module import GNAMRFF
from glassgraph.methods.gnamrff.part import Contributions, Part, Shape, Shares, Values, banded, padded, whole_axis
from glassgraph.methods.gnamrff.terms import Term
from glassgraph.schema import Cell, CurveReading, Density, counted, figure

_POINTS = 21


@final
class Words(Part):
    """The words of a graph's text columns, or all of its own features if they are large and sparse.

    Attributes:
        logits: [N, C], the sum of all words' contributions.
    """

    def __init__(self, module: GNAMRFF, graph: Graph) -> None:
        self.graph = graph
        self.inputs = module.word_inputs(graph.x, links_of(graph))
        self.weight = module.linear_weight("words")
        self.deviation = module.weights_of("words").deviation
        self.logits = torch.from_numpy(self.inputs.total(self.weight.numpy()))
        self._first_term = module.terms.of_part["words"].start
        self._vocabulary = self.inputs.words.shape[1]

    def contributions(self, item: int) -> Contributions:
        terms, values = padded(self.inputs.rows(np.array([item])), self.weight, self._first_term)
        return Contributions(terms[0], values[0])

    def many_contributions(self, items: Tensor) -> Contributions:
        return padded(self.inputs.rows(items.numpy()), self.weight, self._first_term)

    def own_logits(self, item: int) -> Tensor:
        return torch.from_numpy(self.inputs.words[[item]] @ self.weight[: self._vocabulary].numpy())[0]

    def shares(self, item: int, terms: Sequence[Term], contrast: Tensor) -> Shares:
        rows = [term.rows.start for term in terms]
        weight = np.zeros(len(self.weight))
        weight[rows] = (self.weight[rows] @ contrast).numpy()
        neighbours = self._neighbours(item)
        amounts = self.inputs.words[[item]] @ weight[: self._vocabulary]
        if len(neighbours):
            theirs = self.inputs.words[neighbours] @ weight[self._vocabulary :]
            amounts = np.append(amounts, theirs / len(neighbours))
        return Shares(np.append(item, neighbours), np.repeat([0, 1], [1, len(neighbours)]), amounts)

    def values(self, item: int, terms: Sequence[Term]) -> list[Values]:
        row = self.inputs.rows(np.array([item])).toarray()[0]
        return [Values(as_written(row[self._word(term)]), row[term.rows.start]) for term in terms]

    def cell(self, node: int, term: Term) -> Cell:
        value = self.inputs.words[node, self._word(term)]
        if term.word is None:
            return as_written(value)
        return term.word if value else None

    def clause(self, item: int, term: Term) -> str:
        own, read, *_ = self.values(item, [term])[0]
        if term.place == OWN:
            return f"{term.column} has the word “{term.word}”" if term.word else f"{term.column} is {figure(own)}"
        neighbours = len(self._neighbours(item))
        whose = f"its {counted(neighbours, 'neighbour')}"
        if term.word:
            return f"{term.column} has the word “{term.word}” for {round(read * neighbours):,} of {whose}"
        return f"{term.column} averages {figure(read)} among {whose}"

    def shape(self, term: Term) -> Shape:
        values = self.inputs.words[:, [self._word(term)]].toarray()[:, 0]
        axis = term.name
        if term.place != OWN and self.inputs.mean is not None:
            values = self.inputs.mean @ values
            axis += ": their mean"
        is_whole = bool((values == values.round()).all())
        if is_whole:
            x, density = whole_axis(values)
        else:
            counts, x = np.histogram(values, _POINTS - 1)
            density = Density(edges=x.tolist(), counts=counts.tolist())
        row = term.rows.start
        deviations: Floats = np.outer(np.abs(x), self.deviation[row].numpy())
        curves = banded(self.graph, np.outer(x, self.weight[row].numpy()), deviations)
        return Shape(axis, x.tolist(), curves, density, kind="whole" if is_whole else "continuous")

    def readings(self, item: int, term: Term, contrast: Tensor) -> list[CurveReading]:
        read = self.values(item, [term])[0].filtered_value
        added = read * float(self.weight[term.rows.start] @ contrast)
        return [CurveReading(node=self.graph.ids[item], filtered_value=read, contribution=added)]

    def _word(self, term: Term) -> int:
        """Return the position of a term's word in the vocabulary."""
        return int(term.rows.start % self._vocabulary)

    def _neighbours(self, node: int) -> Positions:
        mean = self.inputs.mean
        if mean is None:
            return np.zeros(0, dtype=np.int64)
        neighbours: Positions = mean.indices[mean.indptr[node] : mean.indptr[node + 1]].astype(np.int64)
        return neighbours
