"""Why a model said what it said about one node."""

from pydantic import Field

from glassgraph.schema.vocabulary import Result, Split


class Prediction(Result):
    label: str
    """The most probable class."""
    probabilities: dict[str, float]
    logit: float
    """The raw score of `label`."""


class ExplainedNode(Result):
    id: str
    hop: int
    """Steps to the explained node: along the rationale for a node in it, along any edge otherwise."""
    importance: float
    """The share of attention that flows from this node. It is not a contribution, and leaves out root weights."""
    in_rationale: bool
    label: str | None
    """The known class, if there is one."""
    predicted: str | None
    """The class that the model predicts with every edge."""


class ExplainedEdge(Result):
    """Evidence flows from `source` to `target`. The two directions of an undirected edge are separate entries."""

    source: str
    target: str
    mask: float
    """1 if retained and 0 if dropped. In between, the edge holds part of a slot, usually because of a tie."""
    attention: list[float]
    """A value per layer, averaged over the heads."""
    importance: float
    """The edge-level explanation: the mean of `attention`."""
    in_rationale: bool
    """Whether the edge lies on a retained path of at most two steps into the explained node."""
    ground_truth: bool | None
    """Whether a right explanation would use this edge; null if the data does not say."""


class Size(Result):
    nodes: int = 0
    edges: int = 0


class Explanation(Result):
    """A prediction and its rationale."""

    model: str
    node: str
    budget: int | float
    summary: str
    prediction: Prediction
    """From the rationale alone."""
    full_prediction: Prediction
    """With every edge."""
    empty_prediction: Prediction
    """At budget 0: what the node's own features already decide."""
    label: str | None
    """The known class, if there is one."""
    split: Split
    nodes: list[ExplainedNode]
    """The explained node, then the others by importance."""
    edges: list[ExplainedEdge]
    rationale: Size
    """The whole rationale's size, without the explained node, whatever `limit` left out."""
    omitted: Size = Field(default_factory=Size)
    """What `limit` left out of `nodes` and `edges`: the least important."""


class Explanations(Result):
    explanations: list[Explanation]


class PathPoint(Result):
    budget: int | float
    label: str
    confidence: float
    """The probability of `label`."""
    full_label_probability: float
    """The probability of the class that is predicted with everything kept."""


class BudgetPath(Result):
    """One node's prediction as the budget grows."""

    model: str
    node: str
    full_label: str
    holds_from: int | float
    """The smallest budget in `points` from which every larger one predicts `full_label`."""
    points: list[PathPoint]
