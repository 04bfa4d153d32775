"""Reading users' files: its speed beside pandas, and accuracy from raw files with default settings.

`linqs` needs the folder user-files/linqs-cora (cora.content and cora.cites) under GLASSGRAPH_DATA.
"""

import os
import time
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from report import bar, row, run, timed_training

import glassgraph


def speed(repeats: int) -> None:
    """From an edge table to a finished Graph, beside `pandas.read_csv` alone. There are ten edges to a node."""
    row("edges", "ids", "glassgraph, s", "pandas, s", "ratio")
    for edges in (1_000_000, 10_000_000):
        for kind, prefix in (("numbers", ""), ("text", "user_")):
            names = np.array([f"{prefix}{node}" for node in range(edges // 10)], dtype=object)
            ends = names[np.random.RandomState(0).randint(len(names), size=(edges, 2))]
            with TemporaryDirectory() as folder:
                path = Path(folder, "edges.csv")
                pd.DataFrame(ends, columns=["source", "target"]).to_csv(path, index=False)
                times: dict = {glassgraph.load_graph: [], pd.read_csv: []}
                for reader in [*times] * repeats:
                    start = time.perf_counter()
                    reader(path)
                    times[reader].append(time.perf_counter() - start)
            ours, theirs = map(median, times.values())
            row(f"{edges:,}", kind, ours, theirs, f"{ours / theirs:.1f}")


def linqs(_: int) -> None:
    graph = glassgraph.load_graph(Path(os.environ.get("GLASSGRAPH_DATA", "."), "user-files/linqs-cora"))
    for method in ("mapselect-l", "gnamrff"):
        model, seconds = timed_training(graph, method, 0)
        bar(f"{method}, in {seconds:.0f} s", model.info.scores.accuracy or 0, 0.8)


if __name__ == "__main__":
    run(__doc__, {"speed": speed, "linqs": linqs})
