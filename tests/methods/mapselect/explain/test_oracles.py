"""Neighbourhood shortcuts against plain whole-graph computations."""

import math
from functools import reduce

import pytest
import torch

from glassgraph.edges.controls import random_rationales
from glassgraph.metrics.controls import seeded
from glassgraph.ops import sparsemap_budget
from tests.graphs import budgets, communities, quick


def whole(model, mask):
    graph = model.graph
    with torch.no_grad():
        return model.module.classifier(model.module.classifying(graph.x, graph.degree), graph.edge_index, mask)


def edge_names(graph):
    return [(graph.ids[source], graph.ids[target]) for source, target in graph.edge_index.T.tolist()]


def test_an_explanation_has_the_logits_of_the_whole_graph_pass(model):
    graph = model.graph
    for budget in budgets(model):
        logits = model.module(graph.x, graph.edge_index, budget).detach()
        for node, row in zip(graph.ids, logits, strict=True):
            said = model.explain(node, budget).prediction
            assert said.logit == pytest.approx(float(row.max()), abs=1e-4)
            assert list(said.probabilities.values()) == pytest.approx(row.softmax(0).tolist(), abs=1e-5)


def test_importance_is_a_row_of_the_dense_product_of_attention_matrices(model):
    graph = model.graph
    source, target = graph.edge_index
    for budget in budgets(model):
        matrices = (
            torch.diag(layer.loops.mean(1)).index_put((target, source), layer.edges.mean(1))
            for layer in whole(model, torch.tensor(model.mask(budget).mask)).attention
        )
        for node, row in zip(graph.ids, reduce(lambda product, matrix: matrix @ product, matrices), strict=True):
            listed = {one.id: one.importance for one in model.explain(node, budget).nodes}
            assert [listed.get(other, 0) for other in graph.ids] == pytest.approx(row.tolist(), abs=1e-5)


def test_a_rationale_is_the_retained_paths_into_the_node_with_the_whole_graphs_attention(model):
    budget = model.info.budget.default
    mask = torch.tensor(model.mask(budget).mask)
    layers = torch.stack([layer.edges.mean(1) for layer in whole(model, mask).attention], dim=1)
    table = dict(zip(edge_names(model.graph), zip(mask.tolist(), layers.tolist(), strict=True), strict=True))
    torch.testing.assert_close(torch.tensor(model.attention(budget).attention).T, layers)
    retained, cut_off = {pair for pair, (kept, _) in table.items() if kept}, 0
    for node in model.graph.ids:
        near = {node}
        for _ in range(model.explainer.hops - 1):
            near |= {source for source, target in retained if target in near}
        expected = {pair for pair in retained if pair[1] in near}
        assert {(edge.source, edge.target) for edge in model.explain(node).edges} == expected
        for edge in model.explain(node, include_dropped=True).edges:
            kept, attention = table[edge.source, edge.target]
            assert [edge.mask, *edge.attention] == pytest.approx([kept, *attention], abs=1e-5)
            assert edge.in_rationale == ((edge.source, edge.target) in expected)
            cut_off += edge.mask > 0 and not edge.in_rationale
    assert cut_off, "the graph must have retained edges behind dropped ones"


def test_a_global_threshold_gives_the_projection_of_all_scores():
    model = quick(communities(), "mapselect-g", recipe="staged")
    scores = model.explainer.ranker.model.scores
    for budget in (0.01, 0.1, 0.25, 0.333, 0.9):
        expected = sparsemap_budget(scores, None, budget * len(scores))
        assert model.mask(budget).mask == pytest.approx(expected.tolist(), abs=1e-5)


def test_sufficiency_necessity_and_entropy_follow_their_definitions(model):
    graph, pairs = model.graph, edge_names(model.graph)
    full = whole(model, None).logits.softmax(1)
    for position, node in list(enumerate(graph.ids))[::4]:
        shown, scores, label = model.explain(node), model.fidelity(node), int(full[position].argmax())
        masks = {(edge.source, edge.target): edge.mask for edge in shown.edges}
        mask = torch.tensor([masks.get(pair, 0.0) for pair in pairs])
        alone, rest = (whole(model, m).logits[position].softmax(0) for m in (mask, (mask == 0).float()))
        assert scores.agreement.value == (alone.argmax() == label)
        assert scores.sufficiency.value == pytest.approx(float(alone[label] - full[position, label]), abs=1e-5)
        assert scores.necessity.value == pytest.approx(float(full[position, label] - rest[label]), abs=1e-5)
        spread = -sum(one.importance * math.log(one.importance) for one in shown.nodes if one.importance)
        assert scores.entropy.value == pytest.approx(spread, abs=1e-5)


def test_noise_mixed_after_the_projection_equals_running_the_whole_model_on_noisy_features(model):
    if model.module.selector.encoder is not None:
        assert model.fidelity("v3").rdt_fidelity.note.startswith("Not applicable")
        return
    graph, scorer, budget = model.graph, model.explainer.predictor, model.info.budget.default
    near, noise = model.explainer.message_graph.around(3, scorer.hops), scorer.noise()
    weights = torch.rand(len(near.nodes), 6, generator=seeded("weights"))
    rows = torch.randint(len(noise), weights.shape, generator=seeded("rows"))
    for draw, logits in enumerate(scorer.noisy_logits(near, budget, weights, rows)):
        x, share = graph.x.clone(), weights[:, draw, None]
        x[near.nodes] = share * x[near.nodes] + (1 - share) * noise[rows[:, draw]]
        torch.testing.assert_close(logits, model.module(x, graph.edge_index, budget)[3], atol=2e-3, rtol=0)


def test_rdt_fidelity_agrees_with_the_plain_loop(local):
    graph, random, gaps, values = local.graph, seeded("loop"), [], []
    for position, node in list(enumerate(graph.ids))[:10]:
        shown = local.explain(node, 2)
        share = torch.zeros(graph.num_nodes, 1)
        for one in shown.nodes:
            share[graph.position(one.id)] = one.importance
        same = 0
        for _ in range(100):
            noise = graph.x.gather(0, torch.randint(graph.num_nodes, graph.x.shape, generator=random))
            logits = local.module(share * graph.x + (1 - share) * noise, graph.edge_index, 2)[position]
            same += graph.classes[logits.argmax()] == shown.prediction.label
        values.append(local.fidelity(node, 2).rdt_fidelity.value)
        gaps.append(values[-1] - same / 100)
    assert min(values) < 0.8
    assert max(map(abs, gaps)) < 0.2
    assert abs(sum(gaps)) / len(gaps) < 0.06


def test_a_random_control_is_a_connected_rationale_of_the_same_size(houses):
    near, values = houses.explainer.message_graph.around(300, houses.explainer.hops), torch.tensor([1, 1, 1, 0.5, 0.5])
    controls = random_rationales(near, values, seeded())
    assert len(controls.unique(dim=0)) > len(controls) / 2
    for mask in controls:
        assert sorted(mask[mask > 0].tolist()) == sorted(values.tolist())
        assert torch.equal(near.reaching(mask > 0), mask > 0)


@pytest.mark.parametrize("kept", [2, 4, 20, 100])
def test_a_global_budget_that_ends_between_two_distant_scores_keeps_no_more(kept):
    model = quick(communities(), "mapselect-g")
    assert sum(model.mask(kept / model.graph.num_edges).mask) == pytest.approx(kept)


def test_few_masks_in_numpy_give_what_many_give_in_torch(model):
    predictor = model.explainer.predictor
    around = model.explainer.message_graph.around(3, predictor.hops)
    masks = torch.rand(600, around.num_edges, generator=seeded()).mul(3).sub(1).clamp(0, 1)
    for answer in (predictor.logits, predictor.flow):
        torch.testing.assert_close(answer(around, masks[:2]), answer(around, masks)[:2], atol=1e-4, rtol=1e-4)
