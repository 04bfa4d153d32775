"""Use each library that the image's services need, so that one which lost too much is found. It runs in the image.

Its argument is a folder that holds openpyxl.
"""

import re
import sqlite3
import sys
import tempfile
import time
from contextlib import chdir, closing
from pathlib import Path
from typing import Any

import duckdb
import httpx
import pandas as pd
from torch_geometric.datasets import KarateClub
from torch_geometric.nn import GCN

import glassgraph
from glassgraph_server.cli import app

API = httpx.Client(base_url="http://localhost:8000/api/v1", timeout=300)
PAGES = httpx.Client(base_url="http://localhost:8050", timeout=300)


def answer(response: httpx.Response) -> Any:
    """Return the JSON of a response that must have succeeded."""
    assert response.is_success, f"{response.url}: {response.text}"
    return response.json()


def example(kind: str) -> list[Path]:
    """Write the example of this kind, and return its files."""
    app(["example", kind, "--kind", kind], standalone_mode=False)
    return sorted(Path(kind).iterdir())


def read(files: list[Path], **options: str) -> str:
    """Upload files, check that the service can read them, and return the upload's id."""
    upload: str = answer(API.post("uploads", files=[("files", (file.name, file.read_bytes())) for file in files]))["id"]
    answer(API.put(f"uploads/{upload}/options", json=options))
    preview = answer(API.post(f"uploads/{upload}/preview"))
    assert preview["inspection"], preview["problem"]
    print("Read", *(file.name for file in files))
    return upload


def train(upload: str, method: str, name: str, **item: str) -> None:
    """Train a model as a job, and explain one item."""
    job = answer(API.post("jobs", json={"upload": upload, "method": method, "name": name}))
    while job["status"] in ("queued", "running"):
        time.sleep(1)
        job = answer(API.get(f"jobs/{job['id']}"))
    assert job["status"] == "done", job
    assert answer(API.get(f"models/{name}/explanation", params=item))["prediction"]
    assert "<svg" in API.get(f"models/{name}/explanation.svg", params=item).text
    print(f"Trained and explained {name}")


def try_tables() -> None:
    """Train both methods, one from CSV, and one from Parquet and Excel."""
    edges, nodes = example("shops")
    train(read([nodes, edges]), "gnamrff", "shops-gnamrff", node="S022")
    pd.read_csv(edges).to_parquet(edges.with_suffix(".parquet"))
    pd.read_csv(nodes).to_excel(nodes.with_suffix(".xlsx"), index=False)
    upload = read([nodes.with_suffix(".xlsx"), edges.with_suffix(".parquet")])
    train(upload, "mapselect-l", "shops-mapselect-l", node="S022")


def try_databases() -> None:
    """Read the same tables from SQLite and from DuckDB."""
    with closing(sqlite3.connect("bank.sqlite")) as sqlite, duckdb.connect("bank.duckdb") as duck:
        for file in example("database"):
            pd.read_csv(file).to_sql(file.stem, sqlite, index=False)
            duck.read_csv(str(file)).create(file.stem)
    for name in ("bank.sqlite", "bank.duckdb"):
        read([Path(name)], table="loans", label="outcome")


def try_wrapped() -> None:
    """Save, load and explain a model of PyTorch Geometric."""
    glassgraph.wrap(GCN(34, 16, num_layers=2, out_channels=4), KarateClub()[0]).save("karate")
    assert glassgraph.load("karate", allowed_classes=[f"{GCN.__module__}:GCN"]).explain(0).prediction
    print("Loaded and explained a wrapped model")


def try_pages() -> None:
    """Fetch the scripts and styles that a browser is sent to, and the page of a new model."""
    assets = re.findall(r'(?:src|href)="([^"]+)"', PAGES.get("/").raise_for_status().text)
    assert any("cytoscape" in asset for asset in assets), assets
    for asset in [*assets, "/_dash-component-suites/plotly/package_data/plotly.min.js"]:
        PAGES.get(asset).raise_for_status()
    address = {"id": "address", "property": "data", "value": {"query": "?model=shops-gnamrff", "visit": 1}}
    call = {"output": "page.children", "outputs": {"id": "page", "property": "children"}, "inputs": [address]}
    page = PAGES.post("/_dash-update-component", json=call).raise_for_status().text
    assert "shops-mapselect-l" in page, "The page lists the models that the API has."
    print(f"Loaded a page, and its {len(assets)} files")


if __name__ == "__main__":
    sys.path.append(sys.argv[1])
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        try_tables()
        try_pages()
        train(read(example("molecules")), "gnamrff", "molecules", graph="M001")
        try_databases()
        try_wrapped()
