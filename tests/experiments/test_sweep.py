import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pandas as pd
import psutil
import pytest

import glassgraph
from glassgraph.errors import GlassgraphError
from glassgraph.experiments import tables
from glassgraph.experiments.grid import read_grid, shipped_grids
from glassgraph.experiments.sweep import sweep

GRID = """
data = ["karate"]
seeds = [0, 1]
sample = 3
split = { val = 0.3, test = 0.3 }
methods = [
    { method = "top-k", settings = { epochs = 20 }, budgets = [1, 4], tune = { learning_rate = [1e-9, 0.02] } },
    { method = "dropedge", settings = { epochs = 20 }, vary = { budget = [0.5, 7] } },
]
"""


@pytest.fixture(scope="module")
def grid(tmp_path_factory):
    path = tmp_path_factory.mktemp("sweep") / "grid.toml"
    path.write_text(GRID)
    return path


@pytest.fixture(scope="module")
def results(grid):
    return sweep(read_grid(grid), grid.parent / "out", workers=2)


def test_a_row_for_each_budget_and_a_failure_stops_nothing(grid, results):
    assert results["status"].tolist() == ["done", "done", "done", "failed"] * 2
    assert "between 0 and 1" in results["problem"][3]
    assert results["edges_removed"][0] == pytest.approx(1 - 34 / 156)
    assert json.loads(results["tuned"][0]) == {"learning_rate": 0.02}
    points = tables.trade_offs([grid.parent / "out" / "results.csv"])
    assert [(one.label, one.runs) for one in points] == [("top-k", 2), ("top-k", 2), ("dropedge", 2)]
    assert points[0].accuracy == pytest.approx(results["accuracy"][[0, 4]].mean(), abs=1e-5)


def test_a_killed_sweep_resumes_without_repeating_a_run(grid, results, tmp_path):
    command = [sys.executable, "-m", "glassgraph_server", "sweep", grid, "--out", tmp_path, "--workers", "1"]
    process, deadline = subprocess.Popen(command, stderr=subprocess.DEVNULL), time.monotonic() + 120
    while not (finished := list(tmp_path.glob("runs/*.json"))):
        assert process.poll() is None
        assert time.monotonic() < deadline
        time.sleep(0.01)
    workers = psutil.Process(process.pid).children(recursive=True)
    os.kill(process.pid, signal.SIGKILL)
    process.wait()
    stamp = finished[0].stat().st_mtime_ns
    resumed = sweep(read_grid(grid), tmp_path, workers=1)
    pd.testing.assert_frame_equal(resumed.drop(columns="seconds"), results.drop(columns="seconds"))
    assert finished[0].stat().st_mtime_ns == stamp
    assert not [one for one in workers if one.is_running() and one.status() != psutil.STATUS_ZOMBIE]


def test_two_ray_nodes_give_the_local_results(grid, results, tmp_path):
    script = """
import sys
from pathlib import Path
from ray.cluster_utils import Cluster
from glassgraph.experiments.grid import read_grid
from glassgraph.experiments.sweep import sweep
import ray

node = {"num_cpus": 1, "object_store_memory": 100 * 2**20, "node_ip_address": "127.0.0.1"}
cluster, nodes = Cluster(initialize_head=True, head_node_args=node | {"include_dashboard": False}), set()
try:
    cluster.add_node(**node)
    def watch(*progress):
        nodes.update(one["NodeID"] for one in (ray.nodes() if ray.is_initialized() else ()) if one["Alive"])
    sweep(read_grid(sys.argv[1]), Path(sys.argv[2]), ray_address=cluster.address, report=watch)
finally:
    cluster.shutdown()
assert len(nodes) == 2
"""
    quiet = {"RAY_USAGE_STATS_ENABLED": "0", "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0", "RAY_worker_niceness": "0"}
    subprocess.run([sys.executable, "-c", script, grid, tmp_path], check=True, timeout=300, env=os.environ | quiet)
    local, remote = (
        pd.read_csv(folder / "results.csv").drop(columns="seconds") for folder in (grid.parent / "out", tmp_path)
    )
    pd.testing.assert_frame_equal(remote, local)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("data = [", "TOML"),
        (GRID.replace('"top-k"', '"top"'), "no method 'top'"),
        (GRID.replace("epochs", "epoch"), "no setting 'epoch'"),
        (GRID.replace("seeds", "seed"), "seed"),
    ],
)
def test_a_wrong_grid_is_refused_before_anything_runs(text, words, tmp_path):
    (tmp_path / "grid.toml").write_text(text)
    with pytest.raises(GlassgraphError, match=words):
        read_grid(tmp_path / "grid.toml")


def test_the_shipped_grids_read_and_the_shipped_results_cover_theirs():
    assert all(read_grid(name) for name in shipped_grids())
    for path in tables.shipped_results():
        table = pd.read_csv(path)
        assert set(table["status"]) == {"done"}
        found = set(table[["data", "label", "fold", "seed"]].itertuples(index=False, name=None))
        assert found == {(run.data, run.label, run.fold, run.seed) for run in read_grid(path.stem)}
    assert glassgraph.load("ba-shapes-top-k").info.recipe == "sealed"


def test_the_docs_table_of_additive_models_is_that_of_the_shipped_results():
    page = (Path(__file__).parents[2] / "docs" / "claims.md").read_text().lower()
    table = "\n".join(tables.accuracy_table(tables.trade_offs(tables.shipped_results())))
    assert "| cora | " in table
    assert table.lower() in page
