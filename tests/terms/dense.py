"""G-NAMRFF written out plainly, with dense matrices: the oracle. It knows no summaries or pairs."""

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


def channels(module, graph):
    """Return each channel's filter [N, N], for a model that does not use direction."""
    if module.config.filter != "hops":
        return [filter_matrix(module, shift(module, graph))]
    links = adjacency(graph)
    step = links / links.sum(1, keepdim=True).clamp(min=1)
    return [step.matrix_power(steps) for steps in range(module.config.R + 1)]


def encoded(module, graph):
    """Return [N, D]: the columns once for each channel, centred and scaled."""
    columns = torch.cat([graph.x.double(), adjacency(graph).sum(1, keepdim=True)], dim=1)[:, : module.width]
    return (columns.repeat(1, len(module.centre) // module.width) - module.centre) / module.spread


def filtered(module, graph, x):
    """Return z [N, D] for the `encoded` columns `x`."""
    blocks = zip(channels(module, graph), x.split(module.width, dim=1), strict=True)
    return torch.cat([matrix @ block for matrix, block in blocks], dim=1)


def curves(module, z):
    """[N, D, C]: f(z) - f(0)."""

    def f(values):
        waves = torch.cos(values[..., None] * (module.draws.double() / module.theta) + module.phase.double())
        smooth = math.sqrt(2 / module.config.M) * torch.einsum("ndm,dmc->ndc", waves, module.weight.detach().double())
        if not module.config.knots:
            return smooth
        # Each straight piece adds its rise, as far as a value is along it.
        knots = module.knots[: z.shape[1]]
        along = ((values[..., None] - knots[:, :-1]) / knots.diff().clamp(min=1e-30)).clamp(0, 1) * (knots.diff() > 0)
        return smooth + torch.einsum("ndk,dkc->ndc", along, module.heights.detach().double().diff(dim=1))

    return f(z) - f(z * 0)


def by_item(module, graph):
    """Return [I, D, C]: each item's curves, measured from z = 0."""
    each = curves(module, filtered(module, graph, encoded(module, graph)))
    if graph.membership is None:
        return each
    return torch.stack([each[graph.membership == item].sum(0) for item in range(len(graph.graph_ids))])


def averages(module, graph):
    """Return [D, C]: what contributions are measured from. Words and whole graphs are measured from absence."""
    means = by_item(module, graph)[graph.rows("train")].mean(0)
    is_bag_of_words = len(graph.features) >= 100
    return means * (graph.membership is None and not is_bag_of_words)


def contributions(module, graph):
    """Return [I, D, C], on the graph that the module was trained on."""
    return by_item(module, graph) - averages(module, graph)


def logits(module, graph):
    return by_item(module, graph).sum(1) + module.bias.detach()
