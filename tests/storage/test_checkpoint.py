import hashlib
import json
import os
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
from safetensors.torch import load_file, save

import glassgraph
from glassgraph.errors import CheckpointError, DataMissingError, NotFoundError
from glassgraph.runtime import cache
from glassgraph.storage import checkpoint
from tests.graphs import additive, awkward, communities, quick


@pytest.fixture
def folder(local, tmp_path):
    local.save(tmp_path / "mine")
    return tmp_path / "mine"


def edit_manifest(folder, change):
    manifest = json.loads((folder / "manifest.json").read_text())
    change(manifest)
    (folder / "manifest.json").write_text(json.dumps(manifest))


def edit_tensor(folder, role, name, change):
    """With a matching hash, as a faulty writer would leave it."""
    (path,) = folder.glob(f"{role}-*")
    tensors = {key: tensor.clone() for key, tensor in load_file(path).items()}
    content = save(tensors | {name: change(tensors[name]).contiguous()})
    path.write_bytes(content)
    edit_manifest(folder, lambda m: m["files"][role].update(sha256=hashlib.sha256(content).hexdigest()))


DAMAGE = {
    "SHA-256": lambda f: next(f.glob("weights-*")).write_bytes(b"cut"),
    "cannot be read": lambda f: next(f.glob("graph-*")).unlink(),
    "not JSON": lambda f: (f / "manifest.json").write_text("{"),
    "no format version": lambda f: (f / "manifest.json").write_text("[]"),
    "format version 99": lambda f: edit_manifest(f, lambda m: m.update(format_version=99)),
    "'magic', is unknown": lambda f: edit_manifest(f, lambda m: m.update(method="magic")),
    "seed: Field required": lambda f: edit_manifest(f, lambda m: m.pop("seed")),
    "shape": lambda f: edit_manifest(f, lambda m: m["config"].update(heads=5)),
    "files.weights.name": lambda f: edit_manifest(f, lambda m: m["files"]["weights"].update(name="../x")),
    "NaN": lambda f: edit_tensor(f, "weights", "selector.weight", lambda t: t * torch.nan),
    "edges": lambda f: edit_tensor(f, "graph", "edge_index", lambda t: t + 1000),
    "labels": lambda f: edit_tensor(f, "graph", "y", lambda t: t + 7),
}


@pytest.mark.parametrize("cause", DAMAGE)
def test_damage_is_named(folder, cause):
    DAMAGE[cause](folder)
    with pytest.raises(CheckpointError, match=f"'mine'.*{cause}"):
        glassgraph.load(folder)


@pytest.mark.parametrize("graph", [awkward(), communities(x=torch.eye(60)), communities(0, True)], ids=repr)
def test_a_checkpoint_carries_its_graph_whole(graph, tmp_path):
    model = quick(graph)
    model.save(tmp_path)
    again = glassgraph.load(tmp_path)
    assert (again.graph.ids, again.graph.directed) == (graph.ids, graph.directed)
    assert again.graph.x.equal(graph.x)
    assert again.predict().equals(model.predict())


def test_whatever_can_change_an_answer_changes_the_fingerprint():
    graph = communities()
    texts = ("a",) * graph.num_nodes
    changes = {
        "missing": torch.tensor([[0], [1]]),
        "smiles": texts,
        "names": texts,
        "carried": {"branch": texts},
        "source_tables": (torch.ones(3, dtype=torch.uint8).numpy(),),
        "classes": graph.classes[::-1],
        "features": graph.features[::-1],
        "edge_truth": torch.ones(graph.num_edges, dtype=torch.bool),
        "unknown_categories": {"kind": {"casino": 1}},
        "unreadable_rows": 1,
    }
    fingerprints = {replace(graph, **{part: value}).fingerprint for part, value in changes.items()}
    assert len(fingerprints - {graph.fingerprint}) == len(changes)
    assert replace(graph, name="other", warnings=("other",)).fingerprint == graph.fingerprint


def test_a_fingerprint_of_format_1_stays_with_its_graph_alone(tmp_path):
    old = Path(__file__).parents[1] / "compatibility/f70baca/checkpoints/local-payments"
    stored = json.loads((old / "manifest.json").read_text())["data"]["fingerprint"]
    glassgraph.load(old).save(tmp_path)
    assert json.loads((tmp_path / "manifest.json").read_text())["format_version"] == 2
    model = glassgraph.load(tmp_path)
    assert model.explain(model.graph.ids[0]).data_fingerprint == stored
    blank = replace(model.graph, missing=torch.tensor([[0], [0]]))
    assert len({stored, replace(model.graph).fingerprint, model.on(blank).info.data_fingerprint}) == 3


def test_saving_over_a_model_replaces_it_and_spares_other_files(folder):
    (folder / "notes.txt").write_text("mine")
    newer = quick(communities(), seed=1)
    newer.save(folder)
    assert glassgraph.load(folder).info.fingerprint == newer.info.fingerprint
    assert len(list(folder.glob("weights-*"))) == 1
    assert (folder / "notes.txt").read_text() == "mine"


def test_a_save_that_fails_leaves_the_old_model(local, folder, monkeypatch):
    replace = Path.replace

    def full_disk(self, target):
        if target.name == "manifest.json":
            raise OSError(28, "No space left on device")
        return replace(self, target)

    monkeypatch.setattr(Path, "replace", full_disk)
    with pytest.raises(CheckpointError, match="No space left"):
        quick(communities(), seed=1).save(folder)
    assert glassgraph.load(folder).info.fingerprint == local.info.fingerprint


def test_readers_see_whole_models_while_writers_race(local, folder):
    models = [local, quick(communities(), seed=1)]
    with ThreadPoolExecutor(2) as pool:
        saves = [pool.submit(models[k % 2].save, folder) for k in range(40)]
        seen = {glassgraph.load(folder).info.fingerprint for _ in range(40)}
    assert [one.exception() for one in saves] == [None] * 40
    assert seen <= {model.info.fingerprint for model in models}


def test_files_follow_the_umask(local, tmp_path):
    before = os.umask(0o022)
    try:
        local.save(tmp_path / "mine")
    finally:
        os.umask(before)
    assert {path.stat().st_mode & 0o777 for path in (tmp_path / "mine").glob("[!.]*")} == {0o644}


def test_someone_elses_manifest_is_not_replaced(local, tmp_path):
    (tmp_path / "manifest.json").write_text('{"name": "a web app"}')
    with pytest.raises(CheckpointError, match="not a model's"):
        local.save(tmp_path)


def test_an_unknown_model_lists_the_shipped_ones():
    with pytest.raises(NotFoundError, match="ba-shapes-mapselect-g"):
        glassgraph.load("nothing")


def test_a_public_set_is_named_and_not_carried():
    with pytest.raises(DataMissingError, match=r"ind\.cora\.x"):
        glassgraph.load("cora-mapselect-l", download=False)


def test_other_data_under_the_same_name_is_refused(public_data, tmp_path):
    quick("cornell", epochs=1).save(tmp_path)
    edit_manifest(tmp_path, lambda m: m["data"].update(fold=1))
    with pytest.raises(DataMissingError, match="fingerprints"):
        glassgraph.load(tmp_path)


@pytest.mark.parametrize("name", checkpoint.models_in(checkpoint.shipped_folder()))
def test_a_shipped_model_still_scores_what_its_manifest_says(name, request):
    if checkpoint.read(checkpoint.locate(name)).graph is None:
        request.getfixturevalue("public_data")
    model = glassgraph.load(name)
    scores = model.evaluate(sample=1, baselines=False)
    if model.graph.classes:
        assert scores.accuracy == pytest.approx(model.info.scores.accuracy, abs=0.003)
        if scores.majority_accuracy > 0.9:
            assert scores.pr_auc > 0.8
        else:
            assert scores.accuracy > scores.majority_accuracy + 0.1
    else:
        assert scores.rmse == pytest.approx(model.info.scores.rmse, rel=1e-4)
        assert scores.rmse < scores.baseline_rmse / 2


def test_the_shipped_models_stay_small():
    files = [path for path in checkpoint.shipped_folder().rglob("*") if path.is_file()]
    assert sum(path.stat().st_size for path in files) < 20e6


@pytest.mark.parametrize("train", [quick, additive])
def test_a_model_has_one_set_of_weights(train, tmp_path):
    model = train(communities())
    before = model.explain("v0")
    with torch.no_grad():
        for weight in model.module.parameters():
            weight.mul_(-2)
    model.save(tmp_path)
    answers = [
        model.explain("v0"),
        model.what_if("v0", add_edges=[("v59", "v59")]).after,
        model.on(communities()).explain("v0"),
        glassgraph.load(tmp_path, device="cpu").explain("v0"),
    ]
    assert [answer.prediction.logit for answer in answers] == pytest.approx([before.prediction.logit] * 4, abs=1e-5)
    assert {answer.fingerprint for answer in answers} == {model.info.fingerprint}
    remade = glassgraph.Model("changed", model.manifest, model.module, model.graph).explain("v0")
    assert remade.prediction.logit != pytest.approx(before.prediction.logit, abs=1e-3)


CACHE_DAMAGE = {
    "a flipped bit": lambda content, other: content[:500] + bytes([content[500] ^ 1]) + content[501:],
    "cut short": lambda content, other: content[:-100],
    "empty": lambda content, other: b"",
    "another array's file": lambda content, other: other,
}


@pytest.mark.parametrize("damage", CACHE_DAMAGE)
def test_a_damaged_file_in_the_cache_is_worked_out_again(damage, tmp_path, monkeypatch):
    monkeypatch.setenv("GLASSGRAPH_CACHE", str(tmp_path))
    cache.cached_array("data", "key", "mine", lambda: np.arange(1000))
    cache.cached_array("data", "key", "other", lambda: np.ones(1000, dtype=int))
    mine, other = (next(tmp_path.glob(f"derived/*-{name}.npy")) for name in ("mine", "other"))
    mine.write_bytes(CACHE_DAMAGE[damage](mine.read_bytes(), other.read_bytes()))
    assert cache.cached_array("data", "key", "mine", lambda: np.arange(1000)).tolist() == list(range(1000))
    assert cache.cached_array("data", "key", "mine", lambda: pytest.fail("the file was not repaired"))[999] == 999


def test_the_cache_serves_nothing_that_other_code_worked_out(tmp_path, monkeypatch):
    source = tmp_path / "library/module.py"
    source.parent.mkdir()
    monkeypatch.setenv("GLASSGRAPH_CACHE", str(tmp_path))
    monkeypatch.setattr(cache, "files", lambda package: source.parent)
    monkeypatch.setattr(cache, "source_hash", cache.source_hash.__wrapped__)

    def served(code, value):
        source.write_text(code)
        return cache.cached_array("data", "key", "name", lambda: np.array([value]))[0]

    assert [served("old", 1), served("old", 2), served("new", 3)] == [1, 1, 3]


def test_the_cache_forgets_one_graph_and_keeps_the_others(tmp_path, monkeypatch):
    monkeypatch.setenv("GLASSGRAPH_CACHE", str(tmp_path))
    for data in ("mine", "other"):
        cache.cached_array(data, "key", "name", lambda: np.zeros(1))
    cache.forget("mine")
    assert [cache.cached_array(data, "key", "name", lambda: np.ones(1))[0] for data in ("mine", "other")] == [1, 0]
