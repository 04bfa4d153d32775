"""A model's way from one service to another."""

import io
import json
import pickle
import zipfile

import pytest
from fastapi.testclient import TestClient

from glassgraph_server.app import create_app
from glassgraph_server.settings import Settings


def service(folder, **settings):
    app = create_app(Settings(checkpoints=folder, device="cpu", **settings))
    return TestClient(app, base_url="http://testserver/api/v1/models")


@pytest.fixture(scope="module")
def origin(local, tmp_path_factory):
    folder = tmp_path_factory.mktemp("origin")
    local.save(folder / "mine")
    return service(folder)


@pytest.fixture(scope="module")
def archive(origin):
    return origin.get("mine/archive").content


def repacked(archive, change, method=zipfile.ZIP_DEFLATED):
    """The archive after `change` has edited its files, which it gets as a dict by path."""
    with zipfile.ZipFile(io.BytesIO(archive)) as packed:
        files = {name: packed.read(name) for name in packed.namelist()}
    change(files)
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", method) as packed:
        for name, content in files.items():
            packed.writestr(name, content)
    return buffer.getvalue()


def weights(files):
    return next(name for name in files if "weights" in name)


def with_manifest(**fields):
    def change(files):
        files["mine/manifest.json"] = json.dumps(json.loads(files["mine/manifest.json"]) | fields)

    return change


def test_an_imported_model_answers_as_it_did_and_is_never_replaced(origin, archive, local, tmp_path):
    client = service(tmp_path)
    imported = client.put("my café/archive", content=archive)
    assert (imported.status_code, imported.json()["own"]) == (201, True)
    query = {"node": local.graph.ids[3]}
    there = origin.get("mine/explanation", params=query).json()
    assert client.get("my café/explanation", params=query).json() == there | {"model": "my café"}
    assert "taken" in client.put("my café/archive", content=archive).json()["detail"]
    assert [path.name for path in tmp_path.iterdir()] == ["my café"]


def test_a_folder_that_was_zipped_again_on_a_mac_is_imported(archive, tmp_path):
    clutter = {"mine/": b"", "mine/.DS_Store": b"x", "__MACOSX/mine/._manifest.json": b"x"}
    again = repacked(archive, lambda files: files.update(clutter))
    assert service(tmp_path).put("mine/archive", content=again).status_code == 201


@pytest.mark.parametrize("stray", [".DS_Store", "notes.txt"])
def test_a_deleted_model_frees_its_name_whatever_else_its_folder_held(archive, tmp_path, stray):
    client = service(tmp_path)
    client.put("mine/archive", content=archive).raise_for_status()
    (tmp_path / "mine" / stray).write_text("x")
    client.delete("mine").raise_for_status()
    assert client.put("mine/archive", content=archive).json()["status"] == "ready"


DAMAGE = {
    "altered": (lambda files: files.update({weights(files): files[weights(files)][:-1] + b"!"}), "SHA-256"),
    "pickled weights": (lambda files: files.update({weights(files): pickle.dumps([1])}), "SHA-256"),
    "a pickle beside": (lambda files: files.update({"mine/model.pkl": pickle.dumps([1])}), "no part of a checkpoint"),
    "no weights": (lambda files: files.pop(weights(files)), "lacks weights-"),
    "no manifest": (lambda files: files.pop("mine/manifest.json"), "no manifest.json"),
    "cut manifest": (lambda files: files.update({"mine/manifest.json": b"{"}), "manifest.json is damaged"),
    "upward path": (lambda files: files.update({"mine/../../out": b""}), "leads out"),
    "absolute path": (lambda files: files.update({"/out": b""}), "leads out"),
    "two models": (lambda files: files.update({"other/manifest.json": b"{}"}), "beside one checkpoint"),
    "bomb": (lambda files: files.update({weights(files): bytes(5 * 2**20)}), "over 4 MB"),
    "path in manifest": (with_manifest(files={"weights": {"name": "../w", "sha256": ""}}), "is damaged"),
    "unknown method": (with_manifest(method="os.system"), "unknown to this version"),
    "later format": (with_manifest(format_version=99), "Upgrade glassgraph"),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_archive_is_refused_by_cause_and_leaves_nothing(archive, tmp_path, damage):
    change, cause = DAMAGE[damage]
    response = service(tmp_path, max_upload_mb=1).put("copy/archive", content=repacked(archive, change))
    assert response.status_code == 422
    assert cause in response.json()["detail"]
    assert list(tmp_path.iterdir()) == []


def test_what_is_no_archive_or_may_not_be_stored_is_refused(archive, tmp_path):
    client = service(tmp_path, max_upload_mb=1, with_shipped=True)
    for content in (b"", b"text", archive[:-50], archive[:200] + bytes(50) + archive[250:], archive[100:]):
        assert client.put("copy/archive", content=content).status_code == 422
    lzma = repacked(archive, lambda files: None, zipfile.ZIP_LZMA)
    assert "deflate" in client.put("copy/archive", content=lzma).json()["detail"]
    assert client.put("copy/archive", content=iter([bytes(2**21)])).status_code == 413
    assert client.put(".jobs/archive", content=archive).status_code == 422
    assert client.put("ba-shapes-mapselect-g/archive", content=archive).status_code == 409
    assert service(tmp_path, read_only=True).put("copy/archive", content=archive).status_code == 403
    assert list(tmp_path.iterdir()) == []
