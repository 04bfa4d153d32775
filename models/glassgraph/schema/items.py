"""What each kind of item is called, and how it is shown. The pages ask this, and never test a task's name."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Literal, final


@final
@dataclass(frozen=True)
class ItemKind:
    """What a model makes one prediction for.

    Attributes:
        noun: What one is called.
        nodes_of: Gives, for an item's id, the ids of the nodes that stand for it. They are marked in its picture, and
            their edges and values are the first to be offered for editing.
        views: The pictures that there are of one: its surroundings, and its place in the whole graph.
        picks: What a click on a node chooses, if anything: the item, or the node whose links are suggested.
        nodes_route: The route that finds nodes by name or id, if any does.
        most_drawn: How many nodes a picture of an additive model's contributions has room for.
        has_ends: Whether one is a pair of nodes, whose values are worked out from the edges around them.
        is_any_pair: Whether any two nodes make one, so that a node's likeliest ones can be suggested.
        node_style: How those nodes are drawn: sized by what they supplied, or all alike with the name inside.
    """

    noun: str
    nodes_of: Callable[[str], list[str]]
    views: tuple[Literal["near", "whole"], ...]
    picks: Literal["node", "inspected", ""]
    nodes_route: Literal["nodes", "ends", ""]
    most_drawn: int
    node_style: Literal["supplier", "atom"]
    has_ends: bool = False
    is_any_pair: bool = False

    @property
    def counted_as(self) -> str:
        """What they are called in a count. Those of a model of links include pairs that are not linked."""
        return "pair" if self.is_any_pair else self.noun


_NODES = ItemKind("node", lambda item: [item], ("near", "whole"), "node", "nodes", 16, "supplier")
_EDGES = ItemKind("edge", lambda _: [], ("near",), "", "", 20, "supplier")
_GRAPHS = ItemKind("graph", lambda _: [], ("near",), "", "", 150, "atom")
_PAIRS = replace(_EDGES, nodes_route="ends", most_drawn=16, has_ends=True)


ITEM_KINDS = {
    kind.noun: kind
    for kind in (
        _NODES,
        replace(_NODES, noun="row", views=()),
        _EDGES,
        replace(_EDGES, noun="link"),
        _GRAPHS,
        replace(_GRAPHS, noun="molecule", most_drawn=1000),
    )
}
"""By their nouns. A row is a node of data that has no edges. Edges and links are those of a wrapped model."""
PAIR_KINDS = {"edge": _PAIRS, "link": replace(_PAIRS, noun="link", picks="inspected", is_any_pair=True)}
"""By `Pairing.kind`."""
