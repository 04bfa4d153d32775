"""The interface between a trained module and the rest of the product."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from types import MappingProxyType
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from glassgraph.errors import InputError
from glassgraph.graph import Graph
from glassgraph.graph.cells import Cells
from glassgraph.graph.change import Change, within_steps
from glassgraph.graph.neighbourhood import Positions
from glassgraph.metrics.decision import MOST_PROBABLE, Verdict
from glassgraph.schema import (
    BudgetRange,
    Capability,
    Edits,
    Explanation,
    Fidelity,
    Prediction,
    figure,
)

_MOST_OF_A_GRAPH = 0.75


class Request(NamedTuple):
    """What to explain. It has been checked.

    Attributes:
        item: The position of the node or graph.
        budget: How much to keep.
        include_dropped: Whether to list the surroundings that are not in the rationale too.
        limit: The most nodes to list. None leaves it to the method.
        label: The class to explain, if not the predicted one.
        versus: The class to explain it against, if any.
        reasons: Whether to give reasons in the data's terms, and to check the rationale against random ones.
        sources: For an additive model, whether to trace the nodes that supplied the contributions.
        smallest: For an edge model, whether to prune the rationale to the fewest edges found that are as sure.
        brief: Whether only what a row of a table shows is wanted: the verdicts, the summary, and the words of the
            first reasons. Nodes, edges and features are then not listed.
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
    brief: bool = False


class CurveLogits(NamedTuple):
    """The answers for T test items at one budget.

    Attributes:
        logits: [T, C], from their rationales alone.
        controls: [K, T, C], from K random choices of the same size.
        kept: How many edges or features the budget keeps.
    """

    logits: Tensor
    controls: Tensor
    kept: int


class Quoted(NamedTuple):
    """The ids of the other items whose own answers an explanation draws on.

    Attributes:
        read: Those without which its rationale cannot be described, such as the nodes whose attention it lists.
        named: Those of which it only says what is predicted.
    """

    read: Sequence[str] = ()
    named: Sequence[str] = ()


class Explainer(ABC):
    """A frozen module on one graph. It keeps no state between calls, so threads can share it.

    Items are positions in the graph, budgets have been checked, and tensors come back on the CPU. There are I items
    and C classes. In regression C is 1, and a logit is the predicted value.

    Args:
        name: The model's name, for results and messages.
        graph: The graph that it answers on.
        budget: The budgets that it takes.

    Attributes:
        capabilities: What it can do. Nothing else decides that.
        hops: How many steps away a node can still change an item's logits, if there is such a bound.
        post_hoc: Whether rationales are searched for after the prediction, and are no part of it. Results say so.
        reads_labels: Whether the neighbours' training labels enter a prediction.
        has_prediction: [I] bool. A wrapped model may only read some nodes, whose logits then mean nothing.
        shared_logits: The results [I, C] of its passes over the whole graph, by their names in `runtime.mapped.shared`.
        rule: How logits become a class. It belongs to the training graph, so the Model sets it.
        target_spread: In regression, the standard deviation of the training targets. The Model sets it too.
    """

    capabilities: tuple[Capability, ...] = ()
    hops: int | None = None
    reads_labels: bool = False
    post_hoc: bool = False
    shared_logits: Mapping[str, Tensor] = MappingProxyType({})

    def __init__(self, name: str, graph: Graph, budget: BudgetRange) -> None:
        self.name = name
        self.graph = graph
        self.budget = budget
        self.has_prediction = np.ones(len(graph.item_ids), dtype=bool)
        self.rule = MOST_PROBABLE
        self.target_spread = 0.0

    @property
    def listed(self) -> np.ndarray:
        """[I] bool: the items of lists, exports and alerts. For a question about the future, those are of one date."""
        return self.has_prediction & ~self.graph.labelled.numpy() if self.graph.forecast else self.has_prediction

    # Capabilities

    def can(self, capability: Capability) -> bool:
        return capability in self.capabilities

    # Other graphs

    def on(self, graph: Graph) -> "Explainer":
        """Return an explainer with the same name and the same frozen weights on another graph.

        The caller has checked that the graph has the same columns, and sets `rule` and `target_spread` afterwards.
        The graph may be a small part of this one, which `graph.origin` then names, so this should cost little
        beyond a pass over `graph`.
        """
        raise InputError(f"{self.name} answers on its own graph only, so it takes no edits and no other data.")

    @property
    def reach(self) -> int | None:
        """Within how many steps of an item the graph decides its logits and its rationale, at every budget.

        Steps go along edges in either direction. A node at the rim of such a part has its true row of `graph.x` and
        its true `graph.degree`, though `graph.edge_index` lacks some of its edges. None means the whole graph.
        """
        return None

    def quoted_items(self, request: Request) -> Quoted:
        """Return the other items whose own answers `explain(request)` quotes, such as its neighbours'.

        `reach` covers one item's answer, so an explanation on a part of the graph needs these items' parts as well.
        """
        return Quoted()

    def edited(self, change: Change, items: Sequence[str]) -> "Explainer":
        """Return an explainer that answers about some items as this one would on the edited graph.

        What it says of other items may be wrong. A method whose budget is shared by the whole graph can override
        this, and update its threshold from the part before and after the change.

        Args:
            change: The edits.
            items: The ids of the items, which may be new nodes.
        """
        if self.reach is None:
            return self.on(change.whole())
        part = change.around(items, self.reach)
        # The whole graph then costs little more, and spares a second cut for the items that an explanation quotes.
        is_most = part.num_edges > _MOST_OF_A_GRAPH * self.graph.num_edges
        return self.on(change.whole() if is_most else part)

    # Verdicts

    @cached_property
    def cells(self) -> Cells:
        """Reads the graph's values as they stood in the user's tables."""
        return Cells(self.graph)

    @cached_property
    def full_logits(self) -> Tensor:
        """[I, C], with everything kept."""
        return self.logits(self.budget.max)

    @cached_property
    def predicted(self) -> np.ndarray:
        """[I], the classes with everything kept."""
        return self.rule.labels(self.full_logits).numpy()

    def verdict(self, logits: Tensor | np.ndarray) -> Verdict:
        """Return the verdict that one item's `logits` [C] stand for."""
        return Verdict(self.graph.task, self.rule, self.target_spread, torch.as_tensor(logits, device="cpu"))

    def prediction(self, logits: Tensor | np.ndarray) -> Prediction:
        """Describe one item's `logits` [C]."""
        return next(self.predictions(logits[None]))

    def predictions(self, logits: Tensor | np.ndarray) -> Iterator[Prediction]:
        """Describe each row of `logits` [n, C]."""
        # Plain Python is quickest for so few numbers.
        rows = logits.tolist()
        if not self.graph.task.has_classes:
            yield from (
                Prediction(label=figure(value), probabilities={}, logit=value, value=value) for (value,) in rows
            )
            return
        if self.rule.positive is None:
            labels = [scores.index(max(scores)) for scores in rows]
        else:
            labels = self.rule.labels(torch.as_tensor(logits, device="cpu")).tolist()

        classes = self.graph.classes
        for scores, label in zip(rows, labels, strict=True):
            highest = max(scores)
            weights = [math.exp(score - highest) for score in scores]
            total = sum(weights)
            probabilities = {name: weight / total for name, weight in zip(classes, weights, strict=True)}
            yield Prediction(label=classes[label], probabilities=probabilities, logit=scores[label])

    def nodes_read(self, item: int, budget: float) -> Positions:
        """Return the nodes whose values can enter an item's prediction, its own among them."""
        return within_steps(self.graph, np.array(self.graph.items.nodes_of(item)), self.hops or 0)

    @property
    def example_budget(self) -> float:
        """The budget at which many items are tried as examples."""
        return self.budget.default

    def explain_each(self, request: Request, items: Sequence[int]) -> Iterator[Explanation]:
        """Yield what `explain` gives for each of `items` in the place of the request's. A method may batch that."""
        return (self.explain(request._replace(item=item)) for item in items)

    def is_quick(self, item: int) -> bool:
        """Return whether the explanation takes about a millisecond at most, and so is not worth a thread."""
        return False

    @cached_property
    def curve_rows(self) -> Tensor:
        """The test items that `curve_logits` covers: all, or on a large graph a sample."""
        return self.graph.rows("test")

    # What each method supplies

    @property
    @abstractmethod
    def empty_logits(self) -> Tensor:
        """[I, C], from an empty rationale."""

    @property
    @abstractmethod
    def total(self) -> int:
        """How many things there are to keep or drop."""

    @abstractmethod
    def logits(self, budget: float) -> Tensor:
        """Return [I, C]: what the model answers at this budget."""

    @abstractmethod
    def curve_logits(self, budgets: Sequence[float]) -> Iterator[CurveLogits]:
        """Answer for the `curve_rows` at each budget in turn."""

    @abstractmethod
    def path_logits(self, item: int, budgets: Sequence[float]) -> Tensor:
        """Return [len(budgets), C]: one item's logits from its rationale alone."""

    @abstractmethod
    def explain(self, request: Request) -> Explanation:
        """Return one item's prediction and rationale. The Model adds the fingerprints."""

    @abstractmethod
    def fidelity(self, request: Request) -> Fidelity:
        """Return the scores of the rationale that `explain(request)` gives, each beside its control."""

    @abstractmethod
    def counterfactual(self, item: int, budget: float, most: int) -> Edits | None:
        """Search for at most `most` edits that should give a node another label. The caller tries them."""

    @abstractmethod
    def feature_weights(self, items: Tensor, label: int, budget: float) -> dict[str, float]:
        """Return how far each feature speaks for a class, on average over `items` [n]."""
