"""The parts without curves: neighbours' labels, and words."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch
from scipy.sparse import csr_array

import glassgraph
from glassgraph.errors import InputError
from glassgraph.graph.splits import TEST, TRAIN
from glassgraph.terms.inputs import known_labels
from tests.graphs import additive, communities, molecules, parts
from tests.terms import dense

TOPICS = {"sport": ["football", "футбол", "足球"], "music": ["guitar", "κιθάρα", "موسيقى"]}


@pytest.fixture(scope="module", params=["classes", "values", "directed"])
def labelled(request):
    """The graph is dense enough to have triangles, so that walks of every length return."""
    changes = {
        "classes": {},
        "values": {"y": parts()["y"] + parts()["x"][:, 0] / 10},
        "directed": {"directed": True},
    }[request.param]
    graph = communities(**changes)
    assert dense.adjacency(graph).matrix_power(3).trace() > 0
    # Pruning would drop the labels that say too little here.
    return additive(graph, neighbour_labels=True, refine_steps=0, prune=0)


def another_label(y):
    return y + 5 if y.is_floating_point() else (y + 1) % 3


def test_no_nodes_own_label_reaches_it_along_any_walk(labelled):
    graph = labelled.graph
    labels = known_labels(graph, graph)
    logits = labelled.module(graph.x, graph.edge_index, labels=labels)
    torch.testing.assert_close(logits, labelled.explainer.full_logits, atol=1e-5, rtol=0)
    reached_others = 0
    for node in graph.rows("train").tolist():
        changed = labels.clone()
        changed[node] = another_label(labels[node])
        moved = (labelled.module(graph.x, graph.edge_index, labels=changed) - logits).abs().amax(1)
        assert moved[node] < 1e-9
        reached_others += bool(moved.max() > 1e-3)
    assert reached_others > 30


def test_no_validation_or_test_label_is_read_and_none_of_a_later_snapshot(labelled):
    graph = labelled.graph
    assert not graph.task.is_labelled(known_labels(graph, graph))[graph.split != TRAIN].any()
    relabelled = replace(graph, y=another_label(graph.y), split=torch.full_like(graph.split, TRAIN))
    assert labelled.on(relabelled).predict().equals(labelled.on(graph).predict())


def test_no_test_label_changes_what_is_learned():
    graph = communities()
    altered = replace(graph, y=graph.y.where(graph.split != TEST, another_label(graph.y)))
    first, second = (additive(one, neighbour_labels=True, refine_steps=0, device="cpu") for one in (graph, altered))
    assert first.info.fingerprint == second.info.fingerprint
    assert first.predict().equals(second.predict())


def test_labels_come_from_training_nodes_add_up_and_are_declared(labelled, tmp_path):
    graph = labelled.graph
    labelled.save(tmp_path / "model")
    assert glassgraph.load(tmp_path / "model").predict().equals(labelled.predict())
    assert any("reads the known labels" in limit for limit in labelled.info.limits)
    shown = labelled.explain("v0", 99, limit=99)
    assert any("reads the known labels" in warning for warning in shown.warnings)
    assert sum(node.contribution for node in shown.nodes) == pytest.approx(shown.explains.value - shown.intercept)

    links = dense.adjacency(graph)
    is_known = (graph.split == TRAIN) & (torch.arange(60) != 0)
    for feature, reach in (("neighbours' known label", links[0]), ("known label 2 steps away", links[0] @ links)):
        sources = labelled.sources("v0", feature=feature, limit=99)
        suppliers = {graph.node_position(node.id) for node in sources.nodes if node.contribution}
        assert suppliers == set(((reach > 0) & is_known).nonzero().flatten().tolist())


def test_labels_are_refused_where_there_are_no_neighbours_to_have_them():
    for graph in (molecules(), communities(edge_index=torch.empty(2, 0, dtype=torch.long))):
        with pytest.raises(InputError, match="labels"):
            additive(graph, neighbour_labels=True)


@pytest.fixture(scope="module")
def pages():
    """A page's title has one word of its topic, in one of several scripts. Pages link within their topic."""
    random = np.random.default_rng(0)
    topics = np.resize(list(TOPICS), 120)
    titles = [f"The {random.choice(TOPICS[topic])} {random.choice(['club', 'news'])}" for topic in topics]
    nodes = pd.DataFrame({"id": [f"p{row}" for row in range(120)], "title": titles, "label": topics})
    edges = pd.DataFrame({"source": nodes["id"], "target": np.roll(nodes["id"], 2)})
    return nodes, additive(glassgraph.load_graph(nodes, edges, text=["title"], directed=False))


def test_a_pages_words_are_its_reasons_in_any_script(pages):
    nodes, model = pages
    assert model.info.scores.accuracy == 1
    for node, title, topic in nodes.head(12).to_numpy():
        shown = model.explain(node, 99)
        own = [feature for feature in shown.features if feature.name.startswith("title: ")]
        assert all(feature.name.removeprefix("title: ") in title.lower() for feature in own)
        assert any(own[0].name.removeprefix("title: ") in word for word in TOPICS[topic])
        assert sum(one.contribution for one in shown.nodes) == pytest.approx(shown.explains.value - shown.intercept)


def test_a_new_text_moves_the_prediction_by_its_words_weights(pages):
    _, model = pages
    edited = model.what_if("p0", 99, set_values=[("p0", "title", "GUITAR, unheard-of")], label="music")
    own = {one.name: one.contribution for one in edited.after.features if one.name.startswith("title: ")}
    curve = next(curve for curve in model.shape_function("title: guitar").curves if curve.label == "music")
    assert own == {"title: guitar": pytest.approx(curve.contribution[1])}
    assert edited.after.explains.value > edited.before.explains.value


def test_large_sparse_features_are_trained_saved_and_served_as_the_plain_formula_says(tmp_path, monkeypatch):
    monkeypatch.setattr("glassgraph.graph.features.DENSE_CELLS", 100)
    x = torch.rand(60, 40, generator=torch.manual_seed(0)) < 0.05 + 0.4 * (
        parts()["y"][:, None] == torch.arange(40) % 3
    )
    graph = replace(communities(x=x.float()), x=csr_array(x.float().numpy()))
    additive(graph).save(tmp_path / "model")
    model = glassgraph.load(tmp_path / "model", device="cpu")
    assert model.graph.x.is_sparse_csr
    assert model.info.scores.accuracy > 0.9

    links = dense.adjacency(graph)
    inputs = torch.cat([x.double(), links / links.sum(1, keepdim=True).clamp(min=1) @ x.double()], dim=1)
    expected = inputs[3, :, None] * model.module.linear_weight("words")
    shown = model.explain("v3", 999, label="a")
    words = sorted(feature.contribution for feature in shown.features if "feature" in feature.name)
    assert words == pytest.approx(sorted(expected[inputs[3] > 0, 0].tolist()))
    assert shown.explains.value == pytest.approx(model.module(graph.x, graph.edge_index)[3, 0].item(), abs=1e-5)
    assert model.evaluate(sample=2).baselines[1].name.startswith("Gradient boosting")
