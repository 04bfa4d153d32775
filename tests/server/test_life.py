"""A served model's life: newer snapshots, drift, the decision threshold and the decision log."""

import json
import sqlite3
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from fastapi.testclient import TestClient
from sklearn.metrics import precision_score, recall_score, roc_auc_score

import glassgraph
from glassgraph.analysis.answers import Answers
from glassgraph.data.sets.bank import bank_tables
from glassgraph.graph.edge_columns import with_totals
from glassgraph.runtime.cache import cached_array
from glassgraph_server.app import create_app
from glassgraph_server.decisions import DecisionLog
from glassgraph_server.settings import Settings
from tests import ledger

MINE = "/api/v1/models/mine"
ASK = f"{MINE}/explanation?node=AC00050"
NODES, EDGES = ledger.tables()


@pytest.fixture(scope="module")
def trained():
    return ledger.trained("gnamrff")


@pytest.fixture
def serve(trained, tmp_path):
    trained.save(tmp_path / "mine")
    return lambda **settings: TestClient(create_app(Settings(checkpoints=tmp_path, device="cpu", **settings)))


@pytest.fixture(scope="module")
def later():
    """The accounts with 30 of an unknown kind, 20 blank regions, 10 huge balances, and one that is new."""
    nodes = NODES.copy()
    nodes.loc[:29, "kind"] = "casino"
    nodes.loc[100:119, "region"] = None
    nodes.loc[200:209, "balance"] = 1e12
    return pd.concat([nodes, NODES.iloc[[400]].assign(id="new", name="New")], ignore_index=True)


def files(nodes):
    return [("files", (name, table.to_csv(index=False))) for name, table in [("a.csv", nodes), ("t.csv", EDGES)]]


def test_a_snapshot_is_served_by_every_replica_until_it_is_dropped(serve, trained, later):
    client, replica = serve(), serve()
    first = replica.get(ASK).json()
    assert first["data_fingerprint"] == trained.graph.fingerprint

    taken = client.post(f"{MINE}/snapshot", files=files(later)).json()
    assert (taken["nodes"], taken["is_training_data"]) == (701, False)
    expected = trained.on(later, EDGES).explain("new").prediction.logit
    for service in (client, replica, serve()):
        answer = service.get(f"{MINE}/explanation?node=new").json()
        assert answer["prediction"]["logit"] == pytest.approx(expected, abs=1e-4)
        assert answer["fingerprint"] == first["fingerprint"]
        assert answer["data_fingerprint"] == taken["data_fingerprint"] != first["data_fingerprint"]
    assert client.get(f"{MINE}/nodes").headers["glassgraph-data-fingerprint"] == taken["data_fingerprint"]

    refused = client.post(f"{MINE}/snapshot", files=[("files", ("a.csv", "just,words\n"))])
    assert refused.status_code == 422
    assert client.get(f"{MINE}/snapshot").json() == taken
    client.delete(f"{MINE}/snapshot")
    assert replica.get(ASK).json() == first


def test_a_request_in_flight_finishes_on_the_old_snapshot(serve, trained, later, monkeypatch):
    started, release = threading.Event(), threading.Event()
    explain = Answers.explain

    def held(self, node, *arguments, **options):
        if node == "AC00001":
            started.set()
            assert release.wait(60)
        return explain(self, node, *arguments, **options)

    monkeypatch.setattr(Answers, "explain", held)
    with serve() as client, ThreadPoolExecutor(1) as pool:
        batch = pool.submit(client.post, f"{MINE}/explanations", json={"nodes": ["AC00001", "AC00002"]})
        assert started.wait(60)
        taken = client.post(f"{MINE}/snapshot", files=files(later)).json()
        meanwhile = client.get(ASK).json()
        release.set()
        answers = batch.result().json()["explanations"]
    assert meanwhile["data_fingerprint"] == taken["data_fingerprint"]
    assert [answer["data_fingerprint"] for answer in answers] == [trained.graph.fingerprint] * 2


def test_what_was_worked_out_from_a_graph_leaves_the_cache_with_it(serve, trained, later, monkeypatch, tmp_path):
    monkeypatch.setenv("GLASSGRAPH_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr("glassgraph.runtime.mapped.LARGE_BYTES", 1)
    client = serve()
    client.get(ASK).raise_for_status()
    assert list(tmp_path.glob("cache/derived/*.npy"))
    for nodes in (later, later.iloc[:-1]):
        fingerprint = client.post(f"{MINE}/snapshot", files=files(nodes)).json()["data_fingerprint"]
        cached_array(fingerprint, "", "layout", lambda: np.ones(3))
        assert len(list(tmp_path.glob("cache/derived/*layout.npy"))) == 1
    client.delete(MINE).raise_for_status()
    assert not list(tmp_path.glob("cache/derived/*.npy"))


def test_a_damaged_snapshot_is_not_served_and_can_be_replaced(serve, later, tmp_path):
    serve().post(f"{MINE}/snapshot", files=files(later))
    (stored,) = tmp_path.glob(".snapshots/*")
    content = bytearray(stored.read_bytes())
    content[len(content) // 2] ^= 0x10
    stored.write_bytes(content)
    client = serve()
    assert "snapshot" in client.get(ASK).json()["detail"]
    client.post(f"{MINE}/snapshot", files=files(later))
    assert client.get(ASK).status_code == 200


def test_drift_counts_what_was_planted_and_finds_nothing_in_the_training_data(serve, trained, later):
    client = serve()
    assert client.get(f"{MINE}/drift").json()["findings"] == []
    client.post(f"{MINE}/snapshot", files=files(later))
    # Another service reads the snapshot from its file.
    report = serve().get(f"{MINE}/drift").json()
    columns = {column["column"]: column for column in report["columns"]}
    assert (columns["kind"]["unknown"], columns["kind"]["unknown_values"]) == (30, {"casino": 30})
    assert (columns["kind"]["blank"], columns["region"]["blank"]) == (0, 20)
    assert columns["balance"]["out_of_range"] == 10
    assert report["new_items"] == 1
    for field, model in [("flagged_share", trained.on(later, EDGES)), ("training_flagged_share", trained)]:
        assert report[field] == pytest.approx((model.predict()["prediction"] == "mule").mean())
    assert all(name in " ".join(report["findings"]) for name in ("'casino'", "'region'", "'balance'"))


@pytest.mark.parametrize(
    ("edges", "finding"),
    [
        (EDGES.sample(frac=0.08, random_state=0), "edges per node"),
        (pd.concat([EDGES, EDGES.assign(**{EDGES.columns[0]: EDGES.iloc[::-1, 0].to_numpy()})]), "edges per node"),
        (EDGES.drop(columns="amount"), "'amount (sum)' is blank or 0 on 100.0%"),
        (EDGES.assign(amount=EDGES["amount"].where(EDGES.index % 3 == 0)), "'amount (sum)' is blank or 0"),
    ],
    ids=["8% of them", "twice as many", "without a column", "a column mostly blank"],
)
def test_drift_finds_what_became_of_the_edges(trained, edges, finding):
    assert finding in " ".join(trained.on(NODES, edges).drift().findings)


def test_drift_finds_a_graph_without_edges_and_a_shift_within_the_old_range(trained):
    graph = trained.graph
    bare = with_totals(replace(graph, edge_index=graph.edge_index[:, :0], edge_x=graph.edge_x[:0], edge_truth=None))
    assert "no edges at all" in trained.on(bare).drift().findings[0]
    one_region = trained.on(NODES.assign(region=NODES["region"].mode()[0]), EDGES)
    assert "standard deviation in 'region'" in " ".join(one_region.drift().findings)
    assert trained.on(NODES, EDGES).drift().findings == []
    assert trained.on(NODES, EDGES).graph.fingerprint == graph.fingerprint


def test_drift_finds_molecules_that_cannot_be_read():
    model = glassgraph.load("planted-molecules-gnamrff", device="cpu")
    moved = model.on(pd.DataFrame({"smiles": [*model.graph.smiles[:20], *["C(("] * 10]}))
    assert "10 rows (33.3%)" in moved.drift().findings[0]


def test_drift_finds_a_table_that_lost_its_rows(tmp_path):
    def stored(name, tables):
        with closing(sqlite3.connect(tmp_path / name)) as connection:
            for table, rows in tables.items():
                rows.to_sql(table, connection, index=False)
        return tmp_path / name

    tables = bank_tables(accounts=150, transactions_each=8)
    graph = glassgraph.load_graph(stored("bank.sqlite", tables), table="loans", label="outcome")
    model = glassgraph.train(graph, "gnamrff", refits=2, refine_steps=0, M=5)
    same = model.on(stored("same.sqlite", tables))
    assert (same.drift().findings, same.graph.fingerprint) == ([], graph.fingerprint)
    fewer = stored("fewer.sqlite", tables | {"transactions": tables["transactions"].iloc[::10]})
    assert "The table 'transactions' has" in model.on(fewer).drift().findings[0]


def test_a_snapshot_is_scored_only_on_labels_that_the_model_did_not_learn_from(trained, later):
    moved = trained.on(later.iloc[::-1].reset_index(drop=True), EDGES)
    tested = [*(trained.graph.ids[row] for row in trained.graph.rows("test")), "new"]
    risk = moved.predict().set_index("id").loc[tested, "p_mule"]
    is_mule = later.set_index("id").loc[tested, "outcome"] == "mule"
    scores = moved.evaluate(sample=1, baselines=False)
    assert scores.tested == len(tested)
    assert scores.roc_auc == pytest.approx(roc_auc_score(is_mule, risk), abs=1e-6)
    assert scores.data_fingerprint == moved.graph.fingerprint


def test_a_threshold_is_chosen_on_validation_and_then_decides_everywhere(serve, trained, tmp_path):
    client = serve()
    validation = trained.graph.rows("val").numpy()
    risk = trained.predict()["p_mule"].to_numpy()
    is_mule = (NODES["outcome"] == "mule").to_numpy()[validation]

    wanted = client.get(f"{MINE}/threshold?precision=0.2").json()
    flagged = risk[validation] >= wanted["threshold"]
    assert wanted["precision"] == pytest.approx(precision_score(is_mule, flagged))
    assert wanted["precision"] >= 0.2
    assert wanted["recall"] == pytest.approx(recall_score(is_mule, flagged))
    assert client.get(f"{MINE}/threshold").json()["threshold"] == trained.info.threshold

    saved = client.put(f"{MINE}/threshold", json={"alerts": 300}).json()
    assert (saved["alerts"], saved["in_use"]) == (300, True)
    assert client.get(f"{MINE}/nodes?predicted=mule").json()["total"] == 300
    last_flagged = NODES["id"][risk.argsort()[-300]]
    answer = client.get(f"{MINE}/explanation", params={"node": last_flagged}).json()
    assert answer["prediction"]["label"] == "mule"
    assert answer["prediction"]["probabilities"]["mule"] < 0.5
    again = glassgraph.load(tmp_path / "mine")
    assert (again.info.threshold, again.info.scores.threshold) == (saved["threshold"],) * 2
    assert again.info.fingerprint == trained.info.fingerprint
    assert client.put(f"{MINE}/threshold", json={"alerts": 3, "value": 0.5}).status_code == 422


def test_the_filter_traces_the_class_that_the_threshold_decides(serve, trained, monkeypatch):
    """Of two classes, each one's contributions mirror the other's, so only the class that is asked for can tell."""
    from glassgraph.terms.rationale import Rationales

    traced = set()
    make = Rationales.__init__

    def watched(self, *arguments, **options):
        make(self, *arguments, **options)
        traced.update(self.graph.classes[label] for label in self.labels)

    client = serve()
    client.put(f"{MINE}/threshold", json={"value": 0})
    monkeypatch.setattr(Rationales, "__init__", watched)
    client.get(f"{MINE}/filter").raise_for_status()
    assert traced == {"mule"}


def test_the_decision_log_holds_each_answer_with_its_model_and_data(serve, later, tmp_path):
    path = tmp_path / "log/decisions.jsonl"
    client = serve(decision_log=path)
    answers = [client.get(ASK, headers={"X-Request-ID": "first"}).json()]
    client.post(f"{MINE}/snapshot", files=files(later))
    answers += client.post(f"{MINE}/explanations", json={"nodes": ["new", "AC00002"]}).json()["explanations"]
    edits = {"node": "new", "set_values": [{"node": "new", "column": "balance", "value": 3}]}
    answers.append(client.post(f"{MINE}/what-if", json=edits).json()["after"])
    client.get(f"{MINE}/explanation?node=nobody")

    lines = [json.loads(line) for line in path.read_text().splitlines()]
    fields = ("node", "prediction", "summary", "fingerprint", "data_fingerprint")
    assert [[line[name] for name in fields] for line in lines] == [[one[name] for name in fields] for one in answers]
    assert lines[0]["request_id"] == "first"
    assert path.stat().st_mode & 0o077 == 0
    rows = client.get(f"{MINE}/explain-all?limit=2").json()["rows"]
    assert [json.loads(line)["node"] for line in path.read_text().splitlines()[-2:]] == [row["id"] for row in rows]
    assert lines[-1]["edits"]["set_values"] == edits["set_values"]

    path.unlink()
    path.mkdir()
    assert client.get(ASK).status_code == 503


def test_two_writers_rotate_one_decision_log_and_lose_no_line(trained, tmp_path):
    path = tmp_path / "decisions.jsonl"
    writers = [DecisionLog(path, most_bytes=6000, older_files=50, most_model_bytes=10**9) for _ in range(2)]
    answer = trained.explain("AC00050")
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda turn: writers[turn % 2].record("explanation", trained, {"turn": turn}, answer), range(40)))
    logs = list(tmp_path.glob("decisions.jsonl*"))
    assert len(logs) > 2
    assert not any(log.stat().st_mode & 0o077 for log in logs)
    assert max(log.stat().st_size for log in logs) <= 6000
    lines = [json.loads(line) for log in logs for line in log.read_text().splitlines()]
    assert sorted(line["inputs"]["turn"] for line in lines) == list(range(40))
