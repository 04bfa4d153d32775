"""The audit's figures, with default settings. Nothing is selected on what this prints.

Seeds begin at 10, since MapSelect's training was designed on 0 to 4. If GLASSGRAPH_BENCHMARK_MODELS names a folder,
trained models are kept there, and a run that was stopped goes on from them. `syn1` and `berka` need those data sets
under GLASSGRAPH_DATA.
"""

import os
import random
import tempfile
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import pandas as pd
import torch
from databases import copy_of
from fastapi.testclient import TestClient
from mapselect import HOUSE_BUDGET, HOUSE_CENTRES, _syn1
from report import at_most, bar, row, run, timed_training

import glassgraph
from glassgraph import Model
from glassgraph.analysis.audit.rationales import extension_check, judge_check
from glassgraph.analysis.evaluation import truth_scores
from glassgraph.data.sets import generators
from glassgraph.data.sets.transfers import transfer_tables
from glassgraph.edges import by_edges
from glassgraph.graph import Graph
from glassgraph_server.app import create_app
from glassgraph_server.replay import Replayer
from glassgraph_server.settings import Settings

FIRST_SEED = 10
REQUESTS = 1000


def _trained(name: str, graph: Graph, seed: int) -> Model:
    kept = os.environ.get("GLASSGRAPH_BENCHMARK_MODELS")
    folder = Path(kept or "", f"{name}-{seed}")
    if kept and (folder / "manifest.json").exists():
        return glassgraph.load(folder, device="cpu")
    model, _ = timed_training(graph, "mapselect-g", seed)
    if kept:
        model.save(folder)
    return model


def _audited(model: Model, budget: float | None = None, centres: torch.Tensor | None = None) -> dict[str, Any]:
    at = model.info.budget.default if budget is None else budget
    truth = truth_scores(by_edges(model.explainer), at, centres)
    return {
        "budget": at,
        "default budget": model.info.budget.default,
        "accuracy": model.info.scores.accuracy,
        **{name: truth[name].value for name in ("precision", "recall", "auc")},
        "judge": judge_check(model.explainer, model.graph, at).value,
        "judge at the default": judge_check(model.explainer, model.graph, model.info.budget.default).value,
        "extension": extension_check(model.explainer, at).value,
    }


def _shapes(name: str, generate: Callable[[int], Graph], seeds: int, *at: Any) -> pd.DataFrame:
    results = []
    for seed in range(FIRST_SEED, FIRST_SEED + seeds):
        results.append(_audited(_trained(name, generate(seed), seed), *at))
        if len(results) == 1:
            row("seed", *results[0])
        row(seed, *results[-1].values())
    table = pd.DataFrame(results)
    row("mean", *table.mean())
    row("worst", *table.min())
    return table


def houses(seeds: int) -> None:
    worst = _shapes("ba-shapes", generators.ba_shapes, seeds, HOUSE_BUDGET, HOUSE_CENTRES).min()
    for name, least in {"judge": 0.9, "recall": 0.9, "auc": 0.97}.items():
        bar(f"lowest {name}", worst[name], least)


def syn1(seeds: int) -> None:
    _shapes("syn1", lambda _: _syn1(), seeds, HOUSE_BUDGET, HOUSE_CENTRES)


def tree_cycles(seeds: int) -> None:
    _shapes("tree-cycles", generators.tree_cycles, seeds)


def tree_grid(seeds: int) -> None:
    _shapes("tree-grid", generators.tree_grid, seeds)


def transfers(_: int) -> None:
    """The shipped model."""
    model = glassgraph.load("transfers-mapselect-l", device="cpu")
    budget = model.info.budget.default
    for check in (judge_check(model.explainer, model.graph, budget), extension_check(model.explainer, budget)):
        row(check.name, check.value, check.text)


def berka(_: int) -> None:
    """The principal reasons of every refused loan, held against all of its contributions."""
    with copy_of("berka") as folder:
        loans = pd.read_csv(folder / "loan.asc.gz", sep=";")
        (folder / "loan.asc.gz").unlink()
        loans["bad"] = loans.pop("status").isin(["B", "D"]).astype(int)
        loans.to_csv(folder / "loan.csv", index=False)
        model, _ = timed_training(glassgraph.load_graph(folder, table="loan", label="bad"), "gnamrff", 0)
    verdicts = model.predict()
    refused = verdicts.loc[verdicts["prediction"] == "1", "id"]
    sizes: Counter[int] = Counter()
    favourable = repeated = 0
    for shown in model.explain_many(refused, model.info.budget.max, sources=False):
        reasons = shown.principal_reasons
        sizes[len(reasons)] += 1
        favourable += any(reason.contribution <= 0 for reason in reasons)
        repeated += any(len({getattr(one, part) for one in reasons}) < len(reasons) for part in ("column", "text"))
    print(f"{len(refused)} refused. By their number of principal reasons: {dict(sorted(sizes.items()))}")
    at_most("refusals with a favourable principal reason", favourable, 0)
    at_most("refusals with a repeated one", repeated, 0)


def _requests(ids: dict[str, list[str]]) -> Iterator[tuple[str, str, dict[str, Any] | None]]:
    """Yield a method, a path and a body, for every route that is logged and every kind of model."""
    draw = random.Random(0)
    while True:
        for model in ("additive", "edges"):
            node, other = draw.sample(ids[model], 2)
            smallest = model == "edges" and draw.random() < 0.5
            yield "GET", f"{model}/explanation?node={node}&budget={draw.randint(1, 4)}&smallest={smallest}", None
            yield "GET", f"{model}/explanation.{draw.choice(['csv', 'graphml', 'svg', 'html'])}?node={node}", None
            yield "GET", f"{model}/explain-all?offset={draw.randrange(500)}&limit=2", None
            yield "POST", f"{model}/explanations", {"nodes": [node, other]}
            edit = {"node": node, "column": "balance", "value": draw.uniform(0, 1e5)}
            yield "POST", f"{model}/what-if", {"node": node, "set_values": [edit]}
            payment = {"source": "new", "target": node, "values": {"amount": draw.uniform(1, 1e3)}}
            yield "POST", f"{model}/new-nodes", {"nodes": [{"id": "new"}], "edges": [payment]}
        smiles = ["C" * draw.randint(1, 6) + end for end in ("[N+](=O)[O-]", "O")]
        yield "POST", "molecules/molecules", {"smiles": smiles}
        yield "POST", "molecules/what-if", {"smiles": smiles[0], "new_smiles": smiles[1]}


def replay(_: int) -> None:
    """A quarter of the requests each: at first, on a new snapshot, under a new threshold, and after a restart."""
    shipped = {
        "additive": "transfers-gnamrff",
        "edges": "transfers-mapselect-l",
        "molecules": "planted-molecules-gnamrff",
    }
    nodes, edges = transfer_tables(1, 700)
    files = [("files", (name, table.to_csv(index=False))) for name, table in (("n.csv", nodes), ("e.csv", edges))]
    with tempfile.TemporaryDirectory() as name:
        home = Path(name)
        for own, source in shipped.items():
            glassgraph.load(source, device="cpu").save(home / "models" / own)
        log = home / "decisions.jsonl"
        settings = Settings(checkpoints=home / "models", device="cpu", decision_log=log)
        requests = _requests(dict.fromkeys(("additive", "edges"), nodes["id"].tolist()))
        for number, (method, path, body) in zip(range(REQUESTS), requests, strict=False):
            if number in (0, 3 * REQUESTS // 4):
                client = TestClient(create_app(settings), base_url="http://localhost/api/v1/models/")
            for model in ("additive", "edges"):
                if number == REQUESTS // 4:
                    client.post(f"{model}/snapshot", files=files).raise_for_status()
                if number == REQUESTS // 2:
                    client.put(f"{model}/threshold", json={"value": 0.001}).raise_for_status()
            client.request(method, path, json=body, headers={"X-Request-ID": str(number)}).raise_for_status()

        replayer = Replayer(log, None, torch.device("cpu"))
        replayed = [one for number in range(REQUESTS) for one in replayer.replay(str(number))]
    print(f"{len(replayed):,} requests, with {sum(len(one.lines) for one in replayed):,} explanations")
    bar("requests that replay alike", sum(not one.differences for one in replayed), REQUESTS)


if __name__ == "__main__":
    parts = houses, syn1, tree_cycles, tree_grid, transfers, berka, replay
    run(__doc__, {part.__name__.replace("_", "-"): part for part in parts})
