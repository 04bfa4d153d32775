import psutil
import pytest

import glassgraph
from tests.graphs import additive, communities, quick


@pytest.mark.parametrize("train", [quick, additive])
def test_large_arrays_are_mapped_from_one_file_and_answer_the_same(train, monkeypatch, tmp_path):
    monkeypatch.setenv("GLASSGRAPH_CACHE", str(tmp_path))
    for module in ("glassgraph.runtime.mapped", "glassgraph.storage.checkpoint"):
        monkeypatch.setattr(f"{module}.LARGE_BYTES", 500)
    model = train(communities())
    model.save(tmp_path / model.name)
    first = glassgraph.load(tmp_path / model.name)
    stamps = {path: path.stat().st_mtime_ns for path in tmp_path.glob("derived/*")}
    second = glassgraph.load(tmp_path / model.name)
    assert len(stamps) > 2
    assert {path: path.stat().st_mtime_ns for path in tmp_path.glob("derived/*")} == stamps
    mapped = {one.path for one in psutil.Process().memory_maps()}
    assert {*map(str, stamps), *map(str, (tmp_path / model.name).glob("graph-*"))} <= mapped
    assert first.explain("v1") == second.explain("v1") == model.explain("v1")


@pytest.mark.parametrize("train", [quick, additive])
def test_a_large_checkpoint_spares_the_passes_over_its_graph_unless_the_code_differs(train, monkeypatch, tmp_path):
    monkeypatch.setattr("glassgraph.model.LARGE_EDGES", 0)
    model = train(communities())
    folder = tmp_path / model.name
    model.save(folder)
    stored = set(model.explainer.shared_logits)
    worked_out = set()

    def compute_each(data_fingerprint, key, name, compute, least_bytes):
        worked_out.add(name)
        return compute()

    monkeypatch.setattr("glassgraph.runtime.mapped.cached_array", compute_each)
    assert glassgraph.load(folder).explain("v1") == model.explain("v1")
    assert stored
    assert not stored & worked_out

    monkeypatch.setattr("glassgraph.storage.checkpoint.source_hash", lambda: "another version")
    assert glassgraph.load(folder).explain("v1") == model.explain("v1")
    assert stored <= worked_out

    monkeypatch.setattr("glassgraph.model.LARGE_EDGES", 10**6)
    model.save(folder)
    assert not list(folder.glob("logits-*"))
