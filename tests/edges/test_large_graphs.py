from tests.graphs import quick, star


def test_a_hubs_answers_are_bounded_and_say_what_is_left_out(monkeypatch):
    monkeypatch.setattr("glassgraph.edges.scores._MOST_NOISY_ARCS", 100)
    monkeypatch.setattr("glassgraph.edges.listing.EDGE_LIMIT", 10)
    model = quick(star())
    shown = model.explain("v0", 500, limit=20)
    assert (len(shown.nodes), shown.omitted.nodes, len(shown.edges), shown.omitted.edges) == (20, 481, 10, 990)
    assert "Not measured" in model.fidelity("v0").rdt_fidelity.note


def test_a_large_graphs_curve_is_from_a_sample(local, monkeypatch):
    monkeypatch.setattr("glassgraph.edges.whole_graph.LARGE_EDGES", 10)
    monkeypatch.setattr("glassgraph.edges.whole_graph._SAMPLED_TEST_NODES", 8)
    large = local.on(local.graph)
    rows, curve = large.explainer.curve_rows, large.curve([1])
    assert curve.sample == 8
    assert curve.points[0].accuracy == (local.explainer.logits(1)[rows].argmax(1) == local.graph.y[rows]).sum() / 8
