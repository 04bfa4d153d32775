import networkx as nx
import pytest
import torch

import glassgraph
from glassgraph.experiments import posthoc
from glassgraph.experiments.additive_peers import GNAN
from glassgraph.experiments.peers import PEERS, PeerConfig, train_peer
from glassgraph.mapselect.engine import reaching
from tests.graphs import communities, molecules


@pytest.mark.parametrize("name", PEERS)
@pytest.mark.parametrize("make", [communities, molecules])
def test_a_peer_learns_nodes_and_graphs(name, make):
    graph = make()
    module, test = train_peer(name, graph, PeerConfig(epochs=60, dropout=0.1), seed=0), graph.rows("test")
    assert (module(test).argmax(1) == graph.y[test]).float().mean() >= 0.65


def test_gnan_adds_the_mean_at_each_distance():
    graph = communities()
    module = GNAN(graph, 4, 0).eval().requires_grad_(False)
    steps = nx.single_source_shortest_path_length(nx.Graph(graph.edge_index.T.tolist()), 0)
    curves, expected = module.curves(), 0
    for distance in set(steps.values()):
        closeness = torch.tensor([[1 / (1 + distance)]])
        weight = module.nearness(closeness) - module.nearness(0 * closeness) + closeness
        expected += weight[0] * curves[[node for node, own in steps.items() if own == distance]].mean(0)
    torch.testing.assert_close(module(torch.tensor([0]))[0], expected)


def test_each_explainer_gives_a_connected_rationale_of_the_size_asked_for():
    model = glassgraph.train(communities(), "gat", epochs=30, device="cpu")
    dense, near = posthoc.Dense(model), model.explainer.engine.around(0)
    learned = posthoc.gnn_explainer(dense, 5), posthoc.pg_explainer(dense, torch.arange(4), 2)
    for rank in (*learned, posthoc.low_degree(model), posthoc.at_random(0)):
        mask = posthoc.best_edges(near, rank(near).detach(), 5)
        assert reaching(near, mask > 0).sum() == mask.sum() == 5
    everything, shown = posthoc.judged(model, near, torch.ones(len(near.edges))), model.explain("v0")
    fall = (
        shown.prediction.probabilities[shown.prediction.label]
        - shown.empty_prediction.probabilities[shown.prediction.label]
    )
    assert everything == pytest.approx((1, fall), abs=1e-5)
