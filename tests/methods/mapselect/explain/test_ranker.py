import pytest
import torch

from tests import ledger
from tests.graphs import budgets


def test_the_numpy_reader_equals_the_torch_pass_on_the_whole_neighbourhood(model):
    explainer = model.explainer
    for budget in budgets(model):
        for node in range(0, 60, 7):
            near, shown = explainer.message_graph.around(node, explainer.hops), model.explain(f"v{node}", budget)
            mask = explainer.ranker.mask(near, budget)[None]
            importance = {
                model.graph.ids[k]: share
                for k, share in zip(near.nodes.tolist(), explainer.predictor.flow(near, mask)[0].tolist(), strict=True)
                if share
            }
            assert {one.id: one.importance for one in shown.nodes} == pytest.approx(importance, abs=1e-5)
            assert shown.prediction.logit == pytest.approx(float(explainer.method.logits(node, budget).max()), abs=1e-5)
            assert explainer.focus(node, budget)[1] == pytest.approx(
                model.fidelity(f"v{node}", budget).entropy.value, abs=1e-4
            )


def test_all_rationales_at_once_are_each_nodes_own(model):
    budget = budgets(model)[2]
    table = model.rationales(budget)
    for node, own in table.groupby("node", observed=True):
        expected = {one.id: one.importance for one in model.explain(node, budget).nodes}
        assert dict(zip(own["source"], own["importance"], strict=True)) == pytest.approx(expected, abs=1e-5)


def test_a_pass_in_stretches_and_a_large_rationale_in_parts_change_nothing(model, monkeypatch):
    budget = budgets(model)[3]
    attention, shown = model.explainer.attention(budget), model.explain("v0", budget, include_dropped=True)
    monkeypatch.setattr("glassgraph.methods.mapselect.nn.conv._CELLS_AT_ONCE_ON_CPU", 100)
    monkeypatch.setattr("glassgraph.methods.mapselect.explain.ranker.MOST_NUMPY_ARCS", 0)
    monkeypatch.setattr("glassgraph.methods.mapselect.explain.ranker._SMALL_RATIONALE", 0)
    torch.testing.assert_close(model.explainer.attention(budget), attention)
    ledger.same(model.explain("v0", budget, include_dropped=True), shown)
