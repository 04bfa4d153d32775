"""A model of a database: its reasons and their rows, new rows and snapshots, in Python, REST and the commands."""

import json
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import numpy as np
import pandas as pd
import pytest
from fastapi.testclient import TestClient
from sklearn.metrics import roc_auc_score
from typer.testing import CliRunner

import glassgraph
from glassgraph.errors import InputError, NotFoundError
from glassgraph_server import cli
from glassgraph_server.app import create_app
from glassgraph_server.settings import Settings
from tests.data.databases.stores import shop_statements, write_sqlite

LOWEST = "lowest balance of its account's transactions in the last 90 days"


def as_new(loan, **changes):
    values = loan.drop(["loan_id", "outcome"]).to_dict() | {"date": str(loan["date"].date())}
    return {"id": "new", "values": values | changes}


def test_the_planted_cause_is_found_and_the_outcome_does_not_leak(bank, lender):
    test = lender.graph.rows("test")
    score = roc_auc_score(bank["loans"]["outcome"].iloc[test] == "bad", lender.predict()["p_bad"].iloc[test])
    assert 0.75 < score < 0.98
    assert LOWEST in [feature.name for feature in lender.features(limit=3).features]
    assert not any("penalty" in feature for feature in lender.graph.features)


def test_a_reason_opens_to_the_row_that_decides_it(bank, lender, tmp_path):
    lender.save(tmp_path)
    model = glassgraph.load(tmp_path)
    loan = bank["loans"].iloc[int(lender.predict()["p_bad"].idxmax())]
    own = bank["transactions"].query("account_id == @loan.account_id and date < @loan.date")
    recent = own[own["date"] >= loan["date"] - pd.Timedelta(days=90)]

    (reason,) = [reason for reason in model.explain(loan["loan_id"]).reasons if reason.column == LOWEST]
    assert reason.value == recent["balance"].min()
    assert reason.text.startswith(f"{LOWEST}: {reason.value}")
    assert (reason.rows.table, reason.rows.total) == ("transactions", len(recent))
    assert reason.rows.rows[0][reason.rows.columns.index("balance")] == reason.value
    assert model.source_rows(loan["loan_id"], LOWEST, offset=len(recent)).total == len(recent)

    edited = model.what_if(loan["loan_id"], set_values=[(loan["loan_id"], LOWEST, 4000)]).after
    assert [reason.rows for reason in edited.reasons if reason.column == LOWEST] == [None]
    assert any(reason.rows for reason in edited.reasons)


def test_a_new_row_is_scored_as_the_same_row_is_when_stored(bank, lender):
    def score_again(position):
        loan = bank["loans"].iloc[position]
        return lender.explain(loan["loan_id"]), lender.explain_new([as_new(loan)]).explanations[0]

    with ThreadPoolExecutor(2) as pool:
        for stored, new in pool.map(score_again, range(3)):
            assert new.prediction.logit == pytest.approx(stored.prediction.logit, abs=1e-5)
            assert [own.rows and own.rows.rows for own in new.reasons] == [
                own.rows and own.rows.rows for own in stored.reasons
            ]


def test_a_new_row_needs_its_date_and_a_known_key(bank, lender):
    loan = bank["loans"].iloc[0]
    with pytest.raises(InputError, match="needs a date in 'date'"):
        lender.explain_new([as_new(loan, date="soon")])
    with pytest.raises(InputError, match="'9999' as its 'account_id', and 'accounts' has no such row"):
        lender.explain_new([as_new(loan, account_id=9999)])
    with pytest.raises(InputError, match="needs its key 'account_id'"):
        lender.explain_new([as_new(loan, account_id=None)])
    with pytest.raises(NotFoundError, match="no column 'account_id' to set"):
        lender.what_if("L1", set_values=[("L1", "account_id", 9999)])


def test_a_snapshot_is_scored_with_its_own_rows(bank, lender):
    loan = bank["loans"].iloc[int(lender.predict()["p_bad"].idxmin())]
    overdraft = {"transaction_id": 0, "account_id": loan["account_id"], "date": loan["date"] - pd.Timedelta(days=1)}
    transactions = pd.concat([bank["transactions"], pd.DataFrame([overdraft | {"kind": "payment", "balance": -90}])])
    newer = lender.on(bank | {"transactions": transactions, "loans": bank["loans"].drop(columns="outcome")})
    assert newer.source_rows(loan["loan_id"], LOWEST).rows[0][0] == "0"
    rise = (newer.predict()["p_bad"] - lender.predict()["p_bad"]).to_numpy()
    assert rise[loan.name] > 0
    assert np.delete(rise, loan.name) == pytest.approx(0, abs=1e-6)

    with pytest.raises(InputError, match="lacks the table 'transactions'"):
        lender.on({name: table for name, table in bank.items() if name != "transactions"})
    with pytest.raises(InputError, match="no column 'balance'"):
        lender.on(bank | {"transactions": transactions.drop(columns="balance")})


def test_the_service_scores_new_rows_and_snapshots_and_shows_their_rows_as_text(bank, lender, tmp_path):
    lender.save(tmp_path / "loans")
    loan = bank["loans"].iloc[int(lender.predict()["p_bad"].idxmax())]
    asked = {"node": loan["loan_id"], "column": LOWEST}
    with closing(sqlite3.connect(tmp_path / "newer.db")) as newer:
        for name, table in (bank | {"transactions": bank["transactions"].assign(kind="=SUM(A1)<b>")}).items():
            table.to_sql(name, newer, index=False)

    def client_of_a_new_service():
        app = create_app(Settings(checkpoints=tmp_path, device="cpu"))
        return TestClient(app, base_url="http://testserver/api/v1/models/loans")

    with client_of_a_new_service() as client:
        assert client.get("rows", params=asked).json() == lender.source_rows(loan["loan_id"], LOWEST).model_dump()
        assert client.get("rows", params=asked | {"column": "colour"}).status_code == 404
        assert client.get("rows", params=asked | {"node": "' OR 1=1 --"}).status_code == 404
        (new,) = client.post("new-nodes", json={"nodes": [as_new(loan)]}).json()["explanations"]
        assert new["prediction"]["logit"] == pytest.approx(lender.explain(loan["loan_id"]).prediction.logit, abs=1e-5)
        client.post("snapshot", files={"files": ("newer.db", (tmp_path / "newer.db").read_bytes())}).raise_for_status()
    with client_of_a_new_service() as client:
        assert "'=SUM(A1)" in client.get("rows.csv", params=asked).text
        assert "=SUM(A1)&lt;b&gt;" in client.get("explanation.html", params={"node": loan["loan_id"]}).text


def test_without_times_the_rationale_is_rows_and_links():
    random = np.random.RandomState(0)
    teams = pd.DataFrame({"team_id": range(1, 31), "name": [f"T{n}" for n in range(30)], "coach": ["old", "new"] * 15})
    team = random.randint(1, 31, 150)
    players = pd.DataFrame({"player_id": range(1, 151), "team_id": team, "fit": np.where(team % 2, "yes", "no")})
    graph = glassgraph.load_graph({"teams": teams, "players": players}, table="players", label="fit")
    assert (graph.num_nodes, graph.num_edges) == (180, 300)
    model = glassgraph.train(graph, "mapselect-l", device="cpu", progress=False, layers=1, epochs=60)
    assert model.info.scores.accuracy == 1

    shown = model.explain("1", budget=1)
    assert [node.name for node in shown.nodes if node.in_rationale][1:] == [f"teams T{team[0] - 1}"]
    new = model.explain_new([{"id": name, "values": {"team_id": own}} for name, own in (("a", 1), ("b", 2))], budget=1)
    assert [own.prediction.label for own in new.explanations] == ["yes", "no"]
    with pytest.raises(InputError, match="'teams' has no such row"):
        model.explain_new([{"id": "c", "values": {"team_id": 99}}])
    moved = model.on({"teams": teams, "players": players.assign(team_id=2)})
    assert moved.explain("1", budget=1).prediction.label == "no"
    with pytest.raises(InputError, match="no source rows"):
        model.source_rows("1", "table")


def test_an_unknown_column_has_no_rows(lender):
    with pytest.raises(NotFoundError, match="reads no column"):
        lender.source_rows("L1", "colour")


def test_inspect_draws_a_database_before_a_table_is_chosen(tmp_path):
    path = str(write_sqlite(tmp_path / "shop.db", *shop_statements()))
    drawn = CliRunner().invoke(cli.app, ["inspect", path], catch_exceptions=False).output
    assert "sales: 200 rows, dated by paid" in drawn
    assert "who → people.nr (declared)" in drawn
    assert "--table" in drawn
    described = json.loads(CliRunner().invoke(cli.app, ["inspect", path, "--json"]).stdout)
    assert described["database"]["keys"][0]["target"] == "people"
