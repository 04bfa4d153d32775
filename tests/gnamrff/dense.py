"""G-NAMRFF written out plainly, with dense matrices: the oracle."""

import math

import torch


def adjacency(graph):
    links = torch.zeros(graph.num_nodes, graph.num_nodes, dtype=torch.float64)
    links[tuple(graph.edge_index)] = 1
    return torch.maximum(links, links.T)


def shift(module, graph):
    links = adjacency(graph)
    links += torch.diag((links.sum(1) == 0) | module.self_loops)
    size = links.sum(1, keepdim=True)
    return links / size if module.config.filter == "mean" else links / (size * size.T).sqrt()


def filter_matrix(module, operator):
    return sum(tap * operator.matrix_power(hop) for hop, tap in enumerate(module.taps.detach()))


def encoded(module, graph):
    columns = torch.cat([graph.x.double(), adjacency(graph).sum(1, keepdim=True)], dim=1)[:, : len(module.features)]
    return (columns - module.centre) / module.spread


def curves(module, z):
    """[N, D, C]: f(z) - f(0)."""

    def f(values):
        waves = torch.cos(values[..., None] * (module.draws.double() / module.theta) + module.phase.double())
        return math.sqrt(2 / module.config.M) * torch.einsum("ndm,dmc->ndc", waves, module.weight.detach().double())

    return f(z) - f(z * 0)


def contributions(module, graph):
    """[I, D, C]."""
    each = curves(module, filter_matrix(module, shift(module, graph)) @ encoded(module, graph))
    if graph.membership is None:
        return each
    return torch.stack([each[graph.membership == item].sum(0) for item in range(len(graph.graph_ids))])


def logits(module, graph):
    return contributions(module, graph).sum(1) + module.bias.detach()
