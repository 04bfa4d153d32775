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
        picks: What a click on a node chooses to explain, if anything. Such nodes can also be found by name.
        most_drawn: How many nodes a picture of an additive model's contributions has room for.
        node_style: How those nodes are drawn: sized by what they supplied, or all alike with the name inside.
    """

    noun: str
    nodes_of: Callable[[str], list[str]]
    views: tuple[Literal["near", "whole"], ...]
    picks: Literal["node", ""]
    most_drawn: int
    node_style: Literal["supplier", "atom"]


_NODES = ItemKind("node", lambda item: [item], ("near", "whole"), "node", 16, "supplier")
_EDGES = ItemKind("edge", lambda _: [], ("near",), "", 20, "supplier")
_GRAPHS = ItemKind("graph", lambda _: [], ("near",), "", 150, "atom")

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
"""By their nouns. A row is a node of data that has no edges."""
