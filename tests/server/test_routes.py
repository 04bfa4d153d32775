import io
import json
import re
import shutil

import pandas as pd
import pytest
from fastapi.testclient import TestClient

from glassgraph.data.sets.public import Files
from glassgraph.runtime.devices import choose_device
from glassgraph.schema import Explanation
from glassgraph_server.app import create_app
from glassgraph_server.settings import Settings
from tests.graphs import AWKWARD_IDS, additive, awkward, molecules, quick

API = "/api/v1"
HOUSES = f"{API}/models/ba-shapes-mapselect-g"
PLANTED = f"{API}/models/planted-shapes-gnamrff"
MOLECULES = f"{API}/models/molecules"


def serving(**settings):
    return TestClient(create_app(Settings(**settings)))


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    folder = tmp_path_factory.mktemp("models")
    model = quick(awkward())
    model.save(folder / "my model")
    model.save(folder / "broken")
    additive(molecules()).save(folder / "molecules")
    next((folder / "broken").glob("weights-*")).write_bytes(b"")
    return serving(checkpoints=folder, with_shipped=True)


def test_one_bad_checkpoint_does_not_stop_the_others(client):
    status = {model["name"]: model["status"] for model in client.get(f"{API}/models").json()["models"]}
    assert (status["broken"], status["my model"], status["cora-mapselect-l"]) == ("damaged", "ready", "needs-data")
    ready = client.get(f"{API}/health/ready").json()
    assert (ready["device"], ready["models"]) == (str(choose_device()), list(status.values()).count("ready"))
    assert client.get(f"{API}/health/live").status_code == 200


def test_rest_gives_what_python_does(client, houses):
    for resource, arguments, expected in [
        ("", {}, houses.info),
        ("/curve", {"budget": [0.1, 1]}, houses.curve([0.1, 1])),
        ("/evaluation", {"sample": 3}, houses.evaluate(sample=3)),
        ("/attention", {"budget": 0.3, "retained_only": True}, houses.attention(0.3, retained_only=True)),
    ]:
        assert client.get(HOUSES + resource, params=arguments).json() == json.loads(expected.model_dump_json())


def test_pages_of_the_mask_add_up_to_the_whole(client, houses):
    pages = [client.get(f"{HOUSES}/mask", params={"offset": at, "limit": 3000}).json() for at in (0, 3000, 6000)]
    assert [mask for page in pages for mask in page["mask"]] == houses.mask().mask
    assert {page["total"] for page in pages} == {houses.graph.num_edges}


def test_awkward_ids_come_back_as_typed(client):
    model = f"{API}/models/my model"
    batch = client.post(f"{model}/explanations", json={"nodes": AWKWARD_IDS, "budget": 1}).json()["explanations"]
    assert [shown["node"] for shown in batch] == AWKWARD_IDS
    assert batch == [client.get(f"{model}/explanation", params={"node": n, "budget": 1}).json() for n in AWKWARD_IDS]
    assert [row["id"] for row in client.get(f"{model}/nodes?limit=11").json()["nodes"]] == AWKWARD_IDS


@pytest.mark.parametrize(
    ("request_line", "status", "cause"),
    [
        (f"GET {API}/models/nothing", 404, "no model named 'nothing'. Choose from: ba-shapes"),
        (f"GET {HOUSES}/explanation?node=7000", 404, "no node with the id '7000'"),
        (f"GET {HOUSES}/explanation", 422, "Say which with `node`"),
        (f"GET {HOUSES}/explanation?graph=1", 422, "explains nodes"),
        (f"GET {MOLECULES}/explanation?node=1", 422, "Say which with `graph`"),
        (f"GET {MOLECULES}/explanation?graph=1&label=plain&versus=plain", 422, "against itself"),
        (f"GET {HOUSES}/shape-function?feature=x", 422, "no curves"),
        (f"GET {HOUSES}/explanation?node=1&versus=base", 422, "explains by edges"),
        (f"GET {PLANTED}/mask", 422, "no mask"),
        (f"GET {PLANTED}/nodes?unsure=true", 422, "no confidence"),
        (f"GET {PLANTED}/shape-function?feature=rain", 404, "rainfall (mm)"),
        (f"GET {HOUSES}/explanation?node=1&budget=2", 422, "0 to 1"),
        (f"GET {HOUSES}/fidelity?node=1&budget=nan", 422, "0 to 1"),
        (f"GET {HOUSES}/mask?budget=lots", 422, "budget"),
        (f"GET {HOUSES}/nodes?label=roof", 422, "no class 'roof'"),
        (f"GET {API}/models/my model/explanation?node=7&budget=-1", 422, "whole number"),
        (f"GET {API}/models/broken/explanation?node=7", 409, "'broken' is damaged"),
        (f"GET {API}/models/cora-mapselect-l/explanation?node=42", 409, "ind.cora.x"),
        (f"POST {API}/models/cora-mapselect-l/data", 409, "could not be downloaded"),
        (f"POST {HOUSES}/explanations", 422, "Field required"),
        (f"GET {API}/nothing", 404, "no route"),
        (f"DELETE {API}/models", 405, "no route DELETE"),
    ],
)
def test_errors_are_problems_that_name_the_cause(client, offline, request_line, status, cause):
    response = client.request(*request_line.split(" ", 1))
    assert (response.status_code, response.headers["content-type"]) == (status, "application/problem+json")
    assert cause in response.json()["detail"]


def test_too_large_a_batch_is_refused(client):
    assert "at most 5000" in client.post(f"{HOUSES}/explanations", json={"nodes": ["1"] * 5001}).json()["detail"]


def test_the_examples_in_the_api_docs_work(client):
    routes = {
        path: route["get"]
        for path, route in client.get("/openapi.json").json()["paths"].items()
        if "get" in route and not {"databases", "edges and links", "after training"} & set(route["get"]["tags"])
        if not re.search(r"{(job|upload)}", path)
    }
    assert len(routes) > 15
    for path, route in routes.items():
        given = {one["name"]: list(one["examples"]) for one in route.get("parameters", []) if "examples" in one}
        model = given.pop("model", [""])[-("additive models" in route["tags"])]
        given |= {"sample": 3} if path.endswith("evaluation") else {}
        assert client.get(path.format(model=model, suffix="csv"), params=given).status_code == 200, path


def test_a_curve_downloads_as_a_table(client, planted):
    table = pd.read_csv(io.StringIO(client.get(f"{PLANTED}/shape-function.csv?feature=sowing day").text))
    shape = planted.shape_function("sowing day")
    assert table["filtered_value"].tolist() == pytest.approx(shape.x)
    assert table["contribution"].tolist() == pytest.approx(shape.curves[0].contribution)


def test_a_graph_task_is_addressed_by_graph(client):
    shown = client.get(f"{MOLECULES}/explanation?graph=3&label=plain&versus=active").json()
    assert (shown["graph"], shown["explains"]["label"], shown["explains"]["versus"]) == ("3", "plain", "active")
    assert client.get(f"{MOLECULES}/fidelity?graph=3").json()["agreement"]["value"] == 1
    assert len(client.post(f"{MOLECULES}/explanations", json={"graphs": [1, "2"]}).json()["explanations"]) == 2


def test_the_store_follows_its_folder(local, tmp_path):
    client, mine = serving(checkpoints=tmp_path), f"{API}/models/mine"
    assert client.get(f"{API}/models").json() == {"models": []}
    for model in (local, quick(awkward())):
        model.save(tmp_path / "mine")
        assert client.get(mine).json()["fingerprint"] == model.info.fingerprint
    shutil.rmtree(tmp_path / "mine")
    assert client.get(mine).status_code == 404


def test_a_model_is_ready_once_its_data_is_downloaded(shared, monkeypatch, tmp_path):
    def download(self, name, read):
        return shutil.copytree(shared / "data" / self.folder, tmp_path / self.folder)

    monkeypatch.setenv("GLASSGRAPH_CACHE", str(tmp_path))
    monkeypatch.setattr(Files, "download", download)
    client, cora = serving(), f"{API}/models/cora-mapselect"
    assert client.get(f"{cora}-l").json()["status"] == "needs-data"
    assert client.post(f"{cora}-l/data").json()["status"] == "ready"
    assert client.get(f"{cora}-g").json()["status"] == "ready"
    shown = Explanation.model_validate(client.get(f"{cora}-l/explanation?node=42&budget=2").json())
    assert sum(edge.mask for edge in shown.edges if edge.target == "42") == 2


def test_new_nodes_and_molecules_are_explained_by_the_documents_own_examples(client):
    bodies = client.get("/openapi.json").json()["components"]["schemas"]
    routes = {
        "transfers-gnamrff/new-nodes": "NewNodesRequest",
        "planted-molecules-gnamrff/molecules": "MoleculesRequest",
        "ba-shapes-mapselect-g/what-if": "WhatIfRequest",
    }
    new, molecule, tried = (
        client.post(f"{API}/models/{path}", json=bodies[body]["examples"][0]).json() for path, body in routes.items()
    )
    assert (new["explanations"][0]["node"], new["warnings"]) == ("new-1", [])
    assert molecule["explanations"][0]["prediction"]["label"] == "active"
    assert tried["before"]["edges"] != tried["after"]["edges"]
    assert client.get(f"{API}/models/transfers-gnamrff/explanation", params={"node": "new-1"}).status_code == 404
    assert "no SMILES" in client.post(f"{HOUSES}/molecules", json={"smiles": "C"}).json()["detail"]


@pytest.mark.parametrize("model", [HOUSES, f"{API}/models/transfers-gnamrff"])
def test_each_cell_of_the_confusion_matrix_is_a_filter_of_the_node_list(client, model):
    summary = client.get(f"{model}/classes").json()
    names = [one["name"] for one in summary["classes"]]
    for label, row in zip(names, summary["confusion"], strict=True):
        queries = [{"label": label, "predicted": predicted, "split": "test"} for predicted in names]
        assert row == [client.get(f"{model}/nodes", params=query).json()["total"] for query in queries]
    if model == HOUSES:
        assert summary["classes"][3]["retained_from"]["house middle"] > 0.9
    else:
        assert {one["name"] for one in summary["classes"][0]["features"][:2]} == {
            "payees' watchlisted",
            "payees' kind",
        }
