"""The pages in Chromium, on loopback: the time from a step of the budget slider to its picture.

The peer is a Dash app whose slider only writes a label. To measure another version of glassgraph in the same run,
give its checkout in GLASSGRAPH_BASELINE. Each version serves the models that it ships.
"""

import os
import re
import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from playwright.sync_api import Page, sync_playwright
from report import row, run

MODELS = ("ba-shapes-mapselect-g", "cora-mapselect-l", "transfers-mapselect-l", "planted-shapes-gnamrff")
STEPS = 24
# Long enough for the panels that wait for the slider to rest.
REST_MILLISECONDS = 900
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
# From the key press to the frame after the picture or the label changed. A message arrives right after a frame;
# a timer would also wait for what the page does next.
STEP = """key => new Promise(resolve => {
    const element = document.querySelector("#graph, #label");
    const state = () => element.dataset.budget ?? element.textContent;
    const before = state();
    const start = performance.now();
    const observer = new MutationObserver(() => {
        if (state() === before) return;
        observer.disconnect();
        const {port1, port2} = new MessageChannel();
        port1.onmessage = () => resolve(performance.now() - start);
        requestAnimationFrame(() => port2.postMessage(0));
    });
    observer.observe(element, {attributes: true, childList: true, characterData: true, subtree: true});
    document.querySelector("[role=slider]").dispatchEvent(new KeyboardEvent("keydown", {key, bubbles: true}));
})"""


def checkouts() -> dict[str, Path]:
    """Return the root of each version to measure, by its title."""
    roots = {"This version": Path(__file__).parents[1]}
    if "GLASSGRAPH_BASELINE" in os.environ:
        roots["Baseline"] = Path(os.environ["GLASSGRAPH_BASELINE"])
    return roots


@contextmanager
def serving(root: Path, *arguments: str) -> Iterator[str]:
    """Run Python on a checkout's packages, and yield the first address that it prints."""
    packages = os.pathsep.join(str(root / name) for name in ("models", "backend", "frontend", "checkpoints"))
    with TemporaryDirectory() as home:
        variables = os.environ | {"PYTHONPATH": packages, "GLASSGRAPH_HOME": home, "PYTHONUNBUFFERED": "1"}
        command = [sys.executable, *arguments]
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL, "text": True}
        with subprocess.Popen(command, env=variables, **options) as process:
            try:
                addresses = (re.search(r"http://[\d.]+:\d+", line) for line in process.stdout)
                yield next(filter(None, addresses))[0]
            finally:
                process.terminate()


def step(page: Page, turn: int) -> float:
    """Move the slider by one stop, three times up and then three times down, and return the milliseconds."""
    page.bring_to_front()
    milliseconds: float = page.evaluate(STEP, "ArrowLeft" if turn // 3 % 2 else "ArrowRight")
    page.wait_for_timeout(REST_MILLISECONDS)
    return milliseconds


def slider(_seeds: int) -> None:
    """The apps take turns, so that a busy machine slows them alike."""
    with ExitStack() as stack:
        command = ("-m", "glassgraph_server", "serve", "--port", "0")
        urls = {title: stack.enter_context(serving(root, *command)) for title, root in checkouts().items()}
        plain_url = stack.enter_context(serving(Path(__file__).parents[1], "-c", LABEL_ONLY))
        browser = stack.enter_context(sync_playwright()).chromium.launch(executable_path=shutil.which("chromium"))
        pages = {title: browser.new_page(viewport={"width": 1280, "height": 720}) for title in (*urls, "A label alone")}
        pages["A label alone"].goto(plain_url)
        pages["A label alone"].wait_for_selector("#label:not(:empty)")

        row("Median milliseconds from key to paint", *pages)
        for model in MODELS:
            for title, url in urls.items():
                pages[title].goto(f"{url}/?model={model}")
                pages[title].wait_for_selector("#curve-legend .tag", timeout=120_000)
            turns = [[step(page, turn) for page in pages.values()] for turn in range(STEPS)]
            row(model, *(f"{median(times):.0f}" for times in zip(*turns, strict=True)))


if __name__ == "__main__":
    run(__doc__, {"slider": slider})
