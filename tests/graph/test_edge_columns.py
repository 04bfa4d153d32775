import numpy as np
import pandas as pd
import pytest
import torch

import glassgraph
from glassgraph.errors import InputError
from glassgraph.ops.robust_scaling import RobustScaler
from tests import ledger
from tests.graphs import additive, quick


def column(graph, name):
    return pd.Series(graph.x[:, graph.features.index(name)].double().numpy(), graph.ids)


def test_totals_at_each_node_and_on_each_edge_are_those_of_pandas():
    nodes, edges = ledger.tables()
    graph = glassgraph.load_graph(nodes, edges, directed=True)
    for side, end in {"incoming": "payee", "outgoing": "payer"}.items():
        for name, total in {"count": "size", "amount (sum)": "sum", "amount (max)": "max"}.items():
            expected = edges.groupby(end)["amount"].agg(total).reindex(graph.ids, fill_value=0)
            np.testing.assert_allclose(column(graph, f"{side} {name}"), expected, rtol=1e-5)
    pairs = [(graph.ids[u], graph.ids[v]) for u, v in graph.edge_index.T.tolist()]
    expected = edges.groupby(["payer", "payee"])["amount"].agg(["size", "sum", "max"]).loc[pairs]
    assert expected["size"].max() > 2
    np.testing.assert_allclose(graph.edge_x[:, :3], expected, rtol=1e-5)
    shuffled = glassgraph.load_graph(nodes, edges.sample(frac=1, random_state=0), directed=True)
    torch.testing.assert_close(shuffled.x, graph.x)


def test_an_undirected_edge_counts_once_however_it_is_listed():
    nodes = pd.DataFrame({"id": list("abcd"), "label": list("xyxy")})
    once = pd.DataFrame({"source": list("aab"), "target": list("bcc"), "weight": [2.0, 5.0, 7.0]})
    twice = pd.concat([once, once.rename(columns={"source": "target", "target": "source"})], ignore_index=True)
    for edges in (once, twice):
        assert column(glassgraph.load_graph(nodes, edges), "edge weight (sum)").tolist() == [7, 9, 12, 0]


def test_edge_columns_can_be_left_out_and_one_that_names_fraud_is():
    nodes, edges = ledger.tables()
    graph = glassgraph.load_graph(nodes, edges.assign(is_fraud=edges.index % 2), directed=True, ignore=["date"])
    assert [one.name for one in graph.edge_columns] == ["count", "amount (sum)", "amount (max)"]
    assert any("'is_fraud'" in warning for warning in graph.warnings)
    assert glassgraph.load_graph(nodes, edges, directed=True, features=["balance"]).features == ("balance",)
    assert any("`directed=True`" in warning for warning in glassgraph.load_graph(nodes, edges).warnings)


def test_a_split_by_date_trains_on_the_past():
    nodes, edges = ledger.tables()
    graph = glassgraph.load_graph(nodes, edges, split="opened", allow=["date"])
    train, val, test = (nodes["opened"].iloc[graph.rows(part).tolist()] for part in ("train", "val", "test"))
    assert train.max() < val.min() <= val.max() < test.min()
    assert len(train) == pytest.approx(0.6 * len(nodes), abs=3)
    assert not any("opened" in name for name in graph.features)
    assert any("later edges still reach" in warning for warning in graph.warnings)
    with pytest.raises(InputError, match="too few different dates"):
        glassgraph.load_graph(nodes.assign(opened="2024-01-01"), edges, split="opened")


def test_a_heavy_tail_is_drawn_in_and_restored_and_a_plain_column_is_left():
    draws = torch.randn(500, 3, generator=torch.manual_seed(0), dtype=torch.float64)
    x = torch.stack([(2 * draws[:, 0] + 6).exp(), 1990 + 8 * draws[:, 1], 1990 + 8 * draws[:, 2]], dim=1)
    x[0, 2] = 99_999
    taming = RobustScaler(3)
    taming.measure(x)
    tamed = taming(x)
    assert torch.equal(tamed[:, 1], x[:, 1])
    assert ((tamed - tamed.mean(0)).abs() / tamed.std(0)).max() < 15
    torch.testing.assert_close(taming.restored(tamed, torch.arange(3)), x)
    assert torch.equal(taming(10 * x.amax(0)), tamed.amax(0))


def test_a_curve_of_a_heavy_tailed_column_is_in_its_own_units():
    model = ledger.trained("gnamrff")
    shape, balance = model.shape_function("balance"), ledger.tables()[0]["balance"]
    assert (shape.x[0], shape.x[-1]) == pytest.approx((balance.min(), balance.max()), rel=1e-5)
    assert shape.knee
    assert max(shape.density.counts) < len(balance) / 5


@pytest.mark.parametrize("train", [additive, lambda graph: quick(graph, epochs=150, selector_epochs=60, heads=4)])
@pytest.mark.parametrize("evidence", ["direction", "amount"])
def test_the_label_can_hang_on_direction_or_on_an_edge_column(train, evidence):
    """Every node has one edge out and one in, so nothing but their far ends or their amounts tells nodes apart."""
    random, size = np.random.RandomState(0), 400
    flagged, payee, amount = random.rand(size) < 0.5, np.roll(np.arange(size), 7), random.lognormal(4, 2, size)
    label = flagged[payee] if evidence == "direction" else amount > 55
    nodes = pd.DataFrame({"id": range(size), "flagged": flagged, "label": np.where(label, "bad", "good")})
    edges = pd.DataFrame({"source": range(size), "target": payee, "amount": amount})
    model = train(glassgraph.load_graph(nodes, edges, directed=True, allow="amount"))
    assert model.info.scores.accuracy > 0.92
    if evidence == "direction":
        bad = [str(node) for node in np.flatnonzero(label)[:20]]
        edges = [shown.reasons[0].nodes[0].edges[0] for shown in model.explain_many(bad, 1)]
        assert (
            np.mean(
                [
                    (edge.source, edge.target) == (node, str(payee[int(node)]))
                    for edge, node in zip(edges, bad, strict=True)
                ]
            )
            > 0.85
        )
