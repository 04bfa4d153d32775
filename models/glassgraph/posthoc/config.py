"""All that is known of a wrapped model besides its tensors."""

from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field

Level = Literal["node", "graph", "link"]
"""What the model gives a row of output for."""
Output = Literal["logits", "log_probabilities", "probabilities", "numbers"]
EdgeType = tuple[str, str, str]

METHOD = "wrapped"
"""The method that a wrapped model's manifest names."""
ONLY_NODE_TYPE = "node"
"""The type of every node of a plain `Data`."""


class NodeType(BaseModel):
    """One type of node. Its nodes stand together in the Graph, and so do its features.

    Attributes:
        name: As in the `HeteroData`.
        count: How many nodes it has.
        first_feature: Where its features begin among the Graph's.
        shape: That of one node's `x`.
        dtype: The name of the dtype of its `x`. None if it has no `x`.
    """

    name: str
    count: int
    first_feature: int
    shape: list[int]
    dtype: str | None


class Layout(BaseModel):
    """How the user's data lies in the flat Graph.

    Attributes:
        heterogeneous: Whether the model takes dictionaries by type.
        node_types: In the order of their nodes.
        edge_types: The kinds of edge.
        link_type: The kind of the links that the model scores, if it scores any.
    """

    heterogeneous: bool
    node_types: list[NodeType]
    edge_types: list[EdgeType]
    link_type: EdgeType | None


class WrapConfig(BaseModel):
    """The settings of a wrapped model: those that were given, and those that were found.

    Attributes:
        class_path: The import path of the model's class, as `module:Class`. None for a function.
        arguments: The keywords that make an untrained model of that class.
        inputs: The attributes of the data that the model is given.
        layout: How the data lies in the Graph.
        level: What the model predicts for.
        node_type: In a node task, the type of the nodes that it predicts for.
        output: What its output means.
        ranker: The name of what chooses the edges.
        hops: How many steps away an edge can still change a prediction.
        both_ways: Whether the model also reads a directed edge against its direction.
        shares_nodes: Whether the copies in a batch may share the nodes that their deletions leave unchanged.
    """

    model_config = ConfigDict(extra="forbid")

    recipe: Literal["post-hoc"] = "post-hoc"
    class_path: str | None
    arguments: dict[str, Any]
    inputs: list[str]
    layout: Layout
    level: Level
    node_type: str
    output: Output
    ranker: str
    hops: int = Field(default=1, ge=1, le=1000)
    both_ways: bool = False
    shares_nodes: bool = False
