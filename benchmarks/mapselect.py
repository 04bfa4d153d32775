"""MapSelect's quality on test splits, with default settings. Nothing is selected on what this prints.

`syn1` needs the folder syn1 under GLASSGRAPH_DATA: nodes.csv (id, label, split) and edges.csv (source, target,
ground_truth). `operators` runs the tests that compare the mathematics with independent oracles.
"""

import os
import random
import subprocess
import sys
from pathlib import Path
from statistics import fmean, median

import numpy as np
import pandas as pd
import torch
from report import bar, row, run, spread, timed_training

import glassgraph
from glassgraph.data import Graph
from glassgraph.data.core.convert import from_pyg
from glassgraph.data.core.splits import stratified_split
from glassgraph.data.sets import generators
from glassgraph.explainer import EdgeExplainer
from glassgraph.views.evaluation import truth_scores

CENTRES = torch.arange(400, 700, 5)


def operators(_: int) -> None:
    tests = ["tests/ops/test_budget.py", "tests/mapselect/test_layer.py", "tests/mapselect/test_oracles.py"]
    subprocess.run([sys.executable, "-m", "pytest", "-q", *tests], cwd=Path(__file__).parents[1], check=False)


def _houses(runs: list[tuple[Graph, int]], **settings: str) -> pd.DataFrame:
    names = ["accuracy", "precision", "recall", "auc", "accuracy at 0", "seconds"]
    row("seed", *names)
    results = []
    for graph, seed in runs:
        model, seconds = timed_training(graph, "mapselect-g", seed, **settings)
        assert isinstance(model.explainer, EdgeExplainer)
        scores = truth_scores(model.explainer, 0.25, CENTRES)
        accuracy, empty = (point.accuracy for point in model.curve([0.25, 0]).points)
        results.append([accuracy, *(scores[name].value for name in names[1:4]), empty, round(seconds)])
        row(seed, *results[-1])
    return pd.DataFrame(results, columns=names)


def _syn1() -> Graph:
    return glassgraph.load_graph(Path(os.environ.get("GLASSGRAPH_DATA", ".")) / "syn1")


def syn1(seeds: int) -> None:
    results = _houses([(_syn1(), seed) for seed in range(seeds)])
    for name, least in {"accuracy": 0.96, "precision": 0.9, "recall": 0.98, "auc": 0.99}.items():
        bar(f"lowest {name}", results[name].min(), least)


def syn1_paper(seeds: int) -> None:
    _houses([(_syn1(), seed) for seed in range(seeds)], recipe="paper")


def _generated(graphs: list[Graph]) -> None:
    results = _houses([(graph, seed) for seed, graph in enumerate(graphs)])
    bar("lowest auc", results["auc"].min(), 0.9)
    bar("median auc", median(results["auc"]), 0.98)
    bar("mean accuracy", results["accuracy"].mean(), 0.93)


def generated(seeds: int) -> None:
    _generated([generators.ba_shapes(seed) for seed in range(seeds)])


def generated_by_pyg(seeds: int) -> None:
    from torch_geometric.datasets import ExplainerDataset
    from torch_geometric.datasets.graph_generator import BAGraph

    graphs = []
    for seed in range(seeds):
        random.seed(seed)
        np.random.seed(seed)
        torch.manual_seed(seed)
        data = ExplainerDataset(BAGraph(300, 5), "house", 80)[0]
        graphs.append(from_pyg(data, "ba-shapes", split=stratified_split(data.y, val=0.1, test=0.1, seed=seed)))
    _generated(graphs)


def _accuracies(data: str, method: str, budget: float, seeds: int, /, **settings: object) -> list[float]:
    """Prints a row, and returns the mean accuracy at the budget, with every edge and at random."""
    graph, results, times = glassgraph.load_graph(data), [], []
    for seed in range(seeds):
        model, seconds = timed_training(graph, method, seed, **settings)
        at, full, empty = model.curve([budget, model.info.budget.max, 0]).points
        results.append([at.accuracy or 0, full.accuracy or 0, at.random_accuracy or 0, empty.accuracy or 0])
        times.append(seconds)
    columns = list(zip(*results, strict=True))
    row(data, method, model.info.recipe, f"{budget:g}", *map(spread, columns), round(max(times)))
    return [fmean(column) for column in columns[:3]]


_TITLES = "data", "method", "recipe", "budget", "accuracy", "all edges", "random edges", "no edges", "seconds"


def cora(seeds: int) -> None:
    row(*_TITLES)
    local, full, local_random = _accuracies("cora", "mapselect-l", 1, seeds)
    shared, _, shared_random = _accuracies("cora", "mapselect-g", 0.2, seeds)
    bar("L at 1", local, 0.81)
    bar("L at 1, less all edges", local - full, -0.01)
    bar("L at 1, less random", local - local_random, 0.04)
    bar("G at 0.2", shared, 0.795)
    bar("G at 0.2, less random", shared - shared_random, 0.04)


def cora_paper(seeds: int) -> None:
    """Trained at the very budget that it is tested at."""
    row(*_TITLES)
    for method, budget in (("mapselect-l", 1), ("mapselect-g", 0.2)):
        _accuracies("cora", method, budget, seeds, recipe="paper", budget=budget)


def others(_: int) -> None:
    """One seed each, to show that the defaults carry over."""
    row(*_TITLES)
    for data in ("karate", "cornell", "citeseer", "actor", "pubmed", "amazon-photo"):
        _accuracies(data, "mapselect-l", 1, 1)


if __name__ == "__main__":
    parts = operators, syn1, generated, generated_by_pyg, cora, syn1_paper, cora_paper, others
    run(__doc__, {part.__name__.replace("_", "-"): part for part in parts})
