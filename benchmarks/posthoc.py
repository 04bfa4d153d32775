"""MapSelect's rationales beside those of explainers that come after training, with the same number of edges."""

from functools import partial
from statistics import fmean

import torch
from report import row, run, timed_training

import glassgraph
from glassgraph.analysis.evaluation import scored_items
from glassgraph.experiments import posthoc
from glassgraph.metrics.truth import auc

BUDGETS = (1, 2)
# PyG's explainers can mask its own layers only, and those cannot count.
PLAIN = {"layers": 2, "counting": False}


def rankings(model: glassgraph.Model, nodes: torch.Tensor, seed: int, quality) -> dict[str, posthoc.Ranking]:
    """PGExplainer is touchy, so it gets three penalties on the size, and keeps the best by `quality`."""
    torch.manual_seed(seed)
    dense = posthoc.Dense(model)
    trained = [posthoc.pg_explainer(dense, nodes, epochs=20, edge_size=size) for size in (0.05, 0.005, 0.0005)]
    return {
        "GNNExplainer": posthoc.gnn_explainer(dense),
        "PGExplainer": max(trained, key=quality),
        "low degree": posthoc.low_degree(model),
        "random": posthoc.at_random(seed),
    }


def cora(seeds: int) -> None:
    """Each rationale is judged on the model that it explains."""
    graph = glassgraph.load_graph("cora")
    scores = {}
    for seed in range(seeds):
        own, _ = timed_training(graph, "mapselect-l", seed, **PLAIN)
        gat, _ = timed_training(graph, "gat", seed, **PLAIN)
        around = partial(posthoc.around, gat)

        def quality(rank: posthoc.Ranking, gat=gat, around=around) -> float:
            held_out = [near for near in map(around, graph.rows("val")[:100].tolist()) if len(near.edges) > 3]
            return fmean(sum(posthoc.judged(gat, one, posthoc.best_edges(one, rank(one), 3))) for one in held_out)

        ranked = rankings(gat, graph.rows("train")[:60], seed, quality)
        for near in map(around, scored_items(graph, 100).tolist()):
            weights = {name: rank(near).detach() for name, rank in ranked.items()}
            for budget in BUDGETS:
                mask = posthoc.own_rationale(own, near, budget)
                size = int(mask.count_nonzero())
                masks = {(name, gat): posthoc.best_edges(near, weight, size) for name, weight in weights.items()}
                masks |= {("MapSelect-L", own): mask, ("random", own): masks["random", gat]}
                for (name, model), chosen in masks.items():
                    key = budget, model.info.title, name
                    scores.setdefault(key, []).append((size, *posthoc.judged(model, near, chosen)))
    row("Budget", "Model", "Rationale", "Edges", "Agreement", "Necessity")
    for key, values in sorted(scores.items()):
        row(*key, *map(fmean, zip(*values, strict=True)))


def houses(seeds: int) -> None:
    """AUC over the edges within two steps of one node of each house, pooled. MapSelect's weight is its attention."""
    graph = glassgraph.load_graph("ba-shapes")
    areas = {}
    for seed in range(seeds):
        own, _ = timed_training(graph, "mapselect-g", seed)
        # Plain attention can tell the houses apart only if it is handed the degrees, which `sealed` does not do.
        gat, _ = timed_training(graph, "gat", seed, recipe="baseline")
        nears = [posthoc.around(gat, node) for node in range(300, 700, 5)]

        def quality(rank: posthoc.Ranking, gat=gat) -> float:
            held_out = map(partial(posthoc.around, gat), graph.rows("val").tolist())
            return fmean(sum(posthoc.judged(gat, one, posthoc.best_edges(one, rank(one), 4))) for one in held_out)

        ranked = rankings(gat, graph.rows("train")[::10], seed, quality)
        for name, model in {"MapSelect-G": own, "GAT's attention": gat}.items():
            attention = model.explainer.attention(model.info.budget.default).mean(0)
            ranked[name] = lambda near, attention=attention: attention[near.edges]
        truth = torch.cat([graph.edge_truth[near.edges] for near in nears])
        for name, rank in ranked.items():
            areas.setdefault(name, []).append(float(auc(torch.cat([rank(n).detach() for n in nears])[None], truth)))
    row("Ranking", "AUC")
    for name, values in areas.items():
        row(name, fmean(values))


if __name__ == "__main__":
    run(__doc__, {"cora": cora, "houses": houses})
