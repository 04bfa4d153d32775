"""G-NAMRFF on real tables, beside the plain baselines on the same split.

GLASSGRAPH_DATA names a folder whose `graphs/` holds `tolokers/`, `minesweeper.npz` and `facebook-pages/`.
"""

import os
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np
import pandas as pd
from report import at_most, bar, row, run, timed_training

import glassgraph
from glassgraph import Graph, Model

_MOST_SECONDS = 180
_BLANKED_SHARE = 0.02


def data_file(name: str) -> Path:
    path = Path(os.environ.get("GLASSGRAPH_DATA", "."), name)
    if not path.exists():
        raise FileNotFoundError(f"{path} does not exist. Set GLASSGRAPH_DATA.")
    return path


def measure(graph: Graph, score: str, seeds: int, **settings: Any) -> tuple[Model, float]:
    """Print the model's score for each seed, and the baselines'. Return the first seed's model and the mean score."""
    row("model", "pairs", score, "seconds")
    runs = [timed_training(graph, "gnamrff", seed, **settings) for seed in range(seeds)]
    for seed, (model, seconds) in enumerate(runs):
        row(f"seed {seed}", len(model.info.config["pairs"]), getattr(model.info.scores, score), round(seconds))
    first = runs[0][0]
    for baseline in first.scoreboard().baselines:
        row(baseline.name, "", getattr(baseline, score), "")
    at_most("seconds of training", max(seconds for _, seconds in runs), _MOST_SECONDS)
    return first, fmean(getattr(model.info.scores, score) for model, _ in runs)


def tolokers(seeds: int) -> None:
    folder = data_file("graphs/tolokers")
    model, mean = measure(glassgraph.load_graph(folder, label="banned"), "roc_auc", seeds)
    bar("ROC-AUC", mean, 0.850)
    at_most("the intercept's size", abs(model.explain(model.graph.ids[0]).intercept), 5)

    nodes = pd.read_csv(folder / "nodes.csv.gz")
    edges = pd.read_csv(folder / "edges.csv.gz")
    risk = model.predict()["p_1"]
    is_blanked = np.random.default_rng(0).random(len(nodes)) < _BLANKED_SHARE
    changes = {
        "2% of education blank": (nodes["education"].mask(is_blanked), 0.01),
        "education in title case": (nodes["education"].str.title(), 0),
    }
    for title, (education, most) in changes.items():
        changed = model.on(nodes.assign(education=education), edges).predict()["p_1"]
        row(title, f"flagged: {(risk > 0.5).sum():,} before, {(changed > 0.5).sum():,} after")
        at_most(f"mean change in risk, {title}", float((changed - risk).abs().mean()), most)


def minesweeper(seeds: int) -> None:
    graph = glassgraph.load_graph(data_file("graphs/minesweeper.npz"))
    bar("ROC-AUC", measure(graph, "roc_auc", seeds)[1], 0.89)
    bar("ROC-AUC with the neighbours' labels", measure(graph, "roc_auc", seeds, neighbour_labels=True)[1], 0.925)


def facebook(seeds: int) -> None:
    graph = glassgraph.load_graph(data_file("graphs/facebook-pages"), label="page_type", text=["page_name"])
    _, mean = measure(graph, "accuracy", seeds, neighbour_labels=True)
    bar("accuracy", mean, 0.91)


def without_the_options(_: int) -> None:
    """What the summaries, the pairs and the neighbours' labels add, with seed 0."""
    graphs = {
        "Tolokers": glassgraph.load_graph(data_file("graphs/tolokers"), label="banned"),
        "minesweeper": glassgraph.load_graph(data_file("graphs/minesweeper.npz")),
    }
    for name, graph in graphs.items():
        model, _ = timed_training(graph, "gnamrff", 0, summaries=False, interactions=0)
        row(name, "no summaries or pairs", model.info.scores.roc_auc)
    pages = glassgraph.load_graph(data_file("graphs/facebook-pages"), label="page_type", text=["page_name"])
    row("Facebook pages", "no labels", timed_training(pages, "gnamrff", 0)[0].info.scores.accuracy)


if __name__ == "__main__":
    parts = tolokers, minesweeper, facebook, without_the_options
    run(__doc__, {part.__name__.replace("_", "-"): part for part in parts})
