"""Results that set classes, rationales and methods beside each other."""

from typing import Literal

from glassgraph.schema.explanation import Explanation
from glassgraph.schema.vocabulary import Result, Split


class WeightedFeature(Result):
    name: str
    weight: float


class ClassProfile(Result):
    """Of the items that are predicted as this class."""

    name: str
    predicted: int
    retained_from: dict[str, float] | None
    """The share of their retained edges that comes from each predicted class. Null for an additive model."""
    all_from: dict[str, float] | None
    """The same over all their edges."""
    features: list[WeightedFeature]
    """Those that speak most for the class, on average over a sample."""


class ClassSummary(Result):
    model: str
    budget: int | float
    split: Split | None
    confusion: list[list[int]]
    """A row for each true class and a column for each predicted one, with everything kept, as in the node list."""
    budget_confusion: list[list[int]] | None = None
    """The same matrix for the predictions at `budget`."""
    feature_measure: Literal["contribution", "gradient × input"]
    """A contribution is exact. The other is only a first-order estimate."""
    classes: list[ClassProfile]


class Overlap(Result):
    first: int
    second: int
    shared: int

    @property
    def share(self) -> float | None:
        """Of all that either holds."""
        either = self.first + self.second - self.shared
        return self.shared / either if either else None


def rationale_nodes(shown: Explanation) -> set[str]:
    return {node.id for node in shown.nodes if node.in_rationale and (shown.graph or node.id != shown.node)}


def overlap(first: Explanation, second: Explanation) -> tuple[Overlap, Overlap | None]:
    """Of two rationales' listed nodes, and of their edges if both models choose edges."""
    nodes = rationale_nodes(first), rationale_nodes(second)
    edges = [{(e.source, e.target) for e in shown.edges if e.in_rationale} for shown in (first, second)]
    counts = [Overlap(first=len(one), second=len(two), shared=len(one & two)) for one, two in (nodes, edges)]
    return counts[0], None if first.explains or second.explains else counts[1]


class TradeOff(Result):
    """One method at one sparsity setting: means over its seeds and folds."""

    data: str
    label: str
    scope: Literal["local", "global"] | None
    setting: str | None
    """The setting that was varied, if not only the budget, with its `level`."""
    level: float | str | None
    budget: float | None
    runs: int
    accuracy: float | None
    accuracy_deviation: float | None
    majority_accuracy: float | None
    requested_removed: float | None
    edges_removed: float | None
    rdt_fidelity: float | None
    entropy: float | None
    auc: float | None
    edge_accuracy: float | None


class TradeOffs(Result):
    points: list[TradeOff]
