"""Masked attention as a `Predictor` and an `EdgeRanker`, for MapSelect and its baselines."""

from glassgraph.edges import EdgeExplainer, Intrinsic
from glassgraph.graph import Graph
from glassgraph.methods.mapselect.explain.frozen import FrozenModel, FrozenWeights
from glassgraph.methods.mapselect.explain.limits import also_reads, left_without_edges
from glassgraph.methods.mapselect.explain.predictor import AttentionPredictor
from glassgraph.methods.mapselect.explain.ranker import SelectorRanker
from glassgraph.methods.mapselect.nn.masked_attention import MaskedAttention


def explainer(name: str, module: MaskedAttention, graph: Graph) -> EdgeExplainer:
    """Return the explainer of a MapSelect model or of a baseline.

    Args:
        name: The model's name.
        module: The trained module. The explainer keeps a frozen copy of it.
        graph: The graph to answer on.
    """
    model = FrozenModel(FrozenWeights(module), graph)
    others = also_reads(module.config, bool(graph.features), bool(graph.edge_columns))
    kind = Intrinsic(others, left_without_edges(module, graph))
    return EdgeExplainer(name, graph, AttentionPredictor(model), SelectorRanker(model), kind=kind)
