import csv
import json
import os
import shutil
import socket
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from types import SimpleNamespace

import networkx as nx
import pandas as pd
import pytest

import glassgraph
from glassgraph import cluster
from glassgraph.errors import GlassgraphError, InputError
from glassgraph_server.cli import main
from tests import ledger
from tests.graphs import AWKWARD_IDS, QUICK, additive, awkward, molecules, quick

HOUSES = "ba-shapes-mapselect-g"


@pytest.fixture
def run(monkeypatch, capsys, tmp_path):
    monkeypatch.chdir(tmp_path)

    def command(*arguments, code=0):
        monkeypatch.setattr(sys, "argv", ["glassgraph", *map(str, arguments)])
        with pytest.raises(SystemExit) as ended:
            main()
        printed = capsys.readouterr()
        assert ended.value.code == code, printed
        return printed

    return command


@pytest.fixture(scope="module")
def mine(tmp_path_factory):
    folder = tmp_path_factory.mktemp("mine")
    quick(awkward()).save(folder)
    return folder


def rows(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def test_train_takes_every_setting(run, tmp_path):
    settings = ["--set", "epochs=5", "--set", "relative=true", "--set", "budget=0.3"]
    printed = run(
        "train", "karate", "--model", "mapselect-l", "--out", "k", "--seed", 4, "--recipe", "paper", *settings
    )
    info = glassgraph.load(tmp_path / "k").info
    assert (info.seed, info.recipe, info.config["epochs"], info.budget.default) == (4, "paper", 5, 0.3)
    assert "paper recipe" in printed.out
    assert "majority class" in printed.out
    assert "device:" in printed.err


def test_json_output_is_the_result_type_alone(run, houses):
    printed = run("explain", HOUSES, "--node", "404", "--budget", 0.3, "--json", "--device", "cpu")
    assert json.loads(printed.out) == json.loads(houses.explain("404", 0.3).model_dump_json())
    scores = json.loads(run("evaluate", HOUSES, "--json", "--sample", 5).out)
    assert scores["edges_retained"] == pytest.approx(houses.info.budget.default, abs=0.02)
    assert scores["auc"]["value"] > 0.9 > scores["auc"]["random"]
    majority, *others = scores["baselines"]
    assert list(majority) == ["name", "accuracy", "roc_auc", "pr_auc", "hits_at_100", "rmse"]
    assert (majority["accuracy"], majority["rmse"]) == (pytest.approx(scores["majority_accuracy"]), None)
    assert min(scores["roc_auc"], max(other["roc_auc"] for other in others)) > majority["roc_auc"] == 0.5
    smallest = run("explain", HOUSES, "--node", "404", "--smallest", "--json", "--device", "cpu").out
    assert json.loads(smallest) == houses.explain("404", smallest=True).model_dump(mode="json")


def test_text_output_keeps_users_text(run, mine):
    assert "for <b>x</b>" in run("explain", mine, "--node", "<b>x</b>").out
    printed = run("evaluate", mine).out
    assert "[bold]three" in printed
    assert "Random" in printed


def test_the_commands_serve_regression_and_graph_tasks(run, tmp_path):
    assert "R² 0.9" in run("train", "planted-shapes", "--model", "gnamrff", "--out", "p", "--set", "R=2").out
    assert "Contribution to yield" in run("explain", "p", "--node", 5).out
    run("predict", "p", "--out", "p.csv")
    assert list(rows(tmp_path / "p.csv")[0]) == ["id", "prediction"]
    assert "no mask" in run("export", "p", "--out", "e.csv", code=1).err
    additive(molecules()).save(tmp_path / "m")
    assert "active rather than plain" in run("explain", "m", "--graph", 1, "--versus", "plain").out
    assert "--graph" in run("explain", "m", "--node", 1, code=1).err
    assert "Rationales of 12 graphs" in run("evaluate", "m").out


def test_from_the_example_tables_to_an_explanation(run):
    run("example", "shops")
    assert "exists already" in run("example", "shops", code=1).err
    read = json.loads(run("inspect", "shops/shops-edges.csv", "shops/shops-nodes.csv", "--json").out)
    assert (read["nodes"], read["directed"], read["task"], read["warnings"]) == (400, False, "node-classification", [])
    assert read["classes"] == {"closed": 100, "growing": 140, "steady": 160}
    flags = ["--label", "Delivers", "--directed", "--ignore", "trade", "--ignore", "opened", "--name", ""]
    read = json.loads(run("inspect", "shops", *flags, "--json").out)
    assert (read["directed"], list(read["classes"]), read["features"][0]) == (True, ["no", "yes"], "visitors a day")
    assert "category, 5 features" in run("inspect", "shops").out
    assert "majority class" in run("train", "shops", "--model", "gnamrff", "--out", "m").out
    shutil.rmtree("shops")
    assert "for Bakery 1" in run("explain", "m", "--node", "S001").out


def test_predict_keeps_ids_and_disarms_formulas(run, mine, tmp_path):
    run("predict", mine, "--out", "new/p.csv")
    table = rows(tmp_path / "new/p.csv")
    assert list(table[0]) == ["id", "prediction", "p_<i>one</i>", "p_=1+1", "p_[bold]three"]
    assert [row["id"] for row in table[:11]] == [name.replace("=", "'=") for name in AWKWARD_IDS]
    assert {row["prediction"] for row in table} == {"<i>one</i>", "'=1+1", "[bold]three"}


def test_export_writes_the_retained_edges(run, houses, tmp_path):
    page = houses.mask(0.2, retained_only=True)
    expected = set(zip(page.source, page.target, strict=True))
    readers = {
        "csv": lambda path: {(row["source"], row["target"]) for row in rows(path)},
        "graphml": lambda path: set(nx.read_graphml(path).edges),
        "gexf": lambda path: set(nx.read_gexf(path).edges),
        "json": lambda path: set(nx.node_link_graph(json.loads(path.read_text()), edges="edges").edges),
    }
    for suffix, read in readers.items():
        run("export", HOUSES, "--budget", 0.2, "--out", f"kept.{suffix}")
        assert read(tmp_path / f"kept.{suffix}") == expected
    assert list(rows(tmp_path / "kept.csv")[0]) == ["source", "target", "mask"]


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("explain nothing --node 1", "nor a shipped model"),
        (f"explain {HOUSES} --node x", "no node with the id 'x'"),
        (f"evaluate {HOUSES} --budget 3 --json", "0 to 1"),
        (f"export {HOUSES} --out kept.doc", ".graphml"),
        (f"predict {HOUSES} --out file/p.csv", "Cannot write"),
        ("explain cora-mapselect-l --node 42", "ind.cora.x"),
        ("train karate --model best --out m", "mapselect-l"),
        ("train karate --model mapselect-l --out m --set epochs", "KEY=VALUE"),
        ("train karate --model mapselect-l --out m --set seed=1", "no setting 'seed'"),
        ("train karate --model mapselect-l --out m --set epochs=many", "epochs"),
        ("train karate --model mapselect-l --out file/m", "is a file"),
        ("serve --checkpoints nowhere --port 0", "no checkpoint folder"),
        ("serve --port 70000", "port"),
        ("ui", "--api"),
        ("train karate --model auto --out m --set speed=1", "No method has a setting 'speed'"),
        (f"explain {HOUSES} --all --out all.doc", ".parquet"),
        (f"explain {HOUSES} --node 1 --ray-address 127.0.0.1:1", "go with --all"),
        (f"threshold {HOUSES}", "no class to find"),
        ("threshold transfers-gnamrff --alerts 5 --save", "is shipped"),
        (f"drift {HOUSES}", "--data"),
    ],
)
def test_bad_input_gives_one_message(run, offline, tmp_path, command, cause):
    (tmp_path / "file").touch()
    printed = run(*command.split(), code=1)
    assert printed.out == ""
    assert cause in printed.err.splitlines()[-1]


def test_a_taken_port_is_named(run):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "Cannot listen" in run("serve", "--port", taken.getsockname()[1], code=1).err


def test_from_a_ledger_to_reasons_and_a_newer_snapshot(run, tmp_path):
    nodes, edges = ledger.tables(300)
    nodes.loc[0, "name"] = "=SUM(A1)"
    nodes.to_csv("accounts.csv", index=False)
    edges.to_csv("transfers.csv", index=False)
    quickly = "--set", "refine_steps=0", "--set", "prune=0", "--set", "theta=2"
    assert (
        "PR-AUC for mule"
        in run("train", "accounts.csv", "transfers.csv", "--directed", "--model", "gnamrff", "--out", "m", *quickly).out
    )
    run("explain", "m", "--all", "--out", "reasons.csv")
    listed = rows(tmp_path / "reasons.csv")
    assert [row["id"] for row in listed] == nodes["id"].tolist()
    assert (listed[0]["name"], listed[5]["reason_1"]) == (
        "'=SUM(A1)",
        glassgraph.load("m").explain("AC00006", label="mule").reasons[0].text,
    )
    nodes.loc[len(nodes)] = ["new", "New", "casino", "north", "2025-01-01", 5, "no", None]
    nodes.to_csv("accounts.csv", index=False)
    assert "'casino'" in run("predict", "m", "--out", "p.csv", "--data", "accounts.csv", "transfers.csv").err
    answer = run("explain", "m", "--node", "new", "--json", "--data", "accounts.csv", "--data", "transfers.csv").out
    assert json.loads(answer)["prediction"]["probabilities"]["mule"] == pytest.approx(
        float(rows(tmp_path / "p.csv")[-1]["p_mule"]), abs=1e-5
    )
    snapshot = "--data", "accounts.csv", "transfers.csv"
    assert "'kind' has a category that training did not know in 1 row" in run("drift", "m", *snapshot).out
    scores = json.loads(run("evaluate", "m", "--json", "--sample", 1, *snapshot).out)
    assert scores["data_fingerprint"] == json.loads(answer)["data_fingerprint"]
    assert "It flags 40 of 301 nodes as mule" in run("threshold", "m", "--alerts", 40, "--save", *snapshot).out
    run("predict", "m", "--out", "p.csv", *snapshot)
    assert [row["prediction"] for row in rows(tmp_path / "p.csv")].count("mule") == 40
    assert "predicts active" in run("explain", "planted-molecules-gnamrff", "--smiles", "c1ccccc1N(=O)=O").out


def test_auto_keeps_the_best_on_validation_and_training_ends_with_the_scoreboard(run):
    quickly = [f"--set={name}={value}" for name, value in (QUICK | {"epochs": 5, "refine_steps": 0}).items()]
    printed = run("train", "karate", "--model", "auto", "--out", "best", *quickly).out
    model = glassgraph.load("best")
    board = model.scoreboard()
    assert len(model.info.candidates) > 1
    assert all(baseline.name in printed for baseline in board.baselines)
    assert printed.endswith(f"{board.summary}\n")


def test_all_explanations_are_the_same_table_in_every_format(run, mine, monkeypatch):
    monkeypatch.setattr("glassgraph.cluster.BLOCK_ITEMS", 25)
    assert "Explaining: 60 of 60" in run("explain", mine, "--all", "--budget", 1, "--out", "all.parquet").err
    table = pd.read_parquet("all.parquet")
    model = glassgraph.load(mine)
    expected = model.explain_many(model.graph.ids, 1, reasons=True)
    assert table["id"].tolist() == list(model.graph.ids)
    assert table["prediction"].tolist() == [one.prediction.label for one in expected]
    assert table["summary"].tolist() == [one.summary for one in expected]
    assert table["reason_1"].tolist() == [one.reasons[0].text if one.reasons else "" for one in expected]
    assert set(table["data_fingerprint"]) == {model.graph.fingerprint}

    as_json = json.loads(run("explain", mine, "--all", "--budget", 1, "--json").out)
    as_csv = list(csv.DictReader(run("explain", mine, "--all", "--budget", 1).out.splitlines()))
    for listed in (as_json, as_csv):
        assert list(listed[0]) == list(table)
        assert [float(row["probability"]) for row in listed] == pytest.approx(table["probability"].tolist())


ON_LOOPBACK = {"RAY_USAGE_STATS_ENABLED": "0", "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0", "RAY_worker_niceness": "0"}
ON_A_CLUSTER = """
import sys
from ray.cluster_utils import Cluster
import glassgraph.cluster, glassgraph.model
from glassgraph_server.cli import app

node = {"num_cpus": 1, "object_store_memory": 100 * 2**20, "node_ip_address": "127.0.0.1", "include_dashboard": False}
cluster = Cluster(initialize_head=True, head_node_args=node)
glassgraph.cluster.BLOCK_ITEMS = 25
# Nothing can be explained in this process.
del glassgraph.analysis.all_verdicts.verdict_table
try:
    app([*sys.argv[1:], "--ray-address", cluster.address], standalone_mode=False)
finally:
    cluster.shutdown()
"""


@pytest.mark.parametrize("listener", ["none", "web server", "silent"])
def test_an_address_where_no_cluster_listens_is_refused_before_ray_tries_it(monkeypatch, listener):
    pytest.importorskip("ray")
    monkeypatch.setattr(cluster, "import_module", lambda name: pytest.fail("Ray would try for minutes"))
    monkeypatch.setattr(cluster, "_CONNECT_SECONDS", 0.3)
    with HTTPServer(("127.0.0.1", 0), BaseHTTPRequestHandler, bind_and_activate=False) as server:
        server.server_bind()
        if listener != "none":
            server.server_activate()
        if listener == "web server":
            threading.Thread(target=server.handle_request, daemon=True).start()
        with pytest.raises(InputError, match="No Ray cluster answers"):
            cluster.ray_cluster(f"127.0.0.1:{server.server_port}").__enter__()


def test_a_cluster_that_runs_other_code_refuses_the_work(houses, monkeypatch):
    monkeypatch.setattr(cluster, "import_module", lambda name: SimpleNamespace(get=sent.get))
    parts = houses.name, houses.to_checkpoint(), None
    sent = {"same": cluster._ModelParts(*parts, cluster.source_hash()), "other": cluster._ModelParts(*parts, "0" * 64)}
    with pytest.raises(GlassgraphError, match="another version of glassgraph"):
        cluster._explain_block(("other",), {"limit": 2})
    pd.testing.assert_frame_equal(cluster._explain_block(("same",), {"limit": 2}), houses.explain_all(limit=2))


def test_a_ray_cluster_explains_a_snapshot_as_this_process_does(run, tmp_path):
    pytest.importorskip("ray")
    nodes, edges = ledger.tables(100)
    nodes.to_csv("accounts.csv", index=False)
    edges.to_csv("transfers.csv", index=False)
    command = ["explain", "transfers-gnamrff", "--all", "--data", "accounts.csv", "transfers.csv", "--out"]
    run(*command, "here.parquet")
    subprocess.run(
        [sys.executable, "-c", ON_A_CLUSTER, *command, "there.parquet"],
        check=True,
        timeout=300,
        env=os.environ | ON_LOOPBACK | {"HOME": str(tmp_path)},
    )
    pd.testing.assert_frame_equal(pd.read_parquet("there.parquet"), pd.read_parquet("here.parquet"))


@pytest.mark.skipif(sys.platform != "linux", reason="reads what GNU's OpenMP prints")
def test_the_threads_of_a_command_sleep_while_they_wait(tmp_path):
    environment = {name: value for name, value in os.environ.items() if name != "OMP_WAIT_POLICY"}
    finished = subprocess.run(
        [sys.executable, "-c", "from glassgraph_server.cli import main; main()", "inspect", "karate"],
        cwd=tmp_path,
        env=environment | {"OMP_DISPLAY_ENV": "VERBOSE"},
        capture_output=True,
        text=True,
        check=True,
    )
    assert {line.strip() for line in finished.stderr.splitlines() if "SPINCOUNT" in line} == {"GOMP_SPINCOUNT = '0'"}
