"""Uploads, and jobs in real processes."""

import io
import json
import subprocess
import sys
import time
import zipfile
from pathlib import Path

import psutil
import pytest
from fastapi.testclient import TestClient
from filelock import FileLock

import glassgraph
from glassgraph_server import jobs
from glassgraph_server.app import create_app
from glassgraph_server.job_folder import JobFolder
from glassgraph_server.settings import Settings
from tests.data.files.clean import tables

ENDLESS = {"epochs": 10**7, "patience": 10**7}
BRIEF = {"epochs": 5, "selector_epochs": 2, "restarts": 1, "layers": 1, "filter": "mean", "R": 1, "refits": 2}
RELEASED = Path(__file__).parents[1] / "compatibility/0.1.0/service"


@pytest.fixture
def start(tmp_path):
    """Starts the service again on the same folder. No job outlives the test."""

    def service(**settings):
        app = create_app(Settings(**{"checkpoints": tmp_path, "device": "cpu"} | settings))
        return TestClient(app, base_url="http://testserver/api/v1")

    yield service
    client = service()
    for job in client.get("jobs").json()["jobs"]:
        client.delete(f"jobs/{job['id']}")


def upload(client, names=("nodes.csv", "edges.csv")):
    files = [("files", (name, text.encode())) for name, text in zip(names, tables(), strict=True)]
    return client.post("uploads", files=files).raise_for_status().json()["id"]


def submit(client, source, name="mine", method="mapselect-l", **more):
    return client.post("jobs", json={"upload": source, "method": method, "name": name, **more})


def wait(client, job, until=lambda state: state["status"] not in ("queued", "running")):
    deadline = time.monotonic() + 180
    while not until(state := client.get(f"jobs/{job}").json()):
        assert time.monotonic() < deadline, state
        time.sleep(0.1)
    return state


def test_from_an_upload_to_a_served_model_and_back_across_restarts(start, tmp_path):
    client = start()
    source = upload(client)
    assert client.post(f"uploads/{source}/preview").json()["inspection"]["label"] == "label"
    job = submit(client, source, "my café", "auto", options={"label": "city"}, settings=BRIEF).json()["id"]
    assert submit(client, source, "my café").status_code == 409
    client = start()
    ended = wait(client, job)
    assert ended["served"], ended["problem"]
    assert ended["scoreboard"]["baselines"]
    assert len(client.get("models/my café").json()["candidates"]) == 3
    assert [one["id"] for one in client.get("uploads").json()["uploads"]] == [source]
    shown = client.get("models/my café/explanation?node=n3").json()
    assert (shown["name"], len(shown["prediction"]["probabilities"])) == ("Café no. 3", 3)
    assert client.delete(f"uploads/{source}").status_code == 204
    zipfile.ZipFile(io.BytesIO(client.get("models/my café/archive").content)).extractall(tmp_path / "copy")
    assert glassgraph.load(tmp_path / "copy/my café", device="cpu").explain("n3").summary == shown["summary"]
    assert client.delete("models/my café").status_code == 204
    assert client.get("models").json() == {"models": []}
    assert not (tmp_path / "my café").exists()
    assert not client.get(f"jobs/{job}").json()["served"]


def test_an_upload_of_edges_alone_becomes_a_model_of_links(start):
    client = start()
    edges = "from,to\n" + "".join(f"n{node},n{(node + step) % 40}\n" for node in range(40) for step in (1, 2))
    source = client.post("uploads", files=[("files", ("ring.csv", edges))]).json()["id"]
    read = client.post(f"uploads/{source}/preview", json={"items": "links"}).json()["inspection"]
    assert (read["task"], read["nodes"], read["edges"]) == ("link-classification", 40, 80)
    ended = wait(client, submit(client, source, method="auto", options={"items": "links"}).json()["id"])
    assert ended["served"], ended["problem"]
    (best,) = client.get("models/mine/suggestions?node=n10&top=1").json()["explanations"]
    assert best["ends"][1] in ("n6", "n7", "n13", "n14")


def worker_of(folder, job):
    return psutil.Process(json.loads((folder / ".jobs" / job / "record.json").read_text())["pid"])


def test_jobs_take_turns_and_a_cancelled_or_killed_one_leaves_nothing(start, tmp_path, monkeypatch):
    client = start()
    source = upload(client)
    first, second, third = (submit(client, source, name, settings=ENDLESS).json()["id"] for name in "cab")
    wait(client, first, lambda state: state["done"] > 0)
    queue = {job["id"]: (job["ahead"], job["status"]) for job in client.get("jobs").json()["jobs"]}
    assert queue == {first: (0, "running"), second: (1, "queued"), third: (2, "queued")}
    assert client.delete(f"uploads/{source}").status_code == 409
    assert client.delete(f"uploads/{source}/files/0").status_code == 409

    assert client.post(f"jobs/{third}/cancel").json()["status"] == "cancelled"
    (tmp_path / ".jobs" / second / "model").mkdir()
    worker_of(tmp_path, second).kill()
    state = wait(start(), second)
    assert (state["status"], "stopped from outside" in state["problem"]) == ("failed", True)

    # A replica on another machine cannot see the process.
    monkeypatch.setattr(JobFolder, "local_worker", lambda folder: None)
    replica = start()
    assert replica.get(f"jobs/{first}").json()["status"] == "running"
    assert replica.post(f"jobs/{first}/cancel").json()["status"] == "cancelled"
    assert not [*tmp_path.glob("[!.]*"), *tmp_path.rglob("model")]


SERVICE = """
import sys, time
from pathlib import Path
from glassgraph.schema import JobRequest
from glassgraph_server.jobs import JobQueue

queue = JobQueue(Path(sys.argv[1]), "cpu")
job = queue.start(JobRequest(upload="none", method="gnamrff", name="mine"), [], [])
if sys.argv[2] == "orderly":
    queue.release()
print(job.id, flush=True)
time.sleep(600)
"""


@pytest.mark.parametrize("stop", ["kill -9", "orderly"])
def test_a_worker_ends_with_a_killed_service_and_outlives_an_orderly_stop(start, tmp_path, stop):
    (tmp_path / ".jobs").mkdir()
    # While the turn is taken, the worker waits, and so cannot end for a reason of its own.
    with FileLock(tmp_path / ".jobs/.turn"):
        with subprocess.Popen([sys.executable, "-c", SERVICE, tmp_path, stop], stdout=subprocess.PIPE) as service:
            job = service.stdout.readline().decode().strip()
            service.kill()
        client = start()
        if stop == "orderly":
            # Long enough for the worker to start, and to look for its service several times.
            time.sleep(2)
            assert client.get(f"jobs/{job}").json()["status"] == "queued"
            client.post(f"jobs/{job}/cancel")
        else:
            assert "The service was killed" in wait(client, job)["problem"]
        while JobFolder(tmp_path / ".jobs" / job).worker_is_alive():
            time.sleep(0.05)


def test_a_job_that_cannot_train_says_why(start):
    client = start()
    state = wait(client, submit(client, upload(client), options={"label": ""}).json()["id"])
    assert (state["status"], "a label is needed" in state["problem"]) == ("failed", True)


def test_a_preview_that_fails_still_lists_the_columns(start):
    client = start()
    shown = client.post(f"uploads/{upload(client)}/preview", json={"label": "nothing"}).json()
    assert "no column 'nothing'" in shown["problem"]
    assert shown["node_columns"][0] == {"name": "id", "examples": ["n0", "n1", "n2", "n3"]}


def test_files_are_added_and_removed_and_corrections_stay(start):
    client = start(max_upload_mb=1)
    nodes, edges = tables()
    source = client.post("uploads", files={"files": ("edges.csv", edges.encode())}).json()["id"]

    def add(name, content):
        return client.post(f"uploads/{source}/files", files={"files": (name, content)})

    def label(**options):
        return client.post(f"uploads/{source}/preview", json=options).json()["inspection"]["label"]

    assert label() is None
    assert add("filler.txt", b"x" * 600_000).status_code == 200
    assert "limit" in add("more.txt", b"x" * 600_000).json()["detail"]
    assert add("nodes.csv", nodes.encode()).json()["files"] == ["edges.csv", "filler.txt", "nodes.csv"]
    assert client.delete(f"uploads/{source}/files/1").json()["file_ids"] == [0, 2]
    assert label() == "label"

    client.put(f"uploads/{source}/options", json={"label": "city"}).raise_for_status()
    client = start()
    assert (label(), label(directed=True), label(label="member")) == ("city", "city", "member")
    assert client.delete(f"uploads/{source}/files/1").status_code == 404
    assert client.delete(f"uploads/{source}/files/2").status_code == 200
    assert "only file" in client.delete(f"uploads/{source}/files/0").json()["detail"]


@pytest.mark.parametrize(
    ("limit", "cause"), [({"max_preview_mb": 1}, "over 1 MB of memory"), ({"max_job_hours": 1e-5}, "over 1e-05 hours")]
)
def test_a_job_keeps_its_limits_and_leaves_nothing(start, tmp_path, limit, cause):
    client = start(**limit)
    assert cause in wait(client, submit(client, upload(client), settings=ENDLESS).json()["id"])["problem"]
    assert not [*tmp_path.glob("[!.]*"), *tmp_path.rglob("model")]


def test_a_job_that_is_terminated_says_why_and_can_be_started_again(start, tmp_path):
    client = start()
    job = submit(client, upload(client), settings=ENDLESS).json()
    wait(client, job["id"], lambda state: state["status"] == "running")
    worker_of(tmp_path, job["id"]).terminate()
    assert "SIGTERM" in wait(client, job["id"])["problem"]

    again = client.post(f"jobs/{job['id']}/restart").json()
    assert (again["status"], again["request"]) == ("queued", job["request"])
    # In a container, the service stops in good order, and then all that is left is killed.
    client.app.state.queue.release()
    worker_of(tmp_path, again["id"]).kill()
    assert "The service was stopped" in wait(start(), again["id"])["problem"]


def test_file_names_cannot_leave_their_folder(start, tmp_path):
    client = start()
    source = upload(client, ("../../../nodes.csv", "..\\..\\nodes.csv"))
    assert {path.relative_to(tmp_path).parts[:2] for path in tmp_path.rglob("*.csv")} == {(".uploads", source)}
    assert client.post(f"uploads/{source}/preview").json()["inspection"]["nodes"] == 40


@pytest.mark.parametrize(
    ("body", "status", "cause"),
    [
        ({"name": "../out"}, 422, "name"),
        ({"name": ".jobs"}, 422, "name"),
        ({"name": "ba-shapes-mapselect-g"}, 409, "taken"),
        ({"method": "best"}, 404, "mapselect-l"),
        ({"settings": {"seed": 1}}, 422, "no setting 'seed'"),
        ({"method": "auto", "settings": {"filtre": "hops"}}, 422, "'filter'"),
        ({"settings": {"epochs": 10**9}}, 422, "over 10,000,000"),
        ({"settings": {"epochs": "1e9"}}, 422, "over 10,000,000"),
        ({"upload": "../.."}, 404, "no upload"),
    ],
)
def test_a_wrong_job_is_refused_at_once(start, body, status, cause):
    client = start(with_shipped=True)
    response = client.post("jobs", json={"upload": upload(client), "method": "gnamrff", "name": "mine"} | body)
    assert (response.status_code, cause in response.json()["detail"]) == (status, True)
    assert client.get("jobs").json() == {"jobs": []}


def test_too_many_jobs_are_refused(start, monkeypatch):
    monkeypatch.setattr(jobs, "MOST_ACTIVE", 0)
    client = start()
    assert "limit" in submit(client, upload(client)).json()["detail"]


def test_too_large_an_upload_is_refused_whether_or_not_it_says_its_length(start):
    client = start(max_upload_mb=1)
    request = client.build_request("POST", "uploads", files={"files": ("big.csv", b"0" * 2**21)})
    streamed = client.post(
        "uploads", content=iter([request.read()]), headers={"content-type": request.headers["content-type"]}
    )
    assert (client.send(request).status_code, streamed.status_code) == (413, 413)
    assert client.get("uploads").json()["uploads"] == []


def test_what_must_not_change_does_not(start, local, tmp_path):
    client = start(with_shipped=True)
    assert client.delete("models/ba-shapes-mapselect-g").status_code == 409
    assert client.post("uploads/example", headers={"sec-fetch-site": "cross-site"}).status_code == 403
    local.save(tmp_path / "kept")
    (tmp_path / "kept/notes.txt").write_text("mine")
    assert "one checkpoint" in start(checkpoints=tmp_path / "kept").post("uploads/example").json()["detail"]
    client.delete("models/kept")
    assert [path.name for path in (tmp_path / "kept").iterdir()] == ["notes.txt"]
