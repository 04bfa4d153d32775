"""Pairs of features and summaries of the neighbours, against plain arithmetic on the tables."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import torch
from scipy.interpolate import RegularGridInterpolator

import glassgraph
from glassgraph.errors import InputError
from glassgraph.ops.graph_filter import step_operator
from glassgraph.terms.block import Block
from glassgraph.terms.summaries import clustering
from tests.analysis.verdicts import assert_table_agrees
from tests.graphs import additive, molecules

ROWS = 500
SUMMARIES = {
    "neighbours' highest high": lambda rows, own: rows["high"].max(),
    "neighbours' lowest low": lambda rows, own: rows["low"].min(),
    "spread of neighbours' mixed": lambda rows, own: rows["mixed"].std(ddof=0),
    "rent less its neighbours'": lambda rows, own: own["rent"] - rows["rent"].mean(),
}


def table(target, rows=ROWS, columns=("a", "b", "c", "d")):
    random = np.random.default_rng(0)
    nodes = pd.DataFrame({name: random.uniform(-2, 2, rows).round(3) for name in columns})
    nodes["plan"] = random.choice(["basic", "plus", "pro"], rows)
    nodes.insert(0, "id", [f"n{row}" for row in range(rows)])
    return nodes.assign(label=target(nodes) + random.normal(0, 0.1, rows))


def contributions(shown):
    return {feature.name: feature.contribution for feature in shown.features}


def pairs_of(model):
    return {row.name for row in model.features().features if " × " in row.name}


@pytest.fixture(scope="module")
def paired():
    nodes = table(lambda t: t.a * t.b + np.where(t.plan == "pro", 2, -1) * t.c + t.d)
    return nodes, additive(glassgraph.load_graph(nodes))


@pytest.fixture(scope="module")
def around():
    """The target adds up every summary, each of a column of its own, and a pair that reads a neighbour."""
    shape = nx.relabel_nodes(nx.powerlaw_cluster_graph(ROWS, 3, 0.6, seed=0), "n{}".format)
    nodes = table(lambda t: 0, columns=("high", "low", "mixed", "rent", "size")).set_index("id").drop(columns="plan")
    read = pd.DataFrame(
        [
            {name: f(nodes.loc[list(shape[node])], nodes.loc[node]) for name, f in SUMMARIES.items()}
            for node in nodes.index
        ],
        index=nodes.index,
    ).assign(clustering=pd.Series(nx.clustering(shape)))
    high, low, spread, difference, closed = read.to_numpy().T
    nodes["label"] += high + low + 2 * spread + np.abs(difference) + 3 * closed + nodes["size"] * (high - high.mean())
    graph = glassgraph.load_graph(nodes.reset_index(), nx.to_pandas_edgelist(shape), directed=False)
    return shape, nodes, read, additive(graph, filter="hops", R=1)


def test_the_planted_pairs_are_the_ones_found(paired):
    _, model = paired
    assert pairs_of(model) == {"a × b", "c × plan"}
    assert model.info.scores.r2 > 0.98
    assert model.shape_function("b × a").feature == "a × b"


@pytest.mark.parametrize("classes", [False, True], ids=["numbers", "classes"])
def test_additive_data_gets_no_pair(classes):
    nodes = table(lambda t: t.a**2 + np.sin(2 * t.b) + (t.c > 0.5) + (t.plan == "pro"), 1500)
    if classes:
        nodes["label"] = np.where(nodes["label"] + np.random.default_rng(1).logistic(size=1500) / 2 > 2, "yes", "no")
    assert not pairs_of(additive(glassgraph.load_graph(nodes)))


def test_interactions_is_the_most_pairs(paired):
    _, model = paired
    assert [len(pairs_of(additive(model.graph, interactions=most))) for most in (0, 1)] == [0, 1]
    with pytest.raises(InputError, match="for nodes only"):
        additive(molecules(), interactions=2)
    with pytest.raises(InputError, match="no setting 'pairs'"):
        additive(model.graph, pairs=[(0, 1)])


def test_a_corner_is_as_sharp_as_the_data():
    model = additive(glassgraph.load_graph(table(lambda t: 4.0 * ((t.a > 0.3) & (t.b < -0.4)), 1500)))
    assert pairs_of(model) == {"a × b"}
    assert model.info.scores.r2 > 0.95


def test_a_pairs_contribution_is_read_off_its_table_and_the_sum_is_exact(paired):
    nodes, model = paired
    pair = model.shape_function("a × b").pair
    read_off = RegularGridInterpolator([axis.x for axis in pair.axes], pair.surfaces[0].contribution)
    assert np.sum(pair.counts) == ROWS
    predicted = model.module(model.graph.x, model.graph.edge_index)[:, 0].tolist()
    for row in model.graph.rows("train")[:10].tolist():
        shown = model.explain(f"n{row}", 99)
        added = contributions(shown)
        assert added["a × b"] == pytest.approx(read_off(nodes.loc[row, ["a", "b"]].tolist())[0], abs=1e-4)
        assert shown.intercept + sum(added.values()) == pytest.approx(predicted[row], abs=1e-5)


def test_a_pair_holds_only_what_its_curves_cannot(paired):
    nodes, model = paired
    training = nodes.iloc[model.graph.rows("train").tolist()]
    explained = model.explain_many(training["id"].tolist(), 99, sources=False, reasons=False)
    added = pd.DataFrame(map(contributions, explained), index=training.index)
    assert added.mean().abs().max() < 1e-5
    assert added["c × plan"].groupby(training["plan"]).mean().abs().max() < 1e-4
    assert abs(np.corrcoef(added["a × b"], training["a"])[0, 1]) < 1e-4


def test_a_pair_is_put_in_words_and_a_blank_takes_it_away(paired):
    nodes, model = paired
    row = nodes.iloc[int((nodes["c"] * (nodes["plan"] == "pro")).argmax())]
    shown = model.explain(row["id"], 99)
    reason = next(reason for reason in shown.reasons if reason.paired_with == "plan")
    assert reason.text.startswith(f"c is {row['c']} while plan is pro (+")
    after = model.what_if(row["id"], 99, set_values=[(row["id"], "plan", None)]).after
    assert "c × plan" not in contributions(after)
    assert contributions(after)["a × b"] == pytest.approx(contributions(shown)["a × b"])


def test_the_search_for_a_change_sees_a_pair():
    nodes = table(lambda t: t.a * t.b)
    nodes["label"] = np.where(nodes["label"] > 0, "yes", "no")
    model = additive(glassgraph.load_graph(nodes))
    for node in nodes["id"][:5]:
        (change,) = model.counterfactual(node).edits.set_values
        assert change.column in ("a", "b")


def test_summaries_are_found_and_are_what_the_tables_say(around):
    _, _, read, model = around
    assert model.info.scores.r2 > 0.95
    assert pairs_of(model) == {"size × neighbours' highest high"}
    for node in read.index[::50]:
        values = {feature.name: feature.filtered_value for feature in model.explain(node, 99).features}
        assert [values[name] for name in read] == pytest.approx(read.loc[node].tolist(), abs=1e-4)


def test_a_summary_names_its_source_nodes(around):
    shape, nodes, _, model = around
    neighbours = list(shape["n30"])
    highest = nodes.loc[neighbours, "high"].idxmax()
    expected = {
        "neighbours' highest high": {highest},
        "neighbours' lowest low": {nodes.loc[neighbours, "low"].idxmin()},
        "spread of neighbours' mixed": set(neighbours),
        "rent less its neighbours'": {"n30", *neighbours},
        "clustering": {node for node in neighbours if set(shape[node]) & set(neighbours)},
        "size × neighbours' highest high": {"n30", highest},
    }
    for feature, suppliers in expected.items():
        sources = model.sources("n30", feature=feature, limit=99)
        assert {node.id for node in sources.nodes if node.contribution} == suppliers, feature
        assert sum(node.contribution for node in sources.nodes) == pytest.approx(sources.contribution)
    texts = " ".join(reason.text for reason in model.explain("n30", 99).reasons)
    assert f"the highest high among its {len(neighbours)} neighbours is {nodes.at[highest, 'high']}" in texts

    everything = model.sources("n30", 99, limit=ROWS)
    frozen = model.explainer.frozen
    own = frozen.own_logits(Block(model.graph, np.array([7, 30])))[1] - frozen.intercept.numpy()
    assert own.item() == pytest.approx(everything.nodes[0].contribution, abs=1e-6)


def test_the_table_of_all_verdicts_agrees_on_summaries_and_pairs(around):
    assert_table_agrees(around[-1], 4, limit=15)


def test_a_what_if_and_a_saved_model_give_what_the_edited_tables_do(around, tmp_path):
    shape, nodes, _, model = around
    first, second = next((u, v) for u in shape["n400"] for v in shape["n400"] if u != v and v not in shape[u])
    edited = model.what_if("n400", set_values=[(first, "high", 1.99)], add_edges=[(first, second)])
    nodes = nodes.copy()
    nodes.loc[first, "high"] = 1.99
    model.save(tmp_path / "model")
    rebuilt = glassgraph.load(tmp_path / "model", device="cpu").on(
        nodes.reset_index(), nx.to_pandas_edgelist(nx.Graph([*shape.edges, (first, second)]))
    )
    assert edited.after.prediction.value == pytest.approx(rebuilt.explain("n400").prediction.value, abs=1e-5)
    assert edited.after.prediction.value != pytest.approx(edited.before.prediction.value)


def test_clustering_is_networkxs_in_any_number_of_blocks(monkeypatch):
    monkeypatch.setattr("glassgraph.terms.summaries._BLOCK_PATHS", 50)
    shape = nx.gnp_random_graph(40, 0.1, seed=0)
    step = step_operator(torch.tensor(list(shape.to_directed().edges)).T, 40)
    assert clustering(step).tolist() == pytest.approx(list(nx.clustering(shape).values()))


def test_a_pair_can_read_the_neighbours_labels_but_never_a_nodes_own():
    """Labels spread along a ring, except into the nodes that are stubborn."""
    random = np.random.default_rng(0)
    stubborn = random.random(1200) < 0.4
    labels = np.where(stubborn, random.integers(0, 2, 1200), np.arange(1200) // 40 % 2)
    nodes = pd.DataFrame({"id": range(1200), "stubborn": stubborn, "label": np.array(["no", "yes"])[labels]})
    edges = nx.to_pandas_edgelist(nx.circulant_graph(1200, range(1, 7)))
    model = additive(glassgraph.load_graph(nodes, edges, directed=False), neighbour_labels=True, filter="hops", R=1)
    (pair, *_) = (name for name in pairs_of(model) if "known label" in name)
    graph = model.graph
    node = int(graph.rows("train")[5])
    known = graph.y.where(graph.split == 0, -1)
    logits = [
        model.module(graph.x, graph.edge_index, labels=known.index_fill(0, torch.tensor(node), y)) for y in (0, 1)
    ]
    assert logits[0][node].tolist() == pytest.approx(logits[1][node].tolist())
    torch.testing.assert_close(logits[int(known[node])], model.explainer.full_logits)
    sources = model.sources(graph.ids[node], feature=pair, limit=99)
    assert sum(one.contribution for one in sources.nodes) == pytest.approx(sources.contribution)
    assert model.shape_function(pair).pair.axes[1].title.endswith("the share of yes")
