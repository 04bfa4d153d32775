"""What is carried is stored and never read. What is not used is not stored at all."""

import numpy as np
import pandas as pd
import pytest

import glassgraph
from glassgraph.data.inspection import preview
from glassgraph.data.loading import load_like
from glassgraph.errors import InputError
from glassgraph.schema import ReadOptions
from tests.data.files.crew import EDGES, PEOPLE, people

BRANCHES = ["north", "", "south", "north", "south"] * 2


def test_a_carried_column_is_stored_and_never_read(read, tmp_path):
    graph = read(people(branch=BRANCHES), EDGES, carry=["Branch"])
    assert (graph.features, graph.carried) == (("age",), {"branch": tuple(BRANCHES)})
    assert "branch" not in " ".join(graph.warnings)
    glassgraph.train(graph, "gnamrff", epochs=1).save(tmp_path / "model")
    assert glassgraph.load(tmp_path / "model").values("cai").carried == {"branch": "south"}

    (tmp_path / "nodes.csv").write_text(people(branch=BRANCHES[::-1]))
    assert load_like(graph, tmp_path / "nodes.csv", tmp_path / "edges.csv").carried["branch"][0] == "south"
    with pytest.raises(InputError, match="both"):
        read(people(branch=BRANCHES), EDGES, carry=["branch"], features=["branch"])


def test_no_cell_of_an_unused_column_is_stored_or_shown(tmp_path):
    rows = range(40)
    nodes = {
        "id": [f"n{k}" for k in rows],
        "name": [f"HUSH{k}@example.org" for k in rows],
        "age": [k * 7 % 23 for k in rows],
        "remark": [f"HUSH remark {k}" for k in rows],
        "password": ["HUSH1", "HUSH2", "HUSH3", "HUSH4"] * 10,
        "label": ["a", "b", "b"] * 13 + ["a"],
    }
    pd.DataFrame(nodes).to_csv(tmp_path / "nodes.csv", index=False)
    edges = {"source": nodes["id"][1:], "target": nodes["id"][:-1], "memo": nodes["remark"][1:]}
    pd.DataFrame(edges).to_csv(tmp_path / "edges.csv", index=False)
    assert "HUSH" not in preview([tmp_path], ReadOptions()).model_dump_json()

    model = glassgraph.train(glassgraph.load_graph(tmp_path), "gnamrff", epochs=1)
    model.save(tmp_path / "model")
    assert model.graph.features == ("age",)
    assert "HUSH" not in repr(vars(model.graph)) + model.explain("n1").model_dump_json()
    assert not any(b"HUSH" in file.read_bytes() for file in (tmp_path / "model").iterdir())


def test_the_node_file_alone_is_no_snapshot_of_a_graph_with_edges(read, tmp_path):
    graph = read(files={"nodes.csv": people(), "shifts.csv": EDGES})
    with pytest.raises(InputError, match=r"edges is missing.*shifts\.csv.*'source', 'target'"):
        load_like(graph, tmp_path / "nodes.csv")
    (tmp_path / "shifts.csv").write_text("source,target\n")
    assert load_like(graph, tmp_path).ids == tuple(PEOPLE)


def test_the_training_files_have_no_unknown_values_however_many_levels_a_category_has():
    levels = np.arange(36_000) // 3
    nodes = pd.DataFrame({"id": range(36_000), "town": [f"town of {k}" for k in levels], "label": levels % 2})
    edges = pd.DataFrame({"source": [0, 1], "target": [1, 2]})
    graph = glassgraph.load_graph(nodes, edges)
    again = load_like(graph, nodes, edges)
    assert again.x.equal(graph.x)
    assert not again.unknown_categories
