"""Uploads, and jobs in real processes."""

import io
import json
import time
import zipfile

import psutil
import pytest
from fastapi.testclient import TestClient

import glassgraph
from glassgraph_server import jobs
from glassgraph_server.app import create_app
from glassgraph_server.settings import Settings
from tests.data.files.clean import tables

ENDLESS = {"epochs": 10**7, "patience": 10**7}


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
    job = submit(client, source, "my café", "gnamrff", options={"label": "city"}, settings={"R": 1}).json()["id"]
    assert submit(client, source, "my café").status_code == 409
    client = start()
    assert wait(client, job)["status"] == "done"
    assert [one["id"] for one in client.get("uploads").json()["uploads"]] == [source]
    shown = client.get("models/my café/explanation?node=n3").json()
    assert (shown["name"], len(shown["prediction"]["probabilities"])) == ("Café no. 3", 3)
    assert client.delete(f"uploads/{source}").status_code == 204
    zipfile.ZipFile(io.BytesIO(client.get("models/my café/archive").content)).extractall(tmp_path / "copy")
    assert glassgraph.load(tmp_path / "copy/my café", device="cpu").explain("n3").summary == shown["summary"]
    assert client.delete("models/my café").status_code == 204
    assert client.get("models").json() == {"models": []}
    assert not (tmp_path / "my café").exists()


def test_jobs_take_turns_and_a_cancelled_or_killed_one_leaves_nothing(start, tmp_path):
    client = start(with_shipped=True)
    source = upload(client)
    first = submit(client, source, "first", settings=ENDLESS).json()["id"]
    wait(client, first, lambda state: state["done"] > 0)
    second = submit(client, source, "second", settings=ENDLESS).json()["id"]
    assert client.get("models/ba-shapes-mapselect-g/explanation?node=1").status_code == 200
    assert client.get(f"jobs/{second}").json()["status"] == "queued"
    assert client.delete(f"uploads/{source}").status_code == 409
    assert client.post(f"jobs/{first}/cancel").json()["status"] == "cancelled"
    wait(client, second, lambda state: state["done"] > 0)
    (tmp_path / ".jobs" / second / "model").mkdir()
    psutil.Process(json.loads((tmp_path / ".jobs" / second / "record.json").read_text())["pid"]).kill()
    state = wait(start(), second)
    assert (state["status"], "stopped from outside" in state["problem"]) == ("failed", True)
    assert not [*tmp_path.glob("[!.]*"), *tmp_path.rglob("model")]


def test_a_job_that_cannot_train_says_why(start):
    client = start()
    state = wait(client, submit(client, upload(client), options={"label": ""}).json()["id"])
    assert (state["status"], "a label is needed" in state["problem"]) == ("failed", True)


def test_a_preview_that_fails_still_lists_the_columns(start):
    client = start()
    shown = client.post(f"uploads/{upload(client)}/preview", json={"label": "nothing"}).json()
    assert "no column 'nothing'" in shown["problem"]
    assert shown["node_columns"][0] == {"name": "id", "examples": ["n0", "n1", "n2", "n3"]}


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


def test_a_replica_that_cannot_see_the_process_still_follows_and_cancels_its_job(start, monkeypatch):
    client = start()
    job = submit(client, upload(client), settings=ENDLESS).json()["id"]
    monkeypatch.setattr(jobs, "_worker", lambda record: None)
    replica = start()
    assert wait(replica, job, lambda state: state["status"] != "queued")["status"] == "running"
    assert replica.post(f"jobs/{job}/cancel").json()["status"] == "cancelled"
