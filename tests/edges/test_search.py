"""The search for edges whose removal changes a class, where it can afford only a few trials."""

import pytest

from glassgraph.data.edits import without_edges
from glassgraph.edges.counterfactual import EdgeRemovalSearch
from glassgraph.edges.method import EdgeMethod
from tests.graphs import communities, quick


@pytest.mark.parametrize("directed", [False, True])
def test_an_estimate_is_the_answer_on_the_edited_graph_if_the_model_reads_no_degree(directed):
    model = quick(communities(directed=directed), structure=False)
    search = EdgeRemovalSearch(model.explainer.method, 0, 2, model.explainer.rule)
    first, *others = search._candidates()
    estimates = search._estimates([first], [[pair] for pair in others])
    assert estimates.std(0).any()
    for pair, estimate in zip(others, estimates, strict=True):
        edited = model.on(without_edges(model.graph, [first, pair]))
        assert estimate.tolist() == pytest.approx(edited.explainer.logits(2)[0].tolist(), abs=1e-4)


def test_few_trials_still_find_a_change(local, monkeypatch):
    explainer = local.explainer
    needs_edges = explainer.empty_logits.argmax(1) != explainer.logits(explainer.budget.default).argmax(1)
    nodes = [local.graph.ids[node] for node in needs_edges.nonzero()[:3, 0]]
    found = [local.counterfactual(node).found for node in nodes]
    assert any(found)

    trials = []
    on = EdgeMethod.on
    monkeypatch.setattr(EdgeMethod, "on", lambda *arguments: trials.append(1) or on(*arguments))
    monkeypatch.setattr("glassgraph.edges.counterfactual._EDGES_TRIED", 0)
    assert [local.counterfactual(node).found for node in nodes] == found
    assert len(trials) <= 13 * len(nodes)
