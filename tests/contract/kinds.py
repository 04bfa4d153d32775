"""Every method on every kind of item, each on data so small that it trains in a moment. A new kind is one row."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import torch
from torch_geometric.data import Data
from torch_geometric.nn import global_add_pool
from torch_geometric.nn.models import GCN

import glassgraph
from glassgraph.data.sets.bank import bank_tables
from glassgraph.edges import EdgeExplainer
from glassgraph.graph.assembly import assemble
from tests import graphs


class Example(NamedTuple):
    """Some data, before and after some edits.

    Attributes:
        before, after: What `load_graph` or `wrap` is given.
        item: The id of an item whose prediction the edits change.
        edits: The same edits, as the keywords of `what_if`.
        options: Those of `load_graph`.
    """

    before: tuple
    after: tuple
    item: str
    edits: dict[str, Any]
    options: dict[str, Any] | None = None


def payments(label, **options):
    random = np.random.default_rng(0)
    ids = np.array([f"A{number:02}" for number in range(72)])
    flagged = np.arange(72) % 4 == 0
    age = random.normal(40, 10, 72) - 15 * flagged
    labels = {"flagged": np.where(flagged, "yes", "no"), "balance": (3 * age + random.normal(0, 20, 72)).round(2)}
    regions = random.choice(["north", "south", "east"], 72)
    accounts = pd.DataFrame({"id": ids, "age": age.round(2), "region": regions, label: labels[label]})
    payer = np.arange(144) % 72
    payee = (payer + np.repeat([1, 5], 72)) % 72
    amount = (random.lognormal(3, 0.5, 144) * np.where(flagged[payer], 3, 1)).round(2)
    paid = pd.DataFrame({"source": ids[payer], "target": ids[payee], "amount": amount})
    added = pd.DataFrame([("A30", "A04", 12.5)], columns=paid.columns)
    after = accounts.assign(age=accounts["age"].mask(ids == "A04", 45.0)), pd.concat([paid.drop(index=3), added])
    edits = {
        "remove_edges": [{"source": "A03", "target": "A04"}],
        "add_edges": [{"source": "A30", "target": "A04", "values": {"amount": 12.5}}],
        "set_values": [{"node": "A04", "column": "age", "value": 45.0}],
    }
    return Example((accounts, paid), after, "A04", edits, {"label": label, **options})


def labelled_payments(label, **options):
    random = np.random.default_rng(0)
    ids = np.array([f"A{number}" for number in range(9)])
    accounts = pd.DataFrame({"id": ids, "age": random.normal(40, 10, 9).round(1)})
    payer, payee = random.integers(0, 9, (2, 110))
    payer[[5, -1]], payee[[5, -1]] = (2, 0), 1
    risk = (payee < 3) + (payer % 2) + random.normal(0, 0.3, 110)
    paid = pd.DataFrame({"id": [f"P{row}" for row in range(110)], "source": ids[payer], "target": ids[payee]})
    paid["amount"] = random.lognormal(3, 0.5, 110).round(2)
    paid[label] = {"fraud": np.where(risk > 1.2, "yes", "no"), "loss": risk.round(2)}[label]
    added = {"id": "new", "amount": 12.5}
    if "time" in options:
        paid["date"] = pd.Timestamp("2024-01-01") + pd.to_timedelta(paid.index, "D")
        added |= {"date": "2024-04-01", label: paid[label].max()}
    is_removed = (paid["source"] == "A2") & (paid["target"] == "A1")
    is_removed |= (paid["source"] == "A1") & (paid["target"] == "A2") & (options.get("directed") is False)
    new = pd.DataFrame([added | {"source": "A0", "target": "A1"}]).astype(paid.dtypes[list(added)])
    after = accounts.assign(age=accounts["age"].mask(ids == "A1", 45.0)), pd.concat([paid[~is_removed], new])
    edits = {
        "remove_edges": [{"source": "A2", "target": "A1"}],
        "add_edges": [{"source": "A0", "target": "A1", "values": added}],
        "set_values": [{"node": "A1", "column": "age", "value": 45.0}],
    }
    return Example((accounts, paid), after, "P109", edits, {"items": "edges", "label": label, **options})


def friends(dated=False, **options):
    ids = np.array([f"P{number:02}" for number in range(35)])
    random = np.random.default_rng(0)
    towns = np.repeat(["Ely", "Rye", "Wem", "Usk", "Ayr"], 7)
    people = pd.DataFrame({"id": ids, "age": random.normal(40, 10, 35).round(1), "town": towns})
    first = np.arange(70) % 35
    known = pd.DataFrame({"source": ids[first], "target": ids[(first + np.repeat([1, 2], 35)) % 35]})
    added = pd.DataFrame({"source": ["P04", "P05"], "target": "P20"})
    if dated:
        # The last link is between the two that the edits are about.
        days = np.where(known.index == 4, 70, random.permutation(70))
        known["since"] = pd.Timestamp("2024-01-01") + pd.to_timedelta(days, "D")
        added["since"] = known["since"].max()
    after = people.assign(age=people["age"].mask(ids == "P04", 71.0)), pd.concat([known.drop(index=3), added])
    edits = {
        "remove_edges": [{"source": "P03", "target": "P04"}],
        "add_edges": added[["source", "target"]].to_dict("records"),
        "set_values": [{"node": "P04", "column": "age", "value": 71.0}],
    }
    return Example((people, known), after, "P04->P05", edits, {"items": "links", **options})


def purchases():
    customer = np.arange(72) // 4
    product = (customer // 6 * 5 + (customer + np.arange(72) % 4) % 5) % 15
    bought = pd.DataFrame({"customer": [f"c{one}" for one in customer], "product": [f"p{one}" for one in product]})
    edits = {"remove_edges": [{"source": "c0", "target": product} for product in ("p0", "p2", "p3")]}
    return Example((bought,), (bought.drop(index=[0, 2, 3]),), "c0->p1", edits, {"items": "links"})


def without_edge(edge_index, source, target):
    return edge_index[:, ~torch.isin(edge_index, torch.tensor([source, target])).all(0)]


def communities():
    graph = graphs.communities()
    source, target = graph.edge_index[:, 0].tolist()
    after = graphs.communities(edge_index=without_edge(graph.edge_index, source, target))
    edits = {"remove_edges": [{"source": graph.ids[source], "target": graph.ids[target]}]}
    return Example((graph,), (after,), graph.ids[target], edits)


def rings():
    graph = graphs.molecules(30)
    fields = ("x", "y", "classes", "features", "directed", "membership", "graph_ids")
    cut = without_edge(graph.edge_index, 0, 1)
    after = assemble(graph.name, graph.ids, cut, **{name: getattr(graph, name) for name in fields})
    return Example((graph,), (after,), "0", {"remove_edges": [{"source": "0", "target": "1"}]})


def molecules(label):
    ends = ["", "O", "N", "Cl", "C(=O)O", "C#N"] * 7
    smiles = ["C" * (1 + row // 6) + end for row, end in enumerate(ends)]
    labels = {
        "active": ["N" in end for end in ends],
        "solubility": [len(end) - 0.37 * len(one) for end, one in zip(ends, smiles, strict=True)],
    }
    table = pd.DataFrame({"id": [f"m{row}" for row in range(len(ends))], "smiles": smiles, label: labels[label]})
    after = table.replace({"smiles": {"CCO": "NCCCCN"}})
    return Example((table,), (after,), "m7", {"new_smiles": "NCCCCN"}, {"label": label})


def bank():
    tables = bank_tables(accounts=90, transactions_each=8)
    loans = tables["loans"].copy()
    loan = str(loans.loc[0, "loan_id"])
    loans.loc[0, "instalment"] = loans.loc[1, "instalment"]
    edits = {"set_values": [{"node": loan, "column": "instalment", "value": float(loans.loc[0, "instalment"])}]}
    return Example((tables,), (tables | {"loans": loans},), loan, edits, {"table": "loans", "label": "outcome"})


def pyg_data(count):
    """One ring of nodes, or a list of several."""

    def ring(seed, is_cut):
        x = torch.randn(12, 4, generator=torch.Generator().manual_seed(seed))
        ends = torch.stack([torch.arange(12), (torch.arange(12) + 1) % 12])[:, int(is_cut) :]
        return Data(x, torch.cat([ends, ends.flip(0)], 1), y=torch.arange(12 if count == 1 else 1) * 2 % 3)

    before, after = ([ring(seed, is_edited and not seed) for seed in range(count)] for is_edited in (False, True))
    prefix = "" if count == 1 else "0:"
    return Example((before,), (after,), "0", {"remove_edges": [{"source": f"{prefix}0", "target": f"{prefix}1"}]})


class Network(torch.nn.Module):
    def __init__(self, pools):
        super().__init__()
        self.pools = pools
        self.layers = GCN(4, 8, 2, 3)

    def forward(self, x, edge_index, batch=None):
        logits = self.layers(x, edge_index)
        return global_add_pool(logits, batch) if self.pools else logits


ALLOWED_CLASSES = [f"{__name__}:Network"]


def wrapped(data):
    with torch.random.fork_rng():
        torch.manual_seed(0)
        return glassgraph.wrap(Network(pools=len(data) > 1), data)


class Votes:
    """A stranger's method: each retained neighbour adds its first three features. Its first edges are retained."""

    hops = 1

    def logits(self, around, masks):
        return masks @ around.x[around.edge_index[0], :3]

    def mask(self, around, budget):
        return (torch.arange(around.num_edges) < budget * around.num_edges).float()


def strangers(graph):
    return glassgraph.Model.from_explainer(EdgeExplainer("votes", graph, Votes(), Votes()))


class Kind(NamedTuple):
    """One method on one kind of data.

    Attributes:
        example: Gives the data.
        make: Gives the model of that data.
        is_trained: If so, `make` takes a Graph, and `Model.on` brings the weights to other data.
        is_saved: Whether it can be saved.
    """

    example: Callable[[], Example]
    make: Callable[..., glassgraph.Model]
    is_trained: bool = True
    is_saved: bool = True


BRIEFLY = {"epochs": 8, "selector_epochs": 4}
local = partial(graphs.quick, method="mapselect-l", **BRIEFLY)
whole = partial(graphs.quick, method="mapselect-g", budget=0.5, **BRIEFLY)
top_k = partial(glassgraph.train, method="top-k", epochs=8, heads=2, width=4, layers=2)
additive = partial(graphs.additive, refine_steps=0, prune=0)
flagged = partial(payments, "flagged", positive="yes", directed=True)
balances = partial(payments, "balance", directed=False)

KINDS = {
    "mapselect-l": Kind(flagged, local),
    "mapselect-l numbers": Kind(balances, local),
    "mapselect-l unsealed": Kind(communities, partial(local, recipe="paper")),
    "mapselect-g": Kind(communities, whole),
    "top-k": Kind(communities, top_k),
    "gnamrff": Kind(flagged, additive),
    "gnamrff numbers": Kind(balances, additive),
    "gnamrff graphs": Kind(rings, additive),
    "gnamrff molecules": Kind(partial(molecules, "active"), additive),
    "gnamrff molecules numbers": Kind(partial(molecules, "solubility"), additive),
    "gnamrff database": Kind(bank, additive),
    "gnamrff edges": Kind(partial(labelled_payments, "fraud", time="date", known_after="2d", known="nodes"), additive),
    "gnamrff undated edges numbers": Kind(partial(labelled_payments, "loss", directed=False), additive),
    "gnamrff links": Kind(friends, additive),
    "gnamrff dated links": Kind(partial(friends, dated=True, directed=True), additive),
    "gnamrff links of two kinds": Kind(purchases, additive),
    "wrapped nodes": Kind(partial(pyg_data, 1), wrapped, is_trained=False),
    "wrapped graphs": Kind(partial(pyg_data, 5), wrapped, is_trained=False),
    "a stranger's": Kind(communities, strangers, is_trained=False, is_saved=False),
}
