"""Patterns, against what the tables and networkx say."""

from xml.etree import ElementTree

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from networkx.algorithms.isomorphism import GraphMatcher

import glassgraph
from glassgraph.analysis.patterns import sample
from glassgraph.analysis.patterns.columns import feature_columns
from glassgraph.analysis.patterns.measures import Around
from glassgraph.analysis.patterns.scene import Scene
from glassgraph.data.sets.transfers import transfer_tables
from glassgraph.render.sketch import sketch_svg
from glassgraph.schema import Sketch, SketchNode, SketchRange
from tests import graphs


@pytest.fixture(scope="module")
def houses():
    return glassgraph.load("ba-shapes-mapselect-g")


@pytest.fixture(scope="module", params=["transfers-mapselect-l", "transfers-gnamrff"])
def mules(request):
    return glassgraph.load(request.param)


def of_label(found, label):
    return [pattern for pattern in found.patterns if pattern.label == label]


def test_a_house_is_drawn_with_the_node_in_its_place(houses):
    places = {}
    for pattern in houses.patterns().patterns[1:]:
        drawn = nx.Graph(pattern.sketch.edges)
        assert nx.is_isomorphic(drawn, nx.house_graph())
        assert pattern.coverage > 0.9
        assert pattern.precision > 0.95
        (item,) = [position for position, node in enumerate(pattern.sketch.nodes) if node.is_item]
        places[pattern.label] = drawn.degree[item], nx.triangles(drawn, item)
    assert places == {"house top": (2, 1), "house middle": (3, 1), "house bottom": (2, 0)}


def test_a_shapes_precision_is_over_every_node_at_which_it_occurs(houses):
    (top,) = of_label(houses.patterns(), "house top")
    assert top.text == "It lies on a triangle in a house of 5 nodes, none of which has more than 5 links."
    whole = nx.Graph(houses.graph.edge_index.T.tolist())
    allowed = nx.Graph(whole.subgraph(node for node, links in whole.degree if links <= 5))
    matches = GraphMatcher(allowed, nx.house_graph()).subgraph_monomorphisms_iter()
    roofs = sorted({node for match in matches for node, place in match.items() if place == 4})
    assert top.occurrences == len(roofs)
    assert top.precision == pytest.approx((houses.predict()["prediction"].iloc[roofs] == "house top").mean())


def test_patterns_follow_the_budget(houses):
    found = houses.patterns(0)
    assert (found.patterns, found.unusual) == ([], 700)


def test_the_sentence_of_the_mules_is_true(mules):
    found = mules.patterns()
    assert [verdict.label for verdict in found.verdicts] == ["mule", "ordinary"]
    (pattern,) = of_label(found, "mule")
    assert pattern.text == (
        "It pays at least 2 nodes where watchlisted is yes, or it pays at least 2 nodes where kind is exchange."
    )
    accounts, payments = transfer_tables()
    paid = payments.drop_duplicates(["payer", "payee"]).merge(accounts, left_on="payee", right_on="id")
    counts = paid.assign(listed=paid["watchlisted"] == "yes", exchange=paid["kind"] == "exchange")
    counts = counts.groupby("payer")[["listed", "exchange"]].sum()
    holders = counts.index[counts.max(axis=1) >= 2]
    said = mules.predict().set_index("id")["prediction"]
    assert set(pattern.members) <= set(holders)
    assert pattern.occurrences == len(holders)
    assert pattern.precision == pytest.approx((said[holders] == "mule").mean())
    assert pattern.label_agreement == pytest.approx((accounts.set_index("id")["outcome"][holders] == "mule").mean())
    assert pattern.coverage == pytest.approx(len(pattern.members) / (said == "mule").sum())
    assert pattern.coverage > 0.8

    assert mules.explain(pattern.example).pattern is None
    assert f"As for {pattern.count - 1} other nodes" in mules.explain(pattern.example, pattern=True).pattern.line


def test_a_new_node_is_a_case_of_a_stored_pattern(mules):
    accounts, _ = transfer_tables()
    exchanges = accounts["id"][accounts["kind"] == "exchange"][:3]
    values = {"kind": "personal", "region": "north", "opened": "2024-11-02", "balance": 310.5, "watchlisted": False}
    edges = [{"source": "new", "target": one, "values": {"amount": 150, "date": "2025-06-01"}} for one in exchanges]
    (shown,) = mules.explain_new([{"id": "new", "values": values}], edges, pattern=True).explanations
    assert shown.pattern.id == "mule #1"
    assert f"As for {shown.pattern.count} other nodes" in shown.pattern.line


def test_a_sample_keeps_the_rare_class_whole_and_says_so(monkeypatch):
    monkeypatch.setattr(sample, "MOST_ITEMS", 1000)
    model = glassgraph.load("transfers-mapselect-l")
    found = model.patterns()
    assert (found.sample, found.items) == (1000, 8000)
    assert "sample of 1,000 of the 8,000" in found.note
    (ordinary,) = of_label(found, "ordinary")
    mules = [member for pattern in of_label(found, "mule") for member in pattern.members]
    assert sum(pattern.count for pattern in of_label(found, "mule")) == len(mules) > 75
    assert ordinary.count == pytest.approx(7918, abs=30)
    unlisted = set(model.graph.ids) - {*ordinary.members, *mules}
    assert "As for about" in model.explain(min(unlisted), pattern=True).pattern.line


def test_drift_says_which_patterns_have_grown_shrunk_or_are_new():
    model = glassgraph.load("transfers-gnamrff")
    accounts, payments = transfer_tables()
    assert {one.change for one in model.on(accounts, payments).drift().patterns} == {"steady"}

    is_listed = accounts["watchlisted"] == "yes"
    newer = accounts.assign(watchlisted="no", kind=accounts["kind"].mask(is_listed, "exchange"))
    report = model.on(newer, payments).drift()
    changes = {one.text.split()[-1]: one.change for one in report.patterns if one.label == "mule"}
    assert changes == {"yes.": "shrunk", "exchange.": "grown"}
    assert sum("A pattern of mule has" in finding for finding in report.findings) == 2


def test_a_pattern_that_training_lacked_is_new():
    random = np.random.default_rng(0)
    table = pd.DataFrame({"id": range(2000), "debt": random.normal(50, 10, 2000), "fees": random.random(2000) < 0.01})
    table["state"] = np.where((table["debt"] > 53) | table["fees"], "bad", "good")
    model = graphs.additive(glassgraph.load_graph(table, label="state", allow="debt"), refine_steps=0, prune=0)
    newer = table.assign(fees=table["id"] < 400)
    emerged = [one for one in model.on(newer).drift().patterns if one.id is None]
    assert [(one.label, one.change) for one in emerged] == [("bad", "new")]
    assert emerged[0].text == "fees is yes."


def test_two_steps_never_lead_back_to_the_item():
    graph = graphs.communities()
    whole = nx.empty_graph(graph.num_nodes)
    whole.add_edges_from(graph.edge_index.T.tolist())
    explainer = type("Still", (), {"graph": graph})
    scene = Scene(explainer, np.arange(len(whole)), [[node] for node in whole])
    beyond = [[float(graph.x[far, 0]) for near in whole[node] for far in whole[near] if far != node] for node in whole]
    for how, oracle in {"mean": np.mean, "highest": np.max}.items():
        values = Around(("nearby", "nearby"), feature_columns(graph)[0], how).read(scene)
        np.testing.assert_allclose(values, [oracle(one) if one else np.nan for one in beyond], atol=1e-9)


def test_a_drawing_keeps_users_text_as_text():
    nodes = [SketchNode(is_item=True), SketchNode(caption="<b>&")]
    sketch = Sketch(nodes=nodes, edges=[(0, 1)], ranges=[SketchRange(text="<i> is 1", start=0, end=0.2)])
    texts = ElementTree.fromstring(sketch_svg(sketch, "red")).findall("{*}text")
    assert [text.text for text in texts] == ["<b>&", "<i> is 1"]
