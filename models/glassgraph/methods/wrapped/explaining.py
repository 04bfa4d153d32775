"""Putting a wrapped model's predictor and ranker into the one `EdgeExplainer`."""

from functools import partial
from statistics import fmean
from typing import Any, final

import numpy as np
from torch import Tensor

from glassgraph.edges import EdgeExplainer, PostHoc, Subgraph
from glassgraph.edges.counterfactual import FURTHER_EDGES
from glassgraph.edges.method import rationale_mask
from glassgraph.errors import InputError
from glassgraph.graph import Graph
from glassgraph.methods.wrapped import pyg_rankers
from glassgraph.methods.wrapped.config import WrapConfig
from glassgraph.methods.wrapped.module import Wrapped
from glassgraph.methods.wrapped.predictor import DeletionPredictor
from glassgraph.methods.wrapped.rankers import DeletionJudge, GrowingRanker, JudgeMaker
from glassgraph.schema import BudgetRange

RANKERS = {"deletion": "Deletion", **pyg_rankers.NAMES}
"""The rankers that have a name, with their titles."""
QUESTION = "Which edges does this model's answer rest on?"

_DEFAULT_BUDGET = 4
_STOPS = (0, 1, 2, 3, 4, 5, 6, 8, 12, 18, 27, 40)
# A sample for the curves holds this many items, or fewer if their neighbourhoods together would pass so many edges.
_LARGEST_SAMPLE = 50
_SMALLEST_SAMPLE = 10
_MOST_SAMPLED_EDGES = 300_000


@final
class WrappedRanker:
    """The `EdgeRanker` of a wrapped model, which is also `GraphBound` and `ScoresEdges`.

    Args:
        name: The model's name.
        wrapped: The model.
        predictor: The model on the graph to answer on.
        make_judge: Gives what chooses among edges.
        budgets: Those of the graph that it was wrapped with.
    """

    def __init__(
        self, name: str, wrapped: Wrapped, predictor: DeletionPredictor, make_judge: JudgeMaker, budgets: BudgetRange
    ) -> None:
        self.name = name
        self.wrapped = wrapped
        self.growing = GrowingRanker(predictor, make_judge, budgets.max)
        self.message_graph = predictor.message_graph
        self.budgets = budgets
        self.warnings = predictor.inputs.warnings
        # The two ends of a predicted edge are not joined to the node that stands for it, so no steps would find them.
        self.reach = None if predictor.message_graph.ends else 0

    def mask(self, around: Subgraph, budget: float) -> Tensor:
        return self.growing.mask(around, budget)

    def scores(self, around: Subgraph) -> Tensor:
        """The order of the edges shows only in which of them a small budget retains."""
        return rationale_mask(self, around, FURTHER_EDGES)

    def on(self, graph: Graph) -> tuple[DeletionPredictor, "WrappedRanker"]:
        original = self.growing.predictor.original
        if graph.stored is not original.stored and graph.stored.fingerprint != original.fingerprint:
            raise InputError(
                f"{self.name} was checked on the data that it was wrapped with. Wrap it again with the new data."
            )
        predictor = DeletionPredictor(self.wrapped, original, graph)
        return predictor, WrappedRanker(self.name, self.wrapped, predictor, self.growing.make_judge, self.budgets)


def explainer(name: str, wrapped: Wrapped, graph: Graph, algorithm: Any = None) -> EdgeExplainer:
    """Return the explainer of a wrapped model.

    Args:
        name: The model's name.
        wrapped: The model, which has passed the checks.
        graph: The Graph that its data was flattened to.
        algorithm: One of PyG's explainers, if the ranker has no name.
    """
    predictor = DeletionPredictor(wrapped, graph, graph)
    if algorithm is None and wrapped.config.ranker in pyg_rankers.NAMES:
        algorithm = pyg_rankers.algorithm_named(wrapped.config.ranker)
    target_spread = _target_spread(predictor)
    make_judge: JudgeMaker = partial(DeletionJudge, target_spread=target_spread)
    if algorithm is not None:
        make_judge = pyg_rankers.PygJudges(algorithm, predictor)
    ranker = WrappedRanker(name, wrapped, predictor, make_judge, _budget_range(predictor))
    # Against ground truth, the masks of a sample would miss most true edges.
    sample = _sample_size(predictor) if graph.edge_truth is None else None
    made = EdgeExplainer(name, graph, predictor, ranker, kind=PostHoc(), sample=sample)
    made.target_spread = target_spread
    return made


def default_name(config: WrapConfig) -> str:
    """Return a name such as "gcn-deletion"."""
    return f"{_class_name(config) or 'model'}-{config.ranker}".lower()


def title(config: WrapConfig) -> str:
    """Return the model's name in prose, such as "GCN (Deletion)"."""
    return f"{_class_name(config) or 'Your model'} ({RANKERS.get(config.ranker, config.ranker)})"


def limits(config: WrapConfig) -> list[str]:
    """Return sentences on what a wrapped model's explanations do not show."""
    return [
        "The rationale is found after the prediction, which read every edge. It shows edges that are enough for the "
        "verdict, or whose deletion weakens it, and others may do the same.",
        "A graph with most edges deleted is unlike those that the model was trained on, so read each score beside its "
        "random control.",
        f"The model is given the data's {', '.join(config.inputs)}.",
        "It explains by edges only, and does not say which features mattered.",
        f"Curves and the whole graph's mask join the rationales of a sample of test {config.level}s.",
    ]


def _class_name(config: WrapConfig) -> str:
    return (config.class_path or "").replace(":", ".").rpartition(".")[2]


def _target_spread(predictor: DeletionPredictor) -> float:
    """Return the standard deviation of the training targets or, in data that has none, of the predictions."""
    graph = predictor.graph
    if graph.task.has_classes:
        return 0
    values = graph.y[graph.rows("train")]
    if not len(values):
        values = predictor.full_logits[predictor.message_graph.has_prediction]
    return float(values.std(correction=0))


def _sample_size(predictor: DeletionPredictor) -> int:
    items = np.flatnonzero(predictor.message_graph.has_prediction)
    some = items[:: max(len(items) // _SMALLEST_SAMPLE, 1)]
    edges_each = fmean(predictor.message_graph.around(item, predictor.hops).num_edges for item in some.tolist())
    return int(np.clip(_MOST_SAMPLED_EDGES / max(edges_each, 1), _SMALLEST_SAMPLE, _LARGEST_SAMPLE))


def _budget_range(predictor: DeletionPredictor) -> BudgetRange:
    """The largest budget is the number of edges in the graph, or in the largest of a set."""
    message_graph = predictor.message_graph
    arcs = message_graph.arcs.edge_index
    _, one_of_each_pair = np.unique(message_graph.pair_keys(np.arange(arcs.shape[1])), return_index=True)
    most = max(predictor.graph.items.most_edges(arcs[1, one_of_each_pair]), 1)
    stops: list[float] = [*(stop for stop in _STOPS if stop < most), most]
    return BudgetRange(unit="edges", max=most, default=min(_DEFAULT_BUDGET, most), share=False, stops=stops)
