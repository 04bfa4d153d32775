"""All that is known of a wrapped model besides its tensors."""

from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, JsonValue

LevelName = Literal["node", "graph", "link"]
"""What the model gives a row of output for."""
Output = Literal["logits", "log_probabilities", "probabilities", "numbers"]
EdgeType = tuple[str, str, str]

METHOD = "wrapped"
"""The method that a wrapped model's manifest names."""
ONLY_NODE_TYPE = "node"
"""The type of every node of a plain `Data`."""


class Constant(BaseModel):
    """An argument that is passed as it is, even if it is a text."""

    model_config = ConfigDict(extra="forbid")

    value: JsonValue


Argument = str | bool | int | float | Constant | None
"""A text names an attribute of the data, or is "data" for all of it. Anything else is passed as it is."""


class Call(BaseModel):
    """How a model is called, and which of its outputs counts. It is only ever looked up, and never evaluated.

    Attributes:
        args: The positional arguments.
        kwargs: The keyword arguments.
        pick: The positions and keys that lead from what the model returns to its prediction.
        column: The column of that prediction to explain, if each column is a target of its own.
    """

    model_config = ConfigDict(extra="forbid")

    args: list[Argument] = []
    kwargs: dict[str, Argument] = {}
    pick: list[int | str] = []
    column: int | None = Field(default=None, ge=0)

    def __str__(self) -> str:
        """Return the argument of `wrap` that says this."""
        return f"call={self.model_dump(exclude_defaults=True)}"

    @property
    def names(self) -> list[str]:
        """The arguments that come from the data."""
        return [one for one in (*self.args, *self.kwargs.values()) if isinstance(one, str)]

    def changed(self, **fields: Any) -> "Call":
        return self.model_copy(update=fields)

    def replacing(self, name: str, other: str) -> "Call":
        """Return this call with another attribute wherever it passes `name`."""
        args = [other if one == name else one for one in self.args]
        return self.changed(args=args, kwargs={key: other if one == name else one for key, one in self.kwargs.items()})

    def giving(self, parameter: str, argument: Argument) -> "Call":
        """Return this call with one more keyword or, for the parameter "*", one more positional argument."""
        if parameter == "*":
            return self.changed(args=[*self.args, argument])
        return self.changed(kwargs=self.kwargs | {parameter: argument})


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
        matrices: The attributes that hold the edges as a sparse matrix, such as `adj_t`, each with its torch layout.
    """

    heterogeneous: bool
    node_types: list[NodeType]
    edge_types: list[EdgeType]
    link_type: EdgeType | None
    matrices: dict[str, Literal["sparse_coo", "sparse_csr", "sparse_csc"]] = {}


class WrapConfig(BaseModel):
    """The settings of a wrapped model: those that were given, and those that were found.

    Attributes:
        class_path: The import path of the model's class, as `module:Class`. None for a function.
        arguments: The keywords that make an untrained model of that class.
        call: How the model is called. None for each of its parameters getting the input of that name.
        inputs: The attributes of the data that the model reads.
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
    call: Call | None = None
    inputs: list[str]
    layout: Layout
    level: LevelName
    node_type: str
    output: Output
    ranker: str
    hops: int = Field(default=1, ge=1, le=1000)
    both_ways: bool = False
    shares_nodes: bool = False
