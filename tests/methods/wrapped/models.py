"""Small untrained models and graphs. Random weights are enough, since answers are checked against the model itself."""

import torch
from torch import nn
from torch_geometric.data import Data, HeteroData
from torch_geometric.nn import GCNConv, GINConv, SAGEConv, global_add_pool, to_hetero
from torch_geometric.utils import to_undirected


class GCN(nn.Module):
    def __init__(self, width=16, cached=False):
        super().__init__()
        self.first = GCNConv(6, width, cached=cached)
        self.norm = nn.BatchNorm1d(width)
        self.dropout = nn.Dropout(0.5)
        self.second = GCNConv(width, 3, cached=cached)

    def forward(self, x, edge_index, edge_weight=None):
        hidden = self.dropout(self.norm(self.first(x, edge_index, edge_weight)).relu())
        return 4 * self.second(hidden, edge_index, edge_weight)


class SAGE(nn.Module):
    def __init__(self, outputs=3):
        super().__init__()
        self.first = SAGEConv((-1, -1), 16)
        self.second = SAGEConv((-1, -1), outputs)

    def forward(self, x, edge_index):
        return self.second(self.first(x, edge_index).relu(), edge_index)


class Typed(nn.Module):
    def __init__(self, metadata):
        super().__init__()
        self.layers = to_hetero(SAGE(), metadata)

    def forward(self, x_dict, edge_index_dict):
        return self.layers(x_dict, edge_index_dict)


class GIN(nn.Module):
    def __init__(self):
        super().__init__()
        self.first = GINConv(nn.Linear(6, 16))
        self.second = GINConv(nn.Linear(16, 2))

    def forward(self, x, edge_index, batch):
        return global_add_pool(self.second(self.first(x, edge_index).tanh(), edge_index), batch)


def sparse_graph(nodes=60, edges=80, directed=False, **more):
    ends = torch.randint(nodes, (2, edges))
    ends = ends[:, ends[0] != ends[1]].unique(dim=1)
    labelled = {"y": torch.arange(nodes) % 3, "test_mask": torch.arange(nodes) < 8}
    return Data(torch.randn(nodes, 6), ends if directed else to_undirected(ends), **labelled | more)


def graph_set(count=10):
    return [
        Data(one.x, one.edge_index, y=torch.tensor([k % 2])) for k in range(count) for one in [sparse_graph(6 + k, 12)]
    ]


def films():
    """Some pairs are joined by two types of edge."""
    data = HeteroData()
    data["person"].x = torch.randn(20, 4)
    data["film"].x = torch.randn(25, 6)
    data["film"].y = torch.arange(25) % 3
    acts = torch.stack([torch.randint(20, (45,)), torch.randint(25, (45,))])
    for relation, ends in {"acts": acts, "directs": acts[:, :10]}.items():
        data["person", relation, "film"].edge_index = ends
        data["film", f"rev_{relation}", "person"].edge_index = ends.flip(0)
    model = to_hetero(SAGE(), data.metadata())
    model(data.x_dict, data.edge_index_dict)
    return model, data


def pairs_of(shown):
    """The rationale's edges, each as the set of its ends' ids."""
    return {frozenset((edge.source, edge.target)) for edge in shown.edges if edge.in_rationale}


def among(edge_index, pairs, prefixes=("", "")):
    """Which columns of `edge_index` join one of these pairs of ids."""
    ends = [frozenset((f"{prefixes[0]}{source}", f"{prefixes[1]}{target}")) for source, target in edge_index.T.tolist()]
    return torch.tensor([pair in pairs for pair in ends], dtype=torch.bool)


def probabilities(prediction):
    return torch.tensor(list(prediction.probabilities.values()))
