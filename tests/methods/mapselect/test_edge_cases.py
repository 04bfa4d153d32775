"""Situations that trip up graph explainers."""

from concurrent.futures import ThreadPoolExecutor

import networkx as nx
import pytest
import torch

import glassgraph
from glassgraph.graph.assembly import assemble
from glassgraph.graph.splits import NONE, TEST, TRAIN, VAL
from glassgraph.schema import NodeQuery
from tests import graphs
from tests.graphs import budgets, communities, parts, quick


def keyed(model, budget):
    page = model.attention(budget)
    return dict(zip(zip(page.source, page.target, strict=True), page.importance, strict=True))


def test_answers_repeat_after_a_restart_and_between_other_requests(model, tmp_path):
    model.save(tmp_path / model.name)
    again = glassgraph.load(tmp_path / model.name)
    asked = [(node, budget) for node in model.graph.ids[:6] for budget in budgets(model)]
    serial = [(model.explain(*one), model.fidelity(*one)) for one in asked]
    with ThreadPoolExecutor(4) as pool:
        mixed = list(pool.map(lambda one: (again.explain(*one), again.fidelity(*one)), reversed(asked)))
    assert mixed[::-1] == serial


def test_a_far_away_component_changes_no_rationale_and_is_not_read(model):
    graph, far = model.graph, parts(300, len(model.graph.features), seed=1)
    larger = model.on(
        assemble(
            "larger",
            [*graph.ids, *(f"far {name}" for name in far["ids"])],
            torch.cat([graph.edge_index, far["edge_index"] + graph.num_nodes], dim=1),
            x=torch.cat([graph.x, 5 * far["x"]]),
            y=torch.cat([graph.y, far["y"]]),
            classes=graph.classes,
            directed=graph.directed,
        )
    )
    # Anything that touched the other component would now answer NaN.
    larger.explainer.ranker.model.projected[graph.num_nodes :] = torch.nan
    larger.explainer.ranker.model.scores[graph.num_edges :] = torch.nan
    for node in graph.ids[::5]:
        before, after = model.explain(node), larger.explain(node)
        assert [(e.source, e.target) for e in after.edges] == [(e.source, e.target) for e in before.edges]
        assert after.prediction.probabilities == pytest.approx(before.prediction.probabilities, abs=1e-5)


def test_shuffled_edge_rows_with_loops_and_duplicates_train_the_same_model():
    edges = parts()["edge_index"]
    untidy = torch.cat([edges, edges[:, :5], torch.tensor([[1, 2], [1, 2]])], dim=1)
    graph = communities(edge_index=untidy[:, torch.randperm(untidy.shape[1], generator=torch.manual_seed(0))])
    assert any("Self-loops left out: 2" in note for note in graph.warnings)
    assert any("Duplicate edges merged: 5" in note for note in graph.warnings)
    assert keyed(quick(graph, device="cpu"), 2) == keyed(quick(communities(), device="cpu"), 2)


def test_reordering_the_nodes_changes_no_score(model):
    graph, order = model.graph, torch.randperm(60, generator=torch.manual_seed(0))
    moved = communities(
        ids=[graph.ids[k] for k in order],
        edge_index=order.argsort()[graph.edge_index],
        x=graph.x[order],
        y=graph.y[order],
        directed=graph.directed,
    )
    budget = model.info.budget.default
    assert keyed(model.on(moved), budget) == pytest.approx(keyed(model, budget), abs=1e-4)


def test_a_hub_drops_leaves_that_keep_it_and_its_picture_is_bounded(local):
    shown = local.on(graphs.star()).explain("v0", 2, include_dropped=True, limit=30)
    assert (len(shown.nodes), shown.omitted.nodes) == (30, 471)
    assert sum(node.in_rationale for node in shown.nodes) == shown.rationale.nodes + 1 <= 4
    masks = {(edge.source, edge.target): edge.mask for edge in shown.edges}
    leaf = shown.nodes[-1].id
    assert (masks[leaf, "v0"], masks["v0", leaf]) == (0, 1)
    assert f"{shown.rationale.nodes} of its 500 neighbours" in shown.summary


def test_tied_edges_share_their_slots_and_the_summary_says_so():
    star = graphs.star(5)
    shown = quick(communities(**parts(6, 0) | {"edge_index": star.edge_index}), recipe="staged").explain("v0", 2)
    assert [edge.mask for edge in shown.edges if edge.target == "v0"] == pytest.approx([0.4] * 5)
    assert "all 5 of its neighbours" in shown.summary
    assert "5 of these links compete for what is left of the budget" in shown.summary
    assert shown.sealed is False
    assert "5 partly kept edges" in shown.sealed_note


def test_a_sealed_model_keeps_tied_edges_whole_or_not_at_all():
    shown = quick(communities(**parts(6, 0) | {"edge_index": graphs.star(5).edge_index})).explain("v0", 2)
    assert [(edge.source, edge.mask) for edge in shown.edges if edge.target == "v0"] == [("v1", 1), ("v2", 1)]
    assert shown.sealed


def test_a_limited_rationale_stays_connected(houses):
    shown = houses.explain("0", 1, limit=12)
    paths = nx.DiGraph((edge.source, edge.target) for edge in shown.edges)
    assert {node.id for node in shown.nodes} == {"0"} | nx.ancestors(paths, "0")
    assert shown.sealed is False
    assert len(shown.nodes) + shown.omitted.nodes == shown.rationale.nodes + 1 > 12
    assert len(shown.edges) + shown.omitted.edges == shown.rationale.edges


def test_an_isolated_node_and_budget_zero_use_no_neighbour(model):
    for shown in (model.explain("v59"), model.explain("v0", 0)):
        assert "No neighbour was used" in shown.summary
        assert (shown.edges, [node.importance for node in shown.nodes]) == ([], [1])
        assert shown.prediction.probabilities == pytest.approx(shown.empty_prediction.probabilities, abs=1e-6)


@pytest.mark.parametrize("recipe", ["sealed", "staged", "paper"])
@pytest.mark.parametrize("method", ["mapselect-l", "mapselect-g"])
@pytest.mark.parametrize("edges", [[[], []], [[0], [1]]], ids=["no edge", "one edge"])
def test_graphs_with_almost_no_edges_do_everything(edges, method, recipe, tmp_path):
    quick(communities(edge_index=torch.tensor(edges, dtype=torch.long)), method, recipe=recipe).save(tmp_path)
    model = glassgraph.load(tmp_path)
    assert model.explain("v0", 1, include_dropped=True).rationale.nodes == len(edges[0])
    assert model.evaluate(1, sample=3).edges_retained == len(edges[0])
    assert model.budget_path("v0").points
    assert len(model.overview().id) == 60


def test_a_class_that_training_lacks_is_named():
    y = parts()["y"]
    split = torch.where(y == 2, TEST, torch.where(torch.arange(60) < 40, TRAIN, VAL))
    model = quick(communities(split=split))
    assert any("no training example" in note and "'c'" in note for note in model.info.data.warnings)


def test_two_classes_one_with_a_single_member():
    model = quick(communities(y=(torch.arange(60) == 7).long(), classes=["common", "rare"]))
    assert any("one training example only: 'rare'" in note for note in model.info.data.warnings)
    assert set(model.explain("v7").prediction.probabilities) == {"common", "rare"}


def test_unlabelled_nodes_are_explained_and_not_trained_on():
    graph = communities(y=parts()["y"].where(torch.arange(60) < 15, -1))
    model = quick(graph)
    assert (graph.split[15:] == NONE).all()
    assert model.explain("v40").label is None
    assert len(model.predict()) == 60
    assert all(row.label for row in model.nodes(NodeQuery(misclassified=True)).nodes)


@pytest.mark.parametrize("both_ways", [False, True])
def test_an_edge_keeps_its_direction_whichever_way_evidence_flows(both_ways):
    model = quick(communities(directed=True, edge_index=torch.tensor([[1, 0], [0, 2]])), both_ways=both_ways)
    edges = [(edge.source, edge.target, edge.flow) for edge in model.explain("v0").edges]
    assert edges == ([("v1", "v0", "both"), ("v0", "v2", "both")] if both_ways else [("v1", "v0", "forward")])


def test_constant_features_make_rdt_fidelity_not_applicable(houses):
    score = houses.fidelity("404").rdt_fidelity
    assert (score.value, score.random) == (None, None)
    assert "Not applicable" in score.note


def test_a_rationale_that_is_everything_scores_exactly_like_random(local):
    scores = local.fidelity("v0", 100)
    assert scores.necessity.value == pytest.approx(scores.necessity.random, abs=1e-6)
    assert scores.entropy.value == pytest.approx(scores.entropy.random, abs=1e-6)
