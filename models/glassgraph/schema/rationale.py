"""The parts of an explanation: a prediction, and the nodes, edges and features behind it."""

from typing import Literal

from pydantic import Field

from glassgraph.schema.databases import SourceRows
from glassgraph.schema.molecules import MoleculeReport, Structure
from glassgraph.schema.patterns import PatternOfItem
from glassgraph.schema.vocabulary import Cell, Result, Split

Flow = Literal["forward", "backward", "both"]
NODE_LIMIT = 5000
"""The most nodes that an explanation lists."""
EDGE_LIMIT = 20_000
MOST_PRINCIPAL_REASONS = 4
BRIEF_REASONS = 3
"""How many reasons a row of the table of all verdicts gives."""


class Prediction(Result):
    label: str
    """The most probable class, or the positive one from its threshold up. In regression, the value, rounded."""
    probabilities: dict[str, float]
    """Empty in regression."""
    logit: float
    """The raw score of `label`; in regression, the value."""
    value: float | None = None
    """The predicted number, in regression."""


class ExplainedNode(Result):
    id: str
    name: str | None = None
    """What to call it, such as an atom's element, if the data says."""
    hop: int
    """Steps to the explained node: along the rationale for a node in it, along any edge otherwise."""
    importance: float
    """The share of attention that flows from this node, which is no contribution and leaves out root weights.
    For an additive model, its share of the nodes' absolute contributions."""
    contribution: float | None = None
    """For an additive model: the part of the features' contributions that this node supplied."""
    in_rationale: bool
    label: str | None
    """The known class, if there is one."""
    predicted: str | None
    """The class that the model predicts with every edge."""


class ExplainedEdge(Result):
    """An edge of the input, in its true direction. The two directions of an undirected edge are separate entries."""

    source: str
    target: str
    mask: float
    """1 if retained and 0 if dropped. In between, the edge holds part of a slot, usually because of a tie."""
    attention: list[float]
    """A value per layer, averaged over the heads. Empty for an additive model, which keeps every edge."""
    importance: float
    """The edge-level explanation: the mean of `attention`."""
    in_rationale: bool
    """Whether the edge lies on a retained path into the explained node, within the steps that the model reads."""
    ground_truth: bool | None
    """Whether a right explanation would use this edge; null if the data does not say."""
    flow: Flow = "forward"
    """Evidence goes `forward` from source to target, or on a directed edge also `backward`, to the source."""
    values: dict[str, Cell] = Field(default_factory=dict)
    """The edge's own columns, as totals over its repeats."""


class ExplainedFeature(Result):
    """For a whole graph, the values are means over its nodes and the contribution is their sum."""

    name: str
    value: float
    """The node's own."""
    filtered_value: float
    """What the curve reads: the value mixed with the neighbours'."""
    contribution: float
    own_reading: str | None = None
    """`value` in words, where the number alone would mislead: a category, whose number is its position on the curve's
    axis; a date; or "blank". It is empty for neighbours' labels, since a node's own is never read."""
    reading: str | None = None
    """`filtered_value` in words, in the same cases, such as "exchange for 60%"."""


class Witness(Result):
    """Another node behind a reason."""

    id: str
    name: str | None = None
    values: dict[str, Cell] = Field(default_factory=dict)
    """Its columns as they stand in the table."""
    edges: list[ExplainedEdge] = Field(default_factory=list)
    """Those between it and the explained node."""


class Reason(Result):
    """A neighbour that the model read, or a column. A category's features count as one column."""

    text: str
    weight: float
    """A column's contribution. For a neighbour, how far the verdict weakens when its link is deleted, in log-odds or
    the target's units; or its importance, if the model is not sealed or the rationale is too large for that."""
    column: str | None = None
    paired_with: str | None = None
    """For a term of two features: the other one's column."""
    whose: Literal["own", "nearby", "outgoing", "incoming"] | None = None
    """Whose column: the node's alone, mixed with those near it, or of those that its edges lead to or come from."""
    value: Cell = None
    """The node's own value in that column."""
    nodes: list[Witness] = Field(default_factory=list)
    """The neighbour, or those that supplied most of the column's contribution."""
    rows: SourceRows | None = None
    """For a database: the first of the rows that this column was worked out from."""


class PrincipalReason(Result):
    """A source column that clearly pushes towards the verdict."""

    text: str
    """What its strongest term reads of the item."""
    column: str
    """In a database, `table.column`, or the table whose rows are counted or dated."""
    contribution: float
    """Of all terms that are made from that column, towards the verdict. It is above 0."""


class Explained(Result):
    """What contributions add up to."""

    label: str
    """The class, by default the predicted one; in regression, the target's name."""
    versus: str | None
    """The class that it is set against, if any."""
    value: float
    """The logit of `label`, less that of `versus`."""


class Size(Result):
    nodes: int = 0
    edges: int = 0
    features: int = 0


class SmallestRationale(Result):
    """The outcome of pruning a rationale to the fewest edges that keep the verdict. The search is greedy.

    They keep 95% of its probability, and still give it when random other edges are put back.
    """

    found: bool
    """Whether the listed rationale is the pruned one. If not, it is the budget's, and `note` says why."""
    edges: int
    """The edges that are left."""
    retained_edges: int
    """The edges of the budget's rationale, before pruning."""
    alternatives: int | None = None
    """How many other retained edges would do in place of one that is left. Null if they were not counted."""
    note: str
    """The outcome in words."""


class ExplanationFields(Result):
    """All that an `Explanation` holds. Drawings and conversions take this, and `Explanation` offers them."""

    model: str
    fingerprint: str | None = None
    """The checkpoint's, as in `/models/{model}`. It says which weights gave this answer."""
    data_fingerprint: str | None = None
    """Which data gave this answer. After edits or new nodes, it is that of the data to which they were made."""
    as_of: str | None = None
    """For a question about the future, the date that the answer is about."""
    node: str
    """The id of what is explained: a node, an edge, a link, or in a graph task a graph."""
    graph: str | None = None
    """The same id, in a graph task."""
    ends: tuple[str, str] | None = None
    """For an edge or a link, the ids of its source and its target. They are the first of `nodes`."""
    name: str | None = None
    """The node's display name, if the data has one."""
    budget: int | float
    summary: str
    prediction: Prediction
    """The model's answer. A budget of edges changes it; a budget of features and `smallest` only limit the list."""
    rationale_prediction: Prediction
    """From the listed rationale alone."""
    full_prediction: Prediction
    """With everything kept."""
    empty_prediction: Prediction
    """From an empty rationale: the node's own features, or an additive model's intercept."""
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
    explains: Explained | None = None
    """For an additive model. `intercept`, the features' contributions and `remainder` add up to its `value`,
    which is `prediction.logit` unless another class was asked for."""
    features: list[ExplainedFeature] = Field(default_factory=list)
    """The rationale of an additive model: the largest absolute contributions."""
    intercept: float | None = None
    remainder: float | None = None
    """The sum of the other features' contributions."""
    reasons: list[Reason] = Field(default_factory=list)
    """The rationale in the data's own terms, the strongest first. See the argument `reasons`."""
    principal_reasons: list[PrincipalReason] = Field(default_factory=list)
    """For an additive model with two classes: up to four, the strongest first, whatever the budget is."""
    pattern: PatternOfItem | None = None
    """The pattern that this answer is a case of. Null if it fits none, and unless the argument `pattern` is given."""
    own_features_decide: bool | None = None
    """Whether the node's own features alone give the same label."""
    beats_random: bool | None = None
    """Whether the rationale does better than random ones of its size; null if that was not, or cannot be, checked."""
    sealed: bool | None = None
    """Whether the prediction was computed from the budget's rationale and its nodes' own columns, and nothing else.
    It is false if `limit` leaves some of the edges out."""
    sealed_note: str | None = None
    """One sentence on what the prediction was computed from."""
    smallest: SmallestRationale | None = None
    """Given if the smallest rationale was asked for."""
    post_hoc: bool = False
    """Whether the rationale was searched for after the prediction, as it is for a model that was wrapped."""
    post_hoc_note: str | None = None
    """One sentence on what that means for the rationale."""
    warnings: list[str] = Field(default_factory=list)
    """What a reader must know about this answer, such as a value that is blank, unknown or out of range."""
    structure: Structure | None = None
    """For a molecule whose SMILES is known."""
    molecule: MoleculeReport | None = None
    """For a model of substructures: the molecule's fragments, and the training molecules that are most like it."""
