"""What a released version saved and promised. The files beside this one are never rewritten."""

import json
import shutil
from pathlib import Path

import pytest
from fastapi.testclient import TestClient

import glassgraph
from glassgraph_server.app import create_app
from glassgraph_server.settings import Settings

HERE = Path(__file__).parent
ANSWERS = json.loads((HERE / "format-1/answers.json").read_text())


def holds(now, then, place=""):
    """Every value that was there is still there. More may have been added to a mapping."""
    if isinstance(then, dict):
        for key, value in then.items():
            holds(now[key], value, f"{place}.{key}")
    elif isinstance(then, list):
        for k, pair in enumerate(zip(now, then, strict=True)):
            holds(*pair, f"{place}[{k}]")
    else:
        assert now == (pytest.approx(then, abs=1e-4) if isinstance(then, float) else then), place


@pytest.fixture
def client(tmp_path):
    shutil.copytree(HERE / "format-1", tmp_path / "models")
    return TestClient(create_app(Settings(checkpoints=tmp_path / "models", device="cpu")))


@pytest.mark.parametrize("name", ANSWERS)
def test_a_format_1_checkpoint_gives_its_answers_also_when_saved_again(name, tmp_path):
    glassgraph.load(HERE / "format-1" / name).save(tmp_path / name)
    for model in map(glassgraph.load, (HERE / "format-1" / name, tmp_path / name)):
        for then in ANSWERS[name]:
            holds(model.explain(then["node"], limit=4).model_dump(mode="json"), then)


def test_an_upload_is_still_read_and_still_fits_the_model_that_was_trained_on_it(client):
    (upload,) = client.get("/api/v1/uploads").json()["uploads"]
    assert client.post(f"/api/v1/uploads/{upload['id']}/preview").json()["inspection"]["nodes"] == 90
    model = glassgraph.load(HERE / "format-1/gnamrff", device="cpu")
    paths = client.app.state.uploads.paths(upload["id"])
    for moved in (model.on(paths), model.on(glassgraph.load_graph(paths, directed=True))):
        assert moved.predict().equals(model.predict())


def test_every_released_route_argument_and_field_is_still_there(client):
    then, now = json.loads((HERE / "openapi.json").read_text()), client.get("/openapi.json").json()
    for path, methods in then["paths"].items():
        for method, operation in methods.items():
            old, new = (
                {one["name"]: one["required"] for one in o.get("parameters", [])}
                for o in (operation, now["paths"][path][method])
            )
            assert old.items() <= new.items(), path
            assert not any(new[name] for name in new.keys() - old.keys()), path
    for name, old in then["components"]["schemas"].items():
        new = now["components"]["schemas"][name]
        for field, about in old.get("properties", {}).items():
            assert new["properties"][field].get("type") == about.get("type"), (name, field)
            assert set(about.get("enum", [])) <= set(new["properties"][field].get("enum", [])), (name, field)
        if name.endswith(("Request", "Options")):
            assert set(new.get("required", [])) <= set(old.get("required", [])), name
