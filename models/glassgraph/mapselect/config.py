"""MapSelect's settings, and their defaults for a given graph."""

from collections.abc import Mapping
from typing import Any, Literal, Self

import torch
from pydantic import BaseModel, ConfigDict, Field, model_validator

from glassgraph.data import Graph
from glassgraph.explainer.budgets import LARGE_EDGES
from glassgraph.explainer.traits import is_bag_of_words, is_lopsided, needs_taming

Scope = Literal["local", "global"]
# Sampling costs a few points of accuracy on a dense graph, so it starts only where whole steps get too slow.
_SAMPLED_ABOVE = 400_000


class AttentionConfig(BaseModel):
    """The settings that MapSelect shares with its baselines."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    scope: Scope = Field(description="A budget per node (local) or for the whole graph (global).")
    recipe: str
    budget: float = Field(ge=0, description="The default budget; `paper` also trains at it.")
    relative: bool = Field(False, description="For a local budget: a share of each node's edges, not a count.")
    heads: int = Field(8, ge=1, le=64, description="Attention heads in the first layer.")
    width: int = Field(8, ge=1, le=1024, description="Channels per head.")
    epochs: int = Field(200, ge=1, description="Training steps of the classifier.")
    patience: int = Field(100, ge=1, description="Stop after this many steps without a better validation score.")
    learning_rate: float = Field(0.01, gt=0)
    weight_decay: float = Field(5e-4, ge=0)
    dropout: float = Field(0.6, ge=0, lt=1)
    root: bool = Field(False, description="A skip weight from each node to itself, in both layers.")
    structure: bool = Field(False, description="Give the model each node's degree as features.")
    selector_width: int = Field(16, ge=1, le=1024)
    both_ways: bool = Field(False, description="On a directed graph: evidence also flows against an edge.")
    robust: bool = Field(False, description="Draw in heavy tails, and hold new values within the known range.")
    balance: float = Field(0, ge=0, le=1, description="Class weights: 0 for none, 1 for classes of equal weight.")
    lasso: float = Field(0, ge=0, description="A penalty that switches off the inputs that say little.")
    batch_size: int = Field(0, ge=0, description="Nodes in a step, with sampled neighbours. 0 takes all, exactly.")
    fanout: int = Field(10, ge=1, description="With `batch_size`: the most edges that are sampled for a node.")
    keep_self_loops: bool = Field(True, description="If false, self-loops compete for the budget.")

    @property
    def share(self) -> bool:
        """Whether the budget is a share of edges, and not a count."""
        return self.scope == "global" or self.relative

    @model_validator(mode="after")
    def _budget_fits_its_unit(self) -> Self:
        if self.share and self.budget > 1:
            raise ValueError("budget is a share of the edges here, so it must lie between 0 and 1")
        if not self.share and not float(self.budget).is_integer():
            raise ValueError("budget is a whole number of edges per node; for a share, set relative=true")
        return self


class MapSelectConfig(AttentionConfig):
    """Every setting of MapSelect. `defaults` says which of them follow the graph and the recipe."""

    recipe: Literal["staged", "paper"] = "staged"
    selector_epochs: int = Field(150, ge=1, description="Training steps of the selector, per restart.")
    selector_learning_rate: float = Field(0.01, gt=0)
    restarts: int = Field(8, ge=1, description="Selectors trained; the one with the lowest loss is kept.")
    sharpen: float = Field(1.0, gt=0, description="Factor on the full-graph logits that the selector imitates.")


def defaults(scope: Scope, graph: Graph, given: Mapping[str, Any]) -> dict[str, Any]:
    """Settings that suit this graph, for those that the user has not `given`."""
    relative = str(given.get("relative")).lower() in ("true", "1", "yes", "on")
    chosen: dict[str, Any] = {
        "scope": scope,
        "budget": 0.25 if scope == "global" else 0.5 if relative else 4 if graph.directed and graph.reading else 2,
        "structure": graph.featureless,
        "both_ways": graph.directed,
        "robust": needs_taming(graph),
        "balance": 1.0 if is_lopsided(graph) else 0.0,
    }
    if given.get("recipe") == "paper":
        table_2 = {"heads": 1, "width": 20, "dropout": 0.1, "weight_decay": 1e-3, "epochs": 1000, "patience": 300}
        return chosen | (table_2 if graph.featureless else {})
    few = not is_bag_of_words(graph) and (len(graph.features) < 100 or graph.reading is not None)
    if graph.featureless or few:
        # With few columns each one matters: dropping 60% of them leaves nothing to learn from. Degrees help too.
        chosen |= {
            "heads": 4,
            "width": 16,
            "dropout": 0.0 if graph.featureless else 0.1,
            "root": True,
            "structure": True,
        }
        chosen |= {"epochs": 1000, "patience": 1000, "weight_decay": 1e-4} if graph.featureless else {"epochs": 400}
    else:
        # The fewer labels there are for so many columns, the more the weights must be held back.
        decay = min(max(0.7 / len(graph.rows("train")), 5e-4), 5e-3)
        chosen |= {"root": homophily(graph) < 0.4, "weight_decay": decay, "epochs": 400}
    if not graph.featureless:
        # With many columns, restarts all end alike and one long run does better. Large graphs get fewer steps.
        restarts = 3 if few else 1
        steps = min(max(20_000_000 // max(graph.num_edges, 1), 150), 600) // restarts
        chosen |= {"sharpen": 10.0, "restarts": restarts, "selector_width": 64, "selector_epochs": max(steps, 100)}
    if graph.num_edges > _SAMPLED_ABOVE:
        chosen |= {"batch_size": 512, "selector_epochs": 300, "restarts": min(chosen.get("restarts", 4), 2)}
    if graph.num_edges > LARGE_EDGES:
        # The selector's projection is in float64, for every node at once.
        chosen |= {"selector_width": 16, "epochs": 1000, "patience": 300}
    if chosen["balance"] and few:
        chosen |= {"batch_size": 192, "fanout": 20, "lasso": 1e-2, "epochs": 500, "patience": 500}
        chosen |= {"sharpen": 1.0, "restarts": 1, "selector_epochs": 400}
    return chosen


def homophily(graph: Graph) -> float:
    """How much more often than chance an edge joins one class: 0 at chance, 1 always. Test labels are not read."""
    known = torch.cat([graph.rows("train"), graph.rows("val")])
    labels = torch.full_like(graph.y, -1).index_copy_(0, known, graph.y[known])
    ends = labels[graph.edge_index]
    ends = ends[:, (ends >= 0).all(0)]
    if not ends.numel():
        return 0.0
    chance = float((ends.flatten().bincount() / ends.numel()).square().sum())
    return (float((ends[0] == ends[1]).float().mean()) - chance) / max(1 - chance, 1e-9)
