"""One browser and one service for all tests of the pages."""

import os
import shutil
import sys
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from urllib.parse import urlsplit

import httpx
import numpy as np
import pandas as pd
import pytest
import torch
from playwright.sync_api import expect, sync_playwright

import glassgraph
from glassgraph.data.sets.bank import bank_tables
from glassgraph.graph.assembly import assemble
from tests import graphs
from tests.browser.services import running
from tests.contract.kinds import friends
from tests.methods.wrapped.models import GCN, sparse_graph

expect.set_options(timeout=30_000)


def two_way():
    """A directed graph with names. v0 and v1 have an edge each way, v0 has forty more, and two nodes share a name."""
    parts = graphs.parts()
    own = [(0, 1), (1, 0), *((0, other) for other in range(2, 42))]
    others = parts["edge_index"][:, (parts["edge_index"] != 0).all(0)]
    parts["edge_index"] = torch.cat([torch.tensor(own).T, others], dim=1)
    names = [*(f"Person {node}" for node in range(58)), "Twin", "Twin"]
    return assemble("two-way", **parts, directed=True, names=names)


def large_star():
    """Node v0 has 500 leaves. The graph is too large to be drawn whole, and its last nodes have no edge."""
    edges = torch.stack([torch.zeros(500, dtype=torch.long), torch.arange(1, 501)])
    return assemble("star", **graphs.parts(3010) | {"edge_index": edges}, directed=False)


def families(folder):
    """Tables with a count and a category, in which the label follows a node's own count and its neighbours' trade."""
    random = np.random.default_rng(0)
    children = random.integers(0, 5, 150)
    trades = random.choice(["baker", "smith", "weaver"], 150)
    partners = np.arange(150).reshape(-1, 2)[:, ::-1].ravel()
    label = np.where(children + 3 * (trades[partners] == "smith") > 3, "moves", "stays")
    nodes = pd.DataFrame({"id": range(150), "children": children, "trade": trades, "label": label})
    edges = pd.DataFrame({"source": range(0, 150, 2), "target": range(1, 150, 2)})
    nodes.to_csv(folder / "nodes.csv", index=False)
    edges.to_csv(folder / "edges.csv", index=False)
    return glassgraph.load_graph(folder)


def paired_parts():
    """The target is the product of the first two features."""
    parts = graphs.parts(300, 3)
    return parts | {"y": parts["x"][:, 0] * parts["x"][:, 1], "classes": ()}


def wrapped_models():
    """One module of the user's, under two rankers."""
    torch.manual_seed(0)
    module = GCN().eval()
    data = sparse_graph()
    return {
        f"gcn-{ranker}": glassgraph.wrap(module, data, ranker=ranker, arguments={})
        for ranker in ("deletion", "gnnexplainer")
    }


def served_models(scratch):
    awkward_features = replace(graphs.awkward(), features=("<b>bold</b>", "a/b?c", *"wxyz"))
    loans = glassgraph.load_graph(bank_tables(120, 10), table="loans", label="outcome")
    return wrapped_models() | {
        "families": graphs.additive(families(scratch), filter="hops", prune=0),
        "paired": graphs.additive(assemble("paired", **paired_parts(), directed=False), R=0, degree=False),
        "friends": graphs.additive(glassgraph.load_graph(*friends().before, items="links")),
        "lender": graphs.additive(loans),
        "awkward": graphs.quick(graphs.awkward()),
        "awkward-additive": graphs.additive(awkward_features),
        "broken": graphs.quick(graphs.communities(), epochs=1),
        "molecules": graphs.additive(graphs.molecules()),
        "star": graphs.quick(large_star(), epochs=3, selector_epochs=1),
        "two-way": graphs.quick(two_way(), layers=3),
        "wide": graphs.additive(assemble("wide", **graphs.parts(features=130), directed=False), prune=0),
    }


@pytest.fixture(scope="package")
def browser():
    names = (os.environ.get("CHROMIUM"), "chromium", "chromium-browser", "google-chrome")
    path = next(filter(None, (shutil.which(name) for name in names if name)), None)
    # No other host can be reached. Blocking requests one by one would turn off the browser's cache.
    arguments = ["--disable-quic", "--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=arguments)


@pytest.fixture(scope="package")
def served_folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("served")
    for name, model in served_models(tmp_path_factory.mktemp("families")).items():
        model.save(folder / name)
    next((folder / "broken").glob("weights-*")).write_bytes(b"")
    return folder


@pytest.fixture(scope="package")
def site(served_folder):
    """The shipped models and a few awkward ones, as `glassgraph serve` serves them."""
    command = ["glassgraph", "serve", "--port", "0", "--checkpoints", str(served_folder), "--with-shipped"]
    variables = {
        "GLASSGRAPH_ALLOWED_CLASSES": f"{GCN.__module__}:GCN",
        "PYTHONPATH": os.pathsep.join([str(Path(__file__).parents[2]), *sys.path]),
    }
    with running(command, served_folder / "log", **variables) as url:
        yield url


@pytest.fixture
def api(site):
    """Calls a model's route: GET with the keywords as its query, or POST with `body`."""
    with httpx.Client(base_url=f"{site}/api/v1/models/", trust_env=False, timeout=60) as client:

        def call(path, body=None, **query):
            response = client.get(path, params=query) if body is None else client.post(path, json=body)
            return response.raise_for_status().json()

        yield call


@contextmanager
def watched_page(browser):
    """Yields a page, and the list of its console errors and its requests to other hosts."""
    context = browser.new_context(viewport={"width": 1280, "height": 720})
    context.grant_permissions(["clipboard-read", "clipboard-write"])
    page = context.new_page()
    faults = []

    def note_other_hosts(request):
        address = urlsplit(request.url)
        if address.scheme.startswith("http") and address.hostname != "127.0.0.1":
            faults.append(request.url)

    page.on("request", note_other_hosts)
    page.on("console", lambda message: faults.append(message.text) if message.type == "error" else None)
    page.on("pageerror", lambda error: faults.append(str(error)))
    yield page, faults
    context.close()


@pytest.fixture
def page(browser):
    """A new page, which fails its test on a console error or on a request to another host."""
    with watched_page(browser) as (page, faults):
        yield page
    assert faults == []


@pytest.fixture(scope="package")
def _loaded_app(browser, site):
    with watched_page(browser) as (page, faults):
        page.goto(f"{site}/?page=classes&model=awkward")
        page.wait_for_selector("main")
        yield page, faults


@pytest.fixture
def tab(_loaded_app):
    """As `page`, but the app is loaded once for all tests, which saves a second each. Move about with `visit`."""
    page, faults = _loaded_app
    faults.clear()
    yield page
    assert faults == []
