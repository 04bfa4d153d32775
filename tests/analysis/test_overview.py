import torch

from glassgraph.analysis.overview import draw
from tests.graphs import star


def test_houses_are_compact_and_their_nodes_apart(houses):
    positions = draw(houses.graph).positions
    within = torch.stack([torch.pdist(house) for house in positions[300:].view(80, 5, 2)])
    assert within.amax(1).median() < 0.05
    assert within.amin(1).median() > 0.006
    assert draw(houses.graph).positions.equal(positions)


def test_a_large_graph_is_sampled_and_says_so(local, monkeypatch):
    monkeypatch.setattr("glassgraph.analysis.overview.MOST_NODES", 100)
    monkeypatch.setattr("glassgraph.analysis.overview.MOST_EDGES", 50)
    model = local.on(star())
    overview = model.overview()
    assert (len(overview.id), overview.total_nodes, len(overview.source)) == (100, 501, 50)
    assert all("v0" in (overview.id[u], overview.id[v]) for u, v in zip(overview.source, overview.target, strict=True))
    assert model.overview_mask(500).retained == list(range(50))
