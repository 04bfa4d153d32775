import networkx as nx
import pytest

from tests.graphs import additive, communities


def test_walks_that_are_cut_short_say_so_and_still_add_up(monkeypatch):
    model = additive(communities(), R=3)
    monkeypatch.setattr("glassgraph.terms.walks._MOST_STEPS", 15)
    traced = model.sources("v0", limit=60)
    assert not traced.complete
    assert sum(one.contribution for one in traced.nodes) + traced.remainder == pytest.approx(traced.contribution)
    assert nx.is_connected(nx.Graph((edge.source, edge.target) for edge in traced.edges))
    assert model.explain("v0", sources=False).features == model.explain("v0").features
