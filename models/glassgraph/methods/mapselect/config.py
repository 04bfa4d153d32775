"""MapSelect's settings, and their defaults for a given graph."""

from collections.abc import Mapping
from typing import Any, Literal

import torch
from pydantic import Field

from glassgraph.explainer.budgets import LARGE_EDGES
from glassgraph.graph import Graph
from glassgraph.methods.mapselect.nn.config import AttentionConfig, Scope
from glassgraph.methods.traits import is_bag_of_words, is_lopsided, needs_robust_scaling

Settings = dict[str, Any]

# Sampling costs a few points of accuracy on a dense graph, so it starts only where whole steps get too slow.
_SAMPLED_ABOVE = 400_000
_MANY_COLUMNS = 100
_MANY_LABELS = 1000
_PAPER_ON_STRUCTURE = {"heads": 1, "width": 20, "dropout": 0.1, "weight_decay": 1e-3, "epochs": 1000, "patience": 300}


class MapSelectConfig(AttentionConfig):
    """Every setting of MapSelect. `defaults` says which of them follow the graph and the recipe."""

    recipe: Literal["sealed", "staged", "paper"] = "sealed"
    selector_epochs: int = Field(150, ge=1, description="Training steps of the selector, per restart.")
    selector_learning_rate: float = Field(0.01, gt=0)
    restarts: int = Field(8, ge=1, description="Selectors trained; the one with the lowest loss is kept.")
    sharpen: float = Field(1.0, gt=0, description="Factor on the full-graph logits that the selector imitates.")


def defaults(scope: Scope, graph: Graph, given: Mapping[str, Any]) -> Settings:
    """Choose the settings that suit a graph.

    Args:
        scope: Whether the budget is for each node or for the whole graph.
        graph: The training graph.
        given: The settings that the user chose, already parsed. Some defaults follow from them.
    """
    recipe = given.get("recipe", "sealed")
    chosen: Settings = {
        "scope": scope,
        "reads_degrees": recipe != "sealed",
        "hard_mask": recipe == "sealed",
        "standard_scores": recipe != "paper",
        "budget": _usual_budget(scope, graph, bool(given.get("relative"))),
        "choose_budget": recipe == "sealed" and "budget" not in given,
        "structure": graph.featureless,
        "both_ways": graph.directed,
        "robust": needs_robust_scaling(graph),
        "balance": 1.0 if is_lopsided(graph) else 0.0,
    }
    if recipe == "paper":
        return chosen | _PAPER_ON_STRUCTURE if graph.featureless else chosen

    has_few_columns = not is_bag_of_words(graph) and (len(graph.features) < _MANY_COLUMNS or graph.reading is not None)
    if graph.featureless:
        chosen |= _for_structure_alone(recipe)
        if recipe == "sealed" and len(graph.classes) == 2:
            # Either class could be explained by the absence of the other. By custom the second is the one to find.
            chosen["background"] = next(name for name in graph.classes if name != graph.positive)
    elif has_few_columns:
        chosen |= _for_few_columns(graph)
    else:
        chosen |= _for_many_columns(graph, scope)

    if graph.num_edges > _SAMPLED_ABOVE:
        chosen |= {"batch_size": 512, "selector_epochs": 300, "restarts": min(chosen["restarts"], 2)}
    if graph.num_edges > LARGE_EDGES:
        # The selector's projection is in float64, for every node at once.
        chosen |= {"selector_width": 16, "epochs": 1000, "patience": 300}
    if chosen["balance"] and has_few_columns:
        chosen |= {"batch_size": 192, "fanout": 20, "lasso": 1e-2, "epochs": 500, "patience": 500}
        chosen |= {"sharpen": 1.0, "restarts": 1, "selector_epochs": 400}
    if "batch_size" in chosen:
        # A sampled step is noisier.
        chosen["selector_learning_rate"] = 0.01
    return chosen


def _usual_budget(scope: Scope, graph: Graph, relative: bool) -> float:
    if scope == "global":
        return 0.25
    if relative:
        return 0.5
    # In a user's directed tables, a node's edges in and out share its budget.
    return 4 if graph.directed and graph.reading else 2


def _for_structure_alone(recipe: str) -> Settings:
    shared = {"heads": 4, "dropout": 0.0, "root": True, "epochs": 1000, "patience": 1000, "weight_decay": 1e-4}
    if recipe == "sealed":
        selector = {"restarts": 3, "selector_width": 32, "selector_epochs": 110, "selector_learning_rate": 0.015}
        return shared | {"width": 8, "muon": True, "epochs": 300} | selector
    return shared | {"width": 16, "restarts": 8}


def _for_few_columns(graph: Graph) -> Settings:
    """Each column matters, so that dropping 60% of them would leave nothing to learn from. Degrees help too."""
    classifier = {"heads": 4, "width": 16, "dropout": 0.1, "root": True, "structure": True, "epochs": 400}
    return classifier | _selector_settings(graph, restarts=3, most_steps=300, rate=0.02)


def _for_many_columns(graph: Graph, scope: Scope) -> Settings:
    # The fewer labels there are for so many columns, the more the weights must be held back.
    weight_decay = min(max(0.7 / len(graph.rows("train")), 5e-4), 5e-3)
    classifier = {"root": homophily(graph) < 0.4, "weight_decay": weight_decay, "epochs": 400}
    if len(graph.rows("train")) < _MANY_LABELS and graph.num_edges <= _SAMPLED_ABOVE:
        classifier |= {"epochs": 150, "patience": 60, "learning_rate": 0.015}
    # Restarts all end alike here. Scores that are compared across the whole graph take longer to learn.
    steps, rate = (200, 0.015) if scope == "local" else (300, 0.025)
    return classifier | _selector_settings(graph, restarts=1, most_steps=steps, rate=rate)


def _selector_settings(graph: Graph, restarts: int, most_steps: int, rate: float) -> Settings:
    """A larger graph gets fewer steps."""
    steps = min(max(20_000_000 // max(graph.num_edges, 1), 150), most_steps)
    effort = {"restarts": restarts, "selector_epochs": max(steps // restarts, 100), "selector_learning_rate": rate}
    return effort | {"sharpen": 10.0, "selector_width": 64}


def homophily(graph: Graph) -> float:
    """Return how much more often than by chance an edge joins one class: 0 at chance, and 1 if it always does.

    Test labels are not read. A numeric target gives 0.
    """
    if not graph.task.has_classes:
        return 0.0
    known = torch.cat([graph.rows("train"), graph.rows("val")])
    labels = torch.full_like(graph.y, -1).index_copy_(0, known, graph.y[known])
    ends = labels[graph.edge_index]
    ends = ends[:, (ends >= 0).all(0)]
    if not ends.numel():
        return 0.0
    by_chance = float((ends.flatten().bincount() / ends.numel()).square().sum())
    observed = float((ends[0] == ends[1]).float().mean())
    return (observed - by_chance) / max(1 - by_chance, 1e-9)
