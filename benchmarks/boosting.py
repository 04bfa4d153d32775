"""G-NAMRFF with its defaults beside gradient boosting, and beside interpret's Explainable Boosting Machine (EBM).

    GLASSGRAPH_DATA=DIR python benchmarks/boosting.py [shops planted cost ebm] [--seeds 10] [--threads 1]

`ebm` needs `pip install interpret-core`, which glassgraph does not use, and DIR must hold `graphs/tolokers`.
"""

import time
from collections.abc import Callable
from importlib import import_module
from statistics import fmean
from typing import Any

import numpy as np
import pandas as pd
import report
from sklearn.metrics import roc_auc_score
from tables import data_file

import glassgraph
from glassgraph import Model
from glassgraph.analysis.scoreboard.inputs import Neighbourhoods
from glassgraph.data.sets.example import town_tables
from glassgraph.data.sets.transfers import transfers

_ROWS = 4000

# What is added to the log-odds beside two curves, and the pairs in it.
PLANTED: dict[str, tuple[Callable[[pd.DataFrame], Any], set[str]]] = {
    "additive": (lambda t: t.a**2 / 2 + (t.b > 0.5) - t.c / 2, set()),
    "a product": (lambda t: 2 * t.a * t.b, {"a × b"}),
    "either but not both": (lambda t: 2 * np.sign(t.a) * np.sign(t.b - 0.3), {"a × b"}),
    "both": (lambda t: 4 * ((t.a > 0.4) & (t.b > 0)), {"a × b"}),
    "three pairs": (
        lambda t: 1.5 * t.a * t.b + 2 * np.sin(t.c * t.d) + np.where(t.plan == "pro", 1.5, -0.7) * t.g,
        {"a × b", "c × d", "g × plan"},
    ),
}


def beside_boosting(model: Model) -> tuple[float, float]:
    """Return the test accuracy of a model, and the best of the scoreboard's boosting."""
    board = model.scoreboard()
    return board.model.accuracy, max(one.accuracy for one in board.baselines if "boosting" in one.name)


def shops(seeds: int) -> None:
    """Each seed generates other shops."""
    graphs = (glassgraph.load_graph(*town_tables(seed).values(), label="outcome") for seed in range(seeds))
    own, boosting = zip(
        *(beside_boosting(report.timed_training(graph, "gnamrff", 0)[0]) for graph in graphs), strict=True
    )
    report.row("G-NAMRFF", report.spread(list(own)), "boosting", report.spread(list(boosting)))
    report.bar("accuracy", fmean(own), 0.86)


def planted(seeds: int) -> None:
    report.row("planted", "G-NAMRFF", "boosting", "seeds with exactly those pairs")
    for title, (added, pairs) in PLANTED.items():
        scores = []
        exact = 0
        for seed in range(1000, 1000 + seeds):
            random = np.random.default_rng(seed)
            table = pd.DataFrame(random.normal(size=(_ROWS, 8)), columns=list("abcdefgh"))
            table["plan"] = random.choice(["basic", "plus", "pro"], _ROWS)
            odds = table.e + np.sin(2 * table.f) + added(table)
            table["label"] = np.where(odds + random.logistic(size=_ROWS) / 2 > odds.median(), "yes", "no")
            model, _ = report.timed_training(glassgraph.load_graph(table.rename_axis("id").reset_index()), "gnamrff", 0)
            scores.append(beside_boosting(model))
            exact += {row.name for row in model.features().features if " × " in row.name} == pairs
        own, boosting = np.mean(scores, axis=0)
        report.row(title, own, boosting, f"{exact} of {seeds}")
        report.bar(f"{title}, accuracy", own, boosting - 0.01)


def cost(_: int) -> None:
    report.at_most(
        "CPU seconds for 4,000 accounts", report.timed_training(transfers(accounts=4000), "gnamrff", 0)[1], 8
    )


def ebm(_: int) -> None:
    """On Tolokers. The EBM has its defaults, and reads what the scoreboard's boosting does."""
    graph = glassgraph.load_graph(data_file("graphs/tolokers"), label="banned")
    model, seconds = report.timed_training(graph, "gnamrff", 0)
    report.row("G-NAMRFF", model.info.scores.roc_auc, f"{seconds:.0f} s of CPU")
    for plain in model.scoreboard().baselines:
        report.row(plain.name, plain.roc_auc)

    inputs = Neighbourhoods(graph, list(range(len(graph.features))), with_labels=False)
    train, test = (inputs.rows(graph, graph.rows(part)) for part in ("train", "test"))
    start = time.process_time()
    machine = import_module("interpret.glassbox").ExplainableBoostingClassifier(n_jobs=1)
    machine.fit(train, graph.y[graph.rows("train")].numpy())
    its_seconds = time.process_time() - start
    score = roc_auc_score(graph.y[graph.rows("test")], machine.predict_proba(test)[:, 1])
    report.row(f"EBM on {train.shape[1]} inputs", score, f"{its_seconds:.0f} s of CPU")
    report.bar("ROC-AUC", model.info.scores.roc_auc, 0.85)
    report.at_most("share of the EBM's CPU time", seconds / its_seconds, 0.2)


if __name__ == "__main__":
    report.run(__doc__, {part.__name__: part for part in (shops, planted, cost, ebm)})
