import pytest

from glassgraph.errors import InputError, NotFoundError
from glassgraph.schema import NodeQuery, percent
from tests.graphs import awkward, budgets, quick


def test_a_budget_path_is_the_explanations_at_each_budget(model):
    for node in model.graph.ids[::6]:
        path = model.budget_path(node)
        for point in path.points[:: len(path.points) // 8 + 1]:
            said = model.explain(node, point.budget).prediction
            assert point.full_label_probability == pytest.approx(said.probabilities[path.full_label], abs=1e-5)
        assert path.full_label == model.explain(node).full_prediction.label
        start = [point.budget for point in path.points].index(path.holds_from)
        assert all(point.label == path.full_label for point in path.points[start:])
        assert start == 0 or path.points[start - 1].label != path.full_label


def test_a_verdict_that_needs_its_edges_holds_from_a_positive_budget(houses):
    node = next(e.node for e in houses.info.examples if e.title == "The rationale decides")
    shown = houses.explain(node, 0)
    assert houses.budget_path(node).holds_from > 0
    assert f"With every edge the verdict is different: {shown.full_prediction.label}" in shown.summary


def test_curve_evaluation_and_predictions_agree(model):
    graph, rows = model.graph, model.graph.rows("test").tolist()
    for budget in budgets(model):
        table, (point,) = model.predict(budget), model.curve([budget]).points
        scores = model.evaluate(budget, sample=2)
        right = [table["prediction"][row] == graph.label(row) for row in rows]
        assert scores.accuracy == point.accuracy == sum(right) / len(right)
        assert scores.edges_retained == sum(mask > 0 for mask in model.mask(budget).mask) / graph.num_edges
    assert point.random_accuracy == pytest.approx(scores.full_accuracy)


def test_random_edges_are_as_many_as_the_models_at_each_node(local):
    target, mask = local.graph.edge_index[1], local.explainer.mask(1)
    for order in local.explainer.all_items._shuffles:
        assert target.bincount(mask[order]).tolist() == pytest.approx(target.bincount(mask).tolist())
        assert not mask[order].equal(mask)


def test_the_summary_counts_what_the_edges_show(local):
    for position, node in enumerate(local.graph.ids):
        shown, degree = local.explain(node, 2), int(local.graph.degree[position])
        used, said = sum(edge.target == node for edge in shown.edges), shown.prediction
        opening = shown.summary.split(". ")[0]
        assert f" {said.label} for {node}" in opening
        assert percent(said.probabilities[said.label]).lstrip("<>") in opening
        assert (f"{used} of its {degree} neighbours" in shown.summary) == (0 < used < degree) or used == degree


@pytest.mark.parametrize("budget", [-1, 1.5, float("nan"), float("inf"), "2", True])
def test_a_budget_outside_the_range_is_refused(local, houses, budget):
    with pytest.raises(InputError, match="whole number from 0"):
        local.explain("v0", budget)
    with pytest.raises(InputError, match="0 to 1"):
        houses.explain("0", budget)


def test_an_unknown_node_gets_suggestions(local):
    with pytest.raises(NotFoundError, match=r"no node with the id 'v100'.*'v10'"):
        local.explain("v100")


def test_search_is_literal_and_puts_the_exact_id_first(houses):
    assert [row.id for row in houses.nodes(NodeQuery(q="42", limit=2)).nodes] == ["42", "142"]
    model = quick(awkward())
    assert [row.id for row in model.nodes(NodeQuery(q="b?")).nodes] == ["a/b?c"]
    assert [row.id for row in model.nodes(NodeQuery(q="ZOË")).nodes] == ["Zoë"]


def test_filters_add_up(local):
    rows = local.nodes(NodeQuery(limit=700)).nodes
    for query, fits in [
        ({"misclassified": True}, lambda row: row.label != row.predicted),
        ({"unsure": True}, lambda row: row.confidence < 0.6),
        ({"label": "b", "split": "test"}, lambda row: (row.label, row.split) == ("b", "test")),
    ]:
        assert local.nodes(NodeQuery(limit=700, **query)).nodes == list(filter(fits, rows)) != []
    least = local.nodes(NodeQuery(order="least-sure", offset=1, limit=1)).nodes[0]
    assert least.confidence == sorted(row.confidence for row in rows)[1]
