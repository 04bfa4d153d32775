"""A model's life after training: newer data, drift, and the decision threshold."""

from datetime import datetime

from pydantic import Field

from glassgraph.schema.patterns import PatternDrift
from glassgraph.schema.vocabulary import Result


class Snapshot(Result):
    """The graph that a served model answers on: the one that it was trained on, or a newer one."""

    model: str
    data_fingerprint: str
    """As in every answer that is given on this graph."""
    is_training_data: bool
    files: list[str] = Field(default_factory=list)
    """The names of the files that a newer snapshot was read from."""
    taken: datetime | None = None
    """When the service took a newer snapshot."""
    nodes: int
    edges: int
    """Directed edges: an undirected one counts twice."""
    graphs: int | None = None
    """In a graph task, how many there are."""
    warnings: list[str] = Field(default_factory=list)
    """What was missing, unknown or out of range in the files."""


class ColumnDrift(Result):
    """One column of the node table, or one total over edges, now and in the training data."""

    column: str
    blank: int
    """Cells that are empty."""
    blank_share: float
    training_blank_share: float
    unknown: int
    """Cells that hold a category which training did not know."""
    unknown_values: dict[str, int] = Field(default_factory=dict)
    """The commonest of those categories, with their counts."""
    out_of_range: int
    """Cells below the lowest or above the highest value of the training data."""


class Drift(Result):
    """How the data that a model answers on differs from its training data."""

    model: str
    data_fingerprint: str
    training_fingerprint: str
    items: int
    """Nodes, or in a graph task graphs."""
    training_items: int
    new_items: int
    """Those whose id the training data lacks."""
    edges: int
    training_edges: int
    columns: list[ColumnDrift]
    """The columns that have blank, unknown or out-of-range cells, the most affected first."""
    positive: str | None
    """The class to find, if there is one."""
    flagged_share: float | None
    """The share of items that are predicted as `positive`, at the default budget."""
    training_flagged_share: float | None
    predicted_shares: dict[str, float]
    """The share of items that are predicted as each class. Empty in regression."""
    training_predicted_shares: dict[str, float]
    mean_value: float | None = None
    """In regression, the mean prediction."""
    training_mean_value: float | None = None
    patterns: list[PatternDrift] = Field(default_factory=list)
    """The training data's patterns at the default budget, and then any that have emerged."""
    findings: list[str]
    """A sentence for each difference that is worth a look. Empty if there is none."""


class Threshold(Result):
    """A decision threshold, and what it flags at the model's default budget."""

    model: str
    positive: str
    """The class to find."""
    threshold: float
    """It is predicted from this probability up."""
    in_use: bool
    """Whether the model decides by this threshold."""
    alerts: int
    """How many of all items it flags."""
    items: int
    validation_items: int
    validation_alerts: int
    precision: float | None
    """The share of the flagged validation items that are positive. Null if none is flagged."""
    recall: float | None
    """The share of the positive validation items that are flagged. Null if there is none."""
    warnings: list[str] = Field(default_factory=list)
