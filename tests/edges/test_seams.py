"""Anything with a predictor and a ranker is explained by edges, with no change to the library."""

import torch

from glassgraph import Model
from glassgraph.edges import EdgeExplainer, PostHoc
from tests.graphs import communities


class Smoother:
    """Adds up the first three features along walks of up to three steps."""

    hops = 3

    def logits(self, around, masks):
        source, target = around.edge_index
        hidden = around.x[:, :3].expand(len(masks), -1, -1)
        for _ in range(self.hops):
            hidden = hidden.index_add(1, target, 0.3 * masks[..., None] * hidden[:, source])
        return hidden[:, 0]


class NearestFirst:
    def mask(self, around, budget):
        return (torch.arange(around.num_edges) < budget * around.num_edges).float()


def test_a_toy_predictor_and_ranker_get_every_answer():
    graph = communities()
    model = Model.from_explainer(EdgeExplainer("toy", graph, Smoother(), NearestFirst()))
    step = torch.eye(60).index_put(tuple(graph.edge_index.flip(0)), torch.tensor(0.3))
    torch.testing.assert_close(model.explainer.full_logits, step.matrix_power(3) @ graph.x[:, :3])

    shown = model.explain("v0", 0.8, include_dropped=True)
    assert max(node.hop for node in shown.nodes if node.in_rationale) == 3
    assert shown.summary.startswith(f"The model predicts {shown.prediction.label} for v0")
    full, label = model.explainer.full_logits[0].softmax(0).max(0)
    assert abs(model.fidelity("v0", 1).necessity.value - (full - graph.x[0, :3].softmax(0)[label])) < 1e-5
    assert model.fidelity("v0", 0.1).necessity.random > 0
    assert model.budget_path("v0").points[-1].label == shown.full_prediction.label
    assert model.explain("v0", 0.8, smallest=True).smallest.edges < shown.rationale.edges
    needs_edges = (model.explainer.empty_logits.argmax(1) != model.explainer.full_logits.argmax(1)).nonzero()
    assert model.counterfactual(graph.ids[needs_edges[0]], 1, most=20).found

    assert model.info.capabilities == ["edges"]
    assert model.curve([0, 1]).points[1].accuracy == model.evaluate(1, sample=3).accuracy
    assert model.nodes().total == len(model.overview().id) == 60
    assert model.overview_mask(0.1).retained


def test_a_post_hoc_method_answers_from_every_edge_at_any_budget():
    model = Model.from_explainer(EdgeExplainer("toy", communities(), Smoother(), NearestFirst(), kind=PostHoc()))
    shown = model.explain("v0", 0.1)
    assert shown.post_hoc
    assert shown.prediction == shown.full_prediction != shown.rationale_prediction
    assert torch.equal(model.explainer.logits(0.1), model.explainer.full_logits)


def test_a_method_offers_a_quicker_way_by_having_its_member():
    class AllAtOnce(Smoother):
        def full_and_empty(self):
            return torch.ones(60, 3), torch.zeros(60, 3)

    assert EdgeExplainer("toy", communities(), AllAtOnce(), NearestFirst()).full_logits.eq(1).all()
