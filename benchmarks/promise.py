"""Checks that an edge model's rationales are the reason for its verdicts. Each returns a share of the given nodes."""

from statistics import fmean

import numpy as np
import torch
from torch import Tensor

from glassgraph import Model
from glassgraph.graph.change import of_edges
from glassgraph.methods.mapselect import MapSelect
from glassgraph.methods.mapselect.train.recipes import train_classifier
from glassgraph.methods.mapselect.train.trainer import Trainer
from glassgraph.runtime.progress import silent
from glassgraph.storage.packing import describe

EXTENSION_DRAWS = 10


def verdicts(model: Model, budget: float) -> Tensor:
    return model.explainer.rule.labels(model.explainer.logits(budget))


def kept_at_zero(model: Model, budget: float, nodes: Tensor) -> float:
    """The verdict is the same without any edge."""
    return float((verdicts(model, 0) == verdicts(model, budget))[nodes].float().mean())


def kept_after_deletion(model: Model, budget: float, nodes: Tensor, smallest: bool = False) -> float:
    """The verdict is the same in a graph that has the listed rationale's edges and no others."""
    graph = model.graph
    keys = (graph.edge_index[1] * graph.num_nodes + graph.edge_index[0]).numpy()
    agreements = []
    for node in nodes.tolist():
        shown = model.explain(graph.ids[node], budget, reasons=False, smallest=smallest)
        pairs = [(graph.position(edge.source), graph.position(edge.target)) for edge in shown.edges]
        if not graph.directed:
            pairs += [(target, source) for source, target in pairs]
        wanted = [target * graph.num_nodes + source for source, target in pairs]
        left = model.on(of_edges(graph, np.flatnonzero(np.isin(keys, wanted)), node))
        again = left.explain(shown.node, left.explainer.budget.max, reasons=False)
        agreements.append(again.prediction.label == shown.prediction.label)
    return fmean(agreements)


def necessity(model: Model, budget: float, nodes: Tensor) -> float:
    return fmean(model.fidelity(model.graph.ids[node], budget).necessity.value for node in nodes.tolist())


def judged_right(model: Model, budget: float, nodes: Tensor) -> float:
    """A second classifier, which was trained on random masks alone, finds the true class in these rationales.

    It could not if the selector wrote the label into its choice of edges, in a code shared with its own classifier.
    """
    graph = model.graph
    torch.manual_seed(model.manifest.seed + 1000)
    judge = MapSelect(model.module.config, describe(graph))
    trainer = Trainer(judge, graph, silent)
    train_classifier(trainer)
    judge.eval()
    batch = trainer.batches.around(nodes, exact=True)
    with torch.no_grad():
        logits = trainer.classify(batch, model.explainer.all_items.mask(budget)[batch.arcs])
    return float((logits.argmax(1) == graph.y[nodes]).float().mean())


def kept_after_extension(model: Model, budget: float, nodes: Tensor) -> float:
    """The verdict survives when a random half of the dropped edges is added back."""
    explainer = model.explainer
    mask = explainer.all_items.mask(budget)
    ends = explainer.message_graph.arcs.edge_index
    _, pair = (ends.amin(0) * model.graph.num_nodes + ends.amax(0)).unique(return_inverse=True)
    random = torch.Generator().manual_seed(0)
    shares = []
    for _ in range(EXTENSION_DRAWS):
        added = (torch.rand(len(pair), generator=random) < 0.5)[pair]
        extended = explainer.rule.labels(explainer.predictor.whole_logits(mask.maximum(added.float())))
        shares.append(float((extended == verdicts(model, budget))[nodes].float().mean()))
    return fmean(shares)


def fractional(model: Model, budget: float) -> float:
    """The share of the retained edges that are retained in part."""
    mask = model.explainer.mask(budget)
    return float(((mask > 0) & (mask < 1)).sum() / mask.count_nonzero().clamp(min=1))
