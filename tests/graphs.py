"""Small graphs, and models that train on them in a moment."""

import torch

import glassgraph
from glassgraph.graph.assembly import assemble

AWKWARD_IDS = ["alice", "007", "7", "NA", "a/b?c", "Zoë", "9007199254740993", "<b>x</b>", "=SUM(A1)", 'a"b&c#', "45"]
QUICK = {
    "epochs": 40,
    "selector_epochs": 15,
    "restarts": 1,
    "selector_width": 8,
    "heads": 2,
    "width": 4,
    "layers": 2,
    "counting": False,
    "choose_budget": False,
}
VARIANTS = {
    "local": ("mapselect-l", {}, {"counting": True}),
    "relative": ("mapselect-l", {}, {"relative": True, "structure": True}),
    "deep": ("mapselect-g", {}, {"budget": 0.4, "layers": 3, "counting": True}),
    "directed": ("mapselect-g", {"directed": True}, {"budget": 0.4, "structure": True, "both_ways": False}),
    "staged-featureless": ("mapselect-l", {"features": 0}, {"recipe": "staged"}),
    "paper-local": ("mapselect-l", {}, {"recipe": "paper"}),
    "paper-global": ("mapselect-g", {}, {"recipe": "paper", "budget": 0.4}),
}


def parts(nodes=60, features=6, seed=0):
    """Three classes that mostly link among themselves. The last node has no edge."""
    random = torch.Generator().manual_seed(seed)
    y = torch.arange(nodes) % 3
    chance = torch.where(y[:, None] == y, 4.0, 0.5) / nodes
    chance[-1] = chance[:, -1] = 0
    edges = (torch.rand(nodes, nodes, generator=random) < chance).fill_diagonal_(False).nonzero().T
    x = torch.randn(nodes, features, generator=random) + 1.5 * (y[:, None] == torch.arange(features) % 3)
    return {"ids": [f"v{k}" for k in range(nodes)], "edge_index": edges, "x": x, "y": y, "classes": ["a", "b", "c"]}


def communities(features=6, directed=False, **changes):
    return assemble("communities", **parts(features=features) | {"directed": directed} | changes)


def awkward():
    """Ids and class names that break careless code."""
    ids = [*AWKWARD_IDS, *(f"v{k}" for k in range(60 - len(AWKWARD_IDS)))]
    return communities(ids=ids, classes=["<i>one</i>", "=1+1", "[bold]three"])


def star(leaves=500):
    """Node 0 is the hub."""
    edges = torch.stack([torch.zeros(leaves, dtype=torch.long), torch.arange(1, leaves + 1)])
    return communities(**parts(leaves + 1) | {"edge_index": edges})


def quick(graph, method="mapselect-l", **settings):
    return glassgraph.train(graph, method, **QUICK | settings)


def molecules(count=60):
    """Rings of carbon with a side atom or two. Those with nitrogen are active."""
    random, kinds, edges, owner = torch.Generator().manual_seed(0), [], [], []
    for graph in range(count):
        first, ring = len(kinds), int(torch.randint(4, 7, (), generator=random))
        sides = [1, 2][: 1 + graph % 3 // 2] if graph % 2 else [2]
        edges += [(first + k, first + (k + 1) % ring) for k in range(ring)]
        edges += [(first + k, first + ring + k) for k in range(len(sides))]
        kinds += [0] * ring + sides
        owner += [graph] * (ring + len(sides))
    return assemble(
        "molecules",
        [str(node) for node in range(len(kinds))],
        torch.tensor(edges).T,
        x=torch.eye(3)[kinds],
        y=torch.arange(count) % 2,
        classes=["plain", "active"],
        features=["C", "N", "O"],
        names=["CNO"[kind] for kind in kinds],
        directed=False,
        membership=torch.tensor(owner),
        graph_ids=[str(graph) for graph in range(count)],
    )


def additive(graph, **settings):
    return glassgraph.train(
        graph,
        "gnamrff",
        **{"choose_filter": False, "refine_steps": 8, "refits": 4, "epochs": 40} | settings,
    )


def budgets(model):
    return [0, 0.15, 0.4, 0.8, 1] if model.info.budget.share else [0, 1, 2, 3, 100]
