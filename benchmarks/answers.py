"""What the table of all verdicts, a what-if and a search for a change cost, in CPU time."""

import random
import resource
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from statistics import median

import report
from report import at_most, ratio, run
from service import BRIEF_MAPSELECT, cpu_seconds

import glassgraph
from glassgraph.data.sets.bank import bank_tables
from glassgraph.data.sets.payments import payment_table
from glassgraph.data.sets.scaled import heavy_tailed
from glassgraph.data.sets.transfers import transfer_tables

ROWS = 1000
DEMO = ("transfers-gnamrff", "transfers-mapselect-l")


def load(name: str) -> glassgraph.Model:
    return glassgraph.load(name, device=report.DEVICE)


def train(graph: glassgraph.Graph, method: str = "gnamrff", **settings: object) -> glassgraph.Model:
    brief = {"refits": 2, "refine_steps": 0} if method == "gnamrff" else BRIEF_MAPSELECT
    return glassgraph.train(graph, method, device=report.DEVICE, progress=False, **brief | settings)


def shipped_models() -> Iterator[tuple[str, glassgraph.Model]]:
    others = ("planted-shapes-gnamrff", "planted-molecules-gnamrff", "ba-shapes-mapselect-g", "ba-shapes-top-k")
    yield from ((name, load(name)) for name in (*DEMO, *others))
    # Patterns read 10,000 of these, and some of their values are out of range.
    newer = transfer_tables(5, 20_000)
    yield from ((f"{name} on 20,000 other accounts", load(name).on(*newer)) for name in DEMO)


def new_models() -> Iterator[tuple[str, glassgraph.Model]]:
    yield "a database", train(glassgraph.load_graph(bank_tables(ROWS, 10), table="loans", label="outcome"))
    payments = payment_table(3).head(3 * ROWS)
    yield "labels on edges", train(glassgraph.load_graph({"paid": payments}, items="edges", label="outcome"))
    links = transfer_tables(3, ROWS)[1][["payer", "payee"]].head(ROWS)
    yield "links", train(glassgraph.load_graph({"paid": links}, items="links"))


def tables(models: Iterator[tuple[str, glassgraph.Model]]) -> None:
    """The last rows of each table. The patterns are formed first, and are not counted."""
    for name, model in models:
        rows = min(total := len(model.predict()), ROWS)
        model.explain_all(limit=2)
        (seconds,) = cpu_seconds([partial(model.explain_all, offset=total - rows)])
        at_most(f"{name}, ms a row", 1000 * seconds / rows, 1 if model.explainer.can("edges") else 0.3)


def command(_: int) -> None:
    def seconds(*words: str) -> float:
        before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        with tempfile.TemporaryDirectory() as folder:
            arguments = [*words, "--device", report.DEVICE, "--out", f"{folder}/table.csv"]
            subprocess.run([sys.executable, "-m", "glassgraph_server", *arguments], check=True, capture_output=True)
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before

    own, predict = seconds("explain", DEMO[0], "--all"), seconds("predict", DEMO[0])
    ratio(f"explain {DEMO[0]} --all", "predict", own, predict, slower=2, aim=1.5)


def what_ifs(_: int) -> None:
    """Of 20 accounts that are drawn at random: without one of their edges, and with one more."""
    for name in DEMO:
        model = load(name).on(*transfer_tables(5))
        draw = random.Random(0)
        edges = [draw.choice(found) for node in draw.sample(model.graph.ids, 21) if (found := model.edges(node).edges)]
        removed = [(edge.source, edge.target) for edge in edges]
        added = [(edge.source, draw.choice(model.graph.ids)) for edge in edges]
        for edit, pairs in {"remove_edges": removed, "add_edges": added}.items():
            calls = [partial(model.what_if, pair[0], **{edit: [pair]}) for pair in pairs]
            at_most(f"{name} on other accounts, {edit}, ms", 1000 * median(cpu_seconds(calls)[1:]), 20)


def hubs(_: int) -> None:
    """The search at each model's three largest hubs."""
    models = [load(name) for name in (*DEMO, "ba-shapes-mapselect-g", "ba-shapes-mapselect-l", "ba-shapes-top-k")]
    for model in [*models, train(heavy_tailed(2000, 10_000), "mapselect-l")]:
        degrees, nodes = model.graph.degree.sum(1).topk(3)
        seconds = cpu_seconds(partial(model.counterfactual, model.graph.ids[node]) for node in nodes.tolist())
        at_most(f"{model.name}, up to {degrees[0]:,} edges, s", max(seconds), 0.5)


if __name__ == "__main__":
    parts = {"tables": lambda _: tables(shipped_models()), "new-tables": lambda _: tables(new_models())}
    run(__doc__, parts | {"command": command, "what-ifs": what_ifs, "hubs": hubs})
