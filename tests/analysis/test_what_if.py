"""What-ifs and new nodes are asked of a neighbourhood. Each is compared with a graph that is built whole."""

import gc
import weakref
from functools import partial
from unittest.mock import patch

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

import glassgraph
from glassgraph.analysis import what_if
from glassgraph.graph.change import Change
from tests import ledger
from tests.graphs import VARIANTS, additive, budgets, communities, parts, quick

NODES = 300
KINDS = {
    **{
        name: VARIANTS[name] for name in ("local", "relative", "deep", "directed", "staged-featureless", "paper-global")
    },
    "both-ways": ("mapselect-l", {"directed": True}, {}),
    "entmax": ("entmax", {}, {}),
    "additive": ("gnamrff", {}, {"R": 2, "filter": "mean"}),
    "additive-directed": ("gnamrff", {"directed": True}, {"R": 2, "filter": "hops"}),
}
TRAINERS = {
    "mapselect-l": partial(quick, method="mapselect-l"),
    "mapselect-g": partial(quick, method="mapselect-g"),
    "entmax": partial(glassgraph.train, method="entmax", device="cpu", epochs=10, layers=2),
    "gnamrff": partial(additive, refine_steps=0),
}


def band(features):
    """Each node links to some of the next four, so that a neighbourhood is a small part of the graph."""
    random = torch.Generator().manual_seed(1)
    pairs = [(node, node + step) for node in range(NODES - 4) for step in (1, 2, 4)]
    draws = torch.rand(len(pairs), generator=random).tolist()
    edges = [pair if draw < 0.3 else pair[::-1] for pair, draw in zip(pairs, draws, strict=True) if draw < 0.6]
    return parts(NODES, features), edges


def built(model, fields, edges):
    edge_index = torch.tensor(edges).T
    return model.on(communities(directed=model.graph.directed, **fields | {"edge_index": edge_index}))


@pytest.fixture(scope="module", params=KINDS)
def stored(request):
    """A model on the band, with the parts that the band was built from."""
    method, shape, chosen = KINDS[request.param]
    graph = communities(**shape)
    model = TRAINERS[method](graph, **chosen)
    fields, edges = band(len(graph.features))
    return built(model, fields, edges), fields, edges


@pytest.fixture(scope="module", autouse=True)
def _no_copy_of_the_whole_graph():
    with pytest.MonkeyPatch.context() as monkeypatch:
        monkeypatch.delattr(Change, "whole")
        yield


questions = st.fixed_dictionaries(
    {"include_dropped": st.booleans(), "reasons": st.just(False), "limit": st.sampled_from([None, 3])}
)


@settings(max_examples=6)
@given(
    node=st.integers(20, NODES - 20),
    removed=st.integers(-5, 5),
    ends=st.tuples(st.integers(-6, 6), st.integers(0, NODES - 1)),
    changed=st.integers(-8, 8),
    stop=st.integers(1, 4),
    options=questions,
)
def test_a_what_if_equals_the_answer_on_the_whole_edited_graph(stored, node, removed, ends, changed, stop, options):
    model, fields, edges = stored
    budget = budgets(model)[stop]
    gone = edges[next(place for place, edge in enumerate(edges) if min(edge) >= node) + removed]
    added = (ends[1], node + ends[0])
    x = fields["x"].clone()
    x[node + changed, :1] = 2.5
    values = [(f"v{node + changed}", column, 2.5) for column in model.graph.features[:1]]

    edits = {"remove_edges": [(f"v{gone[0]}", f"v{gone[1]}")], "add_edges": [(f"v{added[0]}", f"v{added[1]}")]}
    whole = built(model, fields | {"x": x}, [*(edge for edge in edges if edge != gone), added])
    expected = whole.explain(f"v{node}", budget, **options)
    # A part is cut once if it is small, and otherwise twice.
    for few_edges in (what_if.FEW_EDGES, 0):
        with patch.object(what_if, "FEW_EDGES", few_edges):
            answer = model.what_if(f"v{node}", budget, **edits, set_values=values, **options)
        ledger.same(answer.after, expected, tolerance=1e-4)


@settings(max_examples=3)
@given(ends=st.lists(st.integers(0, NODES - 1), min_size=2, max_size=2), stop=st.integers(1, 4), options=questions)
def test_a_new_node_gets_the_answer_of_the_whole_merged_graph(stored, ends, stop, options):
    model, fields, edges = stored
    budget = budgets(model)[stop]
    row = fields["x"][7] + 0.25
    node = {"id": "new", "values": dict(zip(model.graph.features, row.tolist(), strict=True))}
    links = [{"source": "new", "target": f"v{ends[0]}"}, {"source": f"v{ends[1]}", "target": "new"}]

    (answer,) = model.explain_new([node], links, budget, **options).explanations
    merged = {
        "ids": [*fields["ids"], "new"],
        "x": torch.cat([fields["x"], row[None]]),
        "y": torch.cat([fields["y"], torch.tensor([-1])]),
    }
    whole = built(model, fields | merged, [*edges, (NODES, ends[0]), (ends[1], NODES)])
    ledger.same(answer, whole.explain("new", budget, **options), tolerance=1e-4)


def test_where_too_much_lies_around_the_listed_nodes_their_predictions_are_held_and_it_is_said(local, monkeypatch):
    fields, edges = band(6)
    model = built(local, fields, edges)
    stored_predictions = model.predict(100).set_index("id")["prediction"]
    edits = {"set_values": [("v100", column, 9.0) for column in model.graph.features[::3]]}
    exact = model.what_if("v100", 100, **edits)
    monkeypatch.setattr(what_if, "FEW_EDGES", 0)
    monkeypatch.setattr(what_if, "MOST_EDGES_FOR_QUOTES", 10)
    held = model.what_if("v100", 100, **edits)

    assert set(held.warnings) - set(exact.warnings) == {what_if.QUOTES_ARE_HELD}
    for node in exact.after.nodes:
        if node.hop == 2:
            node.predicted = stored_predictions[node.id]
    ledger.same(held.after, exact.after)


def test_a_what_if_leaves_nothing_for_the_garbage_collector(stored, monkeypatch):
    """A part that only a collection frees makes a busy service grow."""
    model, _, edges = stored
    made = []
    around = Change.around

    def watched(*arguments):
        part = around(*arguments)
        made.append(weakref.ref(part))
        return part

    monkeypatch.setattr(Change, "around", watched)
    source, target = (f"v{end}" for end in edges[100])
    gc.disable()
    try:
        model.what_if(target, remove_edges=[(source, target)], reasons=True)
        assert made
        assert [part() for part in made] == [None] * len(made)
    finally:
        gc.enable()
