"""Users' files are read apart from the service, under limits, and nothing of them is left behind."""

import asyncio
import io
import os
import shutil
import sqlite3
import tempfile
import zipfile
from contextlib import closing, suppress
from pathlib import Path

import httpx
import psutil
import pytest
from fastapi.testclient import TestClient

import glassgraph
from glassgraph.errors import ConflictError
from glassgraph.runtime.atomic import scratch
from glassgraph.storage import folders
from glassgraph_server import reading
from glassgraph_server.app import create_app
from glassgraph_server.settings import Settings
from tests.server.loops import run_apart

RELEASED = Path(__file__).parents[1] / "compatibility/f70baca"
TABLES = sorted(RELEASED.glob("service/.uploads/*/*/*.csv"))


@pytest.fixture
def home(tmp_path, monkeypatch):
    """A service's folder with the model `trained`, which is on a snapshot, and the database's model `keys`."""
    (tmp_path / "temporary").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "temporary"))
    shutil.copytree(RELEASED / "service", tmp_path / "models")
    shutil.copytree(RELEASED / "checkpoints/local-keys", tmp_path / "models/keys")
    return tmp_path / "models"


def service(home, **settings):
    app = create_app(Settings(checkpoints=home, device="cpu", **settings))
    return TestClient(app, base_url="http://testserver/api/v1")


def contents(home):
    return {path for path in home.parent.rglob("*") if path.is_file() and path.stat().st_size}


@pytest.fixture(scope="module")
def endless(tmp_path_factory):
    """A snapshot for `keys`, whose tables are views that never give a row."""
    path = tmp_path_factory.mktemp("endless") / "endless.sqlite"
    counting = "WITH RECURSIVE c(x) AS (SELECT 1 UNION ALL SELECT x + 1 FROM c)"
    with closing(sqlite3.connect(path)) as connection:
        for table in glassgraph.load(RELEASED / "checkpoints/local-keys").graph.reading.database.tables:
            columns = ", ".join(f'x AS "{column.name}"' for column in table.columns)
            connection.execute(f'CREATE VIEW "{table.name}" AS {counting} SELECT {columns} FROM c WHERE x < 0')
    return {"files": ("endless.sqlite", path.read_bytes())}


@pytest.mark.parametrize(
    ("limit", "cause"),
    [({"max_preview_mb": 1}, "over 1 MB of memory"), ({"max_preview_seconds": 0.05}, "over 0.05 seconds")],
)
def test_every_way_in_keeps_the_limits_and_ends_its_worker(home, endless, monkeypatch, limit, cause):
    # Readers of its own, so that the one which other tests share need not start again.
    monkeypatch.setattr(reading, "_idle", [])
    client = service(home, **limit)
    upload = client.post("uploads", files=endless).json()["id"]
    before = contents(home), set(psutil.Process().children())
    assert cause in client.post(f"uploads/{upload}/preview").json()["problem"]
    for refused in (
        client.post("models/keys/snapshot", files=endless),
        client.put("models/keys/snapshot", json={"upload": upload}),
        client.put("models/copy/archive", content=client.get("models/keys/archive").content),
    ):
        assert (refused.status_code, cause in refused.json()["detail"]) == (422, True)
    assert contents(home) == before[0]
    assert set(psutil.Process().children()) <= before[1]


def test_endless_snapshots_and_stalled_bodies_hold_up_nobody_and_go_with_their_clients(home, endless, monkeypatch):
    monkeypatch.setattr(reading, "_idle", [])
    app = service(home, max_requests=8).app
    before = contents(home), set(psutil.Process().children())
    leave = asyncio.Event()

    async def leaving(request, stalls=False):
        """Send a request, or its first byte, and give the status. The client leaves at `leave`."""
        body = request.read()
        pieces = [{"type": "http.request", "body": body[:1] if stalls else body, "more_body": stalls}]
        sent = []

        async def receive():
            if not pieces and not leave.is_set():
                await leave.wait()
            return pieces.pop() if pieces else {"type": "http.disconnect"}

        async def send(message):
            sent.append(message)

        headers = [(name.lower(), value) for name, value in request.headers.raw]
        scope = {"type": "http", "method": "POST", "path": request.url.path, "query_string": b"", "headers": headers}
        await app(scope, receive, send)
        return sent[0]["status"]

    async def scenario():
        async with httpx.AsyncClient(transport=httpx.ASGITransport(app), base_url="http://localhost/api/v1") as client:
            node = (await client.get("models/trained/nodes")).json()["nodes"][0]["id"]
            what_if = {"node": node, "set_values": [{"node": node, "column": "age", "value": 3}]}
            snapshots = [leaving(client.build_request("POST", "models/keys/snapshot", files=endless)) for _ in range(2)]
            stalled = [
                leaving(client.build_request("POST", "models/trained/what-if", json=what_if), True) for _ in range(6)
            ]
            others = asyncio.gather(*snapshots, *stalled)
            await asyncio.sleep(1)
            answer = await client.post("models/trained/what-if", json=what_if)
            leave.set()
            return answer, await others

    answer, statuses = run_apart(asyncio.wait_for(scenario(), 120))
    assert answer.status_code == 200, answer.text
    assert (statuses[:2], statuses.count(408)) == ([499, 499], 1)
    assert app.state.reading_lane.requests == 0
    assert contents(home) == before[0]
    assert set(psutil.Process().children()) <= before[1]


def test_an_archive_holds_the_snapshot_also_when_it_is_unpacked_by_hand(home, tmp_path):
    client = service(home)
    before = client.get("models/trained/nodes")
    assert before.headers["glassgraph-data-fingerprint"] != client.get("models/trained").json()["data"]["fingerprint"]
    archive = client.get("models/trained/archive").content
    client.delete("models/trained").raise_for_status()
    assert not list(home.glob(".snapshots/*"))
    client.put("models/trained/archive", content=archive).raise_for_status()
    zipfile.ZipFile(io.BytesIO(archive)).extractall(tmp_path / "by-hand")
    for other in (client, service(tmp_path / "by-hand")):
        after = other.get("models/trained/nodes")
        assert after.json() == before.json()
        assert after.headers["glassgraph-data-fingerprint"] == before.headers["glassgraph-data-fingerprint"]


@pytest.mark.parametrize("imported_again", [False, True])
def test_a_model_that_is_deleted_while_its_snapshot_is_read_keeps_nothing(home, imported_again):
    client = service(home)
    client.delete("models/trained/snapshot")
    archive = client.get("models/trained/archive").content

    class Interrupted:
        def run(self, work):
            work()
            client.delete("models/trained").raise_for_status()
            if imported_again:
                client.put("models/trained/archive", content=archive).raise_for_status()

    with pytest.raises(ConflictError, match="Nothing was kept"):
        service(home).app.state.store.take_snapshot("trained", TABLES, Interrupted())
    assert not list(home.glob(".snapshots/*"))


def test_a_restart_clears_what_a_kill_left_and_spares_live_work(home):
    expected = contents(home)
    (upload,) = home.glob(".uploads/*")
    (job,) = home.glob(".jobs/*/record.json")
    temporary = home.parent / "temporary"
    for stray in (
        temporary / ".glassgraph-scratch-1/accounts.csv",
        home / ".glassgraph-scratch-2/archive.zip",
        home / ".import-3/archive.zip",
        home / ".snapshots/.glassgraph-scratch-4/keys.safetensors",
        home / ".snapshots/5.partial",
        home / ".snapshots/deleted.safetensors",
        home / ".uploads/0123456789ab/0/accounts.csv",
        upload / "7/added.csv",
        job.parent / "temporary/unpacked.csv",
        job.parent / "model/graph-0123456789abcdef.safetensors",
    ):
        stray.parent.mkdir(parents=True, exist_ok=True)
        stray.write_text("data")
    with scratch(temporary) as live:
        (live / "accounts.csv").write_text("data")
        service(home)
        assert contents(home) == expected | {live / "accounts.csv"}


class Killed(BaseException):
    pass


@pytest.mark.parametrize("step", range(5))
@pytest.mark.parametrize("work", ["publish", "delete"])
def test_a_model_that_comes_or_goes_during_a_kill_is_whole_or_gone(home, monkeypatch, work, step):
    calls = iter(range(99))
    with scratch(home) as staging, monkeypatch.context() as patch, suppress(Killed):
        shutil.copytree(home / "trained", staging / "new")
        shutil.copy(home / ".snapshots/trained.safetensors", staging / "snapshot")

        def dying(real):
            def call(*arguments, **options):
                if next(calls) == step:
                    raise Killed
                return real(*arguments, **options)

            return call

        patch.setattr(os, "replace", dying(os.replace))
        patch.setattr(os, "unlink", dying(os.unlink))
        if work == "publish":
            folders.publish(staging / "new", home / "new", {staging / "snapshot": home / ".snapshots/new.safetensors"})
        else:
            folders.delete(home / "trained")
    name = "new" if work == "publish" else "trained"
    answer = service(home).get(f"models/{name}/snapshot")
    files = [*home.glob(f"{name}/*.safetensors"), *home.glob(f".snapshots/{name}.*")]
    assert (answer.status_code, len(files)) in ((200, 3), (404, 0))
