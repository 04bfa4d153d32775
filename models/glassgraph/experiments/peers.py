"""The models that G-NAMRFF's authors compare it with. They are trained for their accuracy, and are not served."""

from collections.abc import Callable
from copy import deepcopy
from functools import partial
from typing import Any, final

import torch
from pydantic import BaseModel, ConfigDict, Field
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from glassgraph.data import Graph
from glassgraph.errors import InputError
from glassgraph.experiments.additive_peers import GNAN, NAM
from glassgraph.gnamrff.module import pooled
from glassgraph.ops.attention import dropped
from glassgraph.ops.graph_filter import both_ways
from glassgraph.ops.sparse import SparseRows

_GRAPHS_AT_ONCE = 64
_VALIDATIONS = 20


class PeerConfig(BaseModel):
    model_config = ConfigDict(extra="forbid")

    width: int = Field(32, ge=4, le=1024)
    epochs: int = Field(200, ge=1, description="Steps. In a graph task, each reads 64 graphs.")
    learning_rate: float = Field(0.01, gt=0)
    weight_decay: float = Field(5e-4, ge=0)
    dropout: float = Field(0.5, ge=0, lt=1)


@final
class MessagePassing(nn.Module):
    """A linear step, two of PyG's layers, and a linear readout; for a whole graph, of the sum over its nodes."""

    def __init__(self, layer: str, options: dict[str, Any], graph: Graph, config: PeerConfig) -> None:
        from torch_geometric import nn as pyg

        super().__init__()
        self.graph, self.dropout, width = graph, config.dropout, config.width
        self.edge_index = both_ways(graph.edge_index, graph.num_nodes)
        self.x = graph.x if graph.unit == "graph" else SparseRows.of(graph.x)
        self.first = nn.Parameter(nn.init.xavier_uniform_(torch.empty(len(graph.features), width)))
        channels = width // options.get("heads", 1)
        self.layers = nn.ModuleList([getattr(pyg, layer)(width, channels, **options) for _ in range(2)])
        self.readout = nn.Linear(channels * options.get("heads", 1), len(graph.classes))

    def forward(self, items: Tensor) -> Tensor:
        x, edge_index, owner, rate = self.x, self.edge_index, None, self.dropout * self.training
        if isinstance(x, SparseRows):
            x = x.dropout(rate)
        elif self.graph.membership is not None:
            place = torch.full_like(self.graph.y, -1).index_copy_(0, items, torch.arange(len(items)))
            inside = place[self.graph.membership] >= 0
            edge_index = (inside.cumsum(0) - 1)[edge_index[:, inside[edge_index[0]]]]
            x, owner = x[inside], place[self.graph.membership[inside]]
        hidden = x @ self.first
        for layer in self.layers:
            hidden = layer(dropped(hidden, rate), edge_index).relu()
        logits: Tensor = self.readout(hidden.index_select(0, items) if owner is None else pooled(hidden, owner))
        return logits


PEERS: dict[str, Callable[[Graph, PeerConfig], nn.Module]] = {
    "gcn": partial(MessagePassing, "GCNConv", {}),
    "pyg-gat": partial(MessagePassing, "GATConv", {"heads": 4}),
    "graphsage": partial(MessagePassing, "SAGEConv", {}),
    "graph-transformer": partial(MessagePassing, "TransformerConv", {"heads": 4}),
    "nam": lambda graph, config: NAM(graph, config.width, config.dropout),
    "gnan": lambda graph, config: GNAN(graph, config.width, config.dropout),
}


def train_peer(name: str, graph: Graph, config: PeerConfig, seed: int) -> nn.Module:
    """A module from items' positions to their logits, at its best validation accuracy."""
    if not graph.classes or not graph.features:
        raise InputError(f"{name} needs classes and features, and {graph.name} lacks one of them.")
    train, val = graph.rows("train"), graph.rows("val")
    with torch.random.fork_rng(()):
        torch.manual_seed(seed)
        module = PEERS[name](graph, config)
        optimiser = torch.optim.Adam(module.parameters(), config.learning_rate, weight_decay=config.weight_decay)
        best, state = (-1.0, 0.0), deepcopy(module.state_dict())
        for step in range(1, config.epochs + 1):
            batch = train if graph.unit == "node" else train[torch.randperm(len(train))[:_GRAPHS_AT_ONCE]]
            optimiser.zero_grad()
            cross_entropy(module.train()(batch), graph.y[batch]).backward()
            optimiser.step()
            if step % max(config.epochs // _VALIDATIONS, 1) == 0:
                with torch.no_grad():
                    logits = module.eval()(val)
                score = (
                    float((logits.argmax(1) == graph.y[val]).float().mean()),
                    -float(cross_entropy(logits, graph.y[val])),
                )
                if score > best:
                    best, state = score, deepcopy(module.state_dict())
    module.load_state_dict(state)
    return module.eval().requires_grad_(False)
