"""New nodes, newer snapshots and what-if, each against a fresh reading of the edited tables."""

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import glassgraph
from glassgraph.errors import InputError, NotFoundError
from tests import ledger

NODES, EDGES = ledger.tables()
stored = st.sampled_from(NODES["id"].tolist())
payments = st.lists(st.tuples(stored, st.booleans(), st.floats(0.01, 1e7).map(lambda x: round(x, 2))), max_size=4)
KINDS = [("mapselect-l", True), ("mapselect-g", True), ("gnamrff", True), ("mapselect-g", False), ("gnamrff", False)]


@pytest.fixture(scope="module", params=KINDS, ids=str)
def model(request):
    """Each family on a small ledger, directed and not."""
    return ledger.trained(*request.param)


def account(name, row):
    return NODES.iloc[[row]].assign(id=name, name=name.title(), outcome=None)


def paid(name, listed):
    rows = [(*((name, other) if out else (other, name)), amount, "2025-03-04") for other, out, amount in listed]
    return pd.DataFrame(rows, columns=EDGES.columns).astype({"amount": float})


@settings(max_examples=4)
@given(row=st.integers(0, 699), listed=payments)
def test_a_new_node_gets_its_answer_in_the_merged_graph_whatever_else_is_posted(model, row, listed):
    nodes, edges = account("new", row), paid("new", listed * 2)
    merged = model.on(pd.concat([NODES, nodes], ignore_index=True), pd.concat([EDGES, edges], ignore_index=True))
    apart = pd.concat([account("far", 1).assign(balance=1e12), account("off", 2), nodes])
    for request in [(nodes, edges), (apart, pd.concat([paid("far", [("off", True, 1e9)]), edges]))]:
        answer = model.explain_new(*ledger.posted(*request), reasons=False).explanations[-1]
        ledger.same(answer, merged.explain("new", reasons=False))


@settings(max_examples=4)
@given(edge=st.integers(0, len(EDGES) - 1), listed=payments, kind=st.sampled_from(["exchange", "charity"]))
def test_a_what_if_equals_a_fresh_run_on_the_edited_tables(model, edge, listed, kind):
    node, other = EDGES.loc[edge, ["payer", "payee"]]
    before, fingerprint = model.explain(node), model.graph.x.clone()
    pairs = [(node, other)] if model.graph.directed else [(node, other), (other, node)]
    added = paid(node, listed)
    edges = pd.concat([EDGES[~EDGES.set_index(["payer", "payee"]).index.isin(pairs)], added], ignore_index=True)
    nodes = NODES.copy()
    nodes.loc[nodes["id"] == node, ["kind", "balance"]] = kind, 12.5
    values = [(node, "kind", kind), (node, "balance", 12.5)]
    answer = model.what_if(
        node,
        remove_edges=[(node, other)],
        add_edges=ledger.posted(nodes[:0], added)[1],
        set_values=values,
        reasons=False,
    )
    ledger.same(answer.after, model.on(nodes, edges).explain(node, reasons=False))
    assert model.explain(node) == before
    assert model.graph.x.equal(fingerprint)


def test_the_training_tables_as_a_snapshot_give_the_same_predictions(model, tmp_path):
    model.save(tmp_path)
    again = glassgraph.load(tmp_path).on(
        EDGES.iloc[::-1].reset_index(drop=True), NODES.drop(columns="outcome").rename(columns=str.upper)
    )
    pd.testing.assert_frame_equal(again.predict(), model.predict(), atol=1e-5)


def test_what_is_unknown_or_missing_is_named(model):
    answer = model.explain_new([{"id": "n", "values": {"kind": "casino", "balanse": 3, "watchlisted": None}}])
    said = " ".join(answer.warnings)
    assert all(word in said for word in ("'casino'", "'balanse'", "'region'", "'opened'"))
    assert answer.explanations[0].node == "n"
    edited = model.on(NODES.assign(balance=NODES["balance"].where(NODES.index > 0)), EDGES)
    assert edited.values("AC00001").values["balance"] is None


@pytest.mark.parametrize(
    ("nodes", "edges", "words"),
    [
        ([{"id": "AC00001"}], [], "already"),
        ([{"id": "n"}, {"id": "n"}], [], "repeat"),
        ([{"id": "n"}], [{"source": "n", "target": "nobody"}], "'nobody'"),
        ([{"id": "m"}, {"id": "n", "values": {"balance": "lots"}}], [], "'lots'.*node 2"),
        ([{"balance": 1}], [], "id"),
    ],
)
def test_a_request_that_cannot_be_meant_is_refused(nodes, edges, words):
    with pytest.raises((InputError, NotFoundError), match=words):
        glassgraph.load("transfers-gnamrff").explain_new(nodes, edges)


def test_a_graph_without_tables_takes_features_by_name(local):
    values = dict(zip(local.graph.features, local.graph.x[59].tolist(), strict=True))
    twin = local.explain_new([{"id": "twin", "values": values}]).explanations[0]
    assert twin.prediction.logit == pytest.approx(local.explain("v59").prediction.logit, abs=1e-5)
    with pytest.raises(NotFoundError, match="no edge from 'v59'"):
        local.what_if("v59", remove_edges=[("v59", "v0")])
    with pytest.raises(NotFoundError, match="no column 'degree'"):
        local.what_if("v59", set_values=[("v59", "degree", 3)])


@pytest.mark.parametrize("name", ["transfers-mapselect-l", "transfers-gnamrff", "ba-shapes-mapselect-g"])
def test_a_counterfactual_is_small_and_really_changes_the_label(name):
    model = glassgraph.load(name, device="cpu")
    node = model.info.examples[0].node
    found = model.counterfactual(node)
    assert found.found
    assert 1 <= len(found.edits.remove_edges + found.edits.set_values) <= 4
    assert model.what_if(node, **dict(found.edits)).after.prediction == found.after
    assert found.after.label != found.before.label


def test_a_search_that_finds_nothing_says_so(local):
    nothing = local.counterfactual("v59")
    assert (nothing.found, nothing.after, nothing.edits.remove_edges) == (False, None, [])
    assert "No way was found" in nothing.summary
