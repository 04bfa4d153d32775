"""The arguments of the questions. Each is a keyword in Python, a parameter or a field in REST, and a flag."""

from dataclasses import dataclass, replace
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, Field

from glassgraph.schema import NODE_LIMIT, Id, NewEdge, NewNode, NodeQuery, Split
from glassgraph.schema.changes import MOST_EDITS, EdgeEnds, NewValue

REQUIRED = ...
MOST_IN_A_BATCH = 5000
MOST_SOURCE_ROWS = 100_000

# Pydantic gives up the GIL only when it calls Python code, so a long list would hold up every other request.
_ONE_AT_A_TIME = BeforeValidator(lambda entry: entry)


@dataclass(frozen=True, eq=False)
class Argument:
    """One argument. Its default and its bounds are the service's: a command leaves both to the Model.

    Attributes:
        kind: Its type, with its bounds.
        entry: The type of one value: of the argument itself, or of an entry of its list.
        repeats: Whether it is a list.
    """

    name: str
    kind: Any
    entry: Any
    help: str
    default: Any = None
    example: str | None = None
    repeats: bool = False

    @property
    def is_record(self) -> bool:
        """Whether its values have fields, and so do not fit in a query."""
        return isinstance(self.entry, type) and issubclass(self.entry, BaseModel)

    @property
    def field(self) -> Any:
        """What declares it to `pydantic.create_model`."""
        kind = self.kind | None if self.default is None else self.kind
        return kind, Field(self.default, description=self.help)


def one(name: str, kind: Any, help: str, default: Any = None, example: str | None = None, **bounds: Any) -> Argument:
    """Return an argument that takes one value. `bounds` are pydantic's, such as `ge`."""
    return Argument(name, Annotated[kind, Field(**bounds)], kind, help, default, example)


def many(name: str, entry: Any, help: str, most: int, default: Any = None) -> Argument:
    """Return an argument that takes a list of at most `most` entries."""
    entries = list[Annotated[entry, _ONE_AT_A_TIME]]
    bounds = Field(min_length=int(default is REQUIRED), max_length=most, fail_fast=True)
    return Argument(name, Annotated[entries, bounds], entry, help, default, repeats=True)


def page(default: int, most: int) -> list[Argument]:
    """Return the arguments that choose a part of a long list."""
    offset = one("offset", int, "Entries to skip.", 0, ge=0, le=2**53)
    return [offset, one("limit", int, "The most entries to give.", default, ge=1, le=most)]


# Which item

NODE = one("node", Id, "The node's id or name.", REQUIRED, example="404")
ITEM = [
    replace(NODE, default=None),
    one("graph", Id, "In a graph task, the graph's id in place of a node's."),
    one("smiles", str, "For a model of molecules, a new one in place of a graph's id."),
]
ITEMS = [
    many("nodes", Id, "The nodes' ids or names.", MOST_IN_A_BATCH),
    many("graphs", Id, "In a graph task, the graphs' ids in place of nodes'.", MOST_IN_A_BATCH),
]
NODE_FILTERS = [
    one("q", str, "Text that the id or the name contains, in any letter case. An exact match comes first.", ""),
    one("misclassified", bool, "Only wrong ones; in regression, those off by over twice the RMSE.", False),
    one("unsure", bool, "Only those whose most probable class is under 60%.", False),
    one("label", str, "The known class."),
    one("predicted", str, "The predicted class."),
    one("split", Split, "The part of the split."),
    one("around", str, "An id. If it fits, the page that holds it is given, whatever `offset` is."),
    one("order", NodeQuery.model_fields["order"].annotation, "`id` is the order of the input.", "id"),
]
AS_OF = one("as_of", str, "For a question about the future: a date, such as 2024-06-01. Left out, the latest.")
WHICH_VERDICTS = [
    many("keep", str, "For the table of all verdicts: a stored column to carry into it.", 100, []),
    one("awaiting", bool, "For the table of all verdicts: only the items that have no label.", False),
]
SPLIT = one("split", Literal[Split, "all"], "The part of the split.", "test")

# What to say about it

BUDGET = one("budget", float, "How much the model may keep, in the unit of its `budget`. Left out, its default.")
SMALLEST = one("smallest", bool, "For a budget of edges: only the fewest edges found that keep the verdict.", False)
LIMIT = one("limit", int, "The most nodes to list; `omitted` counts the rest.", ge=1, le=NODE_LIMIT)
CONTRAST = [
    one("label", str, "For an additive model: a class to explain, not the predicted one."),
    one("versus", str, "For an additive model: explain the class rather than this one."),
]
RATIONALE = [BUDGET, SMALLEST, *CONTRAST]
EXPLANATION = [
    *RATIONALE,
    LIMIT,
    one("include_dropped", bool, "For a budget of edges: also list the other nodes and edges that are read.", False),
    one("reasons", bool, "Give `reasons` and `beats_random`. Left out, if the graph has readable columns."),
    one("sources", bool, "For an additive model: list the nodes that supplied the contributions."),
    one("pattern", bool, "Give the pattern that the answer is a case of.", False),
]
EDGE_PAGE = page(20_000, most=1_000_000)
RETAINED_ONLY = one("retained_only", bool, "Leave out the edges whose mask is 0.", False)
FEATURE = one("feature", str, "A name from `features`.", REQUIRED, example="sowing day")

# Data that the model was not trained on

EDITS = [
    many("remove_edges", EdgeEnds, "Edges to remove, before any is added.", MOST_EDITS, []),
    many("add_edges", NewEdge, "Edges to add.", MOST_EDITS, []),
    many("set_values", NewValue, "Cells to change.", MOST_EDITS, []),
]
NEW_NODES = [
    many("nodes", NewNode, "The new nodes.", 1000, []),
    many(
        "edges",
        NewEdge,
        "Their edges, to stored or other new nodes; or the new edges or links to explain.",
        100_000,
        [],
    ),
]
_SMILES = many("smiles", str, "The molecules. Each is known by its row, from 1.", 1000)
MOLECULES = replace(_SMILES, kind=_SMILES.kind | str, default=REQUIRED)
