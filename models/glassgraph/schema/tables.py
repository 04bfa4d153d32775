"""Results about a whole graph."""

from typing import Literal

from pydantic import Field

from glassgraph.schema.vocabulary import Cell, Page, Result, Split


class NodeQuery(Result):
    """Which nodes to list. Filters add up."""

    q: str = ""
    """Text that the id or the display name contains, in any letter case. An exact match comes first."""
    misclassified: bool = False
    """In regression, those whose error is over twice the root mean square error."""
    unsure: bool = False
    """Only nodes whose most probable class is under 60%."""
    label: str | None = None
    """The known class."""
    predicted: str | None = None
    split: Split | None = None
    order: Literal["id", "least-sure", "most-sure", "risk"] = "id"
    """`id` is the order of the input, and `risk` puts the highest probability of the positive class first."""
    budget: float | None = None
    """The budget of the predictions that are listed and filtered. Left out, it is the model's default."""
    offset: int = Field(0, ge=0, le=2**53)
    limit: int = Field(50, ge=1, le=10_000)
    around: str | None = None
    """An id. If it is among those that fit, the page that holds it is given, whatever `offset` is."""


class NodeRow(Result):
    id: str
    name: str | None
    label: str | None
    """The known class, if there is one."""
    predicted: str
    confidence: float | None
    """Null in regression."""
    risk: float | None = None
    """The probability of the positive class, if there is one."""
    wrong: bool
    split: Split


class NodePage(Page):
    nodes: list[NodeRow]


class EdgeRow(Result):
    source: str
    target: str
    source_name: str | None
    target_name: str | None
    values: dict[str, Cell]
    """The edge's own columns, as totals over its repeats."""


class EdgePage(Page):
    """The edges at one node, whatever a model keeps of them. An undirected edge is listed once, into the node."""

    node: str
    edges: list[EdgeRow]


class EdgeColumns(Page):
    """A column per field, an entry per directed edge. Self-loops are always kept and are not listed."""

    model: str
    budget: int | float
    source: list[str]
    target: list[str]
    mask: list[float]
    """Where evidence flows both ways along a directed edge, the larger of the two ways' masks."""
    backward_mask: list[float] | None = None
    """There, the mask of the way from `target` to `source`."""
    forward_mask: list[float] | None = None


class MaskPage(EdgeColumns):
    retained: int
    """Edges of the whole graph whose mask is above 0."""


class AttentionPage(EdgeColumns):
    attention: list[list[float]]
    """A column per layer, averaged over the heads. Of two ways along an edge, that with more attention."""
    importance: list[float]
    """The edge-level explanation: the layers' mean."""


class RationalePage(Page):
    """Every node's node-level explanation: an entry for each node and each member of its rationale, itself included."""

    model: str
    budget: int | float
    node: list[str]
    source: list[str]
    importance: list[float]


class Overview(Result):
    """The graph laid out in the plane, or its best-connected part if it is large. Positions span 0 to 1."""

    model: str
    total_nodes: int
    total_edges: int
    id: list[str]
    name: list[str] | None
    x: list[float]
    y: list[float]
    predicted: list[str]
    """With every edge."""
    source: list[int]
    """Positions in `id`."""
    target: list[int]
    ground_truth: list[bool] | None


class OverviewMask(Result):
    budget: int | float
    retained: list[int]
    """Positions among the overview's edges."""
