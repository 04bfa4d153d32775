"""Edges with a label: their columns against a brute-force oracle, leaks, edits and new edges."""

import sqlite3
from contextlib import closing

import numpy as np
import pandas as pd
import pytest
from fastapi.testclient import TestClient
from sklearn.metrics import roc_auc_score

import glassgraph
from glassgraph.data.databases import screening
from glassgraph.data.loading import load_like
from glassgraph.data.pairs.edges import common_neighbours
from glassgraph.data.questions import AmbiguousInputError
from glassgraph.data.sets.payments import payment_table
from glassgraph.errors import InputError, NotFoundError
from glassgraph.graph.cells import Cells
from glassgraph_server.app import create_app
from glassgraph_server.settings import Settings
from tests import graphs

DAY = pd.Timedelta(days=1)
PAYMENTS = {"items": "edges", "label": "outcome", "time": "time", "known_after": "3d"}


def random_edges(count, nodes, seed=0, unit="h"):
    """With repeats, self-loops, equal times, blanks and unlabelled rows, in no order."""
    random = np.random.default_rng(seed)
    steps = random.integers(0, 120, count) * (9 if unit == "h" else 1)
    return pd.DataFrame(
        {
            "source": random.integers(0, nodes, count).astype(str),
            "target": random.integers(0, nodes, count).astype(str),
            "time": pd.Timestamp("2024-01-01") + pd.to_timedelta(steps, unit),
            "amount": np.where(random.random(count) < 0.1, np.nan, random.normal(50, 20, count).round(2)),
            "kind": random.choice(["card", "cash", "wire", None], count),
            "loss": random.random(count).round(3),
            "bad": random.choice(["yes", "no", None], count, p=[0.35, 0.55, 0.1]),
        }
    )


def oracle(edges, row, aggregate, is_directed, is_dated, lag, delay):
    """Work out one aggregate of one edge by looking at every other edge. `lag` is how long a date's period lasts."""
    own = edges[row]
    seen = [one for one in edges if one is not own and (not is_dated or one["time"] + lag < own["time"])]
    first, second = own["source"], own["target"]

    def at(node):
        return [one for one in seen if node in (one["source"], one["target"])]

    if not is_directed:
        first, second = sorted([first, second], key=lambda node: (-len(at(node)), node))
    if aggregate.scope == "common":
        near = [{end for one in at(node) for end in (one["source"], one["target"])} for node in (first, second)]
        return len(near[0] & near[1] - {first, second}) if first != second else 0
    word, _, end = aggregate.scope.partition(" ")
    node = first if end == "source" else second
    pairs = {"along": [(first, second), (second, first)][: 1 if is_directed else 2], "back": [(second, first)]}
    if word in pairs:
        seen = [one for one in seen if (one["source"], one["target"]) in pairs[word]]
    else:
        seen = [one for one in at(node) if word == "at" or one["source" if word == "from" else "target"] == node]
    if aggregate.days:
        seen = [one for one in seen if own["time"] - one["time"] <= aggregate.days * DAY]
    if aggregate.column in ("bad", "loss"):
        seen = [one for one in seen if one["time"] + lag + delay < own["time"] and pd.notna(one[aggregate.column])]
    if aggregate.function == "share":
        return np.mean([one[aggregate.column] == aggregate.category for one in seen]) if seen else None
    if aggregate.category:
        seen = [one for one in seen if one[aggregate.column] == aggregate.category]
    elif aggregate.column:
        seen = sorted((one for one in seen if pd.notna(one[aggregate.column])), key=lambda one: one["time"])
    if aggregate.function == "count":
        return len(seen)
    cells = [one[aggregate.column] for one in seen] if aggregate.column else []
    ages = [(own["time"] - one["time"]) / DAY for one in seen]
    if aggregate.function == "sum" or not seen:
        return sum(cells) if aggregate.function == "sum" else None
    if aggregate.function.startswith("since"):
        return min(ages) if aggregate.function == "since last" else max(ages)
    return {"mean": np.mean(cells), "min": min(cells), "max": max(cells), "last": cells[-1]}[aggregate.function]


@pytest.mark.parametrize(
    ("is_directed", "unit", "known_after"),
    [(True, "h", "18h"), (False, "D", "0s"), (True, None, None), (False, None, None)],
)
def test_every_aggregate_is_what_a_look_at_all_edges_gives(monkeypatch, is_directed, unit, known_after):
    monkeypatch.setattr(screening, "MOST_AGGREGATES", 10_000)
    monkeypatch.setattr(common_neighbours, "_PATHS_AT_ONCE", 40)
    table = random_edges(90, 11, unit=unit or "h")
    options = {"time": "time", "known_after": known_after} if unit else {"time": "", "ignore": "time"}
    graph = glassgraph.load_graph(table, items="edges", label="bad", outcome="loss", directed=is_directed, **options)
    assert graph.item_ids == tuple(str(row) for row in range(1, 91))
    aggregates = graph.pairing.tables.aggregates
    assert {one.column for one in aggregates} == {None, "amount", "kind", *(["bad", "loss"] if unit else [])}
    assert not {"bad", "loss"} & set(graph.features)

    lag = DAY - pd.Timedelta(1, "us") if unit == "D" else 0 * DAY
    edges = table.to_dict("records")
    cells = Cells(graph)
    for row in range(0, 90, 4):
        values = cells.values(row, cells.own_groups)
        for one in (one for one in aggregates if one.name in values):
            expected = oracle(edges, row, one, is_directed, bool(unit), lag, pd.Timedelta(known_after or "0s"))
            assert values[one.name] == pytest.approx(expected), (row, one.name)


@pytest.mark.parametrize("options", [{"time": "time"}, {"time": "time", "known_after": "0s"}, {"time": ""}], ids=str)
def test_random_labels_stay_at_chance_though_each_edge_is_listed_both_ways(options):
    once = random_edges(1500, 60, seed=1)
    once["loss"] += once["bad"] == "yes"
    table = pd.concat([once, once.rename(columns={"source": "target", "target": "source"})], ignore_index=True)
    graph = glassgraph.load_graph(table, items="edges", label="bad", outcome="loss", **options)
    assert (graph.split[:1500] == graph.split[1500:]).all()
    test = graph.rows("test")
    logits = graphs.additive(graph, refine_steps=0, prune=0).explainer.full_logits
    assert roc_auc_score(graph.y[test], logits[test, 1]) == pytest.approx(0.5, abs=0.09)


@pytest.fixture(scope="module")
def table():
    return payment_table(accounts=80, payments=1200)


@pytest.fixture(scope="module")
def accounts(table):
    ids = sorted({*table["payer"], *table["payee"]})[1:]
    random = np.random.default_rng(0)
    opened = pd.Timestamp("2024-06-01") + pd.to_timedelta(random.integers(0, 300, len(ids)), "D")
    return pd.DataFrame(
        {"id": ids, "name": [f"Mx {one}" for one in ids], "age": random.random(len(ids)), "opened": opened}
    )


@pytest.fixture(scope="module")
def model(table, accounts):
    graph = glassgraph.load_graph(accounts, table, **PAYMENTS, known="nodes.age")
    return graphs.additive(graph, refine_steps=0, prune=0)


def test_no_later_edge_and_no_unknown_label_changes_a_column(model, table, accounts):
    now = table["time"].iloc[800]
    earlier = table[table["time"] <= now].copy()
    earlier.loc[earlier["time"] >= now - 3 * DAY, "outcome"] = None
    assert (model.on(accounts, earlier).graph.x == model.graph.x[: len(earlier)]).all()
    with pytest.raises(InputError, match="reads 'outcome' of 'edges'"):
        model.on(accounts, table.drop(columns="outcome"))


def test_the_cells_of_nodes_are_read_by_dated_edges_only_if_they_never_changed(model, table, accounts):
    assert {"its source's age", "its target's age", "days since its source's opened"} <= set(model.graph.features)
    assert any("lacks have blank columns: 1" in warning for warning in model.graph.warnings)
    row = table[table["payer"].isin(accounts["id"])].iloc[-1]
    age = accounts.set_index("id")["age"][row["payer"]]
    assert model.values(row["id"]).values["its source's age"] == pytest.approx(age)
    held = glassgraph.load_graph(accounts, table, **PAYMENTS)
    assert "its source's age" not in held.features
    assert [part.option for part in held.reading.left_out if part.name == "nodes.age"] == ["known"]
    undated = glassgraph.load_graph(accounts, table.drop(columns="time"), items="edges", label="outcome")
    assert "its source's age" in undated.features


def test_a_reason_opens_to_the_earlier_edges_that_give_its_value(model, table):
    row = table[table["outcome"] == "fraud"].iloc[-1]
    shown = model.explain(row["id"], budget=100)
    assert shown.ends == (row["payer"], row["payee"]) == tuple(node.id for node in shown.nodes[:2])
    assert f"for edge {row['id']} (Mx {row['payer']} → Mx {row['payee']})" in shown.summary
    assert shown.to_networkx().number_of_edges() == shown.to_pyg().num_edges == len(shown.edges) > 0
    for edge in shown.edges:
        age = row["time"] - pd.Timestamp(edge.values["time"])
        assert age > 0 * DAY
        assert (edge.values["outcome"] is None) == (age <= 3 * DAY)
    values = model.values(row["id"]).values
    shares = [one for one in model.graph.pairing.tables.aggregates if one.function == "share" and values[one.name]]
    assert shares
    for share in shares:
        found = model.source_rows(row["id"], share.name, limit=1000)
        cells = pd.DataFrame(found.rows, columns=found.columns)[share.column]
        assert (cells == share.category).mean() == pytest.approx(values[share.name])


def test_a_new_edge_is_answered_as_if_it_were_stored(model, table, accounts):
    last = table.iloc[-1]
    values = {"time": str(last["time"]), "amount": last["amount"], "channel": last["channel"], "outcome": "fraud"}
    expected = model.explain(last["id"]).prediction.logit
    before = model.on(accounts, table.iloc[:-1])
    row = {"id": "row", "values": values | {"payer": last["payer"], "payee": last["payee"]}}
    edge = {"source": last["payer"], "target": last["payee"], "values": values}
    assert before.explain_new([row]).explanations[0].prediction.logit == pytest.approx(expected, abs=1e-5)

    client = TestClient(create_app(Settings(device="cpu"), models=[model]), base_url="http://localhost/api/v1/models/")
    (shown,) = client.post(f"{model.name}/new-nodes", json={"edges": [edge]}).json()["explanations"]
    assert shown["prediction"]["logit"] == pytest.approx(expected, abs=1e-5)
    assert (shown["node"], shown["ends"]) == ("new-1", [last["payer"], last["payee"]])
    assert client.get(f"{model.name}/explanation", params={"node": "new-1"}).status_code == 404

    stranger = model.explain_new(edges=[edge | {"target": "nobody"}])
    assert any("new nodes: 'nobody'" in warning for warning in stranger.warnings)
    with pytest.raises(InputError, match="needs its 'time'"):
        model.explain_new(edges=[edge | {"values": {"amount": 5}}])
    with pytest.raises(InputError, match="'soon' in 'time' is no date"):
        model.explain_new(edges=[edge | {"values": {"time": "soon"}}])


def test_a_what_if_may_change_a_node_or_the_label_of_an_earlier_edge(model, table, accounts):
    row = table[table["outcome"] == "fraud"].iloc[-1]
    earlier = table[(table["payee"] == row["payee"]) & (table["time"] < row["time"] - 3 * DAY)].iloc[-1]
    label = "honest" if earlier["outcome"] == "fraud" else "fraud"
    tried = model.what_if(row["id"], set_values=[(earlier["id"], "outcome", label), (row["payer"], "age", 0.01)])
    rebuilt = model.on(
        accounts.assign(age=accounts["age"].mask(accounts["id"] == row["payer"], 0.01)),
        table.assign(outcome=table["outcome"].mask(table["id"] == earlier["id"], label)),
    )
    assert tried.after.prediction.logit == pytest.approx(rebuilt.explain(row["id"]).prediction.logit, abs=1e-5)
    assert tried.after.prediction != tried.before.prediction
    assert (
        model.what_if(row["id"], set_values=[(row["id"], "outcome", "honest")]).after.prediction
        == tried.before.prediction
    )
    with pytest.raises(NotFoundError, match="no node with the id 'nobody'"):
        model.what_if(row["id"], add_edges=[(row["payer"], "nobody")])


def test_the_ends_are_found_by_name_with_their_cells(model, accounts):
    account = accounts.iloc[3]
    (found,) = model.ends(account["name"].upper()).nodes
    assert (found.id, found.values) == (account["id"], {"age": account["age"], "opened": str(account["opened"].date())})
    assert model.ends().total == len(accounts) + 1


def test_a_column_that_the_label_is_made_from_is_asked_about():
    table = random_edges(300, 20).assign(bad=lambda edges: edges["loss"] > 0.7)
    with pytest.raises(AmbiguousInputError, match="'loss' alone tells 'bad'") as asked:
        glassgraph.load_graph(table, items="edges", label="bad")
    assert [answer.option for answer in asked.value.questions[0].candidates] == ["ignore", "allow", "outcome"]


def test_plain_numbers_put_edges_in_order():
    table = random_edges(300, 5).assign(time=np.arange(300) // 3)
    graph = glassgraph.load_graph(table, items="edges", label="bad", time="time", known_after="0s", ignore=["kind"])
    dated = table.assign(time=pd.Timestamp("2024-01-01 12:00") + table["time"] * DAY)
    alike = glassgraph.load_graph(dated, items="edges", label="bad", time="time", known_after="0s", ignore=["kind"])
    assert graph.features == tuple(name.replace("day", "step") for name in alike.features)
    assert (graph.x == alike.x).all()
    assert (graph.split == alike.split).all()
    assert not any("1970" in warning for warning in graph.warnings)
    with pytest.raises(InputError, match="no dates or durations"):
        glassgraph.load_graph(table, items="edges", label="bad", time="time", known_after="2d")


def test_a_database_file_may_hold_the_edges_and_two_kinds_of_node(tmp_path):
    random = np.random.default_rng(0)
    reviews = {"customer_id": random.integers(0, 9, 80), "product_id": random.integers(0, 6, 80)}
    tables = {
        "customers": {"customer_id": range(9), "age": random.random(9)},
        "products": {"product_id": range(6), "price": random.random(6)},
        "reviews": reviews | {"date": pd.date_range("2024-01-01", periods=80), "stars": random.integers(1, 4, 80)},
    }
    with closing(sqlite3.connect(tmp_path / "shop.db")) as connection:
        for name, columns in tables.items():
            pd.DataFrame(columns).to_sql(name, connection, index=False)
    graph = glassgraph.load_graph(tmp_path / "shop.db", items="edges", label="stars", known="products")
    assert [name for name in graph.features if name.startswith("its")] == ["its target's price"]
    assert graph.names[0] == f"customer:{reviews['customer_id'][0]} → product:{reviews['product_id'][0]}"
    assert (load_like(graph, tmp_path / "shop.db").x == graph.x).all()


def test_an_edge_keeps_the_number_of_its_row_when_another_is_left_out():
    table = random_edges(60, 8)
    table.loc[1, "target"] = None
    assert glassgraph.load_graph(table, items="edges", label="bad").item_ids[:3] == ("1", "3", "4")


def test_refusals_name_what_to_do(model, table):
    with pytest.raises(InputError, match="Use gnamrff"):
        glassgraph.train(model.graph, "mapselect-l")
    for options in ({}, {"time": "time"}, {"outcome": "amount", "known_after": "1d"}):
        with pytest.raises(InputError, match="'outcome' is a column of the edges") as refused:
            glassgraph.load_graph(table, label="outcome", **options)
        assert [(one.option, one.value) for one in refused.value.messages[0].candidates] == [("items", "edges")]
    with pytest.raises(InputError, match="no date, so no label of theirs is known before another"):
        glassgraph.load_graph(table.drop(columns="time"), items="edges", label="outcome", known_after="1d")
