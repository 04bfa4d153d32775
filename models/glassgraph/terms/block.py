"""Items that are explained together. A single explanation is that of a block of one."""

from collections.abc import Callable
from functools import wraps
from typing import Any, Concatenate, ParamSpec, TypeVar, final

import numpy as np
import torch
from torch import Tensor

from glassgraph.graph import Graph
from glassgraph.graph.arrays import spans
from glassgraph.graph.neighbourhood import Positions
from glassgraph.terms.module import pooled

Owner = TypeVar("Owner")
Arguments = ParamSpec("Arguments")
Value = TypeVar("Value")


@final
class Block:
    """Some n items, each of which is a *row*, and the m nodes that they are read from.

    Attributes:
        items: [n], their positions in the graph.
        nodes: [m], row by row.
        rows: [m], the row of each node.
        known: What `per_block` keeps.
    """

    def __init__(self, graph: Graph, items: Positions) -> None:
        self.items = items
        ranges = [graph.items.nodes_of(item) for item in items.tolist()]
        sizes = np.array([len(nodes) for nodes in ranges])
        self.nodes = spans(np.array([nodes.start for nodes in ranges]), sizes)
        self.rows = np.arange(len(items)).repeat(sizes)
        self.known: dict[Any, Any] = {}

    def __len__(self) -> int:
        return len(self.items)

    def sum(self, values: Tensor) -> Tensor:
        """Add up the nodes' `values` [m, ...] within each row, which gives [n, ...]."""
        return pooled(values, torch.from_numpy(self.rows))


def per_block(
    method: Callable[Concatenate[Owner, Block, Arguments], Value],
) -> Callable[Concatenate[Owner, Block, Arguments], Value]:
    """Keep a method's result for as long as its block lives."""

    @wraps(method)
    def once(owner: Owner, block: Block, /, *arguments: Arguments.args, **keywords: Arguments.kwargs) -> Value:
        key = method, *arguments
        if key not in block.known:
            block.known[key] = method(owner, block, *arguments, **keywords)
        value: Value = block.known[key]
        return value

    return once


def entries_of(owners: Positions, wanted: Positions) -> tuple[Positions, Positions]:
    """Find all entries of each of the `wanted` owners [k], among ascending `owners` [e].

    Returns:
        For each entry found, its owner's place in `wanted`, and its own place in `owners`.
    """
    first = owners.searchsorted(wanted)
    sizes = owners.searchsorted(wanted, "right") - first
    return np.arange(len(wanted)).repeat(sizes), spans(first, sizes)
