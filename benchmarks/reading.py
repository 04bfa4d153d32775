"""Reading users' files: its speed beside pandas, and accuracy from raw files with default settings.

`linqs` needs the folder user-files/linqs-cora (cora.content and cora.cites) under GLASSGRAPH_DATA.
"""

import os
import time
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv
from report import bar, row, run, timed_training

import glassgraph

_EDGES = 10_000_000


def speed(repeats: int) -> None:
    """From ten million edges in a file to a finished Graph, beside `pandas.read_csv` alone.

    Both use all cores, so run this on a quiet machine. There are ten edges to a node.
    """
    row("ids", "glassgraph, s", "pandas, s", "ratio", "ratio of CPU time")
    numbers = np.random.RandomState(0).randint(_EDGES // 10, size=(2, _EDGES))
    for kind, prefix in (("numbers", ""), ("text", "user_")):
        ends = [pc.binary_join_element_wise(prefix, pa.array(end).cast(pa.string()), "") for end in numbers]
        with TemporaryDirectory() as folder:
            path = Path(folder, "edges.csv")
            with path.open("wb") as file:
                file.write(b"source,target\n")
                plain = csv.WriteOptions(include_header=False, quoting_style="none")
                csv.write_csv(pa.table(ends, names=["source", "target"]), file, plain)
            times = [
                [_seconds(reader, path) for reader in (glassgraph.load_graph, pd.read_csv)] for _ in range(repeats)
            ]
        ours, theirs = np.median(times, axis=0)
        row(kind, ours[0], theirs[0], *(f"{ratio:.1f}" for ratio in ours / theirs))


def _seconds(reader: Callable[[Path], object], path: Path) -> tuple[float, float]:
    """Return the time on the clock and on the CPU."""
    clock = time.perf_counter()
    cpu = time.process_time()
    reader(path)
    return time.perf_counter() - clock, time.process_time() - cpu


def linqs(_: int) -> None:
    graph = glassgraph.load_graph(Path(os.environ.get("GLASSGRAPH_DATA", "."), "user-files/linqs-cora"))
    for method in ("mapselect-l", "gnamrff"):
        model, seconds = timed_training(graph, method, 0)
        bar(f"{method}, in {seconds:.0f} s", model.info.scores.accuracy or 0, 0.8)


if __name__ == "__main__":
    run(__doc__, {"speed": speed, "linqs": linqs})
