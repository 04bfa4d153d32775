"""The account of data whose items are pairs of nodes: edges with a label, or links that may exist."""

from typing import Literal

from pydantic import Field

from glassgraph.schema.vocabulary import Result


class Pairing(Result):
    """The network behind the items. Each item is a row of columns that are worked out from it."""

    kind: Literal["edge", "link"]
    nodes: int
    edges: int
    directed: bool
    computed: dict[str, str] = Field(default_factory=dict)
    """The columns that are worked out from the network, each with the name of what it is made from."""
