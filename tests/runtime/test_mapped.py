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
