"""Finding a node by its id, or else by what the data calls it."""

from collections import defaultdict
from functools import cached_property
from typing import final

from glassgraph.errors import InputError
from glassgraph.graph.graph import Graph
from glassgraph.graph.names import some
from glassgraph.schema import EdgeEnds, Edits, NewEdge


@final
class Finder:
    """An id wins over a name. A name is matched in any letter case, and must be that of one node alone."""

    def __init__(self, graph: Graph) -> None:
        self.graph = graph

    def node_id(self, text: str | int) -> str:
        """Return the id of the node that `text` names. Unknown text is returned, for the caller to refuse."""
        wanted = str(text)
        if wanted in self.graph.node_positions:
            return wanted
        ids = self._ids_by_name.get(_folded(wanted), [wanted])
        if len(ids) > 1:
            raise InputError(f"{len(ids):,} nodes are named {wanted[:200]!r}. Give one of their ids: {some(ids)}.")
        return ids[0]

    def position(self, text: str | int) -> int:
        """Return the position of the item that `text` names, or raise NotFoundError with similar ids."""
        if str(text) in self.graph.positions:
            return self.graph.position(text)
        return self.graph.position(self.node_id(text))

    def with_ids(self, edits: Edits) -> Edits:
        """Return the same edits, with each node given by its id."""

        def ends(edge: EdgeEnds | NewEdge) -> dict[str, str]:
            return {"source": self.node_id(edge.source), "target": self.node_id(edge.target)}

        return Edits(
            remove_edges=[edge.model_copy(update=ends(edge)) for edge in edits.remove_edges],
            add_edges=[edge.model_copy(update=ends(edge)) for edge in edits.add_edges],
            set_values=[value.model_copy(update={"node": self.node_id(value.node)}) for value in edits.set_values],
        )

    @cached_property
    def _ids_by_name(self) -> dict[str, list[str]]:
        ids_by_name = defaultdict(list)
        for node_id, name in zip(self.graph.item_ids, self.graph.items.names, strict=False):
            if name:
                ids_by_name[_folded(name)].append(node_id)
        return dict(ids_by_name)


def _folded(name: str) -> str:
    return name.strip().casefold()
