"""What a model is, and what it can do."""

from typing import Any, Literal, cast

from pydantic import Field

from glassgraph.schema.items import ITEM_KINDS, PAIR_KINDS, ItemKind
from glassgraph.schema.molecules import Chemistry
from glassgraph.schema.monitoring import Snapshot
from glassgraph.schema.pairs import Pairing
from glassgraph.schema.reading import EdgeColumn, Reading
from glassgraph.schema.scoreboard import Candidate
from glassgraph.schema.scores import Performance
from glassgraph.schema.vocabulary import SCORE_TITLES, Result, ScoreName, Task, Unit

Capability = Literal["edges", "attention", "shape-functions"]
BudgetUnit = Literal["edges per node", "share of each node's edges", "share of edges", "edges", "features"]


class BudgetRange(Result):
    unit: BudgetUnit
    min: int = 0
    max: int
    """The budget that keeps everything. A count above it is accepted, and keeps everything too."""
    default: int | float
    share: bool
    """True for a share from 0 to 1, false for a whole number."""
    stops: list[int | float]
    """The budgets that curves are measured at."""
    misread: list[int | float] = Field(default_factory=list)
    """The stops at which, in training, an independent judge read the rationales otherwise than the model."""

    def is_misread(self, budget: float) -> bool:
        """Return whether the judge failed at a budget, or at the stop that is nearest to it."""
        if not self.misread:
            return False
        return min([*self.stops, *self.misread], key=lambda stop: abs(stop - budget)) in self.misread


class DataInfo(Result):
    """The graph that a model was trained on."""

    name: str
    task: Task
    target: str
    """The name of what is predicted."""
    nodes: int
    edges: int
    """Directed edges: an undirected one counts twice."""
    graphs: int | None = None
    """In a graph task, how many there are."""
    directed: bool
    classes: list[str]
    features: list[str]
    ground_truth: bool
    """Whether edges are marked as right explanations."""
    fingerprint: str
    catalogue: str | None
    """The public data set to load; null if the checkpoint carries its graph."""
    fold: int
    reading: Reading | None = None
    """For a user's tables: the columns' roles, and the encoders."""
    edge_columns: list[EdgeColumn] = Field(default_factory=list)
    positive: str | None = None
    """The class to find, if there is one."""
    chemistry: Chemistry | None = None
    """For molecules: what a SMILES is converted to."""
    warnings: list[str]

    @property
    def unit(self) -> Unit:
        """What is predicted and explained."""
        return cast(Unit, self.task.partition("-")[0])

    @property
    def pairing(self) -> Pairing | None:
        """The network behind the items, if they are pairs of nodes."""
        return self.reading.pairs if self.reading else None

    @property
    def has_arrows(self) -> bool:
        """Whether the edges that are drawn and edited have a direction. For pairs, they are the network's."""
        return (self.pairing or self).directed

    @property
    def items(self) -> ItemKind:
        """What is predicted, as the pages name and draw it."""
        if self.pairing:
            return PAIR_KINDS[self.pairing.kind]
        if self.chemistry:
            return ITEM_KINDS["molecule"]
        return ITEM_KINDS["row" if self.unit == "node" and not self.edges else self.unit]

    @property
    def items_are_nodes(self) -> bool:
        """False in a set of graphs, where a whole graph gets a prediction. A pair is a row, as a node is."""
        return self.unit != "graph"

    @property
    def has_classes(self) -> bool:
        """False where a number is predicted."""
        return self.task.endswith("classification")

    @property
    def outputs(self) -> list[str]:
        """The names of what the model scores: the classes, or the numeric target."""
        return self.classes if self.has_classes else [self.target]

    @property
    def score_name(self) -> ScoreName:
        """The field of `Performance` that models of this data are compared by."""
        if not self.has_classes:
            return "r2"
        return "accuracy" if self.positive is None else "pr_auc"

    @property
    def score_title(self) -> str:
        """That score's name in a sentence."""
        return SCORE_TITLES[self.score_name]


class Example(Result):
    """A view worth a first look."""

    title: str
    node: str
    budget: int | float


class ModelSummary(Result):
    name: str
    status: Literal["ready", "needs-data", "damaged"]
    problem: str | None = None
    """Why the model is not ready, and what to do."""
    own: bool = False
    """Whether it lies in the service's own folder, and so can be deleted."""
    method: str | None = None
    dataset: str | None = None
    """The name of the data that it was trained on."""
    title: str | None = None
    """The method's name in prose."""
    recipe: str | None = None
    question: str | None = None
    """What this kind of model answers."""
    capabilities: list[Capability] = Field(default_factory=list)
    examples: list[Example] = Field(default_factory=list)


class Models(Result):
    models: list[ModelSummary]


class ModelInfo(ModelSummary):
    data: DataInfo
    budget: BudgetRange
    scores: Performance
    """At the default budget."""
    threshold: float | None = None
    """The positive class is predicted from this probability up. It was chosen on the validation part."""
    candidates: list[Candidate] = Field(default_factory=list)
    """If `auto` chose this model, the methods that it tried."""
    limits: list[str]
    """What this model's explanations do not show."""
    config: dict[str, Any]
    seed: int
    parameters: int
    versions: dict[str, str]
    """Of the libraries that trained it."""
    fingerprint: str
    """A SHA-256 of the weights."""
    data_fingerprint: str | None = None
    """A SHA-256 of the data that it answers on. It differs from that of `data` on a newer snapshot."""
    snapshot: Snapshot | None = None
    """The newer data that a service has given it, if any."""
    hops: int | None = None
    """How many steps away a node can still change a prediction, if there is such a bound."""
    post_hoc: bool = False
    """Whether rationales are searched for after the prediction, as they are for a model that was wrapped."""
    device: str

    @property
    def flagged(self) -> str | None:
        """The class that `threshold` is for: the one to find, or else the rarer of two."""
        return self.data.positive or self.scores.positive

    @property
    def has_counterfactuals(self) -> bool:
        """Whether a change can be searched for. That takes classes, and edges to remove or a node's values to set."""
        return self.data.has_classes and (self.data.items_are_nodes or "edges" in self.capabilities)

    @property
    def budget_changes_predictions(self) -> bool:
        """Whether the model predicts from its rationale. Otherwise a budget only limits what is shown."""
        return "edges" in self.capabilities and not self.post_hoc

    @property
    def ties_directions(self) -> bool:
        """Whether the two directions of an edge are kept or dropped together, and so count as one."""
        return self.post_hoc and not self.data.directed


class Health(Result):
    status: Literal["ok"] = "ok"


class Readiness(Health):
    device: str
    models: int
    """Models that can answer now."""
    damaged: int = 0
    needing_data: int = 0
    loaded: int = 0
    """Models that this worker holds in memory."""
