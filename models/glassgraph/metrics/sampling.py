"""The items on which explanations are scored."""

import torch
from torch import Tensor

from glassgraph.graph.graph import Graph
from glassgraph.metrics.controls import seeded

_FIRST_OF_EACH_CLASS = 5


def scored_items(graph: Graph, sample: int) -> Tensor:
    """Draw test items, the same for every method. A few of each class come first, so that rare ones are scored too.

    Args:
        graph: A graph without a test part is sampled from all its items.
        sample: The most items to draw.

    Returns:
        [at most `sample`], the items' positions.
    """
    rows = graph.rows("test")
    if not len(rows):
        rows = torch.arange(len(graph.y), device="cpu")
    rows = rows[torch.randperm(len(rows), generator=seeded(), device="cpu")]
    comes_first = torch.zeros_like(rows, dtype=torch.bool)
    for label in range(len(graph.classes)):
        members = (graph.y[rows] == label).nonzero()
        comes_first[members[:_FIRST_OF_EACH_CLASS]] = True
    return torch.cat([rows[comes_first], rows[~comes_first]])[:sample]
