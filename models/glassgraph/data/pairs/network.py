"""The nodes and edges behind a Graph whose items are pairs."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from copy import copy
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray
from pyarrow import parquet

from glassgraph.data.formats.table import Table
from glassgraph.graph.graph import Graph
from glassgraph.schema import Cell, Edits, NewEdge, NewNode, Pairing, Reading, ReadOptions, SourceRows


class Link(NamedTuple):
    """An edge of the network, by the ids of its ends, with the cells that may be shown of it."""

    source: str
    target: str
    values: Mapping[str, Cell] = {}


class Evidence(NamedTuple):
    """What one column of one pair was worked out from.

    Attributes:
        nodes: Those that supplied it, each with a positive weight. Without any, the two ends did, alike.
        edges: Those to draw, the most telling first.
        rows: The same edges as rows of their table, if they have one.
        rest: The weight of the suppliers too slight to be among `nodes`: those beside an end, and the others.
        slight: Their ids.
    """

    nodes: Mapping[str, float] = {}
    edges: Sequence[Link] = ()
    rows: SourceRows | None = None
    rest: tuple[float, float] = (0, 0)
    slight: Sequence[str] = ()


class Network(ABC):
    """Works out a pair's columns, and says where each came from. It never changes, so threads share it.

    Items and nodes are named by their ids. A question about one pair should cost by that pair's surroundings.

    Args:
        graph: What `read` or `read_like` gave.

    Attributes:
        given: The items and columns whose values a request has set by hand.
    """

    def __init__(self, graph: Graph) -> None:
        assert graph.pairing is not None
        self.graph = graph
        self.pairing = graph.pairing
        self.given: frozenset[tuple[str, str]] = frozenset()

    def with_given(self, given: Iterable[tuple[str, str]]) -> Self:
        """Return this network with other `given` values."""
        other = copy(self)
        other.given = frozenset(given)
        return other

    @classmethod
    @abstractmethod
    def read(cls, name: str, found: Graph | list[Table], options: ReadOptions) -> Graph:
        """Return the Graph of the pairs in what the readers of files have found. It is made by `as_pairs`."""

    @classmethod
    @abstractmethod
    def read_like(cls, like: Graph, name: str, found: Graph | list[Table]) -> Graph:
        """Read a later snapshot, with the columns and encoders of `like`."""

    @abstractmethod
    def ends(self, item: str) -> tuple[str, str]:
        """Return an item's source and target."""

    @abstractmethod
    def name(self, node: str) -> str | None:
        """Return what to call a node, if the data says."""

    @abstractmethod
    def edges_at(self, node: str) -> Sequence[Link]:
        """List a node's edges, or raise NotFoundError."""

    @abstractmethod
    def values(self, item: str) -> dict[str, Cell]:
        """Work out an item's `Pairing.computed` columns on this network."""

    @abstractmethod
    def evidence(self, item: str, column: str, most: int) -> Evidence:
        """Return what one of the model's columns was worked out from, with about `most` edges at most."""

    @abstractmethod
    def edited(self, item: str, edits: Edits, notes: list[str]) -> Self:
        """Return a network that answers about one item as this one would after edits of its nodes and edges."""

    @abstractmethod
    def added(self, nodes: Sequence[NewNode], edges: Sequence[NewEdge], notes: list[str]) -> tuple[Self, list[NewNode]]:
        """Return a network that answers about new items, and those items as rows with all their columns."""

    def unstored(self, text: str) -> str | None:
        """Return the id of the pair that `text` names, if any pair can be asked about, whether stored or not."""
        return None

    @cached_property
    def directory(self) -> pd.DataFrame:
        """Each stored node's `id`, and its `name` or a blank, by which it is searched for."""
        return stored_frames(self.graph)["nodes"].reindex(columns=["id", "name"]).astype("str").fillna("")

    def cells(self, node: str) -> dict[str, Cell]:
        """Return a node's own columns, which `edited` can set."""
        return {}

    def remarks(self, item: str) -> list[str]:
        """Return any sentences with which an item's summary ends."""
        return []

    def names(self, items: Sequence[str]) -> tuple[str, ...]:
        """Return what to call pairs that `unstored` named, or nothing if their ids must do."""
        return ()

    def numbers(self, items: Sequence[str]) -> NDArray[np.float32]:
        """Return [n, D]: the features of pairs that `unstored` named, with NaN for a blank."""
        rows = map(self.values, items)
        return np.array([[row[name] for name in self.graph.features] for row in rows], np.float32)


def as_pairs(graph: Graph, pairing: Pairing, frames: Mapping[str, pd.DataFrame]) -> Graph:
    """Make the rows of a Graph without edges its pairs, and let it carry the `frames`, one of them `nodes`."""
    files = []
    for name, frame in frames.items():
        sink = pa.BufferOutputStream()
        table = pa.Table.from_pandas(frame, preserve_index=False).replace_schema_metadata({"table": name})
        parquet.write_table(table, sink, compression="zstd")
        files.append(np.frombuffer(bytearray(sink.getvalue()), dtype=np.uint8))
    reading = (graph.reading or Reading()).model_copy(update={"pairs": pairing})
    return graph.replace(reading=reading, source_tables=tuple(files))


def stored_frames(graph: Graph) -> dict[str, pd.DataFrame]:
    """Return the frames that `as_pairs` was given."""
    tables = (parquet.read_table(pa.BufferReader(content.data)) for content in graph.source_tables)
    return {table.schema.metadata[b"table"].decode(): table.to_pandas() for table in tables}
