"""The interface between a trained module and the rest of the product."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any, NamedTuple, cast

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from glassgraph.data import Graph
from glassgraph.data.core.cells import Cells
from glassgraph.errors import InputError
from glassgraph.metrics.decision import MOST_PROBABLE
from glassgraph.schema import (
    BudgetRange,
    Capability,
    Edits,
    Explanation,
    Fidelity,
    FilterInfo,
    Prediction,
    ShapeFunction,
    Sources,
    figure,
)


class Request(NamedTuple):
    """What to explain, checked.

    Attributes:
        limit: the most nodes to list; None leaves it to the method.
        label: the class to explain, if not the predicted one. With `versus`, it is explained against that class.
        reasons: whether to give reasons in the data's terms, and to check the rationale against random ones.
        sources: for an additive model, whether to trace the nodes that supplied the contributions.
        smallest: for an edge model, whether to prune the rationale to the fewest edges found that keep the verdict.
    """

    item: int
    budget: float
    include_dropped: bool = False
    limit: int | None = None
    label: int | None = None
    versus: int | None = None
    reasons: bool = False
    sources: bool = True
    smallest: bool = False


class Tested(NamedTuple):
    """The test items' logits [T, C] from their rationales alone, and [K, T, C] from K random choices."""

    logits: Tensor
    controls: Tensor
    kept: int


class Explainer(ABC):
    """A frozen module on one graph. It keeps no state between calls, so threads can share it.

    Items are positions in the graph, budgets have been checked, and tensors come back on the CPU.
    In regression C is 1, and a logit is the predicted value.

    Attributes:
        rule: how logits become a class. `target_spread` is, in regression, the training targets' deviation.
            Both belong to the training graph, so the Model sets them before anything is asked.
    """

    capabilities: tuple[Capability, ...] = ()

    def __init__(self, name: str, graph: Graph, budget: BudgetRange) -> None:
        self.name, self.graph, self.budget = name, graph, budget
        self.rule, self.target_spread = MOST_PROBABLE, 0.0

    def can(self, capability: Capability) -> bool:
        return capability in self.capabilities

    def by_edges(self) -> "ExplainsByEdges":
        """Return this explainer as one that keeps edges, or refuse if it does not declare that."""
        if not self.can("edges"):
            raise InputError(f"{self.name} uses every edge, so it has no mask or attention. Ask for an explanation.")
        return cast(ExplainsByEdges, self)

    def additive(self) -> "AdditiveExplainer":
        """Return this explainer as one that has a curve per feature, or refuse if it does not declare that."""
        if not self.can("shape-functions"):
            raise InputError(
                f"{self.name} explains by edges, so it has no curves and no contributions to a class. "
                "Train an additive model, such as gnamrff, for those."
            )
        return cast(AdditiveExplainer, self)

    def on(self, graph: Graph) -> "Explainer":
        """Return an explainer with the same name and the same frozen weights on another graph.

        The caller has checked that the graph has the same columns, and sets `rule` and `target_spread` afterwards.
        """
        raise InputError(f"{self.name} answers on its own graph only, so it takes no edits and no other data.")

    @cached_property
    def cells(self) -> Cells:
        return Cells(self.graph)

    @cached_property
    def predicted(self) -> np.ndarray:
        """[I]: the classes, with everything kept."""
        return self.rule.labels(self.full_logits).numpy()

    @cached_property
    def id_type(self) -> pd.CategoricalDtype:
        return pd.CategoricalDtype(list(self.graph.ids))

    def outcome(self, item: int) -> str:
        """The class or the value that is predicted with everything kept."""
        classes = self.graph.classes
        return classes[self.predicted[item]] if classes else figure(float(self.full_logits[item, 0]))

    @cached_property
    def full_logits(self) -> Tensor:
        """[I, C], with everything kept."""
        return self.logits(self.budget.max)

    @property
    @abstractmethod
    def empty_logits(self) -> Tensor:
        """[I, C], from an empty rationale."""

    def prediction(self, logits: Tensor | np.ndarray) -> Prediction:
        """From one item's logits [C]. In plain Python, which is quickest for so few numbers."""
        scores, classes = logits.tolist(), self.graph.classes
        highest = max(scores)
        if not classes:
            return Prediction(label=figure(highest), probabilities={}, logit=highest, value=highest)
        weights = [math.exp(score - highest) for score in scores]
        total = sum(weights)
        best = (
            scores.index(highest)
            if self.rule.positive is None
            else int(self.rule.labels(torch.as_tensor(logits, device="cpu")))
        )
        probabilities = {name: weight / total for name, weight in zip(classes, weights, strict=True)}
        return Prediction(label=classes[best], probabilities=probabilities, logit=scores[best])

    def is_quick(self, item: int) -> bool:
        """Whether the explanation takes about a millisecond at most, and so is not worth a thread."""
        return False

    @cached_property
    def curve_rows(self) -> Tensor:
        """The test items that `tested` covers: all, or on a large graph a sample."""
        return self.graph.rows("test")

    @property
    @abstractmethod
    def total(self) -> int:
        """How many things there are to keep or drop."""

    @abstractmethod
    def logits(self, budget: float) -> Tensor:
        """[I, C]: what the model answers at this budget."""

    @abstractmethod
    def tested(self, budgets: Sequence[float]) -> Iterator[Tested]:
        """For each budget in turn."""

    @abstractmethod
    def path_logits(self, item: int, budgets: Sequence[float]) -> Tensor:
        """[len(budgets), C] for one item, from its rationale alone."""

    @abstractmethod
    def explain(self, request: Request) -> Explanation: ...

    @abstractmethod
    def fidelity(self, item: int, budget: float) -> Fidelity:
        """One item's scores beside their controls."""

    @abstractmethod
    def counterfactual(self, item: int, budget: float, most: int) -> Edits | None:
        """At most `most` edits that should give a node another label."""

    @abstractmethod
    def feature_weights(self, items: Tensor, label: int, budget: float) -> dict[str, float]:
        """How far each feature speaks for a class, on average over `items`."""


class ExplainsByEdges(Explainer):
    """For a method that keeps some edges. The budget changes what it answers."""

    capabilities: tuple[Capability, ...] = ("edges", "attention")
    hops: int = 2

    @property
    def total(self) -> int:
        return self.graph.num_edges

    def tested(self, budgets: Sequence[float]) -> Iterator[Tested]:
        rows = self.graph.rows("test")
        for budget in budgets:
            kept = int(self.mask(budget).count_nonzero())
            yield Tested(self.logits(budget)[rows], self.random_logits(budget)[:, rows], kept)

    @abstractmethod
    def random_logits(self, budget: float) -> Tensor:
        """[K, I, C], under K seeded random choices of as many edges."""

    @abstractmethod
    def mask(self, budget: float) -> Tensor:
        """[E]."""

    @abstractmethod
    def importances(self, budget: float) -> tuple[Tensor, Any]:
        """All logits [N, C], and all node-level explanations as a SciPy CSR matrix with a row for each node."""

    @abstractmethod
    def retained(self, budget: float) -> Tensor:
        """[2, kept]: the nodes that send evidence, and those that read it."""

    @abstractmethod
    def ways(self, budget: float) -> list[Tensor]:
        """The mask [E] forward along the edges, and backward if evidence flows that way too."""

    @abstractmethod
    def attention(self, budget: float) -> Tensor:
        """[layers, E], averaged over the heads. It is asked only of an explainer that declares "attention"."""

    def edge_importance(self, budget: float) -> Tensor:
        """[E]: the edge-level explanation, which is the attention if there is any, and otherwise the mask."""
        if self.can("attention"):
            return self.attention(budget).mean(0)
        return self.mask(budget)


class AdditiveExplainer(Explainer):
    """For a method that adds up a curve per feature. The budget limits the rationale, and not the answer."""

    capabilities: tuple[Capability, ...] = ("shape-functions",)

    @property
    @abstractmethod
    def features(self) -> Sequence[str]:
        """The graph's features, and any that the model derives."""

    @property
    def total(self) -> int:
        return len(self.features)

    @property
    @abstractmethod
    def importance(self) -> Tensor:
        """[D, C]: the mean absolute contribution."""

    @property
    @abstractmethod
    def filter(self) -> FilterInfo: ...

    @abstractmethod
    def shape_function(self, feature: int) -> ShapeFunction: ...

    @abstractmethod
    def sources(self, request: Request, feature: int | None) -> Sources:
        """Of one feature, or else of the rationale's."""
