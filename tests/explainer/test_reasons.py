import numpy as np
import pytest
import torch
from sklearn.metrics import average_precision_score

import glassgraph
from glassgraph.errors import InputError
from glassgraph.schema import NodeQuery
from glassgraph.schema.scores import beats_control
from tests import ledger

KINDS = [("mapselect-l", True), ("mapselect-g", True), ("gnamrff", True), ("mapselect-g", False), ("gnamrff", False)]


@pytest.fixture(scope="module", params=KINDS, ids=str)
def model(request):
    """Each family on a small ledger, directed and not."""
    return ledger.trained(*request.param)


@pytest.fixture(scope="module", params=["mapselect-l", "gnamrff"])
def shipped(request):
    return glassgraph.load(f"transfers-{request.param}", device="cpu")


def test_an_explanation_has_the_whole_graphs_logits_and_the_inputs_own_edges(model):
    graph, edges = model.graph, ledger.tables()[1]
    totals = edges.groupby(["payer", "payee"])["amount"].agg(["size", "sum"])
    edge_x = {"edge_x": graph.edge_x} if "edges" in model.info.capabilities else {}
    logits = model.module(graph.x, graph.edge_index, **edge_x).detach()
    flows = set()
    for position, node in list(enumerate(graph.ids))[:25]:
        shown = model.explain(node, include_dropped=True)
        assert list(shown.prediction.probabilities.values()) == pytest.approx(logits[position].softmax(0), abs=1e-5)
        assert len({(edge.source, edge.target) for edge in shown.edges}) == len(shown.edges)
        for edge in shown.edges if graph.directed else ():
            count, amount = totals.loc[edge.source, edge.target]
            assert (edge.values["count"], edge.values["amount (sum)"]) == pytest.approx((count, amount), rel=1e-5)
            flows.add(edge.flow)
    assert flows - {"forward"} or not graph.directed


def test_a_share_of_a_directed_graphs_edges_is_spent_on_its_true_edges():
    model = ledger.trained("mapselect-g")
    page = model.mask(0.3)
    assert len(page.mask) == model.graph.num_edges
    assert sum(page.mask) == int(0.3 * len(page.mask))


def test_reasons_give_names_and_raw_values(model):
    table, seen = ledger.tables()[0].set_index("id"), 0
    for shown in model.explain_many(model.graph.ids[:15]):
        # An edge model lists first what speaks for the verdict, and an additive one what weighs most either way.
        weights = [one.weight if "edges" in model.info.capabilities else abs(one.weight) for one in shown.reasons]
        assert weights == sorted(weights, reverse=True)
        for reason in shown.reasons:
            for other in reason.nodes:
                assert other.name == table.at[other.id, "name"]
                assert other.name in reason.text
                for name in set(other.values) & set(ledger.COLUMNS):
                    raw, seen = table.at[other.id, name], seen + 1
                    assert other.values[name] == pytest.approx(raw == "yes" if name == "watchlisted" else raw)
    assert seen > 10


def test_a_category_is_one_reason_that_weighs_as_much_as_its_features():
    model = ledger.trained("gnamrff")
    shown = model.explain("AC00003", model.info.budget.max)
    categories = [one for one in shown.reasons if one.column in ("kind", "region")]
    assert categories
    for reason in categories:
        prefix = {"own": "", "outgoing": "payees' ", "incoming": "payers' "}[reason.whose] + reason.column
        assert reason.weight == pytest.approx(sum(f.contribution for f in shown.features if f.name.startswith(prefix)))


def test_a_directed_additive_model_is_the_plain_formula_and_its_sources_add_up():
    model = ledger.trained("gnamrff")
    module, graph = model.module, model.graph
    pays = torch.zeros(graph.num_nodes, graph.num_nodes, dtype=torch.float64).index_put(
        tuple(graph.edge_index), torch.tensor(1.0).double()
    )
    shown = model.explain("AC00009", model.info.budget.max)
    watched = graph.x[:, graph.features.index("watchlisted")].double()
    for whose, links in {"payees": pays, "payers": pays.T}.items():
        first = links / links.sum(1, keepdim=True).clamp(min=1)
        onward = first + torch.diag(links.sum(1) == 0)
        expected = links @ (module.taps[0] * watched + module.taps[1] * onward @ watched).detach()
        for node in expected.topk(3).indices.tolist():
            traced = model.sources(graph.ids[node], feature=f"{whose}' watchlisted", limit=500)
            assert traced.readings[0].filtered_value == pytest.approx(float(expected[node]))
            assert sum(one.contribution for one in traced.nodes) == pytest.approx(traced.contribution)
    assert sum(one.contribution for one in model.explain("AC00009", 99, limit=999).nodes) == pytest.approx(
        shown.prediction.logit - shown.intercept
    )


def test_the_summary_says_when_own_features_decide_or_random_does_as_well(shipped):
    risky = [row.id for row in shipped.nodes(NodeQuery(order="risk", limit=15)).nodes]
    seen = set()
    for node in [*risky, *shipped.graph.ids[:15]]:
        shown = shipped.explain(node, 2)
        assert ("alone already" in shown.summary) == shown.own_features_decide or not shown.rationale.nodes
        assert ("random rationale" in shown.summary) == (shown.beats_random is False)
        if shown.beats_random is not None:
            scores = dict(shipped.fidelity(node, 2))
            beaten = [beats_control(name, scores[name]) for name in ("agreement", "sufficiency", "necessity")]
            assert shown.beats_random == any(beaten)
        seen.add(shown.own_features_decide)
    assert seen == {True, False}


def test_the_shipped_models_find_the_mules_at_their_own_threshold(shipped):
    graph, scores, table = shipped.graph, shipped.info.scores, shipped.predict()
    test, actual = graph.rows("test").numpy(), (graph.y == graph.class_position("mule")).numpy()
    assert scores.pr_auc == pytest.approx(average_precision_score(actual[test], table["p_mule"][test]))
    assert scores.pr_auc > 0.8
    assert ((table["prediction"] == "mule") == (table["p_mule"] >= shipped.info.threshold)).all()
    assert table["p_mule"].mean() == pytest.approx(actual.mean(), rel=0.5)
    assert scores.precision_at[0].precision == pytest.approx(
        actual[test][np.argsort(-table["p_mule"][test].to_numpy())[:10]].mean()
    )
    risks = [row.risk for row in shipped.nodes(NodeQuery(order="risk", limit=200)).nodes]
    assert risks == sorted(risks, reverse=True)


def test_risk_needs_a_positive_class(local):
    with pytest.raises(InputError, match="`positive`"):
        local.nodes(NodeQuery(order="risk"))
    assert glassgraph.load_graph("karate", positive="Officer").positive == "Officer"
    with pytest.raises(InputError, match="no class 'x'"):
        glassgraph.load_graph("karate", positive="x")
