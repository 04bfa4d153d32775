"""Graph files, real exports, and the limits."""

import bz2
import gzip
import io
import json
import pickle
import zipfile

import networkx as nx
import openpyxl
import pytest

import glassgraph
from glassgraph.data.inspection import inspect
from glassgraph.errors import InputError, NotFoundError
from glassgraph.graph.limits import LIMITS
from tests.data.files.clean import pairs, tables, warned
from tests.graphs import AWKWARD_IDS, additive, quick

WRITERS = {
    "graphml": lambda graph: "\n".join(nx.generate_graphml(graph)),
    "gexf": lambda graph: "\n".join(nx.generate_gexf(graph)),
    "gml": lambda graph: "\n".join(nx.generate_gml(graph)),
    "json": lambda graph: json.dumps(nx.node_link_data(graph, edges="links")),
    "cyjs": lambda graph: json.dumps(nx.cytoscape_data(graph)),
}


@pytest.mark.parametrize("kind", [nx.Graph, nx.DiGraph, nx.MultiDiGraph])
@pytest.mark.parametrize("suffix", WRITERS)
def test_what_networkx_writes_reads_like_its_graph(read, suffix, kind):
    shape = nx.cycle_graph(AWKWARD_IDS, kind)
    for k, node in enumerate(shape):
        shape.nodes[node].update(club="ab"[k % 2], age=k * 2.5, active=k < 4)
    graph, direct = read(files={"g.dat": WRITERS[suffix](shape)}), glassgraph.load_graph(shape)
    assert (list(graph.ids), graph.directed) == (AWKWARD_IDS, shape.is_directed())
    assert pairs(graph) == set(shape.to_directed().edges())
    assert (graph.fingerprint, graph.features, graph.target) == (direct.fingerprint, ("age", "active"), "club")


@pytest.mark.parametrize(
    "text",
    [
        '<graphml><graph><node id="a"><data key="d9">1</data></node><node id="b"/>'
        '<edge source="a" target="b"/></graph></graphml>',
        '<?xml version="1.0" encoding="ISO-8859-1"?><!DOCTYPE graphml>'
        '<graphml><graph><edge source="a" target="b"/></graph></graphml>',
        'Creator "x"\n# remark\ngraph [ node [ id 1 label "a" graphics [ x 1 ] ] node [ id 2 label "b" ] '
        "edge [ source 1 target 2 ] edge [ source 1 target 2 ] ]",
        '{"nodes": [{"id": "a"}, {"id": "b"}], "links": [{"source": 0, "target": 1}]}',
        '{"nodes": [{"name": "a"}, {"name": "b"}], "edges": [{"from": "a", "to": "b"}]}',
        '{"nodes": [{"id": "a"}, {"id": "b"}], "links": [{"source": {"id": "a"}, "target": {"id": "b"}}]}',
        '{"nodes": ["a", "b"], "edges": [["a", "b"]]}',
        '```json\n{"edges": [["a", "b"]]}\n```',
        '[{"data": {"id": "a"}}, {"data": {"id": "b"}}, {"data": {"id": "e", "source": "a", "target": "b"}}]',
    ],
)
def test_formats_are_read_where_they_are_bent_but_clear(read, text):
    assert pairs(read(files={"g": text})) == {("a", "b"), ("b", "a")}


def test_a_folder_in_tu_layout(read):
    parts = {
        "A": "1, 2\n2, 1\n3, 4\n",
        "graph_indicator": "1\n1\n2\n2\n",
        "graph_labels": "-1\n1\n",
        "node_labels": "0\n2\n0\n0\n",
    }
    files = {f"TOY_{name}.txt": text for name, text in parts.items()} | {"README.txt": "Node labels:\n\n 0 C\n 2 O\n"}
    graph = read(files=files | {"TOY_node_attributes.txt": "0.5\n1\n2\n3\n"})
    assert (graph.task, graph.features, graph.classes) == (
        "graph-classification",
        ("C", "O", "attribute 0"),
        ("-1", "1"),
    )
    assert pairs(graph) == {("0", "1"), ("1", "0"), ("2", "3"), ("3", "2")}
    with pytest.raises(InputError, match="different graphs"):
        read(files=files | {"TOY_A.txt": "1, 3\n"})


REAL = {
    "football.gml": (115, 613, "value", [9, 8, 11, 12, 10, 5, 13, 8, 10, 12, 7, 10]),
    "epl-2013-2014.graphml": (33, 420, "type", [12, 1, 20]),
    "miserables.gexf": (77, 254, "Modularity Class", [18, 8, 11, 12, 17, 11]),
    "miserables.json": (77, 254, "group", [3, 10, 14, 10, 11, 10, 1, 2, 13, 1, 2]),
    "quakers": (96, 162, "gender", [15, 81]),
    "neo4j-movies-export.csv": (8, 7, "_labels", [1, 7]),
    "ca-GrQc.txt": (5242, 14496 - 12, None, []),
    "linqs-cora": (2708, 5278, "column 1435", [298, 418, 818, 426, 217, 180, 351]),
}


@pytest.mark.parametrize("name", REAL)
def test_real_exports_have_their_published_counts_and_train(shared, name):
    graph = glassgraph.load_graph(shared / "data/user-files" / name)
    read = inspect(graph)
    assert (read.nodes, read.edges, read.label, list(read.classes.values())) == REAL[name]
    if read.label is None:
        with pytest.raises(InputError, match="a label is needed"):
            quick(graph)
    elif read.nodes < 1000:
        for model in (quick(graph), additive(graph)):
            explanation = model.explain(model.info.examples[0].node)
            assert explanation.prediction.label in read.classes


def test_filtered_birth_years_stay_years(shared):
    model = additive(glassgraph.load_graph(shared / "data/user-files/quakers"))
    axis = model.shape_function("birthdate").x
    assert 1551 <= min(axis) < max(axis) <= 1699


def zipped(**members):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in members.items():
            archive.writestr(name, text)
    return content.getvalue()


def test_names_in_an_archive_cannot_leave_it(read, tmp_path):
    nodes, edges = tables()
    assert read(files={"a.zip": zipped(**{"../out.csv": nodes, str(tmp_path / "abs.csv"): edges})}).num_nodes == 40
    assert not (tmp_path.parent / "out.csv").exists()
    assert [path.name for path in tmp_path.iterdir()] == ["a.zip"]


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        (
            "g.graphml",
            '<!DOCTYPE x [<!ENTITY a "aa"><!ENTITY b "&a;&a;">]><graphml><graph>&b;</graph></graphml>',
            "entities",
        ),
        ("g.graphml", "<graphml><graph><node", "not well-formed"),
        ("g.pkl", pickle.dumps([1]), "pickle"),
        ("g.csv", pickle.dumps([1]), "pickle"),
        ("g.zip", zipped(**{"data.pt": "x"}), "pickle"),
        ("g.zip", zipped(a="1,2")[:-9], "cannot be read"),
        ("g.csv.gz", gzip.compress(b"1,2\n" * 99)[:-12], "cannot be read"),
        ("g.parquet", b"PAR1 cut", "Parquet"),
        ("g.json", '{"nodes": [', "not valid JSON"),
        ("g.json", '{"a": 1}', "neither"),
        ("g.gml", "graph [ node [ id 1", "cut short"),
        ("g.net", "*Vertices 2\n*Matrix\n0 1\n1 0\n", "Pajek"),
        ("g.csv", "", "empty"),
        ("g.csv", 'source,target\na,"b\nc,d\n', "line 2.*never closed"),
        ("g.csv", bytes(range(256)) * 4, "not text"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 20 else "",
)
def test_what_cannot_be_read_is_named(read, name, content, cause):
    with pytest.raises(InputError, match=cause):
        read(files={name: content})


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(NotFoundError, match=r"nothing\.csv"):
        glassgraph.load_graph(tmp_path / "nothing.csv")


@pytest.mark.parametrize(
    "what", ["bytes", "files", "columns", "nodes", "edges", "encoded features", "cells of features"]
)
def test_input_past_a_limit_is_refused(read, monkeypatch, what):
    monkeypatch.setitem(LIMITS, what, 1)
    with pytest.raises(InputError, match=f"over 1 {what}"):
        read(*tables())


@pytest.mark.parametrize(
    "pack", [gzip.compress, bz2.compress, lambda content: zipped(a=content)], ids=["gzip", "bzip2", "zip"]
)
def test_an_archive_that_unpacks_past_the_limit_is_refused(read, monkeypatch, pack):
    monkeypatch.setitem(LIMITS, "bytes", 100_000)
    with pytest.raises(InputError, match="Unpacked"):
        read(files={"bomb": pack(b"0" * 1_000_000)})


def test_a_stray_cell_in_a_sheets_far_corner_is_refused(read):
    book, content = openpyxl.Workbook(), io.BytesIO()
    book.active["A1"] = book.active["XFD1048576"] = "x"
    book.save(content)
    with pytest.raises(InputError, match="cells in a sheet"):
        read(files={"far.xlsx": content.getvalue()})


def test_an_unrelated_table_is_named(read):
    nodes, edges = tables()
    assert warned(
        read(files={"n.csv": nodes, "e.csv": edges, "prices.csv": "item,price\ntea,2\nmilk,1\n"}), "'prices.csv'"
    )


def test_a_file_that_packs_very_well_is_read_whole(read):
    graph = read(files={"e.csv.bz2": bz2.compress(b"source,target\n" + b"a,b\n" * 5000 + b"c,d\n")}, directed=True)
    assert (pairs(graph), graph.edge_x[:, 0].tolist()) == ({("a", "b"), ("c", "d")}, [5000, 1])
