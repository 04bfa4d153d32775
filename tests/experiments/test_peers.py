import networkx as nx
import pytest
import torch
from torch_geometric.explain import PGExplainer
from torch_geometric.nn import SAGEConv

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


@pytest.fixture(scope="module")
def gat():
    return glassgraph.train(communities(), "gat", epochs=10, layers=2, counting=False, device="cpu")


@pytest.fixture(scope="module")
def stars():
    """Each labelled node has five neighbours, of which only the third says anything."""
    classes = torch.arange(60) % 2
    x = torch.zeros(360, 2)
    x[62::5] = torch.eye(2)[classes]
    graph = communities(
        ids=[str(node) for node in range(360)],
        edge_index=torch.stack([torch.arange(60, 360), torch.arange(60).repeat_interleave(5)]),
        x=x,
        y=torch.cat([classes, torch.full((300,), -1)]),
        classes=["a", "b"],
        directed=True,
    )
    model = glassgraph.train(graph, "gat", epochs=1, layers=1, counting=False, both_ways=False, device="cpu")
    # Weights that are set by hand leave no doubt: the first class, unless a neighbour speaks for the second.
    layer = SAGEConv(2, 2, aggr="sum")
    weights = {"lin_l.weight": 4 * torch.eye(2), "lin_l.bias": torch.tensor([2.0, 0]), "lin_r.weight": torch.eye(2)}
    layer.load_state_dict(weights)
    dense = posthoc.Dense(model)
    dense.x, dense.gain, dense.layers = x, 1, torch.nn.ModuleList([layer.requires_grad_(False)])
    return model, dense


@pytest.mark.filterwarnings("ignore:Converting a tensor")
@pytest.mark.parametrize(
    "make",
    [
        lambda dense: posthoc.gnn_explainer(dense, 60),
        lambda dense: posthoc.pg_explainer(dense, torch.arange(1, 9, 2), 10, edge_ent=0),
    ],
    ids=["GNNExplainer", "PGExplainer"],
)
def test_an_explainer_ranks_first_the_one_edge_that_decides(stars, make, monkeypatch):
    # PGExplainer keeps its coefficients on its class. With its penalty on entropy, all edges end up alike here.
    monkeypatch.setattr(PGExplainer, "coeffs", dict(PGExplainer.coeffs))
    torch.manual_seed(0)
    model, dense = stars
    rank = make(dense)
    for node in (11, 13, 15):
        near = posthoc.around(model, node)
        assert posthoc.best_edges(near, rank(near).detach(), 1).tolist() == [0, 0, 1, 0, 0]


def test_low_degree_ranks_first_the_edge_whose_ends_have_fewest_edges(gat):
    near = posthoc.around(gat, 0)
    degree = nx.Graph(gat.graph.edge_index.T.tolist()).degree
    sums = [degree[source] + degree[target] for source, target in near.nodes[near.edge_index].T.tolist()]
    assert sums[posthoc.low_degree(gat)(near).argmax()] == min(sums) < max(sums)


def test_a_rationale_is_connected_and_made_of_the_edges_that_are_ranked_first(gat):
    near = posthoc.around(gat, 0)
    own = (near.edge_index[1] == 0).nonzero().flatten()
    behind = (near.edge_index[1] == near.edge_index[0, own[1]]).nonzero().flatten()
    weights = torch.zeros(near.num_edges)
    weights[own[1]] = 1
    weights[behind[-1]] = 2
    assert posthoc.best_edges(near, weights, 1).nonzero().flatten().tolist() == [own[1]]
    assert posthoc.best_edges(near, weights, 2).nonzero().flatten().tolist() == [own[1], behind[-1]]
    mask = posthoc.best_edges(near, posthoc.at_random(0)(near), 5)
    assert near.reaching(mask > 0).sum() == mask.sum() == 5


def test_a_rationale_is_judged_as_deletion_from_pygs_layers_would(gat):
    near, dense = posthoc.around(gat, 0), posthoc.Dense(gat)
    kept = posthoc.best_edges(near, posthoc.at_random(0)(near), 3) > 0
    full, alone, without = (
        dense(dense.x[near.nodes], near.edge_index[:, edges])[0].softmax(0) for edges in (slice(None), kept, ~kept)
    )
    expected = float(alone.argmax() == full.argmax()), float((full - without)[full.argmax()])
    assert posthoc.judged(gat, near, kept.float()) == pytest.approx(expected, abs=1e-5)
