"""The running service, on loopback: throughput, the slider, and many clients at once."""

import asyncio
import itertools
import os
import random
import re
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from statistics import median
from urllib.parse import urlencode

import httpx
import psutil
import report
from playwright.sync_api import Page, sync_playwright
from report import ratio, row, run

LABEL_ONLY = """
import socket, uvicorn
from a2wsgi import WSGIMiddleware
from dash import Dash, Input, Output, dcc, html
app = Dash()
app.layout = [dcc.Slider(0, 100, 1, value=10, id="slider", updatemode="drag", marks=None), html.Div(id="label")]
app.callback(Output("label", "children"), Input("slider", "value"))(lambda value: str(value))
listener = socket.create_server(("127.0.0.1", 0))
listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
print(f"http://127.0.0.1:{listener.getsockname()[1]}", flush=True)
uvicorn.Server(uvicorn.Config(WSGIMiddleware(app.server), log_level="warning")).run([listener])
"""
# From the key press to the frame after the watched element changed. A message arrives right after a frame;
# a timer would also wait for what the page does next.
STEP = """([watched, key]) => new Promise(resolve => {
    const element = document.querySelector(watched), state = () => element.dataset.budget ?? element.textContent;
    const before = state(), start = performance.now();
    const observer = new MutationObserver(() => {
        if (state() === before) return;
        observer.disconnect();
        const {port1, port2} = new MessageChannel();
        port1.onmessage = () => resolve((performance.now() - start) / 1000);
        requestAnimationFrame(() => port2.postMessage(0));
    });
    observer.observe(element, {attributes: true, childList: true, characterData: true, subtree: true});
    document.querySelector("[role=slider]").dispatchEvent(new KeyboardEvent("keydown", {key, bubbles: true}));
})"""


@contextmanager
def serving(*arguments: str) -> Iterator[tuple[str, psutil.Process]]:
    with tempfile.TemporaryDirectory() as folder, Path(folder, "log").open("w") as log:
        process = subprocess.Popen(
            [sys.executable, *arguments], stdout=log, stderr=log, env=os.environ | {"GLASSGRAPH_HOME": folder}
        )
        try:
            while not (printed := re.search(r"http://127\.0\.0\.1:\d+", Path(log.name).read_text())):
                if process.poll() is not None:
                    sys.exit(Path(log.name).read_text())
                time.sleep(0.1)
            yield printed[0], psutil.Process(process.pid)
        finally:
            process.terminate()
            process.wait()


def product() -> tuple[str, ...]:
    return "-m", "glassgraph_server", "serve", "--port", "0", "--device", report.DEVICE


async def fetched(url: str, paths: Sequence[str], connections: int) -> list[tuple[int, bytes]]:
    """Over kept-alive connections, with as little work as a client can do."""
    answers: list[tuple[int, bytes]] = [(0, b"")] * len(paths)
    waiting = iter(enumerate(paths))

    async def client() -> None:
        reader, writer = await asyncio.open_connection("127.0.0.1", int(url.rpartition(":")[2]))
        for k, path in waiting:
            writer.write(f"GET /api/v1/{path} HTTP/1.1\r\nHost: 127.0.0.1\r\n\r\n".encode())
            head = await reader.readuntil(b"\r\n\r\n")
            answers[k] = int(head[9:12]), await reader.readexactly(int(re.search(rb"content-length: (\d+)", head)[1]))
        writer.close()

    await asyncio.gather(*(client() for _ in range(connections)))
    return answers


def rest(_: int) -> None:
    """Seconds per request, so a fifth of the throughput is 5 times the time. No two requests are the same."""
    with serving(*product()) as (url, _):
        asked = (
            f"models/cora-mapselect-l/explanation?node={node}&budget={budget}"
            for budget in (2, 3, 1, 4, 2)
            for node in range(2708)
        )
        times = []
        for _ in range(6):
            for paths in (list(itertools.islice(asked, 2000)), ["health/live"] * 4000):
                start = time.perf_counter()
                statuses = {status for status, _ in asyncio.run(fetched(url, paths, 16))}
                times.append((time.perf_counter() - start) / len(paths))
                if statuses != {200}:
                    raise FileNotFoundError(f"the service answered {statuses}; is Cora there?")
        ratio(
            "REST explanation, 16 connections",
            "/health/live",
            median(times[2::2]),
            median(times[3::2]),
            slower=5,
            aim=2,
        )


def slider(_: int) -> None:
    def step(page: Page, watched: str, turn: int) -> float:
        page.bring_to_front()
        seconds = page.evaluate(STEP, [watched, ("ArrowRight", "ArrowLeft")[turn // 3 % 2]])
        page.wait_for_timeout(700)
        return seconds

    with serving(*product()) as (url, _), serving("-c", LABEL_ONLY) as (plain, _), sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        own, peer = (browser.new_page(viewport={"width": 1280, "height": 720}) for _ in range(2))
        peer.goto(plain)
        peer.wait_for_selector("#label:not(:empty)")
        for model in ("ba-shapes-mapselect-g", "cora-mapselect-l"):
            own.goto(f"{url}/?model={model}")
            own.wait_for_selector("#curve-legend .tag", timeout=120_000)
            times = [(step(own, "#graph", turn), step(peer, "#label", turn)) for turn in range(18)]
            ratio(
                f"Slider step to paint, {model}",
                "a label alone",
                *map(median, zip(*times, strict=True)),
                slower=3,
                aim=1.5,
            )


def crowd(_: int) -> None:
    """20,000 requests from 32 clients, drawn from 4,000 different ones whose answers were first taken one by one."""
    with (
        serving(*product()) as (url, process),
        httpx.Client(base_url=f"{url}/api/v1/", trust_env=False, timeout=120) as client,
    ):
        draw, choices = random.Random(0), []
        for model in (one["name"] for one in client.get("models").json()["models"] if one["status"] == "ready"):
            info, rows = (client.get(f"models/{model}{path}").json() for path in ("", "/nodes?limit=2000"))
            unit = "graph" if info["data"]["graphs"] else "node"
            choices.append((model, unit, [one["id"] for one in rows["nodes"]], info["budget"]["stops"][:12]))

        def request() -> str:
            model, unit, ids, stops = draw.choice(choices)
            route = "fidelity" if draw.random() < 0.02 else "explanation"
            return f"models/{model}/{route}?" + urlencode({unit: draw.choice(ids), "budget": draw.choice(stops)})

        different = [request() for _ in range(4000)]
        serial = dict(zip(different, asyncio.run(fetched(url, different, 1)), strict=True))
        row("Requests", "Errors", "Unlike the serial answer", "Memory, MB")
        for part in range(1, 6):
            paths = draw.choices(different, k=4000)
            answers = asyncio.run(fetched(url, paths, 32))
            unlike = sum(answer != serial[path] for path, answer in zip(paths, answers, strict=True))
            row(4000 * part, sum(status != 200 for status, _ in answers), unlike, process.memory_info().rss // 2**20)
        print(f"{len(choices)} models")


if __name__ == "__main__":
    run(__doc__, {part.__name__: part for part in (rest, slider, crowd)})
