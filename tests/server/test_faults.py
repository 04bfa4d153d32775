"""Real processes that are killed, a disk that is full, and several workers."""

import json
import os
import signal
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import httpx
import psutil
import pytest

import glassgraph
from glassgraph.data.sets import catalogue
from glassgraph.errors import DataMissingError
from glassgraph.storage.checkpoint import models_in
from tests.browser.services import running
from tests.data.files.clean import tables
from tests.graphs import QUICK, communities, quick

# In a fork for each step, so that torch is imported once. A save is killed at its first, second, ... fsync or rename.
KILLED_SAVES = """
import os, signal, sys, glassgraph
old, new = (glassgraph.load(f"{sys.argv[1]}/{name}", device="cpu") for name in ("old", "new"))
for step in range(6):
    old.save(f"{sys.argv[1]}/over/{step}")
    for folder in (f"{sys.argv[1]}/over/{step}", f"{sys.argv[1]}/fresh/{step}"):
        if os.fork() == 0:
            calls = iter(range(99))
            for name in ("fsync", "replace"):
                def dying(*arguments, real=getattr(os, name)):
                    if next(calls) == step:
                        os.kill(os.getpid(), signal.SIGKILL)
                    return real(*arguments)
                setattr(os, name, dying)
            new.save(folder)
            os._exit(0)
        assert os.wait()[1] == signal.SIGKILL
"""


def eventually(condition):
    deadline = time.monotonic() + 120
    while not (value := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return value


def client_of(url):
    return httpx.Client(base_url=f"{url}/api/v1/", trust_env=False, timeout=120, headers={"Connection": "close"})


def listening(url):
    port = int(url.rpartition(":")[2])
    return next(
        one for one in psutil.Process().children() if any(c.laddr.port == port for c in one.net_connections("tcp"))
    )


def test_a_save_that_is_killed_at_any_step_leaves_the_old_model_and_lists_nothing_partial(tmp_path):
    old, new = quick(communities()), quick(communities(features=3), seed=1)
    old.save(tmp_path / "old")
    new.save(tmp_path / "new")
    subprocess.run([sys.executable, "-c", KILLED_SAVES, tmp_path], check=True)
    assert models_in(tmp_path / "fresh") == {}
    for folder in (tmp_path / "over").iterdir():
        assert glassgraph.load(folder).info.fingerprint == old.info.fingerprint
        new.save(folder)
        assert len([path for path in folder.iterdir() if path.name != ".lock"]) == 3


def test_a_full_disk_and_a_kill_during_an_upload_lose_nothing(tmp_path):
    """A limit on a file's size stands in for the disk: writes past it fail in the same place."""
    quick(communities()).save(tmp_path / "models/mine")
    command = ["glassgraph", "serve", "--no-ui", "--port", "0", "--checkpoints", str(tmp_path / "models")]
    with running(command, tmp_path / "log") as url, client_of(url) as client:
        files = [("files", (name, text)) for name, text in zip(("nodes.csv", "edges.csv"), tables(), strict=True)]
        kept, service = client.post("uploads", files=files).json()["id"], listening(url)
        service.rlimit(psutil.RLIMIT_FSIZE, (20_000, psutil.RLIM_INFINITY))
        for size in (100_000, 3_000_000):
            answer = client.post("uploads", files=[("files", ("big.csv", b"x" * size))])
            assert (answer.status_code, "File too large" in answer.json()["detail"]) == (409, True)
        job = client.post(
            "jobs",
            json={
                "upload": kept,
                "method": "mapselect-l",
                "name": "big",
                "settings": QUICK | {"width": 256, "epochs": 2, "selector_epochs": 1},
            },
        )
        state = eventually(lambda: (one := client.get(f"jobs/{job.json()['id']}").json())["problem"] and one)
        assert "File too large" in state["problem"]
        service.rlimit(psutil.RLIMIT_FSIZE, (psutil.RLIM_INFINITY,) * 2)
        with socket.create_connection(("127.0.0.1", int(url.rpartition(":")[2]))) as half:
            head = "POST /api/v1/uploads HTTP/1.1\r\nHost: localhost\r\nContent-Length: 9000000\r\n"
            head += "Content-Type: multipart/form-data; boundary=b"
            part = '--b\r\nContent-Disposition: form-data; name="files"; filename="a.csv"'
            half.sendall(f"{head}\r\n\r\n{part}\r\n\r\n".encode() + b"x" * 4_000_000)
            service.kill()
    with running(command, tmp_path / "log") as url, client_of(url) as client:
        assert [one["id"] for one in client.get("uploads").json()["uploads"]] == [kept]
        assert [(one["name"], one["status"]) for one in client.get("models").json()["models"]] == [("mine", "ready")]


def test_two_workers_agree_log_as_json_and_finish_their_requests_when_stopped(tmp_path):
    model = quick(communities())
    model.save(tmp_path / "models/mine")
    command = [
        "glassgraph",
        "serve",
        "--no-ui",
        "--port",
        "0",
        "--workers",
        "2",
        "--checkpoints",
        str(tmp_path / "models"),
    ]
    with running(command, tmp_path / "log") as url, client_of(url) as client, ThreadPoolExecutor(32) as pool:
        asked = [(f"v{k % 60}", k % 4) for k in range(300)]
        answers = pool.map(
            lambda one: client.get("models/mine/explanation", params={"node": one[0], "budget": one[1]}), asked
        )
        for answer, one in zip(answers, asked, strict=True):
            assert answer.json() | {"model": model.name} == model.explain(*one).model_dump(mode="json")
        eventually(lambda: 'explanation",status="200"} 300.0' in client.get("metrics").text)
        body = json.dumps({"nodes": ["v1"]}).encode()
        with socket.create_connection(("127.0.0.1", int(url.rpartition(":")[2]))) as slow:
            head = "POST /api/v1/models/mine/explanations HTTP/1.1\r\nHost: localhost\r\n"
            head += f"X-Request-ID: last\r\nContent-Length: {len(body)}"
            slow.sendall(f"{head}\r\nContent-Type: application/json\r\nExpect: 100-continue\r\n\r\n".encode())
            assert b"100 Continue" in slow.recv(100)
            os.kill(listening(url).pid, signal.SIGTERM)
            time.sleep(1.5)
            slow.sendall(body)
            assert b"200 OK" in slow.recv(100)
    lines = [json.loads(line) for line in (tmp_path / "log").read_text().splitlines() if line.startswith("{")]
    assert [line["status"] for line in lines if line["request_id"] == "last"] == [200]


def test_a_pickle_that_is_not_the_published_one_is_never_opened(shared, monkeypatch, tmp_path):
    raw, marker = tmp_path / "Planetoid/Cora/raw", tmp_path / "opened"
    raw.mkdir(parents=True)
    for file in (shared / "data/Planetoid/Cora/raw").iterdir():
        (raw / file.name).write_bytes(file.read_bytes())
    (raw / "ind.cora.x").write_bytes(f"cos\nmkdir\n(V{marker}\ntR.".encode())
    monkeypatch.setenv("GLASSGRAPH_DATA", str(tmp_path))
    with pytest.raises(DataMissingError, match=r"ind\.cora\.x is not the published file"):
        catalogue.load("cora")
    assert not marker.exists()
