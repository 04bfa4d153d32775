"""One run of a sweep: train, choose on validation, and measure on the test part."""

import json
import time
from dataclasses import replace
from statistics import fmean
from typing import Any, NamedTuple, cast

import torch
from torch import Tensor

from glassgraph.analysis.evaluation import truth_scores
from glassgraph.data.loading import load_graph
from glassgraph.edges import EdgeExplainer
from glassgraph.errors import GlassgraphError, validated
from glassgraph.experiments.grid import Run, Shares, combinations
from glassgraph.experiments.peers import PEERS, PeerConfig, train_peer
from glassgraph.explainer.budgets import checked_budget
from glassgraph.factory import train
from glassgraph.graph import Graph
from glassgraph.graph.splits import stratified_split
from glassgraph.metrics.performance import performance
from glassgraph.metrics.sampling import scored_items
from glassgraph.model import Model

Row = dict[str, Any]
COLUMNS = (
    *("data", "label", "method", "recipe", "scope", "fold", "seed", "setting", "level", "tuned", "budget", "status"),
    *("requested_removed", "edges_removed", "accuracy", "majority_accuracy", "val_accuracy", "r2"),
    *("rdt_fidelity", "entropy", "auc", "edge_accuracy", "parameters", "seconds", "problem"),
)


class _Trial(NamedTuple):
    """One trained combination of the tuned settings: a Model, or for a comparison model its finished row."""

    validation_score: float
    tuned: Row
    trained: Model | Row


def graph_for(data: str, fold: int, split: Shares | None) -> Graph:
    """Load a data set with its own `fold`, or with a stratified `split` of which `fold` is the seed."""
    if split is None:
        return load_graph(data, fold=fold)
    graph = load_graph(data)
    return replace(graph, split=stratified_split(graph.arrays.y, split.val, split.test, seed=fold), catalogue=None)


def failed(run: Run, error: BaseException | str) -> list[Row]:
    """Return the one row of a run that ended with this error."""
    problem = str(error)
    if not isinstance(error, GlassgraphError | str):
        problem = f"{type(error).__name__}: {error}"
    return [_identity(run) | {"status": "failed", "problem": problem}]


def measured(run: Run, graph: Graph, device: str = "cpu") -> list[Row]:
    """Do a run on its graph, and return a row for each budget. It raises nothing: a failure is a row too."""
    start = time.perf_counter()
    try_out = _try_peer if run.method in PEERS else _try_method
    try:
        trials = [try_out(run, graph, tuned, device) for tuned in combinations(run.tune)]
        best = max(trials, key=lambda trial: trial.validation_score)
        seconds = round(time.perf_counter() - start, 1)
        if isinstance(best.trained, Model):
            rows = [_row(run, best.trained, budget) for budget in _budgets(run, best.trained)]
        else:
            rows = [best.trained]
    # One run's fault, whatever it is, must not stop the others.
    except Exception as error:
        return failed(run, error)
    shared = {
        "status": "done",
        "tuned": json.dumps(best.tuned) if best.tuned else "",
        "val_accuracy": best.validation_score,
        "seconds": seconds,
    }
    return [_identity(run) | shared | row for row in rows]


def _identity(run: Run) -> Row:
    level = None
    if len(run.varied) == 1:
        (level,) = run.varied.values()
    elif run.varied:
        level = json.dumps(run.varied)
    names = run.model_dump(include={"data", "label", "method", "fold", "seed"})
    return names | {"setting": ", ".join(run.varied), "level": level}


def _validation_score(logits: Tensor, graph: Graph) -> float:
    """Return the score by which training chooses too, from the logits of the validation items."""
    return graph.task.score(logits, graph.y[graph.rows("val")])


def _try_peer(run: Run, graph: Graph, tuned: Row, device: str) -> _Trial:
    (config,) = validated(PeerConfig, [run.settings | run.varied | tuned])
    module = train_peer(run.method, graph, config, run.seed)
    test = graph.rows("test")
    logits = torch.zeros(len(graph.y), len(graph.classes)).index_copy_(0, test, module(test))
    row = performance(logits, graph).model_dump(include={"accuracy", "majority_accuracy"})
    row["parameters"] = sum(map(torch.numel, module.parameters()))
    return _Trial(_validation_score(module(graph.rows("val")), graph), tuned, row)


def _try_method(run: Run, graph: Graph, tuned: Row, device: str) -> _Trial:
    settings = run.settings | run.varied | tuned
    model = train(graph, run.method, seed=run.seed, device=device, progress=False, **settings)
    validation = graph.rows("val")
    scores = [_validation_score(model.explainer.logits(budget)[validation], graph) for budget in _budgets(run, model)]
    return _Trial(fmean(scores), tuned, model)


def _budgets(run: Run, model: Model) -> list[float]:
    allowed = model.explainer.budget
    return [checked_budget(allowed, budget) for budget in run.budgets] or [allowed.default]


def _row(run: Run, model: Model, budget: float) -> Row:
    scores = performance(model.explainer.logits(budget), model.graph, model.explainer.rule)
    row = scores.model_dump(include={"accuracy", "majority_accuracy", "r2"})
    row |= {"recipe": model.manifest.config["recipe"], "budget": budget, "parameters": model.manifest.parameters}
    if model.explainer.can("attention"):
        explainer = cast(EdgeExplainer, model.explainer)
        row |= _sparsity(explainer, model.manifest.config, budget)
        row |= _explanation_scores(explainer, budget, run.sample)
    return row


def _sparsity(explainer: EdgeExplainer, config: Row, budget: float) -> Row:
    # Entmax chooses among each node's edges, whatever the unit of the budget that can cut further.
    scope = "local" if config.get("alpha", 1) > 1 else config["scope"]
    # A penalty decides for itself how much to drop, so no sparsity was asked of it.
    was_requested = scope == "global" and not config.get("penalty")
    kept = int(explainer.mask(budget).count_nonzero())
    return {
        "scope": scope,
        "edges_removed": 1 - kept / max(explainer.graph.num_edges, 1),
        "requested_removed": 1 - budget if was_requested else None,
    }


def _explanation_scores(explainer: EdgeExplainer, budget: float, sample: int) -> Row:
    graph = explainer.graph
    row = {name: score.value for name, score in truth_scores(explainer, budget).items() if name in COLUMNS}
    scored = [explainer.focus(node, budget) for node in scored_items(graph, sample).tolist()]
    if scored:
        row["rdt_fidelity"] = None if graph.featureless else fmean(rdt for rdt, _ in scored)
        row["entropy"] = fmean(entropy for _, entropy in scored)
    return row
