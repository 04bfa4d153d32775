"""The account of data whose items are pairs of nodes: edges with a label, or links that may exist."""

from typing import Literal

from pydantic import Field

from glassgraph.schema.vocabulary import Result

MOST_SUGGESTIONS = 1000


class Pairing(Result):
    """The network behind the items. Each item is a row of columns that are worked out from it."""

    kind: Literal["edge", "link"]
    nodes: int
    edges: int
    directed: bool
    computed: dict[str, str] = Field(default_factory=dict)
    """The columns that are worked out from the network, each with the name of what it is made from."""
    increasing: list[str] = Field(default_factory=list)
    """For links: the columns of which more may only speak for a link."""
    two_kinds: bool = False
    """For links: whether each joins two kinds of node, such as a customer and a product."""
    roles: tuple[str, str] | None = None
    """For links whose ends differ: what the source and the target are called."""
    possible: int = 0
    """For links: how many pairs could be linked."""
    time: str | None = None
    """The column that dates the edges."""
    recent: float | None = None
    """For dated links: how long one counts as recent, in days or in the numbers of that column."""
