"""The rationale of a sealed model is all that its classifier read."""

import json
from dataclasses import replace

import numpy as np
import pytest
import torch

import glassgraph
from glassgraph.data.edits import without_edges
from glassgraph.errors import InputError
from glassgraph.graph.change import of_edges
from tests import ledger
from tests.graphs import additive, communities, parts, quick


def pairs(graph, edges):
    return [(graph.ids[source], graph.ids[target]) for source, target in graph.edge_index[:, edges].T.tolist()]


def classified(module, graph, mask=None):
    arcs = module.arcs(graph.edge_index, graph.num_nodes)
    on_arcs = None if mask is None else torch.stack(arcs.on_arcs(mask)).amax(0)
    columns = module.inputs.for_arcs(arcs, graph.edge_x)
    with torch.no_grad():
        return module.classifier(module.classifying(graph.x, graph.degree), arcs.edge_index, on_arcs, columns).logits


def random_mask(graph, share, seed):
    """Both directions between two nodes stay or go together."""
    draws = torch.rand(graph.num_nodes, graph.num_nodes, generator=torch.Generator().manual_seed(seed))
    return draws[graph.edge_index.amin(0), graph.edge_index.amax(0)] < share


GRAPHS = {
    "undirected": communities,
    "featureless": lambda: communities(features=0),
    "directed": lambda: communities(directed=True),
    "edge columns": lambda: glassgraph.load_graph(*ledger.tables(300), directed=False),
    "directed, edge columns": lambda: glassgraph.load_graph(*ledger.tables(300), directed=True),
}


@pytest.mark.parametrize("layers", [1, 2, 3, 4])
@pytest.mark.parametrize("kind", GRAPHS)
def test_a_mask_of_zeros_and_ones_equals_deleting_the_other_edges(kind, layers):
    graph = GRAPHS[kind]()
    # Without features, a classifier that does not count has nothing to read.
    counting = layers != 2 or kind == "featureless"
    model = quick(graph, layers=layers, counting=counting, epochs=3, selector_epochs=1, batch_size=0)
    for seed, share in enumerate((0, 0.3, 0.7)):
        kept = random_mask(graph, share, seed)
        deleted = without_edges(graph, pairs(graph, ~kept))
        masked = classified(model.module, graph, kept.float())
        torch.testing.assert_close(masked, classified(model.module, deleted), atol=1e-4, rtol=1e-4)
        assert not torch.allclose(masked, classified(model.module, graph), atol=1e-3)

    whole = model.module(graph.x, graph.edge_index, 2, graph.edge_x).detach()
    for node in range(0, 60, 9):
        shown = model.explain(graph.ids[node], 2, reasons=False)
        assert shown.sealed
        assert list(shown.prediction.probabilities.values()) == pytest.approx(whole[node].softmax(0).tolist(), abs=1e-4)


def test_the_staged_classifier_reads_more_and_its_answers_say_what():
    graph = GRAPHS["directed, edge columns"]()
    model = quick(graph, recipe="staged", epochs=3, selector_epochs=1)
    kept = random_mask(graph, 0.3, 0)
    deleted = without_edges(graph, pairs(graph, ~kept))
    assert not torch.allclose(
        classified(model.module, graph, kept.float()), classified(model.module, deleted), atol=0.01
    )
    shown = model.explain(graph.ids[0])
    assert shown.sealed is False
    assert "totals over all of each node's edges" in shown.sealed_note
    assert "own features" not in shown.summary


def test_a_houses_verdict_comes_from_its_rationale_alone(houses):
    graph = houses.graph
    for node in range(300, 700, 37):
        shown = houses.explain(node)
        listed = {(edge.source, edge.target) for edge in shown.edges}
        edges = [edge for edge, pair in enumerate(pairs(graph, slice(None))) if pair in listed]
        alone = houses.on(of_edges(graph, np.array(edges, dtype=np.int64), node)).explain(node, 1)
        assert alone.prediction.probabilities == pytest.approx(shown.prediction.probabilities, abs=1e-4)


def test_the_first_screen_shows_a_house_whose_verdict_needs_its_edges(houses):
    example = houses.info.examples[0]
    shown = houses.explain(example.node, example.budget)
    assert shown.prediction.label == shown.label != shown.empty_prediction.label
    assert len({frozenset((edge.source, edge.target)) for edge in shown.edges if edge.ground_truth}) == 6
    # The edge by which the house hangs on the base graph tells its middle from its bottom.
    assert sum(not edge.ground_truth for edge in shown.edges) <= 2


@pytest.mark.parametrize("name", ["transfers-mapselect-l", "ba-shapes-mapselect-g"])
def test_the_smallest_rationale_keeps_the_verdict_when_all_else_is_really_deleted(name):
    model = glassgraph.load(name, device="cpu")
    graph = model.graph
    explainer = model.explainer
    needs_edges = explainer.rule.labels(explainer.logits(model.info.budget.default))
    needs_edges = needs_edges != explainer.rule.labels(explainer.empty_logits)
    spared = 0
    for node in [graph.ids[node] for node in needs_edges.nonzero()[::7, 0][:4]]:
        shown = model.explain(node, smallest=True)
        assert shown.smallest.found
        assert shown.prediction == model.explain(node).prediction
        listed = {frozenset((edge.source, edge.target)) for edge in shown.edges}
        others = [pair for pair in pairs(graph, slice(None)) if frozenset(pair) not in listed]
        alone = model.on(without_edges(graph, others))
        left, label = alone.explain(node).full_prediction, shown.prediction.label
        assert left.label == label
        assert left.probabilities[label] >= 0.95 * shown.prediction.probabilities[label]
        assert left.probabilities == pytest.approx(shown.rationale_prediction.probabilities, abs=1e-4)
        spared += shown.smallest.retained_edges - shown.smallest.edges
    assert spared


def test_a_verdict_that_needs_no_edge_has_an_empty_smallest_rationale():
    shown = glassgraph.load("transfers-mapselect-l", device="cpu").explain("AC00002", smallest=True)
    assert (shown.edges, shown.smallest.edges, shown.smallest.found) == ([], 0, True)
    assert "needs no edge" in shown.summary


def test_an_additive_model_has_no_smallest_rationale_of_edges():
    with pytest.raises(InputError, match="does not explain by edges"):
        additive(communities()).explain("v0", smallest=True)


def test_a_number_is_learned_from_the_neighbours_and_explained():
    graph = communities(**parts(300))
    source, target = graph.edge_index
    total = torch.zeros(300).index_add(0, target, graph.x[source, 0])
    graph = replace(graph, y=1000 + 50 * total, classes=())
    model = quick(graph, layers=1, counting=True, epochs=300, choose_budget=True, dropout=0)
    assert model.info.scores.r2 > 0.7
    shown = model.explain("v1", smallest=True)
    assert shown.sealed
    assert shown.prediction.value == pytest.approx(model.predict()["prediction"][1], rel=1e-5)
    assert shown.rationale_prediction.value == pytest.approx(
        shown.prediction.value, abs=0.1 * model.explainer.target_spread
    )
    assert model.evaluate(sample=3).sufficiency.value <= 0


def test_depth_counting_and_budget_are_chosen_on_validation():
    """The label is whether a node has over three neighbours, which attention alone cannot tell."""
    graph = communities(**parts(400))
    graph = replace(graph, y=(graph.degree[:, 0] > 3).long(), classes=("few", "many"))
    model = glassgraph.train(graph, "mapselect-l", epochs=120, selector_epochs=5, restarts=1, heads=2, device="cpu")
    config = model.manifest.config
    assert (config["layers"], config["counting"], config["budget"]) == (1, True, 4)


def test_a_model_keeps_one_set_of_weights(tmp_path):
    model = quick(communities())
    before = model.explain("v0")
    with torch.no_grad():
        for weight in model.module.parameters():
            weight.zero_()
    model.save(tmp_path / model.name)
    edited = model.what_if("v0", set_values=[("v59", model.graph.features[0], 1)]).after
    for shown in (model.explain("v0"), model.on(model.graph).explain("v0"), edited):
        ledger.same(shown, before)
    assert glassgraph.load(tmp_path / model.name).explain("v0") == before


@pytest.mark.parametrize("recipe", ["sealed", "staged", "paper"])
def test_a_stored_network_goes_by_what_it_reads_and_not_by_its_recipes_name(recipe, tmp_path):
    model = quick(communities(), "mapselect-g", recipe=recipe, structure=True, epochs=3, selector_epochs=2)
    model.save(tmp_path)
    manifest = json.loads((tmp_path / "manifest.json").read_text())
    manifest["config"]["recipe"] = "paper" if recipe == "sealed" else "sealed"
    (tmp_path / "manifest.json").write_text(json.dumps(manifest))
    assert torch.equal(glassgraph.load(tmp_path).explainer.logits(0.3), model.explainer.logits(0.3))
