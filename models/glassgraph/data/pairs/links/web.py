"""The nodes and links that a model of links reads, and how a checkpoint carries them."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, final

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.sparse import csr_array

from glassgraph.data.pairs.links.columns import Column, columns_of
from glassgraph.data.pairs.links.drawing import Rows
from glassgraph.data.pairs.links.profiles import Profiles, Scales
from glassgraph.data.pairs.links.sides import UNKNOWN
from glassgraph.data.pairs.links.walks import Links, Positions, Surroundings
from glassgraph.errors import InputError, NotFoundError
from glassgraph.graph.graph import Graph
from glassgraph.graph.lookup import Finder
from glassgraph.graph.splits import NONE
from glassgraph.schema import Pairing, Reading

ARROW = "->"
# So many pairs are worked out at once. Their walks then fit in the processor's cache.
_BATCH = 128


@final
@dataclass(frozen=True, eq=False)
class Web:
    """Nodes and the links among them.

    Attributes:
        nodes: A Graph without edges, whose features are sparse and have encoders.
        rows: The links.
        sides: [N], as `sides_of` gives them.
        scales: Of the features, from the training graph.
        pairing: What was decided about the training graph.
    """

    nodes: Graph
    rows: Rows
    sides: Positions
    scales: Scales
    pairing: Pairing

    @cached_property
    def links(self) -> Links:
        latest = np.nanmax(self.rows.days, initial=-np.inf)
        return Links(self.rows.ends, self.nodes.num_nodes, self.rows.days > latest - (self.pairing.recent or 0))

    @cached_property
    def profiles(self) -> Profiles:
        return Profiles(self.nodes.arrays.x, self.scales)

    @cached_property
    def columns(self) -> dict[str, Column]:
        """By name: those that the model reads or, until that is decided, all."""
        encoders = (self.nodes.reading or Reading()).encoders
        every = {one.name: one for one in columns_of(self.pairing, encoders, self.nodes.arrays.x, self.profiles)}
        return {name: every[name] for name in self.pairing.computed or every}

    @property
    def linked_as(self) -> str:
        """The flag of `links` that says whether a pair is linked."""
        return "out" if self.pairing.directed else "any"

    @cached_property
    def by_popularity(self) -> list[Positions]:
        """The nodes of each side, those with the most links first. With dates, recent ones count before others."""
        totals = self.links.totals
        order = np.lexsort([-totals["in" if self.pairing.directed else "any"], -totals["recent"]])
        return [order[self.sides[order] == side] for side in (0, 1)]

    def with_rows(self, rows: Rows) -> "Web":
        """Return the same nodes with other links."""
        other = replace(self, rows=rows)
        vars(other).update(profiles=self.profiles, columns=self.columns)
        return other

    def numbers(self, around: Surroundings) -> NDArray[np.float32]:
        """Return [n, D]: the `columns` of some pairs."""
        return np.column_stack([column.values(around) for column in self.columns.values()]).astype(np.float32)

    def table(self, pairs: Positions) -> NDArray[np.float32]:
        """Return [n, D]: the `columns` of any number of `pairs` [2, n]."""
        table = np.empty((pairs.shape[1], len(self.columns)), dtype=np.float32)
        for start in range(0, len(table), _BATCH):
            table[start : start + _BATCH] = self.numbers(Surroundings(self.links, pairs[:, start : start + _BATCH]))
        return table

    # What a node and a pair are called

    @cached_property
    def finder(self) -> Finder:
        return Finder(self.nodes)

    def id_of(self, source: int, target: int) -> str:
        """Return `a->b`; or `"a"->"b"`, in JSON's quotes, if the ids' own arrows would make that another pair too."""
        ids = self.nodes.ids[source], self.nodes.ids[target]
        plain = ARROW.join(ids)
        if plain.count(ARROW) == 1 or len(self._readings(plain)) == 1:
            return plain
        return ARROW.join(json.dumps(one, ensure_ascii=False) for one in ids)

    def names_of(self, pairs: Positions) -> tuple[str, ...]:
        """Return what to call `pairs` [2, n], or nothing if the nodes have no names."""
        names = self.nodes.names
        between = " → " if self.pairing.roles else " – "
        return tuple(names[source] + between + names[target] for source, target in pairs.T.tolist()) if names else ()

    def pair(self, text: str) -> tuple[int, int]:
        """Return the positions of the ends of the pair that is called so. Of two kinds of node, the first comes first.

        Raises:
            InputError: If it is no pair that could be linked.
        """
        readings = self._readings(text) or self._readings(text, is_quoted=True)
        if len(readings) > 1:
            ways = " or ".join(self.id_of(*one) for one in readings[:2])
            raise InputError(f"{text[:200]!r} could be several pairs. Write {ways}.")
        if not readings and ARROW not in text:
            raise NotFoundError(f"{text[:200]!r} is no pair. Name two nodes, as in {self.example!r}.")
        if readings:
            return self.checked(*readings[0])
        source, _, target = text.partition(ARROW)
        return self.checked(self.finder.position(source.strip()), self.finder.position(target.strip()))

    def pairs(self, texts: Sequence[str]) -> Positions:
        """Return [2, n]: the `pair` of each text."""
        return np.array([self.pair(text) for text in texts], dtype=np.int64).T

    def checked(self, source: int, target: int) -> tuple[int, int]:
        """Return a pair, with the first kind of node first, or refuse one that could not be linked."""
        ids = self.nodes.ids
        if source == target:
            raise InputError(f"A link joins two nodes, and both ends of this one are {ids[source]!r}.")
        if not self.pairing.two_kinds:
            return source, target
        first, second = self.sides[[source, target]]
        if first == second != UNKNOWN:
            raise InputError(
                f"{ids[source]!r} and {ids[target]!r} are nodes of one kind, and in {self.nodes.name} a link always "
                f"joins two kinds, as {self.example!r} does."
            )
        return (target, source) if first == 1 or second == 0 else (source, target)

    @property
    def example(self) -> str:
        return self.id_of(*self.rows.ends[:, 0])

    def _readings(self, text: str, is_quoted: bool = False) -> list[tuple[int, int]]:
        positions = self._quoted_positions if is_quoted else self.nodes.node_positions
        parts = text.split(ARROW, self._most_arrows * 2 + 1)
        halves = ((ARROW.join(parts[:cut]), ARROW.join(parts[cut:])) for cut in range(1, len(parts)))
        return [(positions[one], positions[other]) for one, other in halves if one in positions and other in positions]

    @cached_property
    def _most_arrows(self) -> int:
        return max(node.count(ARROW) for node in self.nodes.ids)

    @cached_property
    def _quoted_positions(self) -> dict[str, int]:
        positions = self.nodes.node_positions if self._most_arrows else {}
        return {json.dumps(node, ensure_ascii=False): position for node, position in positions.items()}

    # Storage

    def frames(self) -> dict[str, pd.DataFrame]:
        """Return the tables from which `of_frames` makes this again."""
        nodes = self.nodes
        cells = nodes.arrays.x.tocoo()
        blanks = np.zeros((2, 0), dtype=np.int64) if nodes.arrays.missing is None else nodes.arrays.missing
        return {
            "nodes": pd.DataFrame({"id": nodes.ids, "name": nodes.names or "", "side": self.sides}),
            "links": pd.DataFrame({"source": self.rows.ends[0], "target": self.rows.ends[1], "day": self.rows.days}),
            "cells": pd.DataFrame({"node": cells.row, "feature": cells.col, "value": cells.data}),
            "blanks": pd.DataFrame({"node": blanks[0], "feature": blanks[1]}),
            "scales": pd.DataFrame(np.column_stack(self.scales)).rename(columns=str),
            "reading": pd.DataFrame({"json": [(nodes.reading or Reading()).model_dump_json()]}),
        }

    @classmethod
    def of_frames(cls, name: str, frames: Mapping[str, pd.DataFrame], pairing: Pairing) -> "Web":
        nodes, links, cells, scales = (frames[part] for part in ("nodes", "links", "cells", "scales"))
        x = csr_array((cells["value"], (cells["node"], cells["feature"])), shape=(len(nodes), len(scales)))
        graph = graph_of_nodes(
            name,
            tuple(nodes["id"].tolist()),
            x,
            Reading.model_validate_json(frames["reading"]["json"][0]),
            names=tuple(nodes["name"].tolist()) if (nodes["name"] != "").any() else (),
            missing=frames["blanks"].to_numpy(copy=True).T,
        )
        rows = Rows(links[["source", "target"]].to_numpy().T, links["day"].to_numpy())
        numbers = scales.to_numpy()
        centre, spread, weight, usual = numbers[:, :4].T
        fitted = Scales(centre, spread, weight, usual, numbers[:, 4:])
        return cls(graph, rows, nodes["side"].to_numpy(), fitted, pairing)


def graph_of_nodes(name: str, ids: tuple[str, ...], x: Any, reading: Reading, **fields: Any) -> Graph:
    """Return a Graph without edges and labels, of the features `x` [N, D] that the encoders of `reading` made."""
    return Graph(
        name=name,
        ids=ids,
        x=csr_array(x, dtype=np.float32),
        edge_index=np.zeros((2, 0), dtype=np.int64),
        y=np.full(len(ids), -1),
        split=np.full(len(ids), NONE, dtype=np.int8),
        classes=(),
        features=tuple(feature for encoder in reading.encoders for feature in encoder.features),
        directed=False,
        reading=reading,
        **fields,
    )
