"""Results that set classes, rationales and methods beside each other."""

from collections.abc import Set
from typing import Literal

from glassgraph.schema.explanation import Explanation
from glassgraph.schema.rationale import ExplainedNode
from glassgraph.schema.vocabulary import Result, Split

# A node that supplied no more than this share of the contributions may owe it to the rounding of float32 sums.
_NOISE_SHARE = 1e-5


class WeightedFeature(Result):
    name: str
    weight: float


class ClassProfile(Result):
    """Of the items that are predicted as this class at the summary's budget."""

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
    """A row for each true class and a column for each predicted one, at `budget`, as in the node list."""
    budget_confusion: list[list[int]] | None = None
    """The same as `confusion`."""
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
    """Return the ids of a rationale's listed nodes, without the explained one and without rounding noise."""
    members = {node.id for node in shown.nodes if node.in_rationale and not _is_noise(node)}
    if shown.graph is None:
        members.discard(shown.node)
    return members


def rationale_edges(shown: Explanation, as_pairs: bool = False) -> set[tuple[str, str]]:
    """Return the ends of a rationale's listed edges. With `as_pairs`, an edge's two directions count as one."""
    edges = {(edge.source, edge.target) for edge in shown.edges if edge.in_rationale}
    if as_pairs:
        return {(min(ends), max(ends)) for ends in edges}
    return edges


def overlap(first: Explanation, second: Explanation, as_pairs: bool = False) -> tuple[Overlap, Overlap | None]:
    """Count what two rationales have in common: their listed nodes, and their edges if both models choose edges.

    Args:
        first: An explanation.
        second: One of the same item.
        as_pairs: Whether the two directions of an edge count as one.
    """
    nodes = _overlap(rationale_nodes(first), rationale_nodes(second))
    if first.explains or second.explains:
        return nodes, None
    return nodes, _overlap(rationale_edges(first, as_pairs), rationale_edges(second, as_pairs))


def _is_noise(node: ExplainedNode) -> bool:
    return node.contribution is not None and node.importance <= _NOISE_SHARE


def _overlap(first: Set[object], second: Set[object]) -> Overlap:
    return Overlap(first=len(first), second=len(second), shared=len(first & second))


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
