"""Rankers of a user's own PyG model, each checked by deleting its edges from the whole data and running that model."""

import os
import shutil
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from itertools import islice
from pathlib import Path
from statistics import fmean

import torch
from report import at_most, bar, ratio, row, run
from torch import nn
from torch.nn.functional import cross_entropy
from torch_geometric import datasets
from torch_geometric.data import Batch, Data
from torch_geometric.explain import Explainer, GNNExplainer
from torch_geometric.nn import GAT, GCN, GIN, GraphSAGE, SAGEConv, global_add_pool, to_hetero
from torch_geometric.utils import to_undirected

import glassgraph

BUDGET = 4
ITEMS = 40
"""Test items for each seed. Only those with more edges in reach than the budget count."""
HUB_EDGES = 50_000
ON_WHOLE_GRAPH = "GNNExplainer, whole graph"

Pairs = set[frozenset[str]]


class PooledGIN(nn.Module):
    def __init__(self, features: int) -> None:
        super().__init__()
        self.layers = GIN(features, 32, num_layers=3, norm="batch_norm")
        self.head = nn.Linear(32, 2)

    def forward(self, x, edge_index, batch):
        return self.head(global_add_pool(self.layers(x, edge_index), batch))


class NarrowedSAGE(nn.Module):
    """IMDB has thousands of columns, which are slow to pass along edges."""

    def __init__(self, features: int) -> None:
        super().__init__()
        self.narrow = nn.Linear(features, 32)
        self.first = SAGEConv(32, 16)
        self.second = SAGEConv(16, 3)

    def forward(self, x, edge_index):
        hidden = self.first(self.narrow(x).relu(), edge_index).relu()
        return self.second(hidden, edge_index)


def dataset(kind: Callable, folder: str, *name: str):
    """Read a data set from GLASSGRAPH_DATA, through a copy, since PyG writes beside the files. Else download it."""
    with tempfile.TemporaryDirectory() as root:
        stored = Path(os.environ.get("GLASSGRAPH_DATA", root), folder, *name, "raw")
        if stored.is_dir():
            shutil.copytree(stored, Path(root, *name, "raw"))
        return kind(root, *name)


def fit(module: nn.Module, logits: Callable, y: torch.Tensor, rows: torch.Tensor, epochs: int = 100) -> None:
    optimiser = torch.optim.Adam(module.parameters(), lr=0.01, weight_decay=5e-4)
    for _ in range(epochs):
        optimiser.zero_grad()
        cross_entropy(logits()[rows], y[rows]).backward()
        optimiser.step()
    module.eval()


def among(edge_index: torch.Tensor, pairs: Pairs, source_prefix: str = "", target_prefix: str = "") -> torch.Tensor:
    """Return which edges join one of these pairs of ids."""
    kept = torch.zeros(edge_index.shape[1], dtype=torch.bool)
    for pair in pairs:
        for source, target in (tuple(pair), tuple(pair)[::-1]):
            if source.startswith(source_prefix) and target.startswith(target_prefix):
                ends = torch.tensor(
                    [[int(source.removeprefix(source_prefix))], [int(target.removeprefix(target_prefix))]]
                )
                kept |= (edge_index == ends).all(0)
    return kept


def explained_by(model: glassgraph.Model, budget: int, item: str) -> Pairs:
    return {frozenset((edge.source, edge.target)) for edge in model.explain(item, budget).edges}


def plain_gnn_explainer(module: nn.Module, data, item: str) -> Pairs:
    """PyG's own use: on the whole graph, and then the heaviest edges."""
    task = {"mode": "multiclass_classification", "task_level": "node", "return_type": "raw"}
    explainer = Explainer(module, GNNExplainer(), "model", task, edge_mask_type="object")
    weights = explainer(data.x, data.edge_index, index=int(item)).edge_mask
    pairs: Pairs = set()
    for source, target in data.edge_index[:, weights.argsort(descending=True)[: 2 * BUDGET]].T.tolist():
        if len(pairs) < BUDGET:
            pairs.add(frozenset((str(source), str(target))))
    return pairs


class Table:
    """Gathers each ranker's agreement, necessity and CPU time over items and seeds."""

    def __init__(self, budget: int = BUDGET) -> None:
        self.budget = budget
        self.rows = defaultdict(list)
        self.accuracies = []
        self.wrap_seconds = []

    def add(self, module: nn.Module, data, logits: Callable, seed: int, more: dict, rankers: list[str]) -> None:
        """`logits(item, pairs, keep)` runs the module with only these pairs kept, or else with only those deleted."""
        start = time.process_time()
        model = glassgraph.wrap(module, data)
        self.wrap_seconds.append(time.process_time() - start)
        self.accuracies.append(model.info.scores.accuracy)
        graph = model.graph
        rows = graph.rows("test")
        rows = rows[torch.randperm(len(rows), generator=torch.Generator().manual_seed(seed))]
        items = (graph.item_ids[item] for item in rows.tolist())
        items = (item for item in items if model.explain(item, self.budget + 1).rationale.edges > self.budget)

        # Wrapped afresh, so that no ranking is remembered.
        models = {name: glassgraph.wrap(module, data, ranker=name) for name in rankers}
        explainers = {name: partial(explained_by, one, self.budget) for name, one in models.items()}
        for item in islice(items, ITEMS):
            with torch.no_grad():
                full = logits(item, set(), False).softmax(0)
            label = full.argmax()
            for name, explain in (explainers | more).items():
                start = time.process_time()
                pairs = explain(item)
                seconds = time.process_time() - start
                with torch.no_grad():
                    agrees = logits(item, pairs, True).argmax() == label
                    fall = full[label] - logits(item, pairs, False).softmax(0)[label]
                self.rows[name].append((float(agrees), float(fall), seconds))
            scores = model.fidelity(item, self.budget)
            self.rows["random"].append((scores.agreement.random, scores.necessity.random, 0.0))

    def means(self, name: str) -> list[float]:
        return [fmean(column) for column in zip(*self.rows[name], strict=True)]

    def print(self) -> None:
        print(f"Test accuracy {fmean(self.accuracies):.3f}; {len(self.rows['random'])} items; {self.budget} edges")
        print(f"wrap takes {fmean(self.wrap_seconds):.1f} CPU seconds")
        row("Ranker", "Agreement", "Necessity", "CPU ms an item")
        for name in self.rows:
            agreement, necessity, seconds = self.means(name)
            row(name, agreement, necessity, f"{1000 * seconds:.1f}")


def cora(make: Callable[..., nn.Module], seeds: int, with_bars: bool = False) -> None:
    data = dataset(datasets.Planetoid, "Planetoid", "Cora")[0]
    table = Table()
    for seed in range(seeds):
        torch.manual_seed(seed)
        module = make(data.num_features, num_layers=2, out_channels=7, dropout=0.5)
        fit(module, partial(module, data.x, data.edge_index), data.y, data.train_mask)

        def logits(item: str, pairs: Pairs, keep: bool, module=module) -> torch.Tensor:
            return module(data.x, data.edge_index[:, among(data.edge_index, pairs) == keep])[int(item)]

        more = {ON_WHOLE_GRAPH: partial(plain_gnn_explainer, module, data)} if with_bars else {}
        table.add(module, data, logits, seed, more, ["deletion", "gnnexplainer", "pgexplainer"])
    table.print()
    if with_bars:
        agreement, necessity, seconds = table.means("deletion")
        bar("agreement", agreement, 0.98)
        _, their_necessity, their_seconds = table.means(ON_WHOLE_GRAPH)
        bar("necessity, as a multiple of GNNExplainer's", necessity / their_necessity, 2)
        ratio("An explanation", ON_WHOLE_GRAPH, seconds, their_seconds, aim=100, faster=15)
        _, their_necessity, their_seconds = table.means("gnnexplainer")
        print(
            "Against GNNExplainer as a ranker, which gets the cropped graph and connected edges: "
            f"{necessity / their_necessity:.2f}× its necessity, {their_seconds / seconds:.1f}× as fast"
        )


def mutag(seeds: int) -> None:
    graphs = list(dataset(datasets.TUDataset, "TUDataset", "MUTAG"))
    # A molecule has about 20 bonds, and with few of them every molecule looks alike to the model.
    tables = [Table(), Table(budget=12)]
    for seed in range(seeds):
        torch.manual_seed(seed)
        data = Batch.from_data_list(graphs)
        data.test_mask = torch.randperm(len(graphs)) < ITEMS
        module = PooledGIN(data.num_features)
        fit(module, partial(module, data.x, data.edge_index, data.batch), data.y, ~data.test_mask)

        def logits(item: str, pairs: Pairs, keep: bool, module=module) -> torch.Tensor:
            graph = graphs[int(item)]
            kept = among(graph.edge_index, pairs, f"{item}:", f"{item}:") == keep
            return module(graph.x, graph.edge_index[:, kept], torch.zeros(graph.num_nodes, dtype=torch.long))[0]

        for table in tables:
            table.add(module, data, logits, seed, {}, ["deletion", "gnnexplainer", "pgexplainer"])
    for table in tables:
        table.print()


def imdb(seeds: int) -> None:
    data = dataset(datasets.IMDB, "IMDB")[0]
    movies = data["movie"]
    table = Table()
    for seed in range(seeds):
        torch.manual_seed(seed)
        module = to_hetero(NarrowedSAGE(movies.num_features), data.metadata())

        def logits(item: str | None, pairs: Pairs, keep: bool, module=module) -> torch.Tensor:
            edges = {
                kind: ends[:, among(ends, pairs, f"{kind[0]}:", f"{kind[2]}:") == keep]
                for kind, ends in data.edge_index_dict.items()
            }
            found = module(data.x_dict, edges)["movie"]
            return found if item is None else found[int(item.removeprefix("movie:"))]

        fit(module, partial(logits, None, set(), False), movies.y, movies.train_mask, epochs=20)
        table.add(module, data, logits, seed, {}, ["deletion", "gnnexplainer"])
    table.print()


def hub(_: int) -> None:
    """Two steps from any node of a star lie all the others, and the further edges make the nodes differ."""
    torch.manual_seed(0)
    nodes = HUB_EDGES + 1
    star = torch.stack([torch.zeros(HUB_EDGES, dtype=torch.long), torch.arange(1, nodes)])
    tangled = torch.cat([star, torch.randint(nodes, (2, HUB_EDGES))], 1)
    for title, edges in {"a star": star, "a star among as many other edges": tangled}.items():
        data = Data(torch.randn(nodes, 16), to_undirected(edges), y=torch.randint(3, (nodes,)))
        data.test_mask = torch.rand(nodes) < 0.2
        for kind in (GCN, GAT, GraphSAGE):
            module = kind(16, 16, num_layers=2, out_channels=3)
            start = time.process_time()
            glassgraph.wrap(module, data)
            at_most(f"CPU seconds to wrap {kind.__name__} on {title}", time.process_time() - start, 3)


if __name__ == "__main__":
    parts = {
        "gcn": partial(cora, partial(GCN, hidden_channels=16), with_bars=True),
        "gat": partial(cora, partial(GAT, hidden_channels=32, heads=4)),
        "sage": partial(cora, partial(GraphSAGE, hidden_channels=16)),
        "mutag": mutag,
        "imdb": imdb,
        "hub": hub,
    }
    run(__doc__, parts)
