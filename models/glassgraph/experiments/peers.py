"""The models that G-NAMRFF's authors compare it with. They are trained for their accuracy, and are not served."""

from collections.abc import Callable
from copy import deepcopy
from functools import partial
from typing import Any, final

import torch
from pydantic import BaseModel, ConfigDict, Field
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from glassgraph.errors import InputError
from glassgraph.experiments.additive_peers import GNAN, NAM
from glassgraph.graph import Graph
from glassgraph.ops.attention import dropped
from glassgraph.ops.graph_filter import both_ways
from glassgraph.ops.sparse import SparseRows
from glassgraph.terms.module import pooled

_GRAPHS_AT_ONCE = 64
_VALIDATIONS = 20


class PeerConfig(BaseModel):
    """The size of a peer, and how it is trained."""

    model_config = ConfigDict(extra="forbid")

    width: int = Field(32, ge=4, le=1024)
    epochs: int = Field(200, ge=1, description="Steps. In a graph task, each reads 64 graphs.")
    learning_rate: float = Field(0.01, gt=0)
    weight_decay: float = Field(5e-4, ge=0)
    dropout: float = Field(0.5, ge=0, lt=1)


@final
class MessagePassing(nn.Module):
    """A linear step, two of PyG's layers, and a linear readout; for a whole graph, of the sum over its nodes.

    Args:
        layer: The name of a class in `torch_geometric.nn`.
        options: Its further keywords.
        graph: The graph to train and answer on.
        config: The width and the dropout.
    """

    def __init__(self, layer: str, options: dict[str, Any], graph: Graph, config: PeerConfig) -> None:
        from torch_geometric import nn as pyg

        super().__init__()
        self.graph = graph
        self.dropout = config.dropout
        self.edge_index = both_ways(graph.edge_index)
        self.x = SparseRows.of(graph.x) if graph.items.are_nodes else graph.x
        self.first = nn.Parameter(nn.init.xavier_uniform_(torch.empty(len(graph.features), config.width)))
        heads = options.get("heads", 1)
        channels = config.width // heads
        self.layers = nn.ModuleList([getattr(pyg, layer)(config.width, channels, **options) for _ in range(2)])
        self.readout = nn.Linear(channels * heads, len(graph.classes))

    def forward(self, items: Tensor) -> Tensor:
        """Return the logits [n, C] of some `items` [n]."""
        rate = self.dropout if self.training else 0
        if isinstance(self.x, SparseRows):
            states = self._states(self.x.dropout(rate), self.edge_index, rate).index_select(0, items)
        else:
            states = self._pooled_states(self.x, items, rate)
        logits: Tensor = self.readout(states)
        return logits

    def _states(self, x: Tensor | SparseRows, edge_index: Tensor, rate: float) -> Tensor:
        hidden: Tensor = x @ self.first
        for layer in self.layers:
            hidden = layer(dropped(hidden, rate), edge_index).relu()
        return hidden

    def _pooled_states(self, x: Tensor, graphs: Tensor, rate: float) -> Tensor:
        """Run only the nodes of some `graphs` [n], and return each graph's sum."""
        place_of_graph = torch.full_like(self.graph.y, -1).index_copy_(0, graphs, torch.arange(len(graphs)))
        membership = place_of_graph[self.graph.membership]
        is_inside = membership >= 0
        new_positions = is_inside.cumsum(0) - 1
        edge_index = new_positions[self.edge_index[:, is_inside[self.edge_index[0]]]]
        return pooled(self._states(x[is_inside], edge_index, rate), membership[is_inside])


PEERS: dict[str, Callable[[Graph, PeerConfig], nn.Module]] = {
    "gcn": partial(MessagePassing, "GCNConv", {}),
    "pyg-gat": partial(MessagePassing, "GATConv", {"heads": 4}),
    "graphsage": partial(MessagePassing, "SAGEConv", {}),
    "graph-transformer": partial(MessagePassing, "TransformerConv", {"heads": 4}),
    "nam": lambda graph, config: NAM(graph, config.width, config.dropout),
    "gnan": lambda graph, config: GNAN(graph, config.width, config.dropout),
}


def train_peer(name: str, graph: Graph, config: PeerConfig, seed: int) -> nn.Module:
    """Train one of the `PEERS`, and return it as it was at its best validation accuracy.

    The module takes items' positions [n], and gives their logits [n, C].
    """
    if not graph.classes or not graph.features:
        raise InputError(f"{name} needs classes and features, and {graph.name} lacks one of them.")
    train = graph.rows("train")
    steps_between_validations = max(config.epochs // _VALIDATIONS, 1)
    with torch.random.fork_rng(()):
        torch.default_generator.manual_seed(seed)
        module = PEERS[name](graph, config)
        optimiser = torch.optim.Adam(module.parameters(), config.learning_rate, weight_decay=config.weight_decay)
        best_score = (-1.0, 0.0)
        best_state = deepcopy(module.state_dict())
        for step in range(1, config.epochs + 1):
            batch = train
            if not graph.items.are_nodes:
                batch = train[torch.randperm(len(train))[:_GRAPHS_AT_ONCE]]
            optimiser.zero_grad()
            cross_entropy(module.train()(batch), graph.y[batch]).backward()
            optimiser.step()
            if step % steps_between_validations:
                continue
            score = _validation_score(module, graph)
            if score > best_score:
                best_score = score
                best_state = deepcopy(module.state_dict())
    module.load_state_dict(best_state)
    return module.eval().requires_grad_(False)


def _validation_score(module: nn.Module, graph: Graph) -> tuple[float, float]:
    """Return the accuracy and, to break ties, minus the loss."""
    rows = graph.rows("val")
    with torch.no_grad():
        logits = module.eval()(rows)
    accuracy = (logits.argmax(1) == graph.y[rows]).float().mean()
    return float(accuracy), -float(cross_entropy(logits, graph.y[rows]))
