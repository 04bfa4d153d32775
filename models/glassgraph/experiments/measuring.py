"""One run of a sweep: train, choose on validation, and measure on the test part."""

import json
import time
from dataclasses import replace
from statistics import fmean
from typing import Any, cast

import torch
from torch import Tensor

from glassgraph.budgets import checked_budget
from glassgraph.data import Graph, load_graph
from glassgraph.data.core.splits import stratified_split
from glassgraph.edges import EdgeExplainer
from glassgraph.errors import GlassgraphError, validated
from glassgraph.experiments.grid import Run, Shares, combinations
from glassgraph.experiments.peers import PEERS, PeerConfig, train_peer
from glassgraph.factory import train
from glassgraph.metrics.performance import performance
from glassgraph.metrics.sampling import scored_items
from glassgraph.model import Model
from glassgraph.views.evaluation import truth_scores

Row = dict[str, Any]
COLUMNS = (
    *("data", "label", "method", "recipe", "scope", "fold", "seed", "setting", "level", "tuned", "budget", "status"),
    *("requested_removed", "edges_removed", "accuracy", "majority_accuracy", "val_accuracy", "r2"),
    *("rdt_fidelity", "entropy", "auc", "edge_accuracy", "parameters", "seconds", "problem"),
)


def graph_for(data: str, fold: int, split: Shares | None) -> Graph:
    if split is None:
        return load_graph(data, fold=fold)
    graph = load_graph(data)
    return replace(graph, split=stratified_split(graph.y, split.val, split.test, seed=fold), catalogue=None)


def failed(run: Run, error: BaseException | str) -> list[Row]:
    known = isinstance(error, GlassgraphError | str)
    return [_named(run) | {"status": "failed", "problem": str(error) if known else f"{type(error).__name__}: {error}"}]


def measured(run: Run, graph: Graph, device: str = "cpu") -> list[Row]:
    """A row for each budget. It raises nothing: a failure is a row too."""
    start = time.perf_counter()
    try:
        tried = [
            ((_peer if run.method in PEERS else _method)(run, graph, tuned, device), tuned)
            for tuned in combinations(run.tune)
        ]
        (val_accuracy, trained), tuned = max(tried, key=lambda trial: trial[0][0])
        seconds = round(time.perf_counter() - start, 1)
        rows = _rows(run, trained) if isinstance(trained, Model) else [trained]
    # One run's fault, whatever it is, must not stop the others.
    except Exception as error:
        return failed(run, error)
    shared = {"status": "done", "tuned": json.dumps(tuned) if tuned else "", "val_accuracy": val_accuracy}
    return [_named(run) | shared | {"seconds": seconds} | row for row in rows]


def _named(run: Run) -> Row:
    level = next(iter(run.varied.values())) if len(run.varied) == 1 else json.dumps(run.varied) if run.varied else None
    return run.model_dump(include={"data", "label", "method", "fold", "seed"}) | {
        "setting": ", ".join(run.varied),
        "level": level,
    }


def _validation(logits: Tensor, graph: Graph) -> float:
    """Return the score by which training chooses too, from the logits of the validation items."""
    return graph.task.score(logits, graph.y[graph.rows("val")])


def _peer(run: Run, graph: Graph, tuned: Row, device: str) -> tuple[float, Model | Row]:
    module = train_peer(run.method, graph, validated(PeerConfig, [run.settings | run.varied | tuned])[0], run.seed)
    test = graph.rows("test")
    scores = performance(torch.zeros(len(graph.y), len(graph.classes)).index_copy_(0, test, module(test)), graph)
    row = scores.model_dump(include={"accuracy", "majority_accuracy"})
    return _validation(module(graph.rows("val")), graph), row | {
        "parameters": sum(map(torch.numel, module.parameters()))
    }


def _method(run: Run, graph: Graph, tuned: Row, device: str) -> tuple[float, Model | Row]:
    model = train(graph, run.method, seed=run.seed, device=device, progress=False, **run.settings | run.varied | tuned)
    return fmean(_validation(model.explainer.logits(b)[graph.rows("val")], graph) for b in _budgets(run, model)), model


def _budgets(run: Run, model: Model) -> list[float]:
    allowed = model.explainer.budget
    return [checked_budget(allowed, budget) for budget in run.budgets] or [allowed.default]


def _rows(run: Run, model: Model) -> list[Row]:
    graph = model.graph
    config = model.manifest.config
    rows = []
    for budget in _budgets(run, model):
        row = performance(model.explainer.logits(budget), graph, model.explainer.rule).model_dump(
            include={"accuracy", "majority_accuracy", "r2"}
        )
        row |= {"recipe": config["recipe"], "budget": budget, "parameters": model.manifest.parameters}
        if model.explainer.can("attention"):
            explainer = cast(EdgeExplainer, model.explainer)
            own_choice = config.get("alpha", 1) > 1 or config.get("kind") == "sgat"
            # Entmax chooses among each node's edges, whatever the unit of the budget that can cut further.
            row["scope"] = "local" if config.get("kind") == "entmax" else config["scope"]
            row["edges_removed"] = 1 - int(explainer.mask(budget).count_nonzero()) / max(graph.num_edges, 1)
            row["requested_removed"] = 1 - budget if config["scope"] == "global" and not own_choice else None
            if scored := [explainer.focus(n, budget) for n in scored_items(graph, run.sample).tolist()]:
                row["rdt_fidelity"] = None if graph.featureless else fmean(rdt for rdt, _ in scored)
                row["entropy"] = fmean(entropy for _, entropy in scored)
            row |= {name: score.value for name, score in truth_scores(explainer, budget).items() if name in COLUMNS}
        rows.append(row)
    return rows
