"""Edges with a label: accuracy on Bitcoin OTC, the time of one explanation, and the cost of a million edges.

    GLASSGRAPH_DATA=DIR python benchmarks/edges.py [bitcoin explanation million] [--threads 1]

DIR holds `graphs/bitcoin-otc/ratings.csv.gz`; docs/edges-and-links.md says where it comes from.
"""

import os
import resource
import tempfile
import time
from pathlib import Path
from statistics import median

import pandas as pd
import report

import glassgraph
from glassgraph.data.sets.payments import payment_table

PAYMENTS = {"items": "edges", "label": "outcome", "time": "time", "known_after": "3d"}


def bitcoin(seeds: int) -> None:
    """Is a rating negative? It is seen by later ones at once, and never by itself."""
    ratings = pd.read_csv(Path(os.environ.get("GLASSGRAPH_DATA", "."), "graphs", "bitcoin-otc", "ratings.csv.gz"))
    ratings["negative"] = ratings["rating"] < 0
    options = {"label": "negative", "positive": "true", "time": "time", "outcome": "rating", "known_after": "0s"}
    start = time.process_time()
    model = glassgraph.train(glassgraph.load_graph(ratings, items="edges", **options), "gnamrff", device=report.DEVICE)
    print(f"From the table to the model: {time.process_time() - start:.0f} s of CPU")
    report.at_most("One explanation, ms", _milliseconds(model), 10)
    report.row("Model", "ROC-AUC", "PR-AUC")
    for scores in model.evaluate(sample=1).baselines:
        report.row(scores.name, scores.roc_auc, scores.pr_auc)
    report.bar("ROC-AUC", model.info.scores.roc_auc or 0, 0.925)
    report.bar("PR-AUC", model.info.scores.pr_auc or 0, 0.78)


def explanation(seeds: int) -> None:
    """One model explains the latest edges of its own table, and of one that is 20 times as large."""
    model = glassgraph.train(glassgraph.load_graph(payment_table(), **PAYMENTS), "gnamrff", device=report.DEVICE)
    small = _milliseconds(model)
    large = _milliseconds(model.on(payment_table(accounts=10_000, payments=100_000)))
    report.at_most("One explanation, ms", small, 10)
    report.at_most("With 20 times the edges, as a multiple of that", large / small, 2)


def _milliseconds(model: glassgraph.Model) -> float:
    times = []
    for item in model.graph.item_ids[-200:]:
        start = time.process_time()
        model.explain(item)
        times.append(1000 * (time.process_time() - start))
    return median(times)


def million(seeds: int) -> None:
    """From a CSV file to a saved model. Run it alone, since the peak memory is that of the process."""
    with tempfile.TemporaryDirectory() as folder:
        table = payment_table(accounts=50_000, payments=1_000_000)
        print(f"{len(table):,} edges, of which {table['payee'].value_counts().max():,} go to one node")
        table.to_csv(Path(folder, "payments.csv"), index=False)
        del table
        start = time.process_time()
        graph = glassgraph.load_graph(Path(folder, "payments.csv"), **PAYMENTS)
        print(f"Read in {time.process_time() - start:.0f} s of CPU, with {len(graph.features)} features")
        print(f"Peak memory so far: {_peak_gigabytes():.1f} GB", flush=True)
        glassgraph.train(graph, "gnamrff", device=report.DEVICE).save(Path(folder, "model"))
        report.at_most("CPU-minutes", (time.process_time() - start) / 60, 5)
    report.at_most("Peak memory, GB", _peak_gigabytes(), 4)


def _peak_gigabytes() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20


if __name__ == "__main__":
    report.run(__doc__, {"bitcoin": bitcoin, "explanation": explanation, "million": million})
