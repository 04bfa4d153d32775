"""Everything that an explanation says, against the dense oracle."""

from dataclasses import replace

import networkx as nx
import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from glassgraph.graph.assembly import assemble
from tests.graphs import additive, communities
from tests.terms import dense

ITEMS = st.integers(0, 59)
BUDGETS = st.integers(0, 8) | st.just(999)
# Each of these tests runs on every kind of model.
a_few_examples = settings(max_examples=5)


def close(expected):
    return pytest.approx(expected, abs=1e-4, rel=0)


@pytest.mark.parametrize("stretch", [1, 40], ids=["training range", "far outside it"])
def test_the_fast_path_gives_the_plain_formulas_logits(model, stretch):
    graph = replace(model.graph, x=model.graph.x * stretch)
    expected = dense.logits(model.module, graph)
    torch.testing.assert_close(model.on(graph).explainer.full_logits, expected, atol=1e-4, rtol=0)
    torch.testing.assert_close(model.module(graph.x, graph.edge_index, graph.membership), expected, atol=1e-4, rtol=0)


@a_few_examples
@given(item=ITEMS, budget=BUDGETS)
def test_intercept_contributions_and_remainder_are_the_logit(model, item, budget):
    shown = model.explain(model.graph.item_ids[item], budget)
    each = dense.contributions(model.module, model.graph)[item]
    logits = dense.logits(model.module, model.graph)[item]
    added = [feature.contribution for feature in shown.features]
    assert shown.intercept + sum(added) + shown.remainder == close(shown.prediction.logit)
    assert shown.prediction.logit == close(float(logits.max()))
    largest = sorted(each[:, logits.argmax()].tolist(), key=abs, reverse=True)[:budget]
    assert added + [0] * (len(largest) - len(added)) == close(largest)
    for feature in shown.features:
        assert feature.contribution == close(float(each[model.module.terms.names.index(feature.name), logits.argmax()]))


@a_few_examples
@given(item=ITEMS, budget=BUDGETS, limit=st.integers(1, 60))
def test_source_shares_add_up_to_their_contribution(model, item, budget, limit):
    name = model.graph.item_ids[item]
    shown, sources = model.explain(name, budget), model.sources(name, budget, limit=limit)
    total = sum(feature.contribution for feature in shown.features)
    assert sum(node.contribution for node in sources.nodes) + sources.remainder == close(total)
    assert (sources.contribution, sum(sources.by_distance)) == close((total, total))
    assert len(sources.nodes) <= limit


def test_source_shares_are_integrated_gradients_less_a_share_of_the_average(model):
    graph = model.graph
    module = model.module
    x = dense.encoded(module, graph)
    receivers = torch.arange(graph.num_nodes) == 1 if graph.membership is None else graph.membership == 1
    label = int(dense.logits(module, graph)[1].argmax())
    gradient = 0
    for step, weight in zip(*np.polynomial.legendre.leggauss(80), strict=True):
        point = (x * (step + 1) / 2).requires_grad_()
        score = dense.curves(module, dense.filtered(module, graph, point)[receivers])[..., label].sum()
        gradient += weight / 2 * torch.autograd.grad(score, point)[0]

    averages = dense.averages(module, graph)[:, label]
    for k, feature in list(enumerate(module.terms.names))[:: len(module.terms.names) // 8 + 1]:
        weights = dense.channels(module, graph)[k // module.width][receivers].sum(0).abs()
        expected = (x * gradient)[:, k] - averages[k] * weights / weights.sum()
        sources = model.sources(graph.item_ids[1], feature=feature, limit=999)
        listed = {node.id: node.contribution for node in sources.nodes}
        assert [listed.get(node, 0) for node in graph.ids] == close(expected.tolist())


def test_suppliers_are_connected_by_the_inputs_edges_at_their_true_distance():
    model = additive(communities(directed=True), directed=False)
    graph = model.graph
    shape = nx.DiGraph((graph.ids[u], graph.ids[v]) for u, v in graph.edge_index.T.tolist())
    steps = nx.single_source_shortest_path_length(shape.to_undirected(), "v0")
    sources = model.sources("v0", limit=12)
    drawn = nx.DiGraph((edge.source, edge.target) for edge in sources.edges)
    assert set(drawn.edges) == set(shape.subgraph(node.id for node in sources.nodes).edges)
    assert nx.is_weakly_connected(drawn)
    assert [node.hop for node in sources.nodes] == [steps[node.id] for node in sources.nodes]
    everyone = model.sources("v0", limit=99)
    by_hop = np.bincount([n.hop for n in everyone.nodes], [n.contribution for n in everyone.nodes], minlength=4)
    assert everyone.by_distance == close(by_hop.tolist())


def test_one_class_rather_than_another_is_the_difference_of_their_logits():
    model = additive(communities())
    shown, logits = model.explain("v4", 3, label="c", versus="a"), dense.logits(model.module, model.graph)[4]
    assert shown.explains.value == close(float(logits[2] - logits[0]))
    assert shown.intercept + sum(f.contribution for f in shown.features) + shown.remainder == close(
        shown.explains.value
    )
    assert "c rather than a" in shown.summary


@a_few_examples
@given(item=ITEMS, budget=BUDGETS)
def test_scores_equal_running_the_model_with_features_set_to_their_baseline(model, item, budget):
    graph = model.graph
    module = model.module
    name = graph.item_ids[item]
    scores = model.fidelity(name, budget)
    named = {feature.name for feature in model.explain(name, budget).features}
    kept = torch.tensor([feature in named for feature in module.terms.names])
    each = dense.contributions(module, graph)[item]
    full = dense.logits(module, graph)[item]
    alone = full - each[~kept].sum(0)
    without = full - each[kept].sum(0)
    if graph.classes:
        full, alone, without = (logits.softmax(0)[full.argmax()] for logits in (full, alone, without))
        assert (scores.sufficiency.value, scores.necessity.value) == close((float(alone - full), float(full - without)))
    else:
        assert (scores.sufficiency.value, scores.necessity.value) == close(
            (-abs(float(alone - full)), abs(float(full - without)))
        )


def test_the_curve_and_the_path_are_the_rationales_predictions(model):
    graph, rows = model.graph, model.graph.rows("test").tolist()
    for budget, tested in zip((0, 2, 999), model.explainer.curve_logits([0, 2, 999]), strict=True):
        alone = [model.explain(graph.item_ids[row], budget, limit=1).rationale_prediction.logit for row in rows]
        assert tested.logits.amax(1).tolist() == close(alone)
    torch.testing.assert_close(tested.controls[0], tested.logits)
    point = model.budget_path(graph.item_ids[0]).points[1]
    assert point.label == model.explain(graph.item_ids[0], point.budget).rationale_prediction.label


def test_importance_is_the_mean_absolute_contribution(model):
    expected = dense.contributions(model.module, model.graph).abs().mean((0, 2))
    listed = model.features().features
    assert [row.importance for row in listed] == close(expected.sort(descending=True).values.tolist())
    assert [row.rank for row in listed] == list(range(1, len(expected) + 1))


def test_a_node_lies_on_its_shape_function(model):
    name = model.graph.item_ids[1]
    for feature in model.explain(name, 2).features:
        shape, sources = model.shape_function(feature.name), model.sources(name, feature=feature.name)
        curve = next(curve for curve in shape.curves if curve.label == sources.explains.label)
        read = sum(np.interp(reading.filtered_value, shape.x, curve.contribution) for reading in sources.readings)
        assert read == pytest.approx(
            feature.contribution, abs=0.02 * np.ptp(curve.contribution) * len(sources.readings)
        )
        assert sum(shape.density.counts) == model.graph.num_nodes
        assert (np.array(curve.lower) <= curve.contribution).all()


@a_few_examples
@given(item=ITEMS)
def test_a_value_in_the_users_units_lies_within_its_columns_range(model, item):
    columns = model.explainer.frozen.curves.filtered.columns
    for feature in model.explain(model.graph.item_ids[item], 999, limit=1).features[:8]:
        column = columns[:, model.module.terms.names.index(feature.name) % model.module.width]
        shape = model.shape_function(feature.name)
        shown = [feature.value, *([feature.filtered_value, *shape.x] if shape.units == "column" else [])]
        assert column.min() <= np.float32(min(shown)) <= np.float32(max(shown)) <= column.max()
        assert (
            (shape.units == "column") == (model.info.config["filter"] != "symmetric") == ("unitless" not in shape.axis)
        )


def test_a_filtered_value_is_a_weighted_mean_of_the_raw_column():
    model = additive(communities(), prune=0)
    matrix = dense.filter_matrix(model.module, dense.shift(model.module, model.graph))
    assert (matrix >= 0).all()
    assert matrix.sum(1).tolist() == close([1] * 60)
    shown = {feature.name: feature.filtered_value for feature in model.explain("v3", 99).features}
    assert [shown[name] for name in model.graph.features] == close((matrix @ model.graph.x.double())[3].tolist())


@a_few_examples
@given(seed=st.integers(0, 999))
def test_permuting_the_nodes_permutes_the_logits(model, seed):
    graph = model.graph
    order = torch.randperm(graph.num_nodes, generator=torch.Generator().manual_seed(seed))
    membership = None if graph.membership is None else graph.membership[order]
    moved = model.module(graph.x[order], order.argsort()[graph.edge_index], membership)
    expected = model.explainer.full_logits
    torch.testing.assert_close(moved, expected[order] if membership is None else expected, atol=1e-4, rtol=0)


@pytest.fixture(scope="module", params=[1, 4], ids=lambda degree: f"R={degree}")
def symmetric(request):
    return additive(communities(), filter="symmetric", R=request.param)


@given(edges=st.lists(st.tuples(ITEMS, ITEMS), min_size=1, max_size=6))
def test_a_changed_graph_moves_the_logits_no_more_than_the_robustness_bound(symmetric, edges):
    graph, module = symmetric.graph, symmetric.module
    more = torch.cat([graph.edge_index, torch.tensor(edges).T], dim=1)
    changed = assemble("changed", graph.ids, more, x=graph.x, y=graph.y, classes=graph.classes, directed=False)
    epsilon = torch.linalg.matrix_norm(dense.shift(module, changed) - dense.shift(module, graph), 2)
    reach = sum(hop * abs(tap) for hop, tap in enumerate(module.taps.tolist()))
    lipschitz = (2 / module.config.M) ** 0.5 * (module.draws / module.theta).norm()
    bound = lipschitz * reach * epsilon * dense.encoded(module, graph).norm(dim=0) @ module.weight.double().norm(dim=1)
    moved = symmetric.on(changed).explainer.full_logits - symmetric.explainer.full_logits
    assert (moved.norm(dim=0) <= bound + 1e-5).all()
    filtered = symmetric.on(changed).explainer.frozen.curves.z - symmetric.explainer.frozen.curves.z
    assert (filtered.norm(dim=0) <= reach * epsilon * dense.encoded(module, graph).norm(dim=0) + 1e-9).all()


def test_the_frequency_response_is_the_filters_eigenvalues(symmetric):
    operator, info = dense.shift(symmetric.module, symmetric.graph), symmetric.filter()
    gains = np.interp(1 - torch.linalg.eigvalsh(operator).numpy(), info.frequency, info.response)
    expected = torch.linalg.eigvalsh(dense.filter_matrix(symmetric.module, operator))
    assert sorted(gains) == pytest.approx(expected.tolist(), abs=2e-3)
    assert sum(info.influence) == pytest.approx(1)
