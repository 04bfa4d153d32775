"""The labels are drawn at random, so a column that tells them has leaked, and an honest score is that of chance."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score
from sklearn.neighbors import KNeighborsClassifier

from glassgraph import load_graph
from glassgraph.data.questions import AmbiguousInputError
from glassgraph.errors import InputError
from glassgraph.graph.splits import TEST, TRAIN
from tests.data.files.clean import warned

ROWS = 600
_random = np.random.RandomState(0)
COIN = _random.rand(ROWS) < 0.3
GRADE = _random.randint(4, size=ROWS)
PRICE = _random.lognormal(5, 1, ROWS)
NOISE = _random.rand(ROWS)
RING = pd.DataFrame({"source": range(ROWS), "target": np.roll(range(ROWS), 1)})


def read(label=COIN, edges=RING, columns=None, **options):
    nodes = {"id": range(ROWS), "age": np.random.RandomState(1).randint(18, 80, ROWS), "label": label}
    return load_graph(pd.DataFrame(nodes | (columns or {})), edges, **options)


def asked(*arguments, **options):
    with pytest.raises(AmbiguousInputError) as raised:
        read(*arguments, **options)
    return [question.candidates[0].value for question in raised.value.questions]


def nearest_neighbour_auc(graph):
    x, y, train, test = graph.x.numpy(), graph.y.numpy(), graph.rows("train"), graph.rows("test")
    return roc_auc_score(y[test], KNeighborsClassifier(1).fit(x[train], y[train]).predict(x[test]))


LEAKS = {
    "a status": (COIN, np.array(list("ACBD"))[2 * COIN + (NOISE < 0.5)]),
    "a status in numbers": (COIN, np.array([1, 3, 2, 4])[2 * COIN + (NOISE < 0.5)]),
    "a copy with five flipped": (COIN, COIN ^ (np.arange(ROWS) < 5)),
    "filled for positives": (COIN, np.where(COIN, PRICE, np.nan)),
    "a sign": (COIN, np.where(COIN, -PRICE, PRICE)),
    "a band": (COIN, np.where(COIN, NOISE, np.where(GRADE < 2, -PRICE, 1 + PRICE))),
    "the top of a rare class": (np.arange(ROWS) < 12, NOISE + (np.arange(ROWS) < 12)),
    "a score of several classes": (GRADE, GRADE + NOISE),
    "filled for one of several classes": (GRADE, np.where(GRADE == 2, PRICE, np.nan)),
    "a noisy copy of a number": (PRICE, PRICE * (1 + 0.05 * NOISE)),
    "a number with five slips": (PRICE, np.where(np.arange(ROWS) < 5, 1e6, PRICE)),
    "a category that sets a number": (GRADE * 10.5, np.array(list("CADB"))[GRADE]),
    "the logarithm of a number": (PRICE, -np.log(PRICE)),
}


@pytest.mark.parametrize("kind", LEAKS)
def test_a_column_that_tells_the_label_is_asked_about(kind):
    label, cells = LEAKS[kind]
    assert asked(label, columns={"trace": cells}) == ["trace"]
    assert read(label, columns={"trace": cells}, ignore=["trace"]).features == ("age",)
    kept = read(label, columns={"trace": cells}, allow=["Trace"])
    assert [encoder.column for encoder in kept.reading.encoders] == ["age", "trace"]


@pytest.mark.parametrize("ends", [("source", "target"), ("target", "source")])
def test_an_edge_column_is_judged_by_its_totals(ends):
    edges = RING.assign(amount=PRICE, isFlaggedFraud=COIN[RING[ends[0]]])
    assert asked(edges=edges, directed=True) == ["isFlaggedFraud"]
    assert 0.35 < nearest_neighbour_auc(read(edges=edges, directed=True, ignore=["isFlaggedFraud"])) < 0.65


def test_a_leak_is_found_beside_sparse_words():
    words = [" ".join(f"w{word}" for word in np.random.RandomState(row).randint(9000, size=40)) for row in range(ROWS)]
    assert asked(columns={"title": words, "trace": LEAKS["a sign"][1]}, text=["title"]) == ["trace"]


@pytest.mark.parametrize("label", [COIN, GRADE, PRICE, np.arange(ROWS) < 10])
def test_honest_columns_are_not_asked_about(label):
    random = np.random.RandomState(2)
    columns = {f"noise {k}": random.rand(ROWS) for k in range(100)}
    columns |= {"town": random.choice(list("abcdefghijklmnopqrstuvwxyz"), ROWS)}
    columns |= {
        "gappy": np.where(NOISE < 0.5, np.nan, NOISE),
        "strong": label + random.randn(ROWS) * max(np.std(label), 0.4),
    }
    assert len(read(label, columns=columns).reading.encoders) == 104


def test_too_few_labels_prove_nothing():
    label = np.where(np.arange(ROWS) < 90, COIN.astype(str), "")
    assert "trace" in read(label, columns={"trace": LEAKS["a sign"][1]}).features


def test_an_exact_copy_is_left_out_unless_it_is_allowed():
    assert read(columns={"copy": COIN}).features == ("age",)
    assert read(columns={"copy": COIN}, allow=["copy"]).features == ("age", "copy")


CUSTOMER = np.random.RandomState(3).randint(150, size=ROWS)


def shared_by_parts(graph, groups):
    return set(groups[graph.split == TRAIN]) & set(groups[graph.split == TEST])


@pytest.mark.parametrize(
    ("name", "cells"),
    [("customer_id", CUSTOMER), ("patient", CUSTOMER), ("Kunde", [f"K-{number:04}" for number in CUSTOMER])],
)
def test_rows_of_one_customer_stay_in_one_part(name, cells):
    columns = {name: cells, "income": 1e4 * PRICE[CUSTOMER]}
    graph = read(COIN[CUSTOMER], columns=columns)
    assert not shared_by_parts(graph, CUSTOMER)
    assert graph.reading.roles["group"] == name
    assert warned(graph, name, "one part")
    assert 100 < len(graph.rows("test")) < 140
    assert nearest_neighbour_auc(graph) < 0.7
    assert nearest_neighbour_auc(read(COIN[CUSTOMER], columns=columns, group="", ignore=[name])) > 0.9
    assert not shared_by_parts(read(COIN[CUSTOMER], columns=columns, ignore=[name]), CUSTOMER)


def test_of_two_ids_that_chain_all_rows_the_one_that_the_label_follows_groups():
    columns = {"product_id": np.arange(ROWS) % 200, "customer_id": CUSTOMER}
    assert not shared_by_parts(read(COIN[CUSTOMER], columns=columns), CUSTOMER)
    assert not shared_by_parts(read(COIN[CUSTOMER], columns=columns, group="product_id"), columns["product_id"])


def test_counts_and_ids_with_few_or_dominant_values_group_nothing():
    columns = {"visits": CUSTOMER, "region_id": CUSTOMER % 20, "shop_id": np.where(NOISE < 0.2, 0, CUSTOMER)}
    assert read(columns=columns).split.equal(read().split)
    with pytest.raises(InputError, match="too few to split"):
        read(columns={"site": GRADE}, group="site")


def test_a_split_by_date_asks_if_training_would_read_later_edges():
    opened = pd.Timestamp("2024-01-01") + pd.to_timedelta(range(ROWS), "D")
    dated = {"columns": {"opened": opened}, "split": "opened"}
    assert read(edges=RING.assign(paid=opened - pd.Timedelta(days=1)), **dated).edge_columns
    later = RING.assign(paid=opened + pd.Timedelta(days=30))
    with pytest.raises(AmbiguousInputError, match="up to 2024-12-25, but by 'paid', 31 of their edges came later"):
        read(edges=later, **dated)
    assert read(edges=later, allow=["paid"], **dated).num_edges == 2 * ROWS
