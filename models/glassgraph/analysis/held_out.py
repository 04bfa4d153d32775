"""The model as it is scored, which for links is not quite as it answers."""

from glassgraph.explainer import Explainer


def held_out(explainer: Explainer) -> Explainer:
    """Return the same model on `Graph.held_out`. Whatever compares verdicts with labels for a score asks this one."""
    graph = explainer.graph
    if graph.held_out is graph:
        return explainer
    scored = explainer.on(graph.held_out)
    scored.rule = explainer.rule
    return scored
