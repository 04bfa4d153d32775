"""What cannot be explained by deletion is refused at `wrap`, by its cause."""

from types import SimpleNamespace

import pytest
from torch import nn
from torch.nn.functional import dropout
from torch_geometric.nn import GCNConv, GraphNorm, Sequential
from torch_geometric.utils import degree

import glassgraph
from glassgraph.errors import InputError
from tests.methods.wrapped.models import GCN, SAGE, films, sparse_graph

conv = GCNConv(6, 3)
table = nn.Embedding(60, 6)
hidden_away = SimpleNamespace(module=GCN())


def followed_by(layer):
    return Sequential("x, edge_index", [(GCNConv(6, 3), "x, edge_index -> x"), layer])


CASES = {
    "global pooling": lambda: lambda x, edge_index: conv(x, edge_index) + conv(x, edge_index).mean(0),
    "GraphNorm": lambda: followed_by(GraphNorm(3)),
    "batch norm without running statistics": lambda: followed_by(nn.BatchNorm1d(3, track_running_stats=False)),
    "training=self.training": lambda: lambda x, edge_index: conv(dropout(x), edge_index),
    "in training mode": lambda: lambda x, edge_index: hidden_away.module(x, edge_index),
    "table of embeddings": lambda: lambda x, edge_index: conv(table.weight, edge_index) + x[:, :3],
    "divide by a degree": lambda: lambda x, edge_index: x[:, :3] + 0 / (degree(edge_index[1], len(x)).sum()),
    "returns a str": lambda: lambda x, edge_index: "yes",
    "takes 'temperature'": lambda: lambda x, edge_index, temperature: x,
    "fails on the data": lambda: GCNConv(7, 3),
    "lazy layers": SAGE,
    "takes no edges": lambda: lambda x: x,
    "not among 0 to 1": lambda: GCNConv(6, 2),
    "Give a trained torch module": lambda: GCN,
}


@pytest.mark.parametrize("cause", CASES)
def test_a_model_is_refused_by_its_cause(cause):
    with pytest.raises(InputError, match=cause):
        glassgraph.wrap(CASES[cause](), sparse_graph())
    assert hidden_away.module.norm.num_batches_tracked == 0


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"hops": 0}, "hops must be"),
        ({"ranker": "shap"}, "no ranker 'shap'"),
        ({"output": "odds"}, "no output 'odds'"),
        ({"classes": ["a", "b"]}, "2 names of classes"),
        ({"data": "cora"}, "Give a PyG Data"),
        ({"data": sparse_graph(edges=0, directed=True)}, "has no edges"),
    ],
)
def test_a_wrong_argument_is_named(options, message):
    with pytest.raises(InputError, match=message):
        glassgraph.wrap(conv, **{"data": sparse_graph()} | options)


def test_what_could_mean_two_things_is_asked():
    with pytest.raises(InputError, match='output="numbers"'):
        glassgraph.wrap(GCNConv(6, 1), sparse_graph(y=None))
    module, data = films()
    del data["film"].y
    with pytest.raises(InputError, match="with node_type"):
        glassgraph.wrap(module, data)
