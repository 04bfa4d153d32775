"""Records what the installed version offers, for later versions to be tested against.

Run it once when a version is released: `python -m tests.compatibility.record tests/compatibility/VERSION`.
It refuses a folder that exists, because a record is never rewritten.
"""

import hashlib
import json
import shutil
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from fastapi.testclient import TestClient
from torch_geometric.datasets import KarateClub
from torch_geometric.nn import GCN

import glassgraph
from glassgraph.data.sets.bank import bank_tables
from glassgraph_server.app import create_app
from glassgraph_server.settings import Settings
from tests import graphs
from tests.compatibility import interface, questions

SMALL = {"epochs": 40, "heads": 2, "width": 4}
SELECTOR = SMALL | {"selector_epochs": 15, "restarts": 1, "selector_width": 8}
ADDITIVE = {"M": 20, "refine_steps": 8, "refits": 4, "epochs": 40}
CHECKPOINTS = {
    "local-sealed": ("communities", "mapselect-l", SELECTOR),
    "local-staged": ("communities", "mapselect-l", SELECTOR | {"recipe": "staged"}),
    "global-sealed": ("featureless", "mapselect-g", SELECTOR),
    "local-payments": ("more-payments", "mapselect-l", SELECTOR),
    "local-values": ("balances", "mapselect-l", SELECTOR),
    "local-keys": ("undated-bank", "mapselect-l", SELECTOR),
    "top-k": ("communities", "top-k", SMALL),
    "additive": ("communities", "gnamrff", ADDITIVE),
    "additive-hops": ("more-payments", "gnamrff", ADDITIVE | {"filter": "hops", "R": 2}),
    "additive-labels": ("payments", "gnamrff", ADDITIVE | {"neighbour_labels": True}),
    "additive-words": ("remarks", "gnamrff", ADDITIVE),
    "additive-values": ("balances", "gnamrff", ADDITIVE),
    "additive-graphs": ("activities", "gnamrff", ADDITIVE),
    "additive-graph-values": ("solubilities", "gnamrff", ADDITIVE),
    "additive-database": ("bank", "gnamrff", ADDITIVE),
}


def payment_tables(count=72, flagged_one_in=12):
    """Accounts and their payments. A flagged account is young, and pays large amounts."""
    random = np.random.default_rng(0)
    ids = np.array([f"A{number:02}" for number in range(count)])
    flagged = np.arange(count) % flagged_one_in == 0
    age = random.normal(40, 10, count) - 15 * flagged
    accounts = pd.DataFrame(
        {
            "id": ids,
            "age": age.round(2),
            "region": random.choice(["north", "south", "east"], count),
            "balance": (3 * age + random.normal(0, 5, count)).round(2),
            "flagged": np.where(flagged, "yes", "no"),
            "split": np.repeat(["train", "val", "test"], count // 3),
        }
    )
    payer = random.integers(0, count, 110)
    payee = (payer + random.integers(1, count, 110)) % count
    amount = random.lognormal(3, 0.5, 110) * np.where(flagged[payer], 10, 1)
    payments = pd.DataFrame({"source": ids[payer], "target": ids[payee], "amount": amount.round(2)})
    return accounts, payments


def molecule_table():
    ends = ["", "O", "N", "Cl", "C(=O)O", "C#N"]
    rows = [
        {"smiles": "C" * length + end, "active": str("N" in end), "solubility": len(end) - 0.37 * length}
        for length in range(1, 8)
        for end in ends
    ]
    return pd.DataFrame(rows)


def bank():
    """A bank with columns that no model reads, one of them a secret."""
    tables = bank_tables(accounts=90, transactions_each=8)
    numbers = tables["accounts"]["account_id"]
    tables["accounts"]["password_hash"] = [hashlib.sha256(bytes([number])).hexdigest() for number in numbers]
    tables["transactions"]["remark"] = [f"private remark {number}" for number in tables["transactions"].index]
    return tables


def small_graphs():
    accounts, payments = payment_tables()
    remarks = accounts.assign(remark=np.resize(["paid late", "paid early", "asked to close", None], len(accounts)))
    remarks.loc[::7, "age"] = np.nan
    undated = {name: bank()[name].select_dtypes(exclude="datetime") for name in ("branches", "accounts", "loans")}
    molecules = molecule_table()
    return {
        "communities": graphs.communities(**graphs.parts(nodes=36, features=4)),
        "featureless": graphs.communities(**graphs.parts(nodes=36, features=0)),
        "payments": glassgraph.load_graph(accounts, payments, label="flagged", ignore=["balance"], directed=True),
        # With enough flagged accounts for a threshold to be chosen on validation.
        "more-payments": glassgraph.load_graph(
            *payment_tables(132, 4), label="flagged", positive="yes", ignore=["balance"], directed=True
        ),
        "balances": glassgraph.load_graph(accounts, payments, label="balance", ignore=["flagged"], directed=False),
        "remarks": glassgraph.load_graph(remarks, payments, label="flagged", text=["remark"], directed=False),
        "bank": glassgraph.load_graph(bank(), table="loans", label="outcome"),
        "undated-bank": glassgraph.load_graph(undated, table="loans", label="outcome"),
        "activities": glassgraph.load_graph(molecules, label="active", ignore=["solubility"], hydrogens=False),
        "solubilities": glassgraph.load_graph(molecules, label="solubility", ignore=["active"], hydrogens=False),
    }


def plan_for(model):
    """The items, budgets and edits to ask a model about."""
    graph = model.graph
    budgets = [0, 0.4, 1] if model.info.budget.share else [0, 2, 100]
    if graph.unit == "graph" or not graph.num_edges:
        return {"items": [graph.item_ids[9], graph.item_ids[22]], "budgets": budgets, "edits": {}}
    degree = graph.edge_index[1].bincount()
    first, second = degree.argsort(descending=True, stable=True)[[3, 12]].tolist()
    item = graph.ids[first]
    neighbour = graph.ids[int(graph.edge_index[0, graph.edge_index[1] == first][0])]
    values = {"amount": 250.0} if graph.edge_columns else {}
    edits = {
        "remove_edges": [[neighbour, item]],
        "add_edges": [{"source": graph.ids[-1], "target": item, "values": values}],
    }
    if not graph.featureless:
        edits["set_values"] = [[item, graph.features[0], 30.0 if graph.reading else 1.0]]
    return {"items": [item, graph.ids[second]], "budgets": budgets, "edits": edits}


def first_counterfactual(model):
    """The first that the search finds among twenty nodes, or None."""
    if model.graph.task != "node-classification":
        return None
    for node in model.graph.ids[:20]:
        result = model.counterfactual(node)
        if result.found:
            return questions.lasting(result)
    return None


def answers_of(model):
    plan = plan_for(model)
    record = {"plan": plan, "threshold": model.info.threshold, "fingerprint": model.info.fingerprint}
    record["data_fingerprint"] = model.info.data_fingerprint
    if "shape-functions" in model.info.capabilities:
        asked = ["additive"]
        if model.graph.unit == "node":
            shape = model.shape_function(model.graph.features[0])
            record["shape_function"] = questions.lasting(shape, {"feature", "x", "curves"})
    else:
        asked = ["module", "edges"]
    record["counterfactual"] = first_counterfactual(model)
    record["answers"] = {name: questions.QUESTIONS[name](model, plan) for name in asked}
    return record


def record_service(folder):
    """Uploads two tables and trains on them, then copies the service's folder."""
    with tempfile.TemporaryDirectory() as home:
        client = TestClient(create_app(Settings(checkpoints=Path(home), device="cpu")))
        tables = zip(["accounts.csv", "payments.csv"], payment_tables(), strict=True)
        files = [("files", (name, table.to_csv(index=False))) for name, table in tables]
        upload = client.post("/api/v1/uploads", files=files).json()
        options = {"label": "flagged", "ignore": ["balance"], "directed": True}
        request = {"upload": upload["id"], "method": "gnamrff", "name": "trained", "options": options}
        job = client.post("/api/v1/jobs", json=request | {"settings": ADDITIVE}).json()
        while job["status"] in ("queued", "running"):
            time.sleep(0.5)
            job = client.get(f"/api/v1/jobs/{job['id']}").json()
        assert job["status"] == "done", job
        newer = zip(["accounts.csv", "payments.csv"], payment_tables(84), strict=True)
        files = [("files", (name, table.to_csv(index=False))) for name, table in newer]
        snapshot = client.post("/api/v1/models/trained/snapshot", files=files).raise_for_status().json()
        shutil.copytree(home, folder / "service")
        for order in (folder / "service").glob(".jobs/*/order.json"):
            order.write_text(order.read_text().replace(home, "/models"))
        (folder / "trained.zip").write_bytes(client.get("/api/v1/models/trained/archive").content)
        nodes = client.get("/api/v1/models/trained/nodes").json()
        write(folder / "service.json", {"upload": upload, "job": job, "nodes": nodes, "snapshot": snapshot})
        write(folder / "interface.json", interface.interface(client.get("/openapi.json").json()))


def record_wrapped(folder):
    torch.manual_seed(0)
    data = KarateClub()[0]
    model = glassgraph.wrap(GCN(34, 8, num_layers=2, out_channels=4), data)
    model.save(folder / "wrapped")
    explanations = [questions.lasting(model.explain(node, 4, reasons=False)) for node in (5, 30)]
    write(folder / "wrapped.json", {"predictions": questions.table(model.predict()), "explanations": explanations})


def write(path, value):
    path.write_text(json.dumps(value, separators=(",", ":")) + "\n")


def main(folder):
    (folder / "answers").mkdir(parents=True)
    data = small_graphs()
    for name, (graph, method, settings) in CHECKPOINTS.items():
        checkpoint = folder / "checkpoints" / name
        glassgraph.train(data[graph], method, device="cpu", **settings).save(checkpoint)
        write(folder / "answers" / f"{name}.json", answers_of(glassgraph.load(checkpoint, device="cpu")))
    record_service(folder)
    record_wrapped(folder)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
