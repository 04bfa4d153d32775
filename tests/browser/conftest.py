import os
import shutil
from dataclasses import replace
from urllib.parse import urlsplit

import httpx
import pytest
from playwright.sync_api import expect, sync_playwright

from tests import graphs
from tests.browser.services import running

expect.set_options(timeout=30_000)


@pytest.fixture(scope="package")
def browser():
    names = (os.environ.get("CHROMIUM"), "chromium", "chromium-browser", "google-chrome")
    path = next(filter(None, (shutil.which(name) for name in names if name)), None)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=["--disable-quic"])


@pytest.fixture(scope="package")
def site(tmp_path_factory):
    """The shipped models and a few awkward ones, as `glassgraph serve` serves them."""
    folder = tmp_path_factory.mktemp("served")
    for name, graph in {"awkward": graphs.awkward(), "star": graphs.star(), "broken": graphs.communities()}.items():
        graphs.quick(graph).save(folder / name)
    graphs.additive(graphs.molecules()).save(folder / "molecules")
    names = ["<b>bold</b>", "a/b?c", *"wxyz"]
    graphs.additive(replace(graphs.awkward(), features=tuple(names))).save(folder / "awkward-additive")
    next((folder / "broken").glob("weights-*")).write_bytes(b"")
    command = ["glassgraph", "serve", "--port", "0", "--checkpoints", str(folder), "--with-shipped"]
    with running(command, folder / "log") as url:
        yield url


@pytest.fixture
def api(site):
    with httpx.Client(base_url=f"{site}/api/v1/models/", trust_env=False, timeout=60) as client:
        yield lambda path, **query: client.get(path, params=query).raise_for_status().json()


@pytest.fixture
def page(browser):
    """Fails its test on a console error, or on a request to another host, which is blocked."""
    context = browser.new_context(viewport={"width": 1280, "height": 720})
    context.grant_permissions(["clipboard-read", "clipboard-write"])
    page, faults = context.new_page(), []

    def block(route):
        faults.append(route.request.url)
        route.abort()

    context.route(lambda url: urlsplit(url).hostname != "127.0.0.1", block)
    page.on("console", lambda message: faults.append(message.text) if message.type == "error" else None)
    page.on("pageerror", lambda error: faults.append(str(error)))
    yield page
    context.close()
    assert faults == []
