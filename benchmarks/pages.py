"""The pages in Chromium, on loopback: the time from a step of the budget slider to its picture.

The peer is a Dash app whose slider only writes a label. To measure another version of glassgraph in the same run,
give its checkout in GLASSGRAPH_BASELINE. Each version serves the models that it ships.
"""

import os
import re
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from playwright.sync_api import Page, sync_playwright
from report import row, run

MODELS = (
    "ba-shapes-mapselect-g",
    "cora-mapselect-l",
    "transfers-mapselect-l",
    "planted-shapes-gnamrff",
    "payments-gnamrff",
)
STEPS = 18
# A page is at rest when it has had no request under way for this long.
REST_MILLISECONDS = 600
COUNT_REQUESTS = """{
    const plainFetch = window.fetch;
    window.underWay = 0;
    window.fetch = (...request) => {
        underWay++;
        return plainFetch(...request).finally(() => { underWay--; window.lastAnswer = performance.now(); });
    };
}"""
LABEL_ONLY = """
import socket, uvicorn
from a2wsgi import WSGIMiddleware
from dash import Dash, Input, Output, dcc, html
app = Dash()
app.layout = [dcc.Slider(0, 100, 1, value=10, id="slider", updatemode="drag", marks=None), html.Div(id="echo")]
app.callback(Output("echo", "children"), Input("slider", "value"))(lambda value: str(value))
listener = socket.create_server(("127.0.0.1", 0))
listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
print(f"http://127.0.0.1:{listener.getsockname()[1]}", flush=True)
uvicorn.Server(uvicorn.Config(WSGIMiddleware(app.server), log_level="warning")).run([listener])
"""
# From the key press to the frame after the picture or the label changed. An urgent task runs right after a frame;
# a message or a timer would also wait for what the page does next.
WATCH_STEP = """() => void (window.stepTime = new Promise(resolve => {
    const element = document.querySelector("#graph, #echo");
    const state = () => element.dataset.budget ?? element.textContent;
    const before = state();
    let start;
    addEventListener("keydown", () => (start = performance.now()), {capture: true, once: true});
    const observer = new MutationObserver(() => {
        if (state() === before) return;
        observer.disconnect();
        const stop = () => resolve(performance.now() - start);
        requestAnimationFrame(() => scheduler.postTask(stop, {priority: "user-blocking"}));
    });
    observer.observe(element, {attributes: true, childList: true, characterData: true, subtree: true});
    document.querySelector("[type=range], [role=slider]").focus();
}))"""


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
        log = Path(home, "log")
        with log.open("w") as output:
            process = subprocess.Popen([sys.executable, *arguments], env=variables, stdout=output, stderr=output)
        try:
            while not (address := re.search(r"http://[\d.]+:\d+", log.read_text())):
                if process.poll() is not None:
                    raise RuntimeError(log.read_text())
                time.sleep(0.2)
            yield address[0]
        finally:
            process.terminate()
            process.wait()


def step(page: Page, turn: int) -> float:
    """Move the slider by one stop, three times up and then three times down, and return the milliseconds."""
    page.bring_to_front()
    page.evaluate(WATCH_STEP)
    page.keyboard.press("ArrowLeft" if turn // 3 % 2 else "ArrowRight")
    milliseconds: float = page.evaluate("stepTime")
    # What a page does after its picture must not slow the next page's step.
    page.wait_for_function(f"!underWay && performance.now() - lastAnswer > {REST_MILLISECONDS}", polling=100)
    return milliseconds


def slider(_seeds: int) -> None:
    """The apps take turns, so that a busy machine slows them alike."""
    with ExitStack() as stack:
        command = ("-m", "glassgraph_server", "serve", "--port", "0")
        urls = {title: stack.enter_context(serving(root, *command)) for title, root in checkouts().items()}
        plain_url = stack.enter_context(serving(Path(__file__).parents[1], "-c", LABEL_ONLY))
        browser = stack.enter_context(sync_playwright()).chromium.launch(executable_path=shutil.which("chromium"))
        pages = {title: browser.new_page(viewport={"width": 1280, "height": 720}) for title in (*urls, "A label alone")}
        for page in pages.values():
            page.add_init_script(COUNT_REQUESTS)
        pages["A label alone"].goto(plain_url)
        pages["A label alone"].wait_for_selector("#echo:not(:empty)")

        row("Median milliseconds from key to paint", *pages, "Ratio")
        for model in MODELS:
            for title, url in urls.items():
                pages[title].goto(f"{url}/?model={model}")
                pages[title].wait_for_selector("#curve-legend .tag", timeout=120_000)
            turns = [[step(page, turn) for page in pages.values()] for turn in range(STEPS)]
            medians = [median(times) for times in zip(*turns, strict=True)]
            row(model, *(f"{one:.0f}" for one in medians), f"{medians[0] / medians[-1]:.1f}")


if __name__ == "__main__":
    run(__doc__, {"slider": slider})
