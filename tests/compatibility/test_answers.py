"""Each recorded release's checkpoints, uploads and jobs open whole, and give the answers that they gave."""

import json
import shutil
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from fastapi.testclient import TestClient

import glassgraph
from glassgraph.storage import migrations
from glassgraph_server.app import create_app
from glassgraph_server.settings import Settings
from tests.compatibility import questions

HERE = Path(__file__).parent
RECORDS = {
    f"{path.parents[1].name}/checkpoints/{path.stem}": json.loads(path.read_text())
    for path in sorted(HERE.glob("*/answers/*.json"))
}
ADDITIVE = [name for name, record in RECORDS.items() if "additive" in record["answers"]]


def having(part):
    return [name for name, record in RECORDS.items() if record.get(part)]


@cache
def loaded(name):
    return glassgraph.load(HERE / name)


def differences(now, then, place=""):
    """The places at which a recorded value is no longer given. A mapping may have gained keys."""
    if isinstance(then, dict) and isinstance(now, dict):
        for key, value in then.items():
            yield from differences(now.get(key, "nothing"), value, f"{place}.{key}")
    elif isinstance(then, list) and isinstance(now, list) and len(now) == len(then):
        for position, value in enumerate(then):
            yield from differences(now[position], value, f"{place}[{position}]")
    elif isinstance(then, float) and isinstance(now, int | float):
        if not abs(now - then) <= 1e-4 * max(1, abs(then)):
            yield f"{place} is {now}, and was {then}"
    elif now != then:
        yield f"{place} is {now!r:.200}, and was {then!r:.200}"


def assert_holds(now, then):
    found = list(differences(now, then))
    assert not found, f"{len(found)} differences:\n" + "\n".join(found[:10])


def test_a_changed_answer_is_noticed():
    then = {"label": "a", "mask": [0.5, 1.0]}
    assert_holds({"label": "a", "mask": [0.50001, 1], "sealed": False}, then)
    for change in ({"label": "b"}, {"mask": [0.5]}, {"mask": [0.501, 1.0]}, {"mask": [np.nan, 1.0]}, {"mask": None}):
        assert list(differences(then | change, then))


@pytest.mark.parametrize("name", RECORDS)
def test_a_checkpoint_gives_its_answers(name):
    model = loaded(name)
    record = RECORDS[name]
    assert model.info.fingerprint == record["fingerprint"]
    assert model.info.threshold == record["threshold"]
    assert model.info.data_fingerprint == record.get("data_fingerprint", model.info.data_fingerprint)
    for kind, then in record["answers"].items():
        assert_holds(questions.QUESTIONS[kind](model, record["plan"]), then)


@pytest.mark.parametrize("name", RECORDS)
def test_a_checkpoint_that_is_saved_again_predicts_the_same(name, tmp_path):
    loaded(name).save(tmp_path / "again")
    again = glassgraph.load(tmp_path / "again")
    assert_holds(questions.table(again.predict()), questions.table(loaded(name).predict()))


@pytest.mark.parametrize("name", having("counterfactual"))
def test_a_counterfactual_is_still_found_and_the_recorded_one_still_changes_the_label(name):
    model = loaded(name)
    then = RECORDS[name]["counterfactual"]
    replayed = model.what_if(then["node"], then["budget"], **then["edits"])
    assert_holds(questions.lasting(replayed.after.prediction), then["after"])
    now = model.counterfactual(then["node"], then["budget"])
    assert now.found
    assert now.after.label != then["before"]["label"]


@pytest.mark.parametrize("name", ADDITIVE)
def test_contributions_add_up_to_the_recorded_logit(name):
    model = loaded(name)
    for then in RECORDS[name]["answers"]["additive"]["explanations"]:
        now = model.explain(then["node"], then["budget"])
        total = now.intercept + sum(feature.contribution for feature in now.features) + now.remainder
        assert total == pytest.approx(then["prediction"]["logit"], abs=1e-3)
        sources = model.sources(then["node"], then["budget"])
        supplied = sum(node.contribution for node in sources.nodes) + sources.remainder
        assert supplied == pytest.approx(sources.contribution, abs=1e-3)


@pytest.mark.parametrize("name", having("shape_function"))
def test_a_curve_is_the_recorded_one_up_to_a_constant(name):
    then = RECORDS[name]["shape_function"]
    now = loaded(name).shape_function(then["feature"])
    assert now.x == pytest.approx(then["x"], rel=1e-4, abs=1e-4)
    for old, new in zip(then["curves"], now.curves, strict=True):
        assert new.label == old["label"]
        assert np.ptp(np.subtract(new.contribution, old["contribution"])) < 1e-3


@pytest.mark.parametrize("record", sorted(HERE.glob("*/service.json")), ids=lambda path: path.parent.name)
def test_an_upload_its_finished_job_and_its_model_are_still_served(record, tmp_path):
    then = json.loads(record.read_text(), object_hook=migrations.service_fields)
    shutil.copytree(record.parent / "service", tmp_path / "models")
    client = TestClient(create_app(Settings(checkpoints=tmp_path / "models", device="cpu")))
    assert_holds(client.get("/api/v1/uploads").json()["uploads"], [then["upload"]])
    assert_holds(client.get("/api/v1/jobs").json()["jobs"], [then["job"]])
    assert_holds(client.get("/api/v1/models/trained/nodes").json(), then["nodes"])
    options = then["job"]["request"]["options"]
    preview = client.post(f"/api/v1/uploads/{then['upload']['id']}/preview", json=options).json()
    model = glassgraph.load(tmp_path / "models/trained", device="cpu")
    assert preview["inspection"]["nodes"] == model.graph.num_nodes
    assert_holds(client.get("/api/v1/models/trained/snapshot").json(), then.get("snapshot", {}))

    files = sorted((tmp_path / "models").glob(".uploads/*/*/*.csv"))
    assert_holds(questions.table(model.on(files).predict()), questions.table(model.predict()))


@pytest.mark.parametrize("record", sorted(HERE.glob("*/wrapped.json")), ids=lambda path: path.parent.name)
def test_a_wrapped_model_gives_its_answers(record):
    then = json.loads(record.read_text())
    model = glassgraph.load(record.parent / "wrapped", allowed_classes=["torch_geometric.nn.models.basic_gnn:GCN"])
    assert_holds(questions.table(model.predict()), then["predictions"])
    for explanation in then["explanations"]:
        assert_holds(questions.lasting(model.explain(explanation["node"], 4, reasons=False)), explanation)
