"""Each fast path beside its peer, as medians of one run. No answer comes from a cache."""

import itertools
import time
from collections.abc import Callable
from functools import partial
from statistics import geometric_mean, median

import entmax
import report
import torch
from report import ratio
from torch.nn.functional import cross_entropy, elu
from torch_geometric.nn import GAT, GATv2Conv

import glassgraph
from glassgraph.analysis.edge_tables import EdgeTables
from glassgraph.data.sets.scaled import heavy_tailed
from glassgraph.edges import by_edges
from glassgraph.experiments import posthoc
from glassgraph.methods import METHODS
from glassgraph.methods.mapselect.train.trainer import Trainer
from glassgraph.metrics.fidelity import noise_rows
from glassgraph.ops import sparsemap_budget
from glassgraph.ops.fourier import direct_total, fast_total
from glassgraph.runtime.progress import silent
from glassgraph.storage.packing import describe


def seconds(work: Callable[[], object]) -> float:
    """On one thread of the CPU this is CPU time, which other programs on the machine do not add to."""
    clock = time.process_time if report.DEVICE == "cpu" and torch.get_num_threads() == 1 else time.perf_counter
    start = clock()
    work()
    if report.DEVICE != "cpu":
        torch.cuda.synchronize()
    return clock() - start


def in_turn(own: Callable[[], object], peer: Callable[[], object], rounds: int = 9) -> tuple[float, float]:
    """Taking turns, so that both meet the same load. The first round warms up."""
    times = [(seconds(own), seconds(peer)) for _ in range(rounds + 1)][1:]
    return median(own for own, _ in times), median(peer for _, peer in times)


def some_nodes(graph: glassgraph.Graph, count: int) -> list[int]:
    return torch.randperm(graph.num_nodes, generator=torch.Generator().manual_seed(0))[:count].tolist()


def new_budgets(model: glassgraph.Model) -> itertools.cycle:
    return itertools.cycle([0.1 + 0.4 * k / 997 for k in range(997)] if model.info.budget.share else [1, 2, 3, 4])


def explanation(_: int) -> None:
    for name in ("cora-mapselect-l", "cora-mapselect-g"):
        model = glassgraph.load(name, device=report.DEVICE)
        rank, budgets, nodes = (
            posthoc.gnn_explainer(posthoc.Dense(model)),
            new_budgets(model),
            some_nodes(model.graph, 2000),
        )
        own, peer = [], []
        for k, node in enumerate(nodes):
            own.append(seconds(lambda node=node, model=model, budgets=budgets: model.explain(node, next(budgets))))
            if k % 200 == 0:
                peer.append(seconds(lambda node=node, rank=rank, model=model: rank(posthoc.around(model, node))))
        ratio(f"One Explanation, {name}", "GNNExplainer", median(own), median(peer), faster=300, aim=1500)


class Gat(torch.nn.Module):
    def __init__(self, features: int, classes: int) -> None:
        super().__init__()
        self.first, self.second = GATv2Conv(features, 8, 8), GATv2Conv(64, classes)

    def forward(self, x: torch.Tensor, edge_index: torch.Tensor) -> torch.Tensor:
        return self.second(elu(self.first(x, edge_index)), edge_index)


def batch(_: int) -> None:
    """Speed does not hang on how well the model is trained, so it gets a few steps."""
    model = glassgraph.train(
        "pubmed", "mapselect-l", device=report.DEVICE, layers=2, counting=False, epochs=40, selector_epochs=5
    )
    gat, x, edges = (
        Gat(500, 3).to(report.DEVICE),
        model.graph.x.to(report.DEVICE),
        model.graph.edge_index.to(report.DEVICE),
    )
    with torch.no_grad():
        # A model keeps its latest tables, so each round gets new ones.
        times = in_turn(lambda: EdgeTables(by_edges(model.explainer)).rationales(2), lambda: gat(x, edges))
    ratio("All rationales of PubMed", "a GATv2 forward pass", *times, slower=3, aim=1)


def rdt(_: int) -> None:
    """The plain loop runs the same module, selector included, once for each draw."""
    model = glassgraph.load("cora-mapselect-l", device="cpu")
    explainer = model.explainer
    x = model.graph.x
    random = torch.Generator()
    pairs = []

    def plain(node: int) -> None:
        near = posthoc.around(model, node)
        own = x[near.nodes]
        share = explainer.predictor.flow(near, explainer.ranker.mask(near, 2)[None]).T
        for _ in range(100):
            with torch.no_grad():
                model.module(share * own + (1 - share) * noise_rows(x, len(own), random), near.edge_index, 2)

    for node in some_nodes(model.graph, 21):
        own = median(seconds(lambda node=node: model.explainer.focus(node, 2)) for _ in range(3))
        pairs.append((own, seconds(lambda node=node: plain(node))))
    ratio("RDT-fidelity, Cora", "the plain loop", *map(median, zip(*pairs, strict=True)), faster=40, aim=100)


def projection(_: int) -> None:
    graph = glassgraph.load_graph("pubmed")
    target = graph.edge_index[1].to(report.DEVICE)
    scores = 10 * torch.rand(len(target), generator=torch.Generator().manual_seed(0)).to(report.DEVICE)
    padded = scores.new_full((graph.num_nodes, int(graph.degree.max())), -1e9)
    padded[target, torch.arange(len(target), device=target.device) - torch.searchsorted(target, target)] = scores
    times = in_turn(lambda: sparsemap_budget(scores, target, 2), lambda: entmax.budget_bisect(padded, 2), 5)
    ratio("Local projection, PubMed", "budget_bisect, padded", *times, faster=15, aim=50)
    mass = len(scores) // 4
    times = in_turn(lambda: sparsemap_budget(scores, None, mass), lambda: entmax.budget_bisect(scores[None], mass), 21)
    ratio("Global projection, PubMed", "budget_bisect", *times, faster=1, aim=3)


def additive(_: int) -> None:
    pairs = []
    for name in ("cora", "citeseer", "pubmed"):
        shipped = name != "citeseer"
        model = (
            glassgraph.load(f"{name}-gnamrff")
            if shipped
            else glassgraph.train(name, "gnamrff", refine_steps=0, refits=2)
        )
        curves = model.explainer.frozen.curves
        module = model.module.to(model.device)
        given = module.cosines(), curves.z.to(model.device), module.weight.double()
        pairs.append(in_turn(lambda given=given: fast_total(*given), lambda given=given: direct_total(*given), 1))
    each = ", ".join(f"{peer / own:.0f}×" for own, peer in pairs)
    ratio(
        f"G-NAMRFF forward ({each})",
        "the direct formula",
        *map(geometric_mean, zip(*pairs, strict=True)),
        faster=15,
        aim=50,
    )


def training(_: int) -> None:
    """On the whole graph, with the selector and the projection. Neither side has dropout."""
    graph, method = glassgraph.load_graph("pubmed"), METHODS["mapselect-l"]
    module = method.module(method.configure(graph, {"recipe": "paper", "dropout": 0}), describe(graph)).to(
        report.DEVICE
    )
    trainer, gat, y = Trainer(module, graph, silent), Gat(500, 3).to(report.DEVICE), graph.y.to(report.DEVICE)
    x, edges, rows = (part.to(report.DEVICE) for part in (graph.x, graph.edge_index, graph.rows("train")))

    def step(of: torch.nn.Module, logits: Callable[[], torch.Tensor]) -> Callable[[], None]:
        optimiser = torch.optim.Adam(of.parameters())

        def once() -> None:
            optimiser.zero_grad()
            cross_entropy(logits()[rows], y[rows]).backward()
            optimiser.step()

        return once

    whole = trainer.batches.around(torch.arange(graph.num_nodes))

    def masked_logits() -> torch.Tensor:
        selector = module.selector
        scores = selector.scores(selector.project(whole.selector_inputs), whole.edge_index, 0.1)
        return trainer.classify(whole, selector.mask(scores, whole.edge_index[1], 2))

    own = step(module, masked_logits)
    ratio(
        "A training step, PubMed",
        "two GATv2Conv layers",
        *in_turn(own, step(gat, lambda: gat(x, edges))),
        slower=1,
        aim=0.5,
    )


def whole_training(seeds: int) -> None:
    """With default settings, so with the choice of depth and the judge."""
    peer = seconds(partial(train_gat, glassgraph.load_graph("ba-shapes")))
    for data, method, most in (("ba-shapes", "mapselect-g", 7), ("cora", "mapselect-l", 4.7)):
        own = median(report.timed_training(glassgraph.load_graph(data), method, seed)[1] for seed in range(seeds))
        ratio(f"Training {method}, {data}", "200 steps of PyG's GATv2 on BA-Shapes", own, peer, slower=most, aim=3)


def train_gat(graph: glassgraph.Graph) -> None:
    """Two layers, 64 wide, with 8 heads, on a graph without features."""
    gat = GAT(10, 64, 2, len(graph.classes), v2=True, heads=8).to(report.DEVICE)
    given = torch.ones(graph.num_nodes, 10), graph.edge_index, graph.y, graph.rows("train")
    x, edges, y, rows = (part.to(report.DEVICE) for part in given)
    optimiser = torch.optim.Adam(gat.parameters())
    for _ in range(200):
        optimiser.zero_grad()
        cross_entropy(gat(x, edges)[rows], y[rows]).backward()
        optimiser.step()


def gpu(_: int) -> None:
    """Default training beside the CPU's, with as many threads as were asked for. A small graph warms up both."""
    if report.DEVICE == "cpu":
        return
    graph = glassgraph.load_graph("pubmed")
    for method in ("mapselect-l", "gnamrff"):
        times = []
        for device in (report.DEVICE, "cpu"):
            glassgraph.train("karate", method, device=device)
            times.append(report.timed_training(graph, method, 0, device=device)[1])
        ratio(f"Training {method}, PubMed", "the CPU", *times, faster=10, aim=10)


def one_after_another(model: glassgraph.Model) -> Callable[[], object]:
    nodes = iter(some_nodes(model.graph, 1001))
    return lambda: model.explain(next(nodes), sources=False)


def size(_: int) -> None:
    """One briefly trained model on both graphs."""
    small, large = heavy_tailed(10_000, 100_000), heavy_tailed(1_000_000, 10_000_000)
    brief = {"layers": 2, "counting": False, "epochs": 40, "selector_epochs": 10, "restarts": 1, "selector_width": 16}
    additive = {"refine_steps": 0, "refits": 2, "theta": 4}
    cases = {
        "mapselect-l at budget 2": ("mapselect-l", brief | {"budget": 2}),
        "gnamrff, filter mean": ("gnamrff", additive | {"filter": "mean"}),
        "gnamrff, filter hops": ("gnamrff", additive | {"filter": "hops"}),
    }
    for name, (method, settings) in cases.items():
        model = glassgraph.train(small, method, device=report.DEVICE, **settings)
        work = [one_after_another(on) for on in (model.on(large), model)]
        ratio(f"One Explanation at 1M nodes, {name}", "the same at 10,000", *in_turn(*work, 1000), slower=2, aim=1.2)


if __name__ == "__main__":
    parts = explanation, batch, rdt, projection, additive, training, whole_training, gpu, size
    report.run(__doc__, {part.__name__.replace("_", "-"): part for part in parts})
