"""Databases: accuracy beside gradient boosting on the same aggregates, and the cost from the files to a model.

    GLASSGRAPH_DATA=DIR python benchmarks/databases.py [berka f1 stats chinook scale] [--seeds 5] [--threads 1]

DIR holds `databases/berka`, `f1`, `stats` and `chinook`; docs/databases.md says where they come from.
"""

import multiprocessing
import os
import resource
import shutil
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import report
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import StratifiedKFold, train_test_split

import glassgraph
from glassgraph.data.sets.bank import bank_tables
from glassgraph.graph import Graph

TRANSACTIONS_EACH = 47
"""With its own row, its loan and its card, an account of the generated bank makes about 50 rows."""


class Cost(NamedTuple):
    """What it took to get from files to a saved model. The CPU's seconds are those of all threads together."""

    seconds: float
    cpu_seconds: float


def folder_of(name: str) -> Path:
    folder = Path(os.environ.get("GLASSGRAPH_DATA", "."), "databases", name)
    if not folder.is_dir():
        raise FileNotFoundError(f"There is no folder {folder}. Set GLASSGRAPH_DATA.")
    return folder


@contextmanager
def copy_of(name: str) -> Iterator[Path]:
    """Yield a folder with a database's files, to which the predicted table can be written."""
    with tempfile.TemporaryDirectory() as folder:
        for file in folder_of(name).iterdir():
            shutil.copyfile(file, Path(folder, file.name))
        yield Path(folder)


def from_files(source: Path, method: str, seed: int, **options: Any) -> tuple[glassgraph.Model, Cost]:
    start = time.perf_counter()
    cpu_start = time.process_time()
    graph = glassgraph.load_graph(source, **options)
    model = glassgraph.train(graph, method, seed=seed, device=report.DEVICE, progress=False)
    with tempfile.TemporaryDirectory() as folder:
        model.save(folder)
    return model, Cost(time.perf_counter() - start, time.process_time() - cpu_start)


def boosting(graph: Graph, seed: int, columns: list[str]) -> HistGradientBoostingClassifier:
    """Fit scikit-learn's gradient boosting, with its defaults, on the training rows. Blank cells stay blank."""
    rows = graph.rows("train")
    return HistGradientBoostingClassifier(random_state=seed).fit(cells_of(graph, rows, columns), graph.y[rows])


def cells_of(graph: Graph, rows: Any, columns: list[str]) -> pd.DataFrame:
    cells = graph.x.numpy().copy()
    if graph.missing is not None:
        cells[tuple(graph.missing.numpy())] = np.nan
    return pd.DataFrame(cells[rows], columns=graph.features)[columns]


def roc_aucs(model: glassgraph.Model, rows: Any, seed: int, own_columns: list[str]) -> dict[str, float]:
    """Score the model and its peers on some rows, which have two classes."""
    graph = model.graph
    truth = graph.y[rows]
    scores = {"G-NAMRFF": model.explainer.full_logits[rows].softmax(1)[:, 1]}
    peers = {"gradient boosting": list(graph.features), "gradient boosting, own table": own_columns}
    for name, columns in peers.items():
        if columns:
            chances = boosting(graph, seed, columns).predict_proba(cells_of(graph, rows, columns))
            scores[name] = chances[:, 1]
    return {name: float(roc_auc_score(truth, own)) for name, own in scores.items()}


def print_scores(title: str, runs: list[dict[str, float]]) -> float:
    """Print each model's mean and standard deviation over the runs, and return G-NAMRFF's mean."""
    scores = pd.DataFrame(runs)
    for name, own in scores.items():
        report.row(title, name, f"{own.mean():.3f} ± {own.std(ddof=0):.3f}")
    return float(scores["G-NAMRFF"].mean())


def print_cost(title: str, costs: list[Cost]) -> None:
    seconds, cpu_seconds = np.median(costs, axis=0)
    report.row(title, "files to a saved model", f"{seconds:.1f} s", f"{cpu_seconds:.1f} s of CPU")


def berka(seeds: int) -> None:
    """Five stratified folds, drawn anew for each seed. Each fold chooses its aggregates on its own training rows."""
    runs = []
    costs = []
    with copy_of("berka") as folder:
        loans = pd.read_csv(folder / "loan.asc.gz", sep=";")
        (folder / "loan.asc.gz").unlink()
        loans["bad"] = loans.pop("status").isin(["B", "D"]).astype(int)
        for seed in range(seeds):
            folds = []
            for rest, test in StratifiedKFold(5, shuffle=True, random_state=seed).split(loans, loans["bad"]):
                _, val = train_test_split(rest, test_size=0.2, stratify=loans["bad"][rest], random_state=seed)
                loans["split"] = "train"
                loans.loc[val, "split"] = "val"
                loans.loc[test, "split"] = "test"
                loans.to_csv(folder / "loan.csv", index=False)
                model, cost = from_files(folder, "gnamrff", seed, table="loan", label="bad")
                folds.append(roc_aucs(model, model.graph.rows("test"), seed, ["amount", "duration", "payments"]))
                costs.append(cost)
            runs.append(pd.DataFrame(folds).mean().to_dict())
    roc_auc = print_scores("Berka", runs)
    print_cost("Berka", costs)
    report.bar("Berka, ROC-AUC", roc_auc, 0.91)


def forecast(title: str, source: Path, seeds: int, until: str, **question: Any) -> tuple[float, Cost]:
    """Score a question at its test cut-offs before `until`, and at all. A row sees all that came before its date."""
    runs: dict[str, list[dict[str, float]]] = {}
    costs = []
    for seed in range(seeds):
        model, cost = from_files(source, "gnamrff", seed, **question)
        costs.append(cost)
        graph = model.graph
        tested = [own for own in graph.forecast.cut_offs if own.part == "test"]
        # The rows are in the order of their cut-offs.
        first = graph.rows("test")[: sum(own.rows for own in tested if own.date < pd.Timestamp(until))]
        parts = {"validation": graph.rows("val"), f"{len(first):,} test rows": first, "all tested": graph.rows("test")}
        for part, rows in parts.items():
            runs.setdefault(part, []).append(roc_aucs(model, rows, seed, []))
    _, roc_auc, _ = (print_scores(f"{title}, {part}", own) for part, own in runs.items())
    print_cost(title, costs)
    return roc_auc, max(costs)


def f1(seeds: int) -> None:
    """RelBench's driver-dnf, whose test has 40 cut-offs: will a driver fail to finish a race in the next 30 days?"""
    question = {"table": "drivers", "predict": "max(results.statusId) > 1", "within": "30d", "dated_by": "races"}
    parts = {"val_from": "2005-01-01", "test_from": "2010-01-01"}
    roc_auc, _ = forecast("F1", folder_of("f1"), seeds, "2013-04-15", **question, **parts)
    report.bar("F1, ROC-AUC", roc_auc, 0.82)


def stats(seeds: int) -> None:
    """Of the users with a post in the year before 2014-06-01, who posts in the next 90 days?"""
    question = {"table": "users", "predict": "count(posts) > 0", "within": "90d", "active": "365d"}
    roc_auc, cost = forecast("stats", folder_of("stats"), seeds, "2014-06-02", test_from="2014-06-01", **question)
    report.bar("stats, ROC-AUC", roc_auc, 0.825)
    report.at_most("stats, seconds of CPU", cost.cpu_seconds, 60)


def chinook(seeds: int) -> None:
    """A track's genre, without times. The peer is a random forest, since boosting diverges on the tiny classes."""
    runs = []
    costs = []
    for seed in range(seeds):
        model, cost = from_files(folder_of("chinook"), "mapselect-l", seed, table="Track", label="GenreId", group="")
        costs.append(cost)
        runs.append(accuracies(model, seed))
    for name, own in pd.DataFrame(runs).items():
        report.row("Chinook, accuracy", name, report.spread(list(own)))
    print_cost("Chinook", costs)


def accuracies(model: glassgraph.Model, seed: int) -> dict[str, float]:
    """In a graph of keys, a predicted row's features are its own columns: those of other tables are blank."""
    graph = model.graph
    train = graph.rows("train")
    test = graph.rows("test")
    forest = RandomForestClassifier(random_state=seed).fit(graph.x[train], graph.y[train])
    return {
        "MapSelect-L": model.info.scores.accuracy,
        "random forest, own table": forest.score(graph.x[test], graph.y[test]),
        "the commonest class": model.info.scores.majority_accuracy,
    }


def write_bank(folder: Path, rows: int) -> int:
    tables = bank_tables(rows // (TRANSACTIONS_EACH + 3), TRANSACTIONS_EACH)
    for name, table in tables.items():
        table.to_csv(folder / f"{name}.csv", index=False)
    return sum(map(len, tables.values()))


def train_on_bank(folder: Path) -> tuple[Cost, float, float, float]:
    """Return the cost, the process's peak memory in GB, the ROC-AUC, and the seconds of one explanation."""
    model, cost = from_files(folder, "gnamrff", 0, table="loans", label="outcome")
    model.explain("L1")
    start = time.perf_counter()
    model.explain("L2")
    explaining = time.perf_counter() - start
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9
    return cost, peak, model.info.scores.roc_auc, explaining


def in_new_process(function: Any, *arguments: Any) -> Any:
    """Run a function where its peak memory is its own."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def scale(_: int) -> None:
    """The generated bank as CSV files, at one million rows and at ten million."""
    costs = []
    report.row("rows", "seconds", "of CPU", "peak GB", "ROC-AUC", "seconds to explain a row")
    for wanted in (1_000_000, 10_000_000):
        with tempfile.TemporaryDirectory() as folder:
            rows = in_new_process(write_bank, Path(folder), wanted)
            cost, *measures = in_new_process(train_on_bank, Path(folder))
        costs.append(cost)
        report.row(f"{rows:,}", *cost, *measures)
    print(f"Ten times the rows take {costs[1].cpu_seconds / costs[0].cpu_seconds:.1f} times the CPU's time.")


if __name__ == "__main__":
    report.run(__doc__, {"berka": berka, "f1": f1, "stats": stats, "chinook": chinook, "scale": scale})
