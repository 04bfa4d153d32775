"""Why a model said what it said about one node."""

from typing import Any

from glassgraph.render import picture
from glassgraph.schema import interop
from glassgraph.schema.rationale import ExplanationFields
from glassgraph.schema.vocabulary import Result


class Explanation(ExplanationFields):
    """A prediction and its rationale."""

    def to_networkx(self) -> Any:
        """Return a DiGraph of the listed nodes and edges, with their fields as plain attributes."""
        return interop.to_networkx(self)

    def to_pyg(self, graph: Any = None) -> Any:
        """Return a `torch_geometric.explain.Explanation`.

        Args:
            graph: The model's Graph. With it, the result covers all nodes, or in a set of graphs all of the explained
                one's, and has their features, as PyG's metrics need. Without it, the result covers the listed nodes.
        """
        return interop.to_pyg(self, graph)

    def _repr_html_(self) -> str:
        return picture.to_html(self)


class Explanations(Result):
    explanations: list[Explanation]


class PathPoint(Result):
    budget: int | float
    label: str
    confidence: float | None
    """The probability of `label`."""
    full_label_probability: float | None
    """The probability of the class that is predicted with everything kept."""
    value: float | None = None
    """The predicted number, in regression."""


class BudgetPath(Result):
    """One node's prediction as the budget grows."""

    model: str
    node: str
    full_label: str
    holds_from: int | float
    """The smallest budget in `points` from which every larger one predicts `full_label`.
    In regression, a value within a tenth of the target's standard deviation of it."""
    points: list[PathPoint]
