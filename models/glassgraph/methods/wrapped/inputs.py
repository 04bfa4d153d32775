"""From any part of the flat Graph, edited or not, back to the arguments that the model takes."""

from collections import defaultdict
from math import prod
from typing import NamedTuple, final

import numpy as np
import torch
from torch import Tensor

from glassgraph.errors import InputError
from glassgraph.graph import Graph
from glassgraph.graph.arrays import as_array, spans
from glassgraph.graph.canonical import edge_keys
from glassgraph.graph.neighbourhood import Positions, locate
from glassgraph.methods.wrapped.calling import LINKS, Values, graph_sizes
from glassgraph.methods.wrapped.config import NodeType
from glassgraph.methods.wrapped.copies import Copies
from glassgraph.methods.wrapped.levels import LEVELS
from glassgraph.methods.wrapped.module import Wrapped

_NEW = -1
"""Stands for a node or an edge that the data lacks. As a row of an attribute, it is the typical one."""


class Batch(NamedTuple):
    """What the model is called with.

    Attributes:
        values: Its arguments.
        num_rows: How many rows its output has.
        rows: [K], the one that belongs to each copy.
        edges: The Graph's edge behind each edge of `edge_index`, type by type. A self-loop has -1.
    """

    values: Values
    num_rows: int
    rows: Positions
    edges: Positions


@final
class Inputs:
    """Matches a graph's nodes and edges with those of the data, by their ids.

    A Graph has neither self-loops nor repeated edges, and the model must get both. So one of the Graph's edges stands
    for all of the data's between its ends, and a node brings its self-loops along.

    Args:
        wrapped: The model.
        original: The Graph that the data was flattened to.
        graph: That Graph, or an edited part of it.

    Attributes:
        has_prediction: [I] bool.
        ends: For each node that stands for a link, the positions of the link's ends.
        warnings: What had to be made up for added nodes and edges.
    """

    def __init__(self, wrapped: Wrapped, original: Graph, graph: Graph) -> None:
        self.graph = graph
        self.config = wrapped.config
        self.layout = wrapped.config.layout
        self.level = LEVELS[self.config.level]
        self.tensors = wrapped.tensors
        self.warnings: list[str] = []
        self._attributes: dict[str, dict[str, Tensor]] = defaultdict(dict)
        for name, tensor in self.tensors.items():
            owner, _, key = name.rpartition("/")
            self._attributes[owner][key] = tensor

        stored = np.arange(graph.num_nodes)
        if graph is not original:
            stored = np.array([original.node_positions.get(name, _NEW) for name in graph.ids])
        self._match_nodes(stored)
        self._match_edges(stored)
        self._match_items(stored)
        if "graph" in self._attributes:
            self._graph_rows = np.array([original.positions.get(name, _NEW) for name in graph.item_ids])
            if (self._graph_rows == _NEW).any():
                self._take_typical_values("graph")

    def batch(self, copies: Copies) -> Batch:
        by_key: Values = defaultdict(dict)
        types = self._node_types[copies.nodes]
        places = np.zeros(len(types), dtype=np.int64)
        graphs = self.level.graph_numbers(copies)
        for number, kind in enumerate(self.layout.node_types):
            rows = np.flatnonzero(types == number)
            places[rows] = np.arange(len(rows))
            nodes = copies.nodes[rows]
            by_key["batch"][kind.name] = torch.from_numpy(graphs[rows])
            for key, attribute in self._attributes.get(f"node/{number}", {}).items():
                by_key[key][kind.name] = attribute[self._node_rows[nodes]]
            if kind.dtype is not None:
                by_key["x"][kind.name] = self._x(kind, nodes, by_key["x"].get(kind.name))
        by_key |= graph_sizes(by_key["batch"], int(torch.cat([*by_key["batch"].values()]).max()) + 1)

        for key, attribute in self._attributes.get("constant", {}).items():
            by_key[key][None] = attribute.clone()
        for key, attribute in self._attributes.get("graph", {}).items():
            first_nodes = copies.nodes[np.unique(graphs, return_index=True)[1]]
            items = self.graph.items.of_nodes(torch.from_numpy(first_nodes)).numpy()
            by_key[key][None] = attribute[self._graph_rows[items]].flatten(0, 1)

        entries, edge_index, edges = self._listed_edges(copies)
        edges_by_type = []
        for number, edge_type in enumerate(self.layout.edge_types):
            chosen = np.flatnonzero(self._edge_types[entries] == number)
            by_key["edge_index"][edge_type] = torch.from_numpy(places[edge_index.take(chosen, axis=1)])
            edges_by_type.append(edges[chosen])
            for key, attribute in self._attributes.get(f"edge/{number}", {}).items():
                by_key[key][edge_type] = attribute[self._edge_rows[entries[chosen]]]

        centres = places[copies.centres]
        if LINKS in self.config.inputs:
            by_key[LINKS][self.layout.link_type] = torch.from_numpy(centres[:, 1:].T.copy())
        num_rows, rows = self.level.output_rows(by_key["num_nodes"][self.config.node_type], centres)
        return Batch(dict(by_key), num_rows, rows, np.concatenate(edges_by_type))

    def _x(self, kind: NodeType, nodes: Positions, exact: Tensor | None) -> Tensor:
        """Return the nodes' `x`. A cell that was not edited gets the digits of `exact` back, which float32 lacks."""
        columns = slice(kind.first_feature, kind.first_feature + prod(kind.shape))
        if self.graph.x.is_sparse_csr:
            x = torch.from_numpy(as_array(self.graph.x)[nodes][:, columns].toarray())
        else:
            x = self.graph.x[:, columns].index_select(0, torch.from_numpy(nodes))
        x = x.reshape(len(nodes), *kind.shape)
        typed = x.to(getattr(torch, str(kind.dtype)))
        return typed if exact is None else exact.where(exact.float() == x, typed)

    def _listed_edges(self, copies: Copies) -> tuple[Positions, Positions, Positions]:
        """Return the data's entries [l] behind the edges and self-loops, their ends [2, l], and the Graph's edges."""
        repeats = self._edge_counts[copies.edges]
        loops = self._loop_counts[copies.nodes]
        looped = np.arange(len(loops)).repeat(loops)
        first = np.append(self._edge_first[copies.edges], self._loop_first[copies.nodes])
        return (
            spans(first, np.append(repeats, loops)),
            np.hstack([copies.edge_index.repeat(repeats, axis=1), [looped, looped]]),
            np.append(copies.edges.repeat(repeats), np.full(len(looped), -1)),
        )

    def _match_nodes(self, stored: Positions) -> None:
        """A node that stands for a link gets the number after the last type, so the model never sees it."""
        kinds = self.layout.node_types
        starts = np.cumsum([0, *(kind.count for kind in kinds)])
        by_type = self.tensors["node_order"].numpy()[stored] if "node_order" in self.tensors else stored
        self._node_types = starts.searchsorted(by_type, side="right") - 1
        self._node_rows = np.where(stored == _NEW, _NEW, by_type - starts[self._node_types])
        names = [kind.name for kind in kinds]
        for node in np.flatnonzero(stored == _NEW):
            name = self.graph.ids[node].rpartition(":")[0] if self.layout.heterogeneous else names[0]
            if name not in names:
                # In a set of graphs, the graph comes before the type.
                name = name.partition(":")[2]
            if name not in names:
                raise InputError(f"A new node's id must begin with its type, as in '{names[0]}:new'.")
            self._node_types[node] = names.index(name)
        if (stored == _NEW).any():
            self._take_typical_values("node")

    def _match_edges(self, stored: Positions) -> None:
        """After the data's entries comes one for each edge type, which an added edge or self-loop stands for."""
        keys = self.tensors["edge_keys"].numpy()
        num_types = len(self.layout.edge_types)
        self._edge_types = np.append(self.tensors["edge_types"].numpy(), np.arange(num_types))
        self._edge_rows = np.append(self.tensors["edge_rows"].numpy(), np.full(num_types, _NEW))

        def entries(ends: Positions) -> tuple[Positions, Positions]:
            wanted = edge_keys(stored[ends])
            first = keys.searchsorted(wanted)
            return first, keys.searchsorted(wanted, side="right") - first

        ends = self.graph.edge_index.numpy()
        self._edge_first, self._edge_counts = entries(ends)
        added = np.flatnonzero(self._edge_counts == 0)
        for edge in added:
            self._edge_first[edge] = len(keys) + self._type_between(*ends[:, edge])
        self._edge_counts[added] = 1
        if len(added):
            self._take_typical_values("edge")

        self._loop_first, self._loop_counts = entries(np.tile(np.arange(len(stored)), (2, 1)))
        is_new = stored == _NEW
        if is_new.any() and not self.layout.heterogeneous and self._every_node_has_a_loop(keys):
            self._loop_first[is_new] = len(keys)
            self._loop_counts[is_new] = 1

    def _every_node_has_a_loop(self, keys: Positions) -> bool:
        nodes = np.arange(self.layout.node_types[0].count)
        return bool(np.isin(edge_keys(np.stack([nodes, nodes])), keys).all())

    def _type_between(self, source: int, target: int) -> int:
        """Return the number of the one edge type that can join two nodes."""
        names = [*(kind.name for kind in self.layout.node_types), None]
        wanted = (names[self._node_types[source]], names[self._node_types[target]])
        fitting = [number for number, kind in enumerate(self.layout.edge_types) if (kind[0], kind[2]) == wanted]
        if len(fitting) != 1:
            raise InputError(
                f"No edge can be added from {self.graph.ids[source]} to {self.graph.ids[target]}: exactly one type of "
                f"edge must lead from the one's type to the other's, and {len(fitting)} do."
            )
        return fitting[0]

    def _match_items(self, stored: Positions) -> None:
        names = [kind.name for kind in self.layout.node_types]
        is_link = self._node_types == len(names)
        is_of_type = self._node_types == names.index(self.config.node_type)
        self.has_prediction = self.level.has_prediction(is_of_type, is_link, len(self.graph.items))
        links = np.flatnonzero(is_link)
        ends = locate(self.tensors["link_ends"].numpy()[:, self._node_rows[links]], stored)
        self.ends = {link: (start, end) for link, (start, end) in zip(links.tolist(), ends.T.tolist(), strict=True)}

    def _take_typical_values(self, unit: str) -> None:
        """Say which quantities of an added node, edge or graph are filled in. A type or an id cannot be."""
        owned = (attributes for owner, attributes in self._attributes.items() if owner.startswith(unit))
        filled = [(key, value) for attributes in owned for key, value in attributes.items() if key != "x"]
        for key, value in filled:
            if not value.is_floating_point() and (value != value[_NEW]).any():
                raise InputError(
                    f"The model reads each {unit}'s {key}, which an added {unit} does not have. "
                    f"Add the {unit} to the data, with its {key}, and wrap the model again."
                )
        if filled:
            self.warnings.append(f"An added {unit} has the median of the data's {', '.join(sorted(dict(filled)))}.")
