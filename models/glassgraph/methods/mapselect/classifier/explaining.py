"""Masked attention behind the seams of `EdgeExplainer`, with all its fast paths."""

from functools import partial

import numpy as np

from glassgraph.edges import EdgeExplainer, Extras
from glassgraph.edges.extras import EdgeMethod
from glassgraph.explainer.budgets import LARGE_EDGES, count_range, share_range
from glassgraph.graph import Graph
from glassgraph.methods.mapselect.classifier.config import AttentionConfig
from glassgraph.methods.mapselect.classifier.frozen import FrozenModel, FrozenWeights
from glassgraph.methods.mapselect.classifier.limits import also_reads
from glassgraph.methods.mapselect.classifier.module import MaskedAttention
from glassgraph.methods.mapselect.classifier.predictor import AttentionPredictor
from glassgraph.methods.mapselect.classifier.tracer import AttentionTracer
from glassgraph.methods.mapselect.classifier.whole_graph import WholeGraph
from glassgraph.schema import BudgetRange


class MapSelectExplainer(EdgeExplainer):  # type: ignore[misc]  # It only supplies the arguments.
    """The explainer of a MapSelect model or of a baseline.

    Args:
        name: The model's name.
        module: The trained module. The explainer keeps a frozen copy of it.
        graph: The graph to answer on.
    """

    def __init__(self, name: str, module: MaskedAttention, graph: Graph) -> None:
        method = _method_on(FrozenWeights(module), graph)
        super().__init__(name, graph, method.predictor, method.ranker, extras=method.extras)


def _method_on(weights: FrozenWeights, graph: Graph) -> EdgeMethod:
    model = FrozenModel(weights, graph)
    module = model.module
    whole_graph = WholeGraph(model)
    predictor = AttentionPredictor(model, whole_graph)
    reads_surroundings = module.selector.encoder is not None or model.is_open is not None
    ranker_reach = predictor.hops if reads_surroundings else 0
    extras = Extras(
        budgets=_budget_range(module.config, model),
        linked=model.linked,
        tracer=AttentionTracer(model, predictor.numpy_classifier),
        whole_graph=whole_graph,
        attention=predictor,
        saliency=predictor.saliency,
        edge_scores=model.scores,
        # A classifier that counts reads an edge whatever attention it gets, so attention is no measure of its worth.
        ranks_by_scores=bool(module.config.counting) and module.config.scope == "global" and module.selector.is_learned,
        moved=partial(_method_on, weights),
        also_reads=also_reads(module.config, bool(graph.features), bool(graph.edge_columns)),
        reads_degrees=not module.config.sealed and bool(module.inputs.num_degrees or graph.edge_columns),
        reasons_by_deletion=module.config.sealed,
        ranker_reach=None if module.selector.reads_positions else ranker_reach,
    )
    return EdgeMethod(predictor, model, extras)


def _budget_range(config: AttentionConfig, model: FrozenModel) -> BudgetRange:
    if not config.share:
        most_links = int(np.diff(model.linked.adjacency.starts).max())
        return count_range("edges per node", int(config.budget), most_links)
    steps = 100 if model.graph.num_edges <= LARGE_EDGES else 20
    if config.scope == "global":
        return share_range("share of edges", config.budget, steps)
    return share_range("share of each node's edges", config.budget, steps)
