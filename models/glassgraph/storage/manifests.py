"""What is measured of a newly trained model, and stored with it."""

import logging
from importlib.metadata import version
from typing import Any

from torch import nn

from glassgraph.analysis.examples import pick_examples
from glassgraph.analysis.held_out import held_out
from glassgraph.edges.sentences import misread
from glassgraph.explainer import Explainer
from glassgraph.metrics.performance import performance, validated_rule
from glassgraph.storage.checkpoint import Manifest
from glassgraph.storage.packing import describe

_RECORDED_LIBRARIES = ("glassgraph", "torch", "torch-geometric", "numpy")


def manifest_of(explainer: Explainer, module: nn.Module, method: str, config: dict[str, Any], seed: int) -> Manifest:
    """Score a model, and describe it. If there is a positive class, its threshold is chosen on validation.

    Args:
        explainer: The model on its training graph. It is given the rule that is chosen.
        module: Its weights.
        method: The method's name.
        config: Its settings, which include `recipe`.
        seed: What it was trained with.
    """
    graph = explainer.graph
    logits = held_out(explainer).logits(explainer.budget.default)
    threshold = None
    if graph.task.positive is not None:
        validation = graph.rows("val")
        explainer.rule = validated_rule(graph, logits[validation], graph.y[validation])
        threshold = explainer.rule.threshold
    scores = performance(logits, graph, explainer.rule)
    for warning in misread(explainer.budget, explainer.budget.default):
        logging.getLogger("glassgraph").warning("Warning: %s", warning)
        scores.warnings.insert(0, warning)
    return Manifest(
        method=method,
        config=config,
        seed=seed,
        data=describe(graph),
        budget=explainer.budget,
        scores=scores,
        threshold=threshold,
        examples=pick_examples(explainer),
        parameters=sum(weight.numel() for weight in module.parameters()),
        versions={library: version(library) for library in _RECORDED_LIBRARIES},
    )
