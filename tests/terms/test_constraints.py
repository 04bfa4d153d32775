"""`increasing` and `decreasing`, on data that pulls the other way in places."""

import numpy as np
import pandas as pd
import pytest
import torch

import glassgraph
from glassgraph.data.sets.bank import bank_tables
from glassgraph.errors import InputError
from tests.graphs import additive

ROWS = 600
FAR = [-1e9, -50, *np.linspace(-2.5, 2.5, 25), 50, 1e9]


def tables(kind="numbers"):
    random = np.random.default_rng(0)
    nodes = pd.DataFrame(random.uniform(-2, 2, (ROWS, 3)).round(3), columns=["debt", "income", "age"])
    nodes["region"] = random.choice(["east", "west"], ROWS)
    nodes["note"] = [f"paid {word} again" for word in random.choice(["late", "early", "twice"], ROWS)]
    source, target = random.integers(0, ROWS, (2, 2 * ROWS))
    edges = pd.DataFrame({"source": source, "target": target, "amount": random.uniform(1, 9, 2 * ROWS).round(2)})
    highest = nodes["debt"][target].groupby(source).max().reindex(nodes.index).fillna(0)
    debt, income, age = nodes.iloc[:, :3].to_numpy().T
    score = (
        np.sin(2 * debt) + debt * (1 + age) - income + np.cos(3 * income) + 2 * ((debt > 0) & (income < 0)) + highest
    )
    score += random.normal(0, 0.3, ROWS) + nodes["note"].str.contains("late")
    labels = {
        "numbers": score,
        "two classes": np.where(score > 1, "yes", "no"),
        "three classes": np.array(["bad", "good", "fair"])[np.digitize(-score, [-2, 0])],
    }
    return nodes.assign(label=labels[kind]).rename_axis("id").reset_index(), edges


def graph_of(kind="numbers", **options):
    return glassgraph.load_graph(*tables(kind), **{"directed": False, "ignore": ["note"]} | options)


def lowest_rise(model, feature, raised):
    """Return the least change in any node's score as the feature rises at some of the nodes, over its whole range."""
    graph = model.graph
    x = graph.x.to_dense().clone()
    scores = []
    for value in FAR:
        x[::3, graph.features.index(feature)] = value
        logits = model.module(x, graph.edge_index).detach()
        scores.append(logits.log_softmax(1)[:, graph.classes.index(raised)] if raised else logits[:, 0])
    rises = torch.stack(scores).diff(dim=0)
    return float(rises.min()), float(rises.max())


def test_without_a_constraint_the_score_goes_both_ways():
    low, high = lowest_rise(additive(graph_of(), filter="hops", R=1), "debt", None)
    assert low < -0.05 < 0.05 < high


@pytest.mark.parametrize(
    ("kind", "options", "settings", "raised"),
    [
        ("numbers", {}, {"filter": "hops", "R": 2}, None),
        ("numbers", {"directed": True}, {"robust": False}, None),
        ("numbers", {"ignore": [], "text": ["note"]}, {"filter": "hops", "R": 1}, None),
        ("two classes", {}, {"filter": "hops", "R": 1}, "yes"),
        ("three classes", {"positive": "bad"}, {"filter": "hops", "R": 1}, "bad"),
    ],
    ids=["hops", "directed means", "with words", "two classes", "three classes"],
)
def test_a_constraint_holds_for_every_value_with_pairs_and_neighbours(kind, options, settings, raised):
    model = additive(graph_of(kind, **options), increasing="debt", decreasing=["income"], **settings)
    assert any("debt" in row.name and " × " in row.name for row in model.features().features)
    low, high = lowest_rise(model, "debt", raised)
    assert low > -1e-5
    assert high > 0.1
    low, high = lowest_rise(model, "income", raised)
    assert high < 1e-5
    assert low < -0.1
    assert any("More debt never lowers" in limit for limit in model.info.limits)


def test_an_edge_column_constrains_its_totals():
    model = additive(graph_of(directed=True), decreasing=["amount"], prune=0, interactions=0, filter="hops", R=1)
    totals = [name for name in model.graph.features if "amount" in name]
    assert len(totals) == 4
    assert all(lowest_rise(model, name, None)[1] < 1e-5 for name in totals)


def test_a_constraint_against_the_data_leaves_the_column_without_effect():
    nodes, _ = tables()
    graph = glassgraph.load_graph(nodes.assign(label=nodes["age"] - nodes["debt"]), ignore=["note"])
    model = additive(graph, increasing=["debt"], prune=0, interactions=0)
    assert lowest_rise(model, "debt", None) == pytest.approx((0, 0), abs=1e-9)


def test_a_column_of_a_database_constrains_its_aggregates(tmp_path):
    for name, table in bank_tables(300, 10).items():
        table.to_csv(tmp_path / f"{name}.csv", index=False)
    graph = glassgraph.load_graph(tmp_path, table="loans", label="outcome", positive="bad")
    model = additive(graph, increasing=["instalment", "transactions.balance"])
    made = [one.name for one in graph.reading.database.aggregates if one.column == "balance"]
    assert made
    assert all(lowest_rise(model, name, "bad")[0] > -1e-5 for name in ["instalment", *made])


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"increasing": ["dept"]}, "no column 'dept'.*debt"),
        ({"increasing": ["degree"]}, "no column 'degree'"),
        ({"decreasing": ["region"]}, "categories, which have no order"),
        ({"increasing": ["debt"], "decreasing": ["debt"]}, "both increasing and decreasing"),
        ({"increasing": ["debt"], "recipe": "paper"}, "default recipe"),
        ({"increasing": ["debt"]}, "one class, and none is named.*positive='bad'"),
    ],
)
def test_a_constraint_that_means_nothing_is_refused(settings, message):
    with pytest.raises(InputError, match=message):
        additive(graph_of("three classes", categorical=["region"]), **settings)


def test_auto_chooses_no_method_that_would_ignore_a_constraint():
    model = glassgraph.train(graph_of(), "auto", device="cpu", increasing="debt", filter="hops", R=1, refits=2)
    assert [candidate.method for candidate in model.info.candidates] == ["gnamrff"]
