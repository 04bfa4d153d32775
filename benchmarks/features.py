"""Every feature through Python, the commands, REST and the pages, on a generated input and one ten times as large.

A cell is the CPU time on the large input, of this process, the service and the browser, and its ratio to that on the
small one. Each is measured on a model that has answered nothing yet. A command includes loading its model, but not
starting Python, which `bars` times. No default was chosen on these inputs.
"""

import io
import json
import os
import random
import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, redirect_stderr, redirect_stdout, suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import count
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import httpx
import numpy as np
import psutil
import report
import torch
from pages import serving
from playwright.sync_api import sync_playwright
from report import at_most, row
from torch_geometric.data import Data
from torch_geometric.nn import GCN

import glassgraph
from glassgraph.data.sets.payments import payment_table
from glassgraph.data.sets.transfers import transfer_tables
from glassgraph_server.cli import app
from glassgraph_server.cli.reading_flags import as_flag

ACCOUNTS = 400, 4000
ITEMS = 5
# A title's method, and how its files are read.
MODELS: dict[str, tuple[str, dict[str, Any]]] = {
    "G-NAMRFF": ("gnamrff", {"directed": True}),
    "MapSelect": ("mapselect-l", {"directed": True}),
    "edges": ("gnamrff", {"items": "edges", "label": "outcome", "time": "time", "known_after": "3d"}),
    "links": ("gnamrff", {"items": "links"}),
}
# MapSelect's defaults would take minutes here. `speed.py` times them.
SETTINGS = {"mapselect-l": {"layers": 2, "epochs": 60, "selector_epochs": 40, "restarts": 1}}
ADDITIVE, SPARSE, BOTH = ["G-NAMRFF"], ["MapSelect"], ["G-NAMRFF", "MapSelect"]
SETTLED = """() => window.glassgraph?.page && !glassgraph.isLoading && !document.querySelector('[aria-busy=true]')
    && [...document.querySelectorAll('.canvas > :first-child')].every((canvas) => 'mode' in canvas.dataset)"""


@dataclass
class Case:
    """What one measurement works on. The texts of a `Feature` name its fields in braces."""

    method: str
    options: dict[str, Any]
    files: list[Path]
    folder: Path
    model: Any = None
    node: str = ""
    other: str = ""

    def read(self) -> glassgraph.Graph:
        return glassgraph.load_graph(self.files, **self.options)

    def train(self) -> None:
        report.timed_training(self.read(), self.method, 0, **SETTINGS.get(self.method, {}))[0].save(self.folder)

    def load(self) -> glassgraph.Model:
        return glassgraph.load(self.folder, device=report.DEVICE)

    def wrap(self) -> None:
        graph = self.model.graph
        glassgraph.wrap(GCN(len(graph.features), 16, 2, 2), Data(graph.x.arcsinh(), graph.edge_index, y=graph.y))

    def filled(self, text: str) -> str:
        files = " ".join(map(str, self.files))
        flags = " ".join(as_flag(option, value) for option, value in self.options.items())
        edits = json.dumps({"node": self.node, "add_edges": [{"source": self.node, "target": self.other}]})
        return text.format(**vars(self) | {"files": files, "flags": flags, "edits": edits})


class Feature(NamedTuple):
    """One row for each of its `models`. `rest` is a path under the model, with the body of a POST after a space."""

    title: str
    models: list[str]
    python: Callable[[Case], object]
    command: str = ""
    rest: str | Callable[[httpx.Client, Case], object] = ""
    page: str = ""


def sent(client: httpx.Client, path: str, case: Case) -> Any:
    return client.post(path, files=[("files", (file.name, file.read_bytes())) for file in case.files]).json()


def preview(client: httpx.Client, case: Case) -> None:
    client.post(f"uploads/{sent(client, 'uploads', case)['id']}/preview", json=case.options)


def drift(client: httpx.Client, case: Case) -> None:
    sent(client, f"models/{case.folder.name}/snapshot", case)
    client.get(f"models/{case.folder.name}/drift")


# fmt: off
FEATURES = [
    Feature("Read", [*ADDITIVE, "edges", "links"], Case.read, "inspect {files} {flags}", preview),
    Feature("Load", BOTH, Case.load, "info {folder}"),
    Feature("Predict", BOTH, lambda c: c.model.predict(), "predict {folder} --out {folder}.csv", "predict"),
    Feature("Explain", [*BOTH, "edges"], lambda c: c.model.explain(c.node), "explain {folder} --node {node}",
            "explanation?node={node}", "node={node}"),
    Feature("Explain all", [*BOTH, "edges"], lambda c: c.model.explain_all(),
            "explain {folder} --all --out {folder}.csv", "explain-all?limit=400"),
    Feature("What-if", BOTH, lambda c: c.model.what_if(c.node, add_edges=[(c.node, c.other)]),
            "what-if {folder} --node {node} --add-edges {node},{other}", "what-if {edits}", "page=what-if&node={node}"),
    Feature("Counterfactual", BOTH, lambda c: c.model.counterfactual(c.node), "counterfactual {folder} --node {node}",
            "counterfactual?node={node}"),
    Feature("Budget curve", BOTH, lambda c: c.model.curve(), "curve {folder}", "curve"),
    Feature("Features' curves", ADDITIVE, lambda c: c.model.features(), "features {folder}", "features",
            "page=features"),
    Feature("Patterns", BOTH, lambda c: c.model.patterns(), "patterns {folder}", "patterns", "page=patterns"),
    Feature("Evaluate", SPARSE, lambda c: c.model.evaluate(), "evaluate {folder}", "evaluation"),
    Feature("Audit", ADDITIVE, lambda c: c.model.audit(), "audit {folder}", "audit", "page=model"),
    Feature("Drift", ADDITIVE, lambda c: c.model.on(c.files).drift(), "drift {folder} --data {files}", drift),
    Feature("Export", SPARSE, lambda c: c.model.export(f"{c.folder}.graphml"),
            "export {folder} --out {folder}.graphml", "export.graphml"),
    Feature("Wrap a GCN", SPARSE, Case.wrap),
    Feature("Suggest", ["links"], lambda c: c.model.suggest(c.node), "suggest {folder} --node {node}",
            "suggestions?node={node}"),
]
# fmt: on


def seconds(work: Callable[[], object]) -> float:
    """Return the CPU time of this process and of all that it started; with a GPU, the time on the clock."""

    def of_children() -> float:
        total = sum(os.times()[2:4])
        for child in psutil.Process().children(recursive=True):
            with suppress(psutil.NoSuchProcess):
                total += sum(child.cpu_times()[:4])
        return total

    children, start, clock = of_children(), time.process_time(), time.perf_counter()
    work()
    if report.DEVICE != "cpu":
        return time.perf_counter() - clock
    return time.process_time() - start + of_children() - children


def cases(folder: Path, accounts: int) -> dict[str, Case]:
    """An account is at risk if it pays one that is watched, or if its balance is high, and a few others are too."""
    nodes, edges = transfer_tables(7, accounts)
    watched = nodes["id"][(nodes["watchlisted"] == "yes") | (nodes["kind"] == "charity")]
    is_at_risk = nodes["id"].isin(edges["payer"][edges["payee"].isin(watched)]) | (nodes["balance"] > 10_000)
    nodes["outcome"] = np.where(is_at_risk ^ (np.random.default_rng(0).random(accounts) < 0.05), "at risk", "safe")
    tables = {"nodes": nodes, "edges": edges.drop(columns="ground_truth"), "links": edges[["payer", "payee"]]}
    tables["payments"] = payment_table(7, accounts // 2, 3 * accounts)
    for name, table in tables.items():
        table.to_csv(folder / f"{name}-{accounts}.csv", index=False)
    used = {"edges": ["payments"], "links": ["links"]}
    return {
        title: Case(
            *MODELS[title],
            [folder / f"{name}-{accounts}.csv" for name in used.get(title, ["nodes", "edges"])],
            folder / f"{title}-{accounts}",
        )
        for title in MODELS
    }


def run_command(command: str) -> None:
    with redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()):
        app(command.split(), standalone_mode=False)


class Interfaces:
    """The four ways to ask. The service runs on loopback, and serves the folder `served`."""

    def __init__(self, stack: ExitStack, served: Path) -> None:
        served.mkdir()
        self.served = served
        self.numbers = count()
        command = "-m", "glassgraph_server", "serve", "--port", "0", "--checkpoints", str(served)
        self.url = stack.enter_context(serving(Path(__file__).parents[1], *command, "--device", report.DEVICE))
        checks = {"response": [httpx.Response.raise_for_status]}
        self.client = httpx.Client(base_url=f"{self.url}/api/v1/", trust_env=False, timeout=600, event_hooks=checks)
        browser = stack.enter_context(sync_playwright()).chromium.launch(executable_path=shutil.which("chromium"))
        self.tab = browser.new_page(viewport={"width": 1280, "height": 720})
        self.tab.goto(f"{self.url}/?page=data")
        self.tab.wait_for_function("window.glassgraph && !glassgraph.isLoading")

    def times(self, feature: Feature, case: Case) -> Iterator[float | None]:
        """Yield the seconds in each interface that has the feature: for a question about one item, the mean of some."""
        for way, what in zip((self.python, self.command, self.rest, self.page), feature[2:], strict=True):
            if not what:
                yield None
                continue
            own = replace(case, folder=Path(shutil.copytree(case.folder, self.served / f"m{next(self.numbers)}")))
            own.model = own.load()
            if way in (self.rest, self.page):
                self.client.get(f"models/{own.folder.name}/nodes?limit=1")
            ids = sorted({item.split("->")[0] for item in own.model.graph.ids})
            items = ITEMS if "{node}" in feature.command and way in (self.python, self.rest) else 1
            pairs = [random.Random(number).sample(ids, 2) for number in range(items)]
            asked = [partial(way, what, replace(own, node=node, other=other)) for node, other in pairs]
            yield seconds(lambda asked=asked: [ask() for ask in asked]) / items

    def python(self, call: Callable[[Case], object], case: Case) -> None:
        call(case)

    def command(self, text: str, case: Case) -> None:
        run_command(case.filled(text))

    def rest(self, asked: str | Callable[[httpx.Client, Case], object], case: Case) -> None:
        if callable(asked):
            asked(self.client, case)
            return
        path, _, body = case.filled(f"models/{case.folder.name}/{asked}").partition(" ")
        self.client.request("POST" if body else "GET", path, json=json.loads(body) if body else None)

    def page(self, query: str, case: Case) -> None:
        link = f"?model={case.folder.name}&{case.filled(query)}"
        self.tab.evaluate("link => dash_clientside.view.open(link)", link)
        self.tab.wait_for_function(SETTLED, polling=100, timeout=600_000)


def cell(small: float | None, large: float | None) -> str:
    if not small or not large:
        return ""
    said = f"{large:.1f} s" if large >= 1 else f"{1000 * large:.0f} ms"
    return f"{said} ({large / small:.1f}×)"


def table(_: int) -> None:
    torch.manual_seed(0)
    os.environ["GLASSGRAPH_DEVICE"] = report.DEVICE
    with ExitStack() as stack:
        folder = Path(stack.enter_context(TemporaryDirectory()))
        small, large = (cases(folder, accounts) for accounts in ACCOUNTS)
        glassgraph.train("karate", "gnamrff", progress=False).scoreboard()
        row("Feature", "Python", "Command", "REST", "Page")
        for title in MODELS:
            row(f"Train, {title}", cell(seconds(small[title].train), seconds(large[title].train)), "", "", "")
        interfaces = Interfaces(stack, folder / "served")
        for feature in FEATURES:
            # Once without the clock, for what is imported on first use.
            list(interfaces.times(feature, small[feature.models[0]]))
            for title in feature.models:
                times = [list(interfaces.times(feature, case[title])) for case in (small, large)]
                row(f"{feature.title}, {title}" if len(feature.models) > 1 else feature.title, *map(cell, *times))


def bars(rounds: int) -> None:
    """Whole processes beside `import torch`, taking turns; then a what-if on the demo."""
    with TemporaryDirectory() as folder:
        run_command(f"example {folder}/shops")
        run_command(f"example {folder}/bank --kind database")
        commands = {
            "example {}/{}": 0.7,
            "inspect {}/shops": 0.7,
            "inspect {}/bank --table loans": 0.7,
            "explain ba-shapes-mapselect-g --node 581": 1.7,
            "explain transfers-gnamrff --node AC06840": 1.7,
        }

        def process(*arguments: str) -> float:
            return seconds(partial(subprocess.run, [sys.executable, *arguments], check=True, capture_output=True))

        times = [
            [process("-c", "import torch")]
            + [process("-m", "glassgraph_server", *text.format(folder, turn).split()) for text in commands]
            for turn in range(rounds)
        ]
    torch_alone, *own = np.median(times, axis=0)
    for (text, most), taken in zip(commands.items(), own, strict=True):
        at_most(f"{text.replace('{}/', '').strip(' {}')}, in times `import torch`", taken / torch_alone, most)

    demo = glassgraph.load("ba-shapes-mapselect-g", device=report.DEVICE)
    edges = [demo.edges(node).edges[0] for node in range(300, 700, 20)]
    what_ifs = [partial(demo.what_if, edge.target, remove_edges=[(edge.source, edge.target)]) for edge in edges]
    at_most("A what-if on the demo, ms", 1000 * median(map(seconds, what_ifs)), 20)


if __name__ == "__main__":
    report.run(__doc__, {"table": table, "bars": bars})
