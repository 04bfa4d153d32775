import networkx as nx
import pytest
import torch

import glassgraph
from glassgraph.experiments import posthoc
from glassgraph.experiments.additive_peers import GNAN
from glassgraph.experiments.peers import PEERS, PeerConfig, train_peer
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
    model = glassgraph.train(communities(), "gat", epochs=30, layers=2, counting=False, device="cpu")
    dense, near = posthoc.Dense(model), posthoc.around(model, 0)
    learned = posthoc.gnn_explainer(dense, 5), posthoc.pg_explainer(dense, torch.arange(4), 2)
    for rank in (*learned, posthoc.low_degree(model), posthoc.at_random(0)):
        mask = posthoc.best_edges(near, rank(near).detach(), 5)
        assert near.reaching(mask > 0).sum() == mask.sum() == 5
    everything, shown = posthoc.judged(model, near, torch.ones(len(near.edges))), model.explain("v0")
    fall = (
        shown.prediction.probabilities[shown.prediction.label]
        - shown.empty_prediction.probabilities[shown.prediction.label]
    )
    assert everything == pytest.approx((1, fall), abs=1e-5)


def test_a_rationale_is_made_of_the_edges_that_its_explainer_ranks_first():
    model = glassgraph.train(communities(), "gat", epochs=5, layers=2, counting=False, device="cpu")
    near = posthoc.around(model, 0)
    own = (near.edge_index[1] == 0).nonzero().flatten()
    behind = (near.edge_index[1] == near.edge_index[0, own[1]]).nonzero().flatten()
    weights = torch.zeros(near.num_edges)
    weights[own[1]] = 1
    weights[behind[-1]] = 2
    assert posthoc.best_edges(near, weights, 1).nonzero().flatten().tolist() == [own[1]]
    assert posthoc.best_edges(near, weights, 2).nonzero().flatten().tolist() == [own[1], behind[-1]]


def test_gnn_explainer_ranks_first_the_one_edge_that_decides():
    """Each labelled node has one telling neighbour and four that say nothing."""
    classes = torch.arange(60) % 2
    centres = torch.arange(60).repeat_interleave(5)
    x = torch.zeros(360, 2)
    x[60::5] = torch.eye(2)[classes]
    graph = communities(
        ids=[str(node) for node in range(360)],
        edge_index=torch.stack([torch.arange(60, 360), centres]),
        x=x,
        y=torch.cat([classes, torch.full((300,), -1)]),
        classes=["a", "b"],
        directed=True,
    )
    model = glassgraph.train(graph, "gat", epochs=60, layers=1, counting=False, both_ways=False, device="cpu")
    torch.manual_seed(0)
    rank = posthoc.gnn_explainer(posthoc.Dense(model), 60)
    assert [int(rank(posthoc.around(model, node)).argmax()) for node in range(4)] == [0] * 4
