"""The interface between a trained module and the rest of the product."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import cached_property

from torch import Tensor

from glassgraph.data import Graph
from glassgraph.schema import BudgetRange, Explanation, Fidelity, Prediction


class Explainer(ABC):
    """A frozen module on one graph. It keeps no state between calls, so threads can share it.

    Items are positions in the graph, budgets have been checked, and tensors come back on the CPU.
    """

    def __init__(self, name: str, graph: Graph, budget: BudgetRange) -> None:
        self.name, self.graph, self.budget = name, graph, budget

    @cached_property
    def full_logits(self) -> Tensor:
        """[I, C], with everything kept."""
        return self.logits(self.budget.max)

    @cached_property
    def empty_logits(self) -> Tensor:
        """[I, C], at budget 0."""
        return self.logits(0)

    def prediction(self, logits: Tensor) -> Prediction:
        """From one item's logits [C]."""
        best, classes = int(logits.argmax()), self.graph.classes
        probabilities = dict(zip(classes, logits.double().softmax(0).tolist(), strict=True))
        return Prediction(label=classes[best], probabilities=probabilities, logit=float(logits[best]))

    @property
    @abstractmethod
    def total(self) -> int:
        """How many things there are to keep or drop."""

    @abstractmethod
    def kept(self, budget: float) -> int:
        """How many of them a budget keeps."""

    @abstractmethod
    def logits(self, budget: float) -> Tensor:
        """[I, C]."""

    @abstractmethod
    def random_logits(self, budget: float) -> Tensor:
        """[K, I, C], under K seeded random choices of the size that the budget keeps."""

    @abstractmethod
    def path_logits(self, item: int, budgets: Sequence[float]) -> Tensor:
        """[len(budgets), C] for one item."""

    @abstractmethod
    def explain(self, item: int, budget: float, include_dropped: bool, limit: int) -> Explanation:
        """With at most `limit` nodes listed."""

    @abstractmethod
    def fidelity(self, item: int, budget: float) -> Fidelity:
        """One item's scores beside their controls."""


class EdgeExplainer(Explainer):
    """For a method that keeps some edges and attends to them."""

    @property
    def total(self) -> int:
        return self.graph.num_edges

    def kept(self, budget: float) -> int:
        return int(self.mask(budget).count_nonzero())

    @abstractmethod
    def mask(self, budget: float) -> Tensor:
        """[E]."""

    @abstractmethod
    def attention(self, budget: float) -> Tensor:
        """[layers, E], averaged over the heads."""
