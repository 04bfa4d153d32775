"""Labels and outcomes, which later rows of a database read once they are known."""

import numpy as np
import pandas as pd
import pytest

import glassgraph
from glassgraph.data.databases import screening
from glassgraph.data.loading import load_like
from glassgraph.errors import InputError
from glassgraph.graph.cells import Cells

SHARE = "share of its customer's orders with returned = yes (where known)"
REFUND = "total refund of its customer's orders (where known)"


@pytest.fixture
def tables(monkeypatch):
    monkeypatch.setattr(screening, "MOST_AGGREGATES", 1000)
    random = np.random.default_rng(0)
    returned = random.choice(["yes", "YES", "no", None], 150, p=[0.3, 0.05, 0.55, 0.1])
    orders = {
        "order_id": np.arange(150),
        "customer_id": random.integers(0, 12, 150),
        "date": pd.Timestamp("2024-01-01") + pd.to_timedelta(random.integers(0, 100, 150), "D"),
        "refund": np.where(returned == "no", 0, random.random(150).round(2) + 5),
        "returned": returned,
    }
    return {"customers": pd.DataFrame({"customer_id": np.arange(12)}), "orders": pd.DataFrame(orders)}


def test_later_rows_read_outcomes_once_that_long_has_passed(tables):
    graph = glassgraph.load_graph(tables, table="orders", label="returned", outcome="refund", known_after="10d")
    assert "refund" not in graph.features
    assert (load_like(graph, tables).x == graph.x).all()
    orders = tables["orders"]
    cells = Cells(graph)
    for row, own in orders.iterrows():
        known = orders[(orders["customer_id"] == own["customer_id"]) & ((own["date"] - orders["date"]).dt.days > 10)]
        labels = known["returned"].dropna().str.lower()
        values = cells.values(row, cells.own_groups)
        assert values[SHARE] == pytest.approx((labels == "yes").mean() if len(labels) else None)
        assert values[REFUND] == pytest.approx(known["refund"].sum())
    with pytest.raises(InputError, match="has no column 'returned'"):
        load_like(graph, tables | {"orders": orders.drop(columns="returned")})


def test_without_a_time_to_wait_they_are_never_read(tables):
    graph = glassgraph.load_graph(tables, table="orders", label="returned", outcome="refund")
    assert not [name for name in graph.features if "refund" in name or "returned" in name]
    assert [part.option for part in graph.reading.left_out if part.name == "orders.refund"] == ["known_after"]
