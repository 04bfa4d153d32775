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
from glassgraph.schema import Cell, counted, figure
from glassgraph.terms.channels import OWN
from glassgraph.terms.inputs import links_of
from glassgraph.terms.listing import Feature
from glassgraph.terms.module import AdditiveModule
from glassgraph.terms.part import Contributions, Part, Shape, Shares, Values, axis_over, banded, padded


@final
class Words(Part):
    """The words of a graph's text columns, or all of its own features if they are large and sparse."""

    def __init__(self, module: AdditiveModule, graph: Graph) -> None:
        self.graph = graph
        self.inputs = module.word_inputs(graph.x, links_of(graph))
        self.weight = module.linear_weight("words")
        self.deviation = module.weights_of("words").deviation
        self.logits = torch.from_numpy(self.inputs.total(self.weight.numpy()))
        self._first_term = len(module.terms.of_part.get("curves", ()))
        self._vocabulary = self.inputs.words.shape[1]

    def contributions(self, items: Tensor) -> Contributions:
        return padded(self.inputs.rows(items.numpy()), self.weight, self._first_term)

    def own_logits(self, item: int) -> Tensor:
        return torch.from_numpy(self.inputs.words[[item]] @ self.weight[: self._vocabulary].numpy())[0]

    def shares(self, item: int, features: Sequence[Feature], contrast: Tensor) -> Shares:
        rows = [feature.row for feature in features]
        weight = np.zeros(len(self.weight))
        weight[rows] = (self.weight[rows] @ contrast).numpy()
        neighbours = self._neighbours(item)
        amounts = self.inputs.words[[item]] @ weight[: self._vocabulary]
        if len(neighbours):
            theirs = self.inputs.words[neighbours] @ weight[self._vocabulary :]
            amounts = np.append(amounts, theirs / len(neighbours))
        return Shares(np.append(item, neighbours), np.repeat([0, 1], [1, len(neighbours)]), amounts)

    def values(self, item: int, features: Sequence[Feature]) -> list[Values]:
        row = self.inputs.rows(np.array([item])).toarray()[0]
        return [Values(as_written(row[feature.inputs.start]), row[feature.row]) for feature in features]

    def cell(self, node: int, feature: Feature) -> Cell:
        value = self.inputs.words[node, feature.inputs.start]
        if feature.word is None:
            return as_written(value)
        return feature.word if value else None

    def clause(self, item: int, feature: Feature) -> str:
        own, read, *_ = self.values(item, [feature])[0]
        if feature.place == OWN:
            return (
                f"{feature.column} has the word “{feature.word}”"
                if feature.word
                else f"{feature.column} is {figure(own)}"
            )
        neighbours = len(self._neighbours(item))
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

    def _neighbours(self, node: int) -> Positions:
        mean = self.inputs.mean
        if mean is None:
            return np.zeros(0, dtype=np.int64)
        neighbours: Positions = mean.indices[mean.indptr[node] : mean.indptr[node + 1]].astype(np.int64)
        return neighbours
