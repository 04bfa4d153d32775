"""Each baseline's defining property, and that it is trained, saved and explained like MapSelect."""

import entmax as reference
import pytest
import torch

import glassgraph
from glassgraph.errors import InputError
from glassgraph.experiments.posthoc import Dense
from glassgraph.ops import entmax
from tests.graphs import budgets, communities

KINDS = ["gat", "top-k", "entmax", "neuralsparse", "sgat", "dropedge"]
BRIEF = {"epochs": 40, "heads": 2, "width": 4, "layers": 2, "counting": False}


def trained(kind, graph=None, **settings):
    return glassgraph.train(graph or communities(), kind, device="cpu", **BRIEF | settings)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("variant", ["plain", "directed", "self-loops in the budget"])
def test_it_is_saved_and_explains_with_the_whole_graphs_logits(kind, variant, tmp_path):
    graph = communities(directed=variant == "directed")
    trained(kind, graph, keep_self_loops=variant != "self-loops in the budget", counting=variant == "directed").save(
        tmp_path
    )
    model = glassgraph.load(tmp_path, device="cpu")
    for budget in budgets(model)[::2]:
        logits = model.explainer.logits(budget)
        torch.testing.assert_close(logits, model.module(graph.x, graph.edge_index, budget), atol=2e-3, rtol=0)
        for node in (0, 7, 59):
            shown = model.explain(f"v{node}", budget)
            assert shown.prediction.logit == pytest.approx(float(logits[node].max()), abs=2e-3)
            assert sum(one.importance for one in shown.nodes) == pytest.approx(1, abs=1e-4)
    assert 0 <= model.fidelity("v0").rdt_fidelity.value <= 1


@pytest.mark.parametrize("kind", KINDS)
def test_it_clearly_beats_the_majority_class_on_cora(kind, public_data):
    scores = glassgraph.train(
        "cora", kind, device="cpu", layers=2, counting=False, epochs=120 if kind == "entmax" else 40
    ).info.scores
    assert scores.accuracy > 0.6 > 0.33 > scores.majority_accuracy


def test_gat_is_pygs_two_gatv2_layers():
    model = trained("gat")
    dense = Dense(model)
    torch.testing.assert_close(
        dense(dense.x, model.graph.edge_index), model.explainer.logits(model.info.budget.default)
    )
    assert set(model.mask().mask) == {1}


def test_top_k_keeps_each_nodes_k_most_attended_edges():
    model = trained("top-k")
    attention, mask = model.explainer.attention(100)[0], model.explainer.mask(2)
    for node in range(60):
        own = (model.graph.edge_index[1] == node).nonzero().flatten()
        assert set(own[mask[own] > 0].tolist()) == set(own[attention[own].argsort(descending=True)[:2]].tolist())


@pytest.mark.parametrize("alpha", [1.2, 1.5, 2, 4])
def test_entmax_and_its_gradient_are_those_of_the_entmax_package(alpha):
    scores = 2 * torch.randn(7, 9, 3, generator=torch.manual_seed(0), dtype=torch.float64).requires_grad_()
    upstream, order = torch.randn_like(scores), torch.randperm(63)
    expected = reference.entmax_bisect(scores, alpha, dim=1, n_iter=80)
    found = entmax(scores.flatten(0, 1)[order], torch.arange(7).repeat_interleave(9)[order], alpha)[
        order.argsort()
    ].view_as(scores)
    torch.testing.assert_close(found, expected, atol=1e-5, rtol=0)
    torch.testing.assert_close(
        *(torch.autograd.grad(one, scores, upstream, retain_graph=True) for one in (found, expected)),
        atol=1e-4,
        rtol=1e-4,
    )


def test_entmax_drops_exactly_the_edges_without_attention_and_softmax_drops_none():
    sparse, dense = trained("entmax", alpha=6), trained("entmax", alpha=1)
    assert torch.equal(sparse.explainer.mask(1) > 0, sparse.explainer.attention(1).sum(0) > 0)
    assert 0 < sparse.mask().retained < dense.mask().retained == dense.graph.num_edges


def test_neuralsparse_keeps_k_neighbours_and_learns_which():
    model, untrained = trained("neuralsparse", budget=1), trained("neuralsparse", budget=1, learning_rate=1e-12)
    kept = model.graph.edge_index[1].bincount(model.explainer.mask(1), 60)
    assert kept.tolist() == pytest.approx(model.graph.degree[:, 0].clamp(max=1).tolist())
    assert not torch.equal(model.explainer.mask(1), untrained.explainer.mask(1))


def test_sgats_penalty_closes_gates():
    free, pressed = (trained("sgat", penalty=penalty, epochs=120).mask() for penalty in (0, 3))
    assert pressed.retained < free.retained / 2


def test_dropedge_keeps_its_share_whatever_the_features():
    model = trained("dropedge", budget=0.4)
    assert sum(model.mask().mask) == pytest.approx(0.4 * model.graph.num_edges, abs=2)
    assert model.on(communities(x=torch.zeros(60, 6))).mask().mask == model.mask().mask
    assert trained("dropedge", budget=0.4, seed=1).mask().mask != model.mask().mask


def test_self_loops_can_be_made_to_compete_for_the_budget():
    model = glassgraph.train(
        communities(),
        "mapselect-l",
        epochs=30,
        selector_epochs=10,
        restarts=1,
        layers=2,
        counting=False,
        keep_self_loops=False,
    )
    kept = model.graph.edge_index[1].bincount(model.explainer.mask(1), 60)[:-1]
    assert set(kept.round().tolist()) == {0, 1}
    node = int(kept.argmax())
    assert model.explainer.attention(1)[:, model.graph.edge_index[1] == node].sum(1).tolist() == pytest.approx([1, 1])


def test_a_baseline_refuses_anothers_setting():
    with pytest.raises(InputError, match="no setting 'alpha'"):
        trained("sgat", alpha=2)
