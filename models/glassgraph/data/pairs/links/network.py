"""The network behind a model of links: any pair's columns, their sources, edits, and a node's likely partners."""

from collections.abc import Sequence
from copy import copy
from dataclasses import replace
from functools import lru_cache
from itertools import pairwise
from typing import Self, final

import numpy as np
from numpy.typing import NDArray

from glassgraph.data.formats.table import Table
from glassgraph.data.pairs.links.building import graph_of_links, snapshot_of_links
from glassgraph.data.pairs.links.columns import trace
from glassgraph.data.pairs.links.drawing import Rows, pair_keys
from glassgraph.data.pairs.links.sides import UNKNOWN
from glassgraph.data.pairs.links.sources import source_like, source_of
from glassgraph.data.pairs.links.walks import Positions, Surroundings
from glassgraph.data.pairs.links.web import ARROW, Web
from glassgraph.data.pairs.network import Evidence, Link, Network, stored_frames
from glassgraph.errors import InputError, NotFoundError
from glassgraph.graph.cells import Cells, as_written
from glassgraph.graph.graph import Graph
from glassgraph.graph.names import require_distinct, some
from glassgraph.schema import Cell, EdgeEnds, Edits, NewEdge, NewNode, ReadOptions

# How many more candidates than are asked for come from each source: the nodes that walks visit most, in all and for
# their number of links; those that are most alike; and those with the most links.
_NEAR = 30
_ALIKE = 10
_POPULAR = 5
_SEARCHED_WALKS = (2000, 2000, 4000)
_MOST_TOGETHER = 50
# Of the most edges that a column may draw, a longer path takes this many, so that the picture stays small.
_EDGES_OF_A_PATH = 2


@final
class LinkNetwork(Network):
    """Reads every pair from all the links that were given, less the pair's own."""

    def __init__(self, graph: Graph) -> None:
        super().__init__(graph)
        self._use(Web.of_frames(graph.name, stored_frames(graph), self.pairing))

    def _use(self, web: Web) -> Self:
        self.web = web
        # An explanation asks about one pair for each column in turn.
        self._alone = lru_cache(16)(lambda item: Surroundings(web.links, web.pairs([item])))
        self._together: dict[str, tuple[Surroundings, int]] = {}
        return self

    def about(self, items: Sequence[str]) -> Self:
        """Return this network, ready to explain these pairs. Their walks are followed together, which is quicker."""
        other = copy(self)
        if len(items) <= _MOST_TOGETHER:
            around = Surroundings(self.web.links, self.web.pairs(items))
            other._together = {item: (around, position) for position, item in enumerate(items)}
        return other

    def _around(self, item: str) -> tuple[Surroundings, int]:
        return self._together.get(item) or (self._alone(item), 0)

    @classmethod
    def read(cls, name: str, found: Graph | list[Table], options: ReadOptions) -> Graph:
        return graph_of_links(source_of(name, found, options))

    @classmethod
    def read_like(cls, like: Graph, name: str, found: Graph | list[Table]) -> Graph:
        trained = cls(like).web
        return snapshot_of_links(like, trained, source_like(trained.nodes, trained.pairing.time, name, found))

    # One pair

    def unstored(self, text: str) -> str:
        return self.web.id_of(*self.web.pair(text))

    def ends(self, item: str) -> tuple[str, str]:
        source, target = self.web.pair(item)
        return self.web.nodes.ids[source], self.web.nodes.ids[target]

    def name(self, node: str) -> str | None:
        return self.web.nodes.display_name(self.web.nodes.node_position(node))

    def names(self, items: Sequence[str]) -> tuple[str, ...]:
        return self.web.names_of(self.web.pairs(items)) if self.web.nodes.names else ()

    def cells(self, node: str) -> dict[str, Cell]:
        if ARROW in node and node not in self.web.nodes.node_positions:
            return self.values(node)
        cells = Cells(self.web.nodes)
        return cells.values(self.web.finder.position(node), cells.own_groups)

    def values(self, item: str) -> dict[str, Cell]:
        return dict(zip(self.web.columns, map(as_written, self.numbers([item])[0]), strict=True))

    def numbers(self, items: Sequence[str]) -> NDArray[np.float32]:
        if len(items) > 1 and list(items) != list(self._together):
            return self.web.table(self.web.pairs(items))
        around, first = self._around(items[0])
        return self.web.numbers(around)[first : first + len(items)]

    def evidence(self, item: str, column: str, most: int) -> Evidence:
        read = self.web.columns[column]
        # Each common neighbour is worth naming.
        paths = max(most, 12) if read.made_from == "common neighbours" else max(most // _EDGES_OF_A_PATH, 1)
        found = trace(read, *self._around(item), paths)
        steps = [step for path in found.paths for step in pairwise(path) if step[0] != step[1]]
        ids = self.web.nodes.ids
        return Evidence(
            nodes={ids[node]: weight for node, weight in found.suppliers.items()},
            edges=self._links(np.array(steps).T) if steps else [],
            rest=found.rest,
            slight=[ids[node] for node in set(found.slight)],
        )

    def remarks(self, item: str) -> list[str]:
        links = self.web.links
        slot = links.slots(*self.web.pairs([item]))
        one_in = self.pairing.possible / self.pairing.edges
        meaning = (
            "The probability holds among as many links as random non-links, whereas "
            f"1 in {one_in:,.{0 if one_in > 10 else 1}f} of all pairs is linked."
        )
        if slot[0] < 0:
            return [meaning]
        way = "" if links.has(self.web.linked_as, slot)[0] else " the other way round"
        return [f"The two are linked{way} already, and that link was not read.", meaning]

    def edges_at(self, node: str) -> Sequence[Link]:
        position = self.web.nodes.node_position(node)
        others = self.web.links.neighbours[self.web.links.around(position)]
        return self._links(np.stack([np.full_like(others, position), others]))

    def _links(self, pairs: Positions) -> list[Link]:
        """Return the links between the neighbours in `pairs` [2, n], the way round that they were given."""
        links = self.web.links
        slots = links.slots(*pairs)
        leads_out, leads_in = links.has("out", slots), links.has("in", slots)
        if not self.pairing.directed:
            leads_out &= ~leads_in | (pairs[0] < pairs[1])
            leads_in = ~leads_out
        ids = self.web.nodes.ids
        listed = np.hstack([pairs[:, leads_out], pairs[::-1, leads_in]]).T.tolist()
        return [Link(ids[source], ids[target]) for source, target in dict.fromkeys(map(tuple, listed))]

    # Suggestions

    def candidates(self, node: str, top: int) -> list[str]:
        """Return the new links of a node that are worth scoring: `top` or more, if so many can exist."""
        web = self.web
        links = web.links
        position = web.finder.position(node)
        own = links.around(position)
        barred = np.append(links.neighbours[own][links.flags[web.linked_as][own]], position)
        # A node of unknown kind is taken to be of the first, as a new customer is.
        side = int(web.pairing.two_kinds and web.sides[position] != 1)

        def first_free(nodes: Positions, most: int) -> Positions:
            free: Positions = nodes[(web.sides[nodes] == side) & ~np.isin(nodes, barred)]
            return free[:most]

        # A node is paired with itself so that no link is left out. The walks from both ends are then alike.
        _, passed, chance = Surroundings(links, np.full((2, 1), position), _SEARCHED_WALKS).walks_of(1, 2, 3)
        reached, at = np.unique(passed[-1], return_inverse=True)
        visits = np.bincount(at, chance)
        found = [
            first_free(reached[np.argsort(-visits, kind="stable")], _NEAR + top),
            first_free(reached[np.argsort(-visits / links.degree[reached], kind="stable")], _NEAR + top),
            first_free(web.profiles.like(position, _ALIKE + top + len(barred)), _ALIKE + top),
            first_free(web.by_popularity[side][: _POPULAR + top + len(barred)], _POPULAR + top),
        ]
        return [web.id_of(*web.checked(position, other)) for other in dict.fromkeys(np.concatenate(found).tolist())]

    # Edits

    def edited(self, item: str, edits: Edits, notes: list[str]) -> Self:
        from glassgraph.data.edits import with_values

        web = self.web
        if edits.set_values:
            web = replace(web, nodes=with_values(web.nodes, web.finder.with_ids(edits).set_values, notes))
        if edits.remove_edges or edits.add_edges:
            web = web.with_rows(self._edited_rows(edits))
            named = np.hstack([self._pairs(edits.remove_edges), self._pairs(edits.add_edges)])
            if pair_keys(web.pairs([item])) in pair_keys(named):
                notes.append("A pair is read without its own link, so editing that one changes nothing.")
        return copy(self)._use(web)

    def _edited_rows(self, edits: Edits) -> Rows:
        """A link goes with all its repeats, and one that is added is as late as any."""
        web = self.web
        removed = self._pairs(edits.remove_edges)
        exists = web.links.has(web.linked_as, web.links.slots(*removed))
        if not exists.all():
            edge = edits.remove_edges[int(exists.argmin())]
            raise NotFoundError(f"{self.graph.name} has no edge from {edge.source!r} to {edge.target!r}.")
        if not self.pairing.directed:
            removed = np.hstack([removed, removed[::-1]])
        ends = web.rows.ends
        kept = web.rows.take(~np.isin(ends[0] << 32 | ends[1], removed[0] << 32 | removed[1]))
        days = np.full(len(edits.add_edges), np.nanmax(web.rows.days))
        return Rows(np.hstack([kept.ends, self._pairs(edits.add_edges)]), np.append(kept.days, days))

    def _pairs(self, edges: Sequence[EdgeEnds] | Sequence[NewEdge]) -> Positions:
        position = self.web.finder.position
        pairs = [self.web.checked(position(edge.source), position(edge.target)) for edge in edges]
        return np.array(pairs, dtype=np.int64).reshape(-1, 2).T

    def added(self, nodes: Sequence[NewNode], edges: Sequence[NewEdge], notes: list[str]) -> tuple[Self, list[NewNode]]:
        """The `edges` are the pairs to explain. None of them is taken to exist."""
        from glassgraph.data.edits import with_nodes

        web = self.web
        if nodes:
            if not edges:
                raise InputError("A model of links explains pairs: give those of the new nodes as `edges`.")
            new = [str(node.id) for node in nodes]
            require_distinct(new, "new node's id")
            if stored := [node for node in new if node in web.nodes.node_positions]:
                raise InputError(f"These ids are in {self.graph.name} already: {some(stored)}. Use other ids.")
            sides = np.append(web.sides, np.full(len(new), UNKNOWN if self.pairing.two_kinds else 0))
            web = replace(web, nodes=with_nodes(web.nodes, nodes, notes), sides=sides)
        network = copy(self)._use(web)
        return network, [NewNode(id=web.id_of(*pair)) for pair in network._pairs(edges).T.tolist()]
