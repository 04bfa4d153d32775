"""MapSelect's quality on test splits, with default settings. Nothing is selected on what this prints.

`syn1` needs the folder syn1 under GLASSGRAPH_DATA: nodes.csv (id, label, split) and edges.csv (source, target,
ground_truth). `operators` runs the tests that compare the mathematics with independent oracles.
"""

import os
import random
import subprocess
import sys
import time
from pathlib import Path
from statistics import fmean

import networkx as nx
import numpy as np
import pandas as pd
import promise
import torch
from report import bar, row, run, spread, timed_training

import glassgraph
from glassgraph.analysis.evaluation import truth_scores
from glassgraph.data.sets import generators
from glassgraph.edges import by_edges
from glassgraph.graph import Graph
from glassgraph.graph.convert import from_pyg
from glassgraph.graph.splits import stratified_split

HOUSE_BUDGET = 0.25
# Real deletion and necessity are measured node by node, on this many of the motifs' nodes.
SLOW_CHECKS = 100
HOUSE_CENTRES = torch.arange(400, 700, 5)


def operators(_: int) -> None:
    tests = [
        "tests/ops/test_budget.py",
        "tests/methods/mapselect/nn",
        "tests/methods/mapselect/explain/test_oracles.py",
    ]
    subprocess.run([sys.executable, "-m", "pytest", "-q", *tests], cwd=Path(__file__).parents[1], check=False)


def _motifs(graphs: list[Graph], budget: float | None, centres: torch.Tensor | None, **settings: str) -> pd.DataFrame:
    """Train MapSelect-G on each graph with the next seed, and print a row. The checks are on the motifs' nodes."""
    results = []
    for seed, graph in enumerate(graphs):
        model, seconds = timed_training(graph, "mapselect-g", seed, **settings)
        at = model.info.budget.default if budget is None else budget
        truth = truth_scores(by_edges(model.explainer), at, centres)
        in_motif = graph.edge_index[:, graph.edge_truth].unique()
        sample = in_motif[torch.randperm(len(in_motif), generator=torch.Generator().manual_seed(0))[:SLOW_CHECKS]]
        figures = {
            "layers": model.explainer.hops,
            "default budget": model.info.budget.default,
            "accuracy": model.curve([at]).points[0].accuracy,
            **{name: truth[name].value for name in ("precision", "recall", "auc")},
            "kept at 0": promise.kept_at_zero(model, at, in_motif),
            "kept after deletion": promise.kept_after_deletion(model, at, sample),
            "necessity": promise.necessity(model, at, sample),
            "judge": promise.judged_right(model, at, graph.rows("test")),
            "extension": promise.kept_after_extension(model, at, in_motif),
            "fractional": promise.fractional(model, at),
            "seconds": round(seconds),
        }
        if not results:
            row("seed", *figures)
        row(seed, *figures.values())
        results.append(figures)
    table = pd.DataFrame(results)
    row("mean", *table.mean())
    return table


def _houses(graphs: list[Graph]) -> None:
    results = _motifs(graphs, HOUSE_BUDGET, HOUSE_CENTRES)
    bar("lowest accuracy", results["accuracy"].min(), 0.93)
    means = {"accuracy": 0.95, "precision": 0.85, "recall": 0.9, "auc": 0.99, "kept after deletion": 0.97}
    for name, least in (means | {"necessity": 0.7}).items():
        bar(f"mean {name}", results[name].mean(), least)
    bar("house nodes whose verdict falls at budget 0", 1 - results["kept at 0"].mean(), 0.9)


def _syn1() -> Graph:
    return glassgraph.load_graph(Path(os.environ.get("GLASSGRAPH_DATA", ".")) / "syn1")


def syn1(seeds: int) -> None:
    _houses([_syn1()] * seeds)


def syn1_paper(seeds: int) -> None:
    _motifs([_syn1()] * seeds, HOUSE_BUDGET, HOUSE_CENTRES, recipe="paper")


def generated(seeds: int) -> None:
    _houses([generators.ba_shapes(seed) for seed in range(seeds)])


def smallest(_: int) -> None:
    """The smallest rationales of the demo's 400 house nodes, at its default budget."""
    model = glassgraph.load("ba-shapes-mapselect-g", device="cpu")
    graph = model.graph
    houses = nx.Graph([graph.ids[end] for end in edge] for edge in graph.edge_index[:, graph.edge_truth].T.tolist())
    results = []
    for node in houses:
        house = houses.subgraph(nx.node_connected_component(houses, node))
        start = time.process_time()
        shown = model.explain(node, smallest=True)
        seconds = time.process_time() - start
        listed = nx.Graph((edge.source, edge.target) for edge in shown.edges)
        inside = sum(house.has_edge(*edge) for edge in listed.edges)
        label = shown.prediction.label
        alone = shown.rationale_prediction.probabilities[label]
        figures = {
            "edges": listed.number_of_edges(),
            "of the house": inside / house.number_of_edges(),
            "in the house": inside / max(listed.number_of_edges(), 1),
            "of the probability": alone / shown.prediction.probabilities[label],
            "seconds": seconds,
        }
        results.append(figures)
    means = pd.DataFrame(results).mean()
    row(*means.index)
    row(*means)
    bar("of the house's edges", means["of the house"], 0.7)
    bar("of the probability", means["of the probability"], 0.95)


def tree_cycles(seeds: int) -> None:
    results = _motifs([generators.tree_cycles(seed) for seed in range(seeds)], None, None)
    bar("mean auc", results["auc"].mean(), 0.99)


def tree_grid(seeds: int) -> None:
    results = _motifs([generators.tree_grid(seed) for seed in range(seeds)], None, None)
    bar("mean auc", results["auc"].mean(), 0.92)


def generated_by_pyg(seeds: int) -> None:
    from torch_geometric.datasets import ExplainerDataset
    from torch_geometric.datasets.graph_generator import BAGraph

    graphs = []
    for seed in range(seeds):
        random.seed(seed)
        np.random.seed(seed)
        torch.manual_seed(seed)
        data = ExplainerDataset(BAGraph(300, 5), "house", 80)[0]
        graphs.append(from_pyg(data, "ba-shapes", split=stratified_split(data.y.numpy(), val=0.1, test=0.1, seed=seed)))
    _houses(graphs)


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
    parts = operators, syn1, generated, generated_by_pyg, tree_cycles, tree_grid, cora, syn1_paper, cora_paper, others
    run(__doc__, {part.__name__.replace("_", "-"): part for part in (*parts, smallest)})
