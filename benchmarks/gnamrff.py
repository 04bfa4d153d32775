"""G-NAMRFF's quality on test splits. Each run chooses its settings from its own training and validation parts.

Sets with folds run each fold once; the others run each seed.
"""

from statistics import fmean

import numpy as np
import torch
from report import bar, row, run, spread, timed_training

import glassgraph
from glassgraph.data.sets.catalogue import PUBLIC
from glassgraph.data.sets.planted import COLUMNS, planted
from glassgraph.metrics.truth import auc

# The accuracy that the method's authors report, and this project's bar.
TARGETS = {
    "cora": (79.84, 0.813),
    "citeseer": (69.45, 0.715),
    "pubmed": (77.30, 0.795),
    "cornell": (73.54, 0.74),
    "mutag": (79.81, 0.83),
    "proteins": (69.94, 0.72),
    "mutagenicity": (71.70, 0.72),
    "nci1": (66.10, 0.69),
    "ptc": (61.91, 0.59),
}


def _accuracies(seeds: int, **settings: object) -> dict[str, float]:
    row("data", "authors", "accuracy", "parameters", "seconds")
    means = {}
    for name, (published, _) in TARGETS.items():
        runs = [(0, seed) for seed in range(seeds)]
        if PUBLIC[name].folds > 1:
            runs = [(fold, 0) for fold in range(10)]
        scores = []
        times = []
        for fold, seed in runs:
            model, seconds = timed_training(glassgraph.load_graph(name, fold=fold), "gnamrff", seed, **settings)
            scores.append(model.info.scores.accuracy or 0)
            times.append(seconds)
        row(name, f"{published:.2f}", spread(scores), f"{model.info.parameters:,}", round(max(times)))
        means[name] = fmean(scores)
    return means


def default(seeds: int) -> None:
    for name, mean in _accuracies(seeds).items():
        bar(name, mean, TARGETS[name][1])


def one_step(seeds: int) -> None:
    _accuracies(seeds, R=1)


def paper(seeds: int) -> None:
    _accuracies(seeds, recipe="paper")


def parameters(_: int) -> None:
    """By the authors' formulas, with GNAN's networks 64 wide and 5 deep, and M = 100, R = 5."""
    row("features", "classes", "GNAN", "G-NAMRFF", "ratio")
    for features, classes in ((100, 1), (500, 3), (1433, 7)):
        # A class adds one output unit to each of GNAN's networks, and a whole set of weights here.
        gnan = (features + 1) * (64**2 * 4 + 7 * 64 + 1) + features * 65 * (classes - 1)
        ours = features * 100 * classes + 6 + classes
        row(features, classes, f"{gnan:,}", f"{ours:,}", f"{gnan / ours:.0f}")


def shapes(seeds: int) -> None:
    """Each seed is another generated graph."""
    row("seed", "worst curve", "worst contribution", "weakest planted / strongest irrelevant", "test R²")
    results = []
    for seed in range(seeds):
        truth = planted(seed)
        model, _ = timed_training(truth.graph, "gnamrff", seed)
        explained = [
            {f.name: f.contribution for f in model.explain(node, 99, limit=1).features} for node in truth.graph.ids
        ]
        importance = {feature.name: feature.importance for feature in model.features().features}
        curves = []
        contributions = []
        planted_importance = []
        for k, (name, column) in enumerate(COLUMNS.items()):
            if column.curve:
                shape = model.shape_function(name)
                axis = np.linspace(*np.quantile(truth.filtered[:, k], [0.05, 0.95]), 200)
                found = np.interp(axis, shape.x, shape.curves[0].contribution)
                curves.append(np.corrcoef(found, column.curve(torch.from_numpy(axis)))[0, 1])
                contributions.append(np.corrcoef([one[name] for one in explained], truth.contributions[:, k])[0, 1])
                planted_importance.append(importance.pop(name))
        results.append([min(curves), min(contributions), min(planted_importance) / max(importance.values())])
        row(seed, *(f"{value:.4f}" for value in results[-1]), model.info.scores.r2)
    for claim, value, least in zip(
        ("curve", "contribution", "ratio"), np.min(results, 0), (0.98, 0.98, 1), strict=True
    ):
        bar(f"worst {claim}", value, least)


def atoms(_: int) -> None:
    """Atoms of NO2 and NH2 groups against the rest, by what they supply to `mutagen`, in the test mutagens."""
    model = glassgraph.load("mutagenicity-gnamrff", device="cpu")
    graph = model.graph
    if graph.edge_truth is None:
        raise FileNotFoundError(
            "Mutagenicity_edge_gt.txt, from github.com/flyingdoog/PGExplainer, is not with the data"
        )
    marked = {graph.ids[node] for node in graph.edge_index[0, graph.edge_truth].tolist()}
    molecules = []
    for item in graph.rows("test").tolist():
        nodes = model.sources(graph.graph_ids[item], model.info.budget.max, label="mutagen").nodes
        if graph.label(item) == "mutagen" and 0 < sum(node.id in marked for node in nodes) < len(nodes):
            molecules.append([(node.contribution, node.id in marked, node.name in ("N", "O")) for node in nodes])
    row("ranked by", "molecules", "pooled AUC", "mean AUC in a molecule")
    for title, column in (("contribution", 0), ("being N or O", 2)):
        tables = [torch.tensor(atoms) for atoms in ([atom for one in molecules for atom in one], *molecules)]
        areas = [float(area) for t in tables if (area := auc(t[None, :, column], t[:, 1].bool())) is not None]
        row(title, len(molecules), areas[0], fmean(areas[1:]))


if __name__ == "__main__":
    parts = default, shapes, atoms, parameters, one_step, paper
    run(__doc__, {part.__name__.replace("_", "-"): part for part in parts})
