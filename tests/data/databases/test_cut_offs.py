"""Questions about the future: their labels against pandas, their rule of time, and their answers."""

import sqlite3
from contextlib import closing

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

import glassgraph
from glassgraph.analysis.audit.inputs import leaks_check
from glassgraph.data.sets.shop import shop_tables
from glassgraph.data.tables.leaks import leak_questions
from glassgraph.errors import InputError, NotFoundError
from glassgraph.schema import NodeQuery

CHURN = {"table": "customers", "predict": "count(orders) = 0", "within": "90d", "active": "365d"}
DAY = pd.Timedelta(days=1)


@pytest.fixture(scope="module")
def shop():
    return shop_tables(120)


@pytest.fixture(scope="module")
def churn(shop, tmp_path_factory):
    folder = tmp_path_factory.mktemp("churn")
    glassgraph.train(glassgraph.load_graph(shop, **CHURN), "gnamrff", device="cpu", progress=False).save(folder)
    return glassgraph.load(folder)


def labels_of(graph):
    return {graph.ids[item]: graph.label(item) for item in graph.labelled.nonzero()[:, 0].tolist()}


def oracle(shop, dates, value, within, active=None):
    """Return by id what `value` gives for each customer's orders in the window after each date."""
    orders = shop["orders"]
    by_customer = dict(list(orders.groupby("customer_id")))
    labels = {}
    for date in map(pd.Timestamp, dates):
        for customer in shop["customers"].query("joined < @date")["customer_id"]:
            own = by_customer.get(customer, orders[:0])
            if active and not own["date"].between(date - active * DAY, date, inclusive="left").any():
                continue
            label = value(own[own["date"].between(date, date + within * DAY, inclusive="right")])
            if not pd.isna(label):
                labels[f"{customer}@{date.date()}"] = label
    return labels


def cells(graph):
    values = graph.x.numpy().copy()
    values[tuple(graph.missing.numpy())] = np.nan
    return pd.DataFrame(values, graph.ids, graph.features)


@pytest.mark.parametrize(
    ("question", "value", "active"),
    [
        ("count(orders) = 0", lambda rows: "no" if len(rows) else "yes", 100),
        ("COUNT(Orders where delivery='LATE')>=1", lambda rows: "yes" if "late" in set(rows.delivery) else "no", None),
        ("sum(orders.amount where amount > 40)", lambda rows: rows.amount[rows.amount > 40].sum(), None),
        (
            "max(orders.amount) < 50",
            lambda rows: ("yes" if rows.amount.max() < 50 else "no") if len(rows) else None,
            200,
        ),
    ],
)
def test_labels_are_those_of_pandas_and_parts_do_not_overlap(shop, question, value, active):
    options = {"within": "120d", "every": "100d", "active": active and f"{active}d"}
    graph = glassgraph.load_graph(shop, table="customers", predict=question, **options)
    cut_offs = pd.DataFrame([own.model_dump() for own in graph.forecast.cut_offs])
    expected = oracle(shop, cut_offs["date"], value, 120, active)
    found = labels_of(graph)
    if not graph.classes:
        found = {name: pytest.approx(float(graph.y[graph.position(name)]), rel=1e-5) for name in found}
    assert found == expected
    dates = cut_offs.groupby("part")["date"]
    assert dates.max()["test"] + 120 * DAY == shop["orders"]["date"].max()
    assert dates.max()["val"] + 120 * DAY <= dates.min()["test"]
    assert dates.max()["train"] + 120 * DAY <= dates.min()["val"]


@pytest.mark.parametrize("seed", range(3))
def test_nothing_after_a_cut_off_changes_its_features(shop, churn, seed):
    random = np.random.RandomState(seed)
    date = pd.Timestamp("2022-09-01") + random.randint(700) * DAY
    changed = {}
    for name, table in shop.items():
        time = "joined" if name == "customers" else "date"
        later = table[table[time] >= date]
        later = later.assign(**{time: date + random.randint(200, size=len(later)) * DAY})
        if name != "customers":
            later = later.sample(frac=2, replace=True, random_state=random)
            later["customer_id"] = random.choice(shop["customers"]["customer_id"], len(later))
            later.iloc[:, 0] = 10**6 + np.arange(len(later))
        if name == "orders":
            later["amount"] = random.rand(len(later)) * 1000
        changed[name] = pd.concat([table[table[time] < date], later])
    as_of = str(date.date())
    pd.testing.assert_frame_equal(cells(churn.on(changed).as_of(as_of).graph), cells(churn.as_of(as_of).graph))


def test_a_cut_off_is_answered_as_it_was_trained(churn):
    date = churn.graph.forecast.cut_offs[3].date.date()
    again = cells(churn.as_of(date).graph).rename(index=lambda name: f"{name}@{date}")
    trained = cells(churn.graph)
    pd.testing.assert_frame_equal(again, trained[trained.index.str.endswith(str(date))])


def test_lists_and_alerts_are_about_today(shop, churn):
    orders = shop["orders"]
    today = orders["date"].max() + DAY
    active = set(orders[orders["date"] >= today - 365 * DAY]["customer_id"])
    assert sorted(churn.predict()["id"]) == sorted(active)
    assert churn.nodes().total == churn.threshold(alerts=10).items == len(active)
    assert churn.nodes(NodeQuery(split="test")).total == len(churn.graph.rows("test"))
    assert churn.explain_all(limit=2)["id"].tolist() == churn.predict()["id"][:2].tolist()
    pd.testing.assert_frame_equal(churn.predict(as_of=today.date()), churn.predict())
    assert churn.explain(min(active)).as_of == str(today.date())
    with pytest.raises(NotFoundError, match="with orders in the last 365 days"):
        churn.explain(min(set(shop["customers"]["customer_id"]) - active))
    with pytest.raises(InputError, match="The data ends before"):
        churn.predict(as_of="2030-01-01")


def test_reasons_open_to_the_rows_before_the_date(shop, churn):
    customer = churn.predict(as_of="2024-01-01")["id"][0]
    reasons = [reason for reason in churn.explain(customer, as_of="2024-01-01").reasons if reason.rows]
    assert reasons
    assert "as of 2024-01-01" in churn.explain_as("html", customer, as_of="2024-01-01")
    for reason in reasons:
        rows = churn.source_rows(customer, reason.column, as_of="2024-01-01")
        shown = pd.DataFrame(rows.rows, columns=rows.columns)
        assert set(shown["customer_id"]) <= {customer}
        assert (shown.get("date", shown.get("joined")) < "2024-01-01").all()


def test_the_backtest_and_the_history_agree_with_answers_at_each_date(shop, churn):
    last = churn.backtest().cut_offs[-1]
    date = pd.Timestamp(last.date)
    risks = churn.predict(as_of=date.date()).set_index("id")["p_yes"]
    truth = list(oracle(shop, [date], lambda rows: rows.empty, 90, 365).values())
    earlier = shop["orders"][shop["orders"]["date"].between(date - 90 * DAY, date, inclusive="left")]
    assert (last.rows, last.positives) == (len(truth), sum(truth))
    assert last.model == pytest.approx(roc_auc_score(truth, risks))
    assert last.last_time == pytest.approx(roc_auc_score(truth, ~risks.index.isin(earlier["customer_id"])))
    points = {point.date: point for point in churn.history(risks.index[0]).points}
    assert points[date].value == pytest.approx(risks.iloc[0])
    assert points[date].label == ("yes" if truth[0] else "no")


def test_an_entitys_cells_wait_for_known_and_a_stray_date_covers_nothing(shop, tmp_path):
    stray = shop["orders"][-1:].assign(order_id=10**6, date=pd.Timestamp("2099-01-01"))
    tables = shop | {
        "customers": shop["customers"].assign(points=np.arange(120) * 7 % 11 + 0.5),
        "orders": pd.concat([shop["orders"], stray]),
    }
    with closing(sqlite3.connect(tmp_path / "shop.sqlite")) as connection:
        for name, table in tables.items():
            table.to_sql(name, connection, index=False)
    graph = glassgraph.load_graph(tmp_path / "shop.sqlite", **CHURN)
    assert "customers.points" in [part.name for part in graph.reading.left_out]
    assert graph.forecast.as_of == shop["orders"]["date"].max() + DAY
    known = glassgraph.load_graph(tables, known="customers.points", **CHURN)
    assert "customers.points" not in [part.name for part in known.reading.left_out]


def test_a_date_of_leaving_does_not_say_when_an_entity_came(shop):
    left = shop["customers"]["joined"].where(np.arange(120) % 3 == 0) + 300 * DAY
    customers = shop["customers"][["customer_id"]].assign(cancelled_at=left)
    graph = glassgraph.load_graph(shop | {"customers": customers}, **CHURN | {"active": None})
    assert graph.forecast.entities == shop["orders"]["customer_id"].nunique()


def test_the_same_tables_have_not_drifted(shop, churn):
    assert churn.on(shop).drift().findings == []


def test_a_table_of_edges_alone_has_its_nodes_as_entities():
    random = np.random.RandomState(0)
    edges = pd.DataFrame(
        random.randint(60, size=(900, 2)) + np.arange(900)[:, None] // 30, columns=["source", "target"]
    )
    # Ratings fall with time, as the counts of ever younger rows would.
    edges["rating"] = (random.randint(-3, 10, 900) - np.arange(900) // 300).clip(-3, 7)
    edges["time"] = pd.Timestamp("2023-01-01") + pd.to_timedelta(np.sort(random.rand(900)) * 400, "D").round("s")
    for key, question in {
        "target": "count(edges where rating < 0) > 0",
        "source": "min(edges.rating as source) < 0",
    }.items():
        graph = glassgraph.load_graph(edges, predict=question, within="60d")
        date = graph.forecast.cut_offs[-1].date
        earlier = set(edges[edges["time"] < date][["source", "target"]].stack())
        negative = set(edges[edges["time"].between(date, date + 60 * DAY) & (edges["rating"] < 0)][key])
        labels = {
            int(name.split("@")[0]): label for name, label in labels_of(graph).items() if str(date.date()) in name
        }
        assert {node for node, label in labels.items() if label == "yes"} & earlier == negative & earlier
        assert key == "source" or set(labels) == earlier
    assert "edges.rating" not in [part.name for part in graph.reading.left_out]
    alone = glassgraph.load_graph(edges, table="target", predict="count(edges) > 2", within="60d")
    assert alone.forecast.entities == edges["target"].nunique()
    model = glassgraph.train(graph, "gnamrff", device="cpu", progress=False)
    pd.testing.assert_frame_equal(model.on(edges).predict(), model.predict())


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"predict": "count(orders = 0"}, "lacks a bracket"),
        ({"predict": "median(orders.amount)"}, "begins with 'median'"),
        ({"predict": "count(orders) = 0; DROP TABLE t0"}, "After the bracket"),
        ({"predict": "count(orders where amount > 1 and amount < 9)"}, "one condition"),
        ({"predict": "count(order) > 0"}, "no table 'order'"),
        ({"predict": "sum(orders) > 0"}, r"sum\(orders.amount\)"),
        ({"predict": "sum(orders.delivery) > 0"}, "No row of 'orders' has a number in 'delivery'"),
        ({"predict": "count(orders where delivery = x' OR '1) > 0"}, "values such as 'on time', 'late'"),
        ({"predict": "count(orders) > 900"}, "too few examples"),
        ({"table": "complaints"}, "No keys lead from the question's table 'orders' to 'complaints'"),
        ({"within": "3m"}, "no duration"),
        ({"within": None}, "needs a window"),
        ({"within": "500d"}, "No cut-off is left"),
        ({"test_from": "2024-12-01"}, "No cut-off is left to test on"),
        ({"label": "joined"}, "makes its own labels"),
    ],
)
def test_a_wrong_question_is_refused_at_its_part(shop, options, message):
    with pytest.raises(InputError, match=message):
        glassgraph.load_graph(shop, **CHURN | options)


def test_two_keys_are_asked_about_unless_one_is_rewritten(shop):
    others = np.roll(shop["orders"]["customer_id"], 7)
    with pytest.raises(InputError, match=r"count\(orders as gift_customer_id\) = 0"):
        glassgraph.load_graph(shop | {"orders": shop["orders"].assign(gift_customer_id=others)}, **CHURN)
    graph = glassgraph.load_graph(shop | {"orders": shop["orders"].assign(last_customer_id=others)}, **CHURN)
    assert all(step.column != "last_customer_id" for own in graph.reading.database.aggregates for step in own.path)


def test_a_hand_made_table_keeps_its_windows_apart(shop):
    labels = pd.Series(oracle(shop, pd.date_range("2022-06-01", "2024-09-01", freq="60D"), len, 90))
    rows = labels.index.str.split("@", expand=True).to_frame(False, ["customer_id", "date"])
    rows["idle"] = np.where(labels == 0, "yes", "no")
    graph = glassgraph.load_graph(shop | {"checks": rows}, table="checks", label="idle", within="90d")
    train, val, test = (pd.to_datetime(rows["date"]).iloc[graph.rows(part)] for part in ("train", "val", "test"))
    assert train.max() + 90 * DAY <= val.min()
    assert val.max() + 90 * DAY <= test.min()


def test_a_feature_that_foretells_the_answer_is_no_leak():
    """Half of the customers order every month, and the others stopped long ago."""
    months = pd.date_range("2015-01-15", periods=120, freq="30D")
    rows = [(f"C{number}", day) for number in range(80) for day in months[: 120 if number % 2 else 1]]
    orders = pd.DataFrame(rows, columns=["customer_id", "date"]).rename_axis("order_id").reset_index()
    tables = {"customers": orders[["customer_id"]].drop_duplicates(), "orders": orders}
    graph = glassgraph.load_graph(tables, table="customers", predict="count(orders) > 0", within="90d")
    assert leak_questions(graph, allowed=())
    assert leaks_check(graph, tested=80).passed
