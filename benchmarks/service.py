"""What the service's answers cost: local questions, reasons, REST, quick requests beside slow ones, memory and files.

The service runs on loopback. Every part sends a fixed number of requests.
"""

import asyncio
import io
import json
import math
import os
import random
import re
import socket
import sqlite3
import subprocess
import sys
import tempfile
import time
import zipfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from itertools import cycle, islice
from pathlib import Path
from statistics import median, quantiles
from typing import Any, NamedTuple
from urllib.parse import urlencode

import httpx
import psutil
import report
from report import at_most, ratio, row, run

import glassgraph
from glassgraph.data.sets.bank import bank_tables
from glassgraph.data.sets.generators import ba_shapes
from glassgraph.data.sets.scaled import heavy_tailed
from glassgraph.data.sets.transfers import transfer_tables

LARGER = 20
QUESTIONS = 21
DENSE_NODES = 5000
# An answer's cost follows from the model's shape, and not from how well it was trained.
BRIEF_MAPSELECT = {"layers": 2, "budget": 5, "choose_budget": False, "epochs": 2, "selector_epochs": 1, "restarts": 1}
BRIEF_GNAMRFF = {"filter": "mean", "R": 2, "refine_steps": 0, "refits": 2, "epochs": 5}
CORA_NODES = 2708
ROUND = 5000
CROWD_SECONDS = 1200


# In Python


def cpu_seconds(calls: Iterable[Callable[[], object]]) -> list[float]:
    seconds = []
    for call in calls:
        start = time.process_time()
        call()
        seconds.append(time.process_time() - start)
    return seconds


def local_questions(model: glassgraph.Model) -> dict[str, list[Callable[[], object]]]:
    """Remove an edge of a node that is drawn at random, and add a node with its columns and two edges."""
    graph = model.graph
    draw = random.Random(0)
    questions: dict[str, list[Callable[[], object]]] = {"What-if": [], "New node": []}
    while len(questions["What-if"]) < QUESTIONS:
        node, other = draw.sample(graph.ids, 2)
        edges = model.edges(node).edges
        if not edges:
            continue
        edge = draw.choice(edges)
        questions["What-if"].append(partial(model.what_if, node, remove_edges=[(edge.source, edge.target)]))
        new_node = {"id": "new", "values": model.values(node).values}
        new_edges = [{"source": "new", "target": node}, {"source": other, "target": "new"}]
        questions["New node"].append(partial(model.explain_new, [new_node], new_edges))
    return questions


def local(_: int) -> None:
    """The same model on its own graph, and on one from the same generator that is 20 times as large."""
    payments = glassgraph.load("transfers-mapselect-l").on(*transfer_tables(1, 8000 * LARGER)).graph
    dense = heavy_tailed(DENSE_NODES, 10 * DENSE_NODES)
    larger_dense = heavy_tailed(LARGER * DENSE_NODES, 10 * LARGER * DENSE_NODES)
    load = partial(glassgraph.load, device=report.DEVICE)
    train = partial(glassgraph.train, dense, device=report.DEVICE, progress=False)
    for model, larger in [
        (load("transfers-mapselect-l"), payments),
        (load("transfers-gnamrff"), payments),
        (train("mapselect-l", **BRIEF_MAPSELECT), larger_dense),
        (train("gnamrff", **BRIEF_GNAMRFF), larger_dense),
        (load("ba-shapes-mapselect-g"), ba_shapes(1, 300 * LARGER, 80 * LARGER)),
    ]:
        on_small = local_questions(model)
        on_large = local_questions(model.on(larger))
        for kind, calls in on_small.items():
            # The first question builds the graph's indexes.
            small = cpu_seconds(calls)[1:]
            large = cpu_seconds(on_large[kind])[1:]
            work = f"{kind}, {model.name}, {larger.num_nodes:,} nodes"
            ratio(work, f"{model.graph.num_nodes:,} nodes", median(large), median(small), slower=2, aim=1.1)


def reasons(_: int) -> None:
    """Cora's columns are words by number, so its explanations have no reasons."""

    def seconds(name: str) -> float:
        model = glassgraph.load(name, device=report.DEVICE)
        nodes = random.Random(0).sample(model.graph.ids, 300)
        return median(cpu_seconds(partial(model.explain, node) for node in nodes))

    for method in ("mapselect-l", "gnamrff"):
        own = seconds(f"transfers-{method}")
        ratio(f"An explanation with reasons, transfers-{method}", "Cora", own, seconds(f"cora-{method}"), 3, slower=8)


# Over REST


class Ask(NamedTuple):
    """A request under /api/v1. With a body, it is a POST."""

    path: str
    body: str = ""


class Answer(NamedTuple):
    status: int
    content: bytes
    seconds: float


@contextmanager
def serving(**variables: str) -> Iterator[tuple[int, psutil.Process]]:
    """Start the service with the shipped models and these environment variables, and give its port and its process."""
    command = [sys.executable, "-m", "glassgraph_server", "serve", "--no-ui", "--port", "0", "--device", report.DEVICE]
    with tempfile.TemporaryDirectory() as folder, Path(folder, "log").open("w") as log:
        environment = os.environ | {"GLASSGRAPH_HOME": folder} | variables
        process = subprocess.Popen(command, stdout=log, stderr=log, env=environment)
        try:
            while not (printed := re.search(r"http://127\.0\.0\.1:(\d+)", Path(log.name).read_text())):
                if process.poll() is not None:
                    sys.exit(Path(log.name).read_text())
                time.sleep(0.1)
            yield int(printed[1]), psutil.Process(process.pid)
        finally:
            process.terminate()
            process.wait()


async def fetched(port: int, asks: Iterable[Ask], connections: int, pause: float = 0) -> list[Answer]:
    """Send requests over kept-alive connections, with as little work as a client can do."""
    answers: dict[int, Answer] = {}
    waiting = enumerate(asks)

    async def client() -> None:
        reader, writer = await asyncio.open_connection("127.0.0.1", port)
        for position, ask in waiting:
            request = f"{'POST' if ask.body else 'GET'} /api/v1/{ask.path} HTTP/1.1\r\nHost: 127.0.0.1\r\n"
            if ask.body:
                request += f"Content-Type: application/json\r\nContent-Length: {len(ask.body)}\r\n"
            start = time.perf_counter()
            writer.write(f"{request}\r\n{ask.body}".encode())
            head = await reader.readuntil(b"\r\n\r\n")
            content = await reader.readexactly(int(re.search(rb"content-length: (\d+)", head)[1]))
            answers[position] = Answer(int(head[9:12]), content, time.perf_counter() - start)
            if pause:
                await asyncio.sleep(pause)
        writer.close()

    await asyncio.gather(*(client() for _ in range(connections)))
    return [answers[position] for position in sorted(answers)]


def answered(port: int, asks: Iterable[Ask], connections: int, pause: float = 0) -> list[Answer]:
    answers = asyncio.run(fetched(port, asks, connections, pause))
    if failed := [answer for answer in answers if answer.status != 200]:
        raise FileNotFoundError(failed[0].content.decode())
    return answers


def quick_asks() -> Iterator[Ask]:
    """Explanations on Cora. No two that are near in time are the same."""
    budgets_and_nodes = [(budget, node) for budget in (2, 3, 1, 4) for node in range(CORA_NODES)]
    for budget, node in cycle(budgets_and_nodes):
        yield Ask(f"models/cora-mapselect-l/explanation?node={node}&budget={budget}")


def rest(_: int) -> None:
    """The service's CPU time for a request, under 16 connections."""
    with serving() as (port, process):

        def seconds_each(asks: Sequence[Ask]) -> float:
            start = sum(process.cpu_times()[:2])
            answered(port, asks, 16)
            return (sum(process.cpu_times()[:2]) - start) / len(asks)

        asks = quick_asks()
        answered(port, islice(asks, 500), 1)
        rounds = [(seconds_each(list(islice(asks, 1500))), seconds_each([Ask("health/live")] * 3000)) for _ in range(5)]
    explanation, probe = (median(seconds) for seconds in zip(*rounds, strict=True))
    ratio("REST explanation, 16 connections", "/health/live", explanation, probe, slower=3.5, aim=2)


def slow_asks() -> dict[str, list[Ask]]:
    peptides = ["NC(C)C(%3DO)" * residues for residues in range(30, 50)]
    misspelt = {f"colunm {number}": 1 for number in range(15_000)}
    accounts = [f"AC{number:05}" for number in range(1, 1001)]
    return {
        "peptides of 300 to 500 atoms": [
            Ask(f"models/planted-molecules-gnamrff/explanation?smiles={peptide}") for peptide in peptides
        ],
        "a body of 15,000 misspelt keys": [
            Ask("models/transfers-gnamrff/new-nodes", json.dumps({"nodes": [{"id": "new", "values": misspelt}]}))
        ],
        "a batch of 1,000 with reasons": [
            Ask("models/transfers-mapselect-l/explanations", json.dumps({"nodes": accounts}))
        ],
        "fidelity on hubs": [Ask(f"models/ba-shapes-mapselect-g/fidelity?node={node}") for node in range(20)],
        "what-ifs": [
            Ask("models/transfers-gnamrff/what-if", json.dumps(with_new_edge(node, accounts[0]))) for node in accounts
        ],
    }


def with_new_edge(node: str, other: str) -> dict[str, Any]:
    return {"node": node, "add_edges": [{"source": node, "target": other}]}


def stalls(_: int) -> None:
    """One client asks for explanations on Cora, 5 ms apart, while another sends slow requests without a pause."""

    def slowest_percentile(answers: Sequence[Answer]) -> float:
        return quantiles((answer.seconds for answer in answers), n=100)[-1]

    async def beside(port: int, quick: Iterable[Ask], slow: Sequence[Ask]) -> tuple[list[Answer], list[Answer]]:
        measuring = asyncio.create_task(fetched(port, quick, 1, pause=0.005))

        def until_measured() -> Iterator[Ask]:
            for ask in cycle(slow):
                if measuring.done():
                    return
                yield ask

        slow_answers = await fetched(port, until_measured(), 1)
        return await measuring, slow_answers

    with serving() as (port, _):
        asks = quick_asks()
        answered(port, islice(asks, 200), 1)
        for kind, slow in slow_asks().items():
            asyncio.run(fetched(port, slow[:1], 1))
            alone = answered(port, islice(asks, 500), 1, pause=0.005)
            quick, slow_answers = asyncio.run(beside(port, islice(asks, 500), slow))
            statuses = sorted({answer.status for answer in slow_answers})
            seconds = median(answer.seconds for answer in slow_answers)
            work = f"99th percentile beside {kind} ({seconds:.2f} s each, status {statuses})"
            ratio(work, "alone", slowest_percentile(quick), slowest_percentile(alone), slower=10, aim=3)


def mixed_asks(port: int, count: int) -> list[Ask]:
    """Four in five requests are `quick_asks`. The others go to any model: what-ifs, scores, lists and explanations."""
    models = []
    with httpx.Client(base_url=f"http://127.0.0.1:{port}/api/v1/models/", trust_env=False, timeout=120) as client:
        for summary in client.get(f"http://127.0.0.1:{port}/api/v1/models").json()["models"]:
            if summary["status"] == "ready":
                nodes = client.get(f"{summary['name']}/nodes?limit=2000").json()["nodes"]
                models.append((client.get(summary["name"]).json(), [node["id"] for node in nodes]))
    print(f"{len(models)} models")

    draw = random.Random(0)
    quick = quick_asks()
    shares = {"quick": 800, "explanation": 110, "nodes": 40, "edges": 30, "predict": 10, "fidelity": 5, "what-if": 5}
    asks = []
    for kind in draw.choices(list(shares), list(shares.values()), k=count):
        info, ids = draw.choice(models)
        unit = "graph" if info["data"]["graphs"] else "node"
        route = f"models/{info['name']}/{kind}"
        if kind in ("explanation", "fidelity"):
            query = {unit: draw.choice(ids), "budget": draw.choice(info["budget"]["stops"][:12])}
            asks.append(Ask(f"{route}?{urlencode(query)}"))
        elif kind in ("nodes", "predict"):
            asks.append(Ask(f"{route}?limit=10&offset={draw.randrange(len(ids))}"))
        elif kind == "quick" or not info["data"]["task"].startswith("node"):
            asks.append(next(quick))
        elif kind == "edges":
            asks.append(Ask(f"{route}?{urlencode({'node': draw.choice(ids)})}"))
        else:
            asks.append(Ask(route, json.dumps(with_new_edge(*draw.sample(ids, 2)))))
    return asks


def crowd(_: int) -> None:
    """100,000 requests from 32 clients, or as many as fit the time. The last round's first are asked again alone."""
    with serving() as (port, process):
        asks = mixed_asks(port, 100_000)
        deadline = time.monotonic() + CROWD_SECONDS
        megabytes = []
        row("Requests", "Errors", "Memory, MB", "CPU, s")
        for start in range(0, len(asks), ROUND):
            answers = asyncio.run(fetched(port, asks[start : start + ROUND], 32))
            megabytes.append(process.memory_info().rss // 2**20)
            errors = sum(answer.status != 200 for answer in answers)
            row(start + ROUND, errors, megabytes[-1], round(sum(process.cpu_times()[:2])))
            if time.monotonic() > deadline:
                break
        alone = answered(port, asks[start : start + 1000], 1)
    unlike = sum(one.content != other.content for one, other in zip(alone, answers, strict=False))
    print(f"Unlike the answer to a request alone: {unlike} of {len(alone):,}")
    quarter = max(len(megabytes) // 4, 1)
    growth = median(megabytes[-quarter:]) / median(megabytes[quarter : 2 * quarter] or megabytes)
    at_most(f"Memory in the last quarter of {start + ROUND:,} requests, over that in the second", growth, 1.02)


# Users' files

MULES = "models/transfers-gnamrff"


def client_of(port: int) -> httpx.Client:
    return httpx.Client(base_url=f"http://127.0.0.1:{port}/api/v1/", trust_env=False, timeout=600)


def sent(port: int, request: httpx.Request, most_bytes: int | None = None) -> socket.socket:
    """Send a request, or the beginning of its body, and leave the connection open."""
    body = request.read()
    head = "".join(f"{name}: {value}\r\n" for name, value in request.headers.items())
    connection = socket.create_connection(("127.0.0.1", port))
    connection.sendall(f"{request.method} {request.url.path} HTTP/1.1\r\n{head}\r\n".encode() + body[:most_bytes])
    return connection


def endless_database(path: Path) -> bytes:
    """An SQLite file whose view never gives a row, and never ends."""
    counting = "WITH RECURSIVE c(x) AS (SELECT 1 UNION ALL SELECT x + 1 FROM c)"
    with closing(sqlite3.connect(path)) as connection:
        for table, rows in bank_tables(10, 1).items():
            columns = ", ".join(f'x AS "{column}"' for column in rows)
            connection.execute(f'CREATE VIEW "{table}" AS {counting} SELECT {columns} FROM c WHERE x < 0')
    return path.read_bytes()


def save_bank_model(folder: Path) -> None:
    with closing(sqlite3.connect(folder / "bank.sqlite")) as connection:
        for table, rows in bank_tables(200, 10).items():
            rows.to_sql(table, connection, index=False)
    graph = glassgraph.load_graph(folder / "bank.sqlite", table="loans", label="outcome")
    glassgraph.train(graph, "gnamrff", refits=2, refine_steps=0, progress=False).save(folder / "models/bank")


def siege(_: int) -> None:
    """What-ifs beside two snapshots that never end, and 256 requests that sent one byte of their body."""
    accounts = [f"AC{number:05}" for number in range(1, 22)]
    asks = [Ask(f"{MULES}/what-if", json.dumps(with_new_edge(node, "AC00100"))) for node in accounts]
    with tempfile.TemporaryDirectory() as home:
        save_bank_model(Path(home))
        files = {"files": ("endless.sqlite", endless_database(Path(home, "endless.sqlite")))}
        with serving(GLASSGRAPH_HOME=home) as (port, process), client_of(port) as client, ExitStack() as others:
            answered(port, asks, 1)
            alone = answered(port, asks, 1)
            for _ in range(2):
                others.enter_context(sent(port, client.build_request("POST", "models/bank/snapshot", files=files)))
            # Until both readers have started up, and are at their views.
            while [reader.nice() > process.nice() for reader in process.children()] != [True, True]:
                time.sleep(0.1)
            for _ in range(256):
                others.enter_context(sent(port, client.build_request("POST", f"{MULES}/what-if", json={"node": 1}), 1))
            time.sleep(1)
            beside = answered(port, asks, 1)
            others.close()
            time.sleep(1)
            at_most("Readers that run a second after their clients left", len(process.children()), 0)
    seconds = [median(answer.seconds for answer in answers) for answers in (beside, alone)]
    ratio("A what-if beside 2 endless snapshots and 256 stalled bodies", "alone", *seconds, slower=2, aim=1.2)


def large_snapshot(megabytes: int) -> dict[str, tuple[str, bytes]]:
    """A small zip file with the model's accounts, and its transfers repeated to this size."""
    accounts, transfers = transfer_tables()
    rows = transfers.to_csv(index=False, header=False).encode()
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("accounts.csv", accounts.to_csv(index=False))
        with archive.open("transfers.csv", "w") as file:
            file.write(transfers.head(0).to_csv(index=False).encode())
            for _ in range(math.ceil(megabytes * 2**20 / len(rows))):
                file.write(rows)
    return {"files": ("snapshot.zip", packed.getvalue())}


def snapshot(_: int) -> None:
    """The serving process's memory while it takes 400 MB of rows, which make a graph of the model's own size."""
    files = large_snapshot(400)
    with serving() as (port, process), client_of(port) as client, ThreadPoolExecutor(1) as thread:
        client.get(f"{MULES}/nodes").raise_for_status()
        before = peak = process.memory_info().rss
        answer = thread.submit(client.post, f"{MULES}/snapshot", files=files)
        while not answer.done():
            peak = max(peak, process.memory_info().rss)
            time.sleep(0.02)
    print(f"Status {answer.result().status_code}: {answer.result().text[:200]}")
    at_most("MB that the serving process grew by", (peak - before) / 2**20, 100)


def kills(_: int) -> None:
    """Kill the service at several points of a snapshot, and count the files that are left after the next start."""
    files = large_snapshot(20)
    with tempfile.TemporaryDirectory() as folder:
        variables = {"GLASSGRAPH_HOME": folder, "TMPDIR": folder}

        def strays() -> int:
            held = (path for path in Path(folder).rglob("*") if path.is_file() and path.stat().st_size)
            return sum(path.parent.name != ".snapshots" for path in held)

        left = 0
        for seconds in (0.3, 2, 5, 8, None):
            with serving(**variables) as (port, process), client_of(port) as client:
                if left:
                    at_most(f"Of {left} files that a kill left, those there after a restart", strays(), 0)
                if seconds is None:
                    return
                with sent(port, client.build_request("POST", f"{MULES}/snapshot", files=files)):
                    time.sleep(seconds)
                    process.kill()
            left = strays()


if __name__ == "__main__":
    run(__doc__, {part.__name__: part for part in (local, reasons, rest, stalls, crowd, siege, snapshot, kills)})
