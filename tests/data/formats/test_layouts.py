"""Each format gives the graph that its specification says, or is refused by name."""

import io
import json

import networkx as nx
import numpy as np
import openpyxl
import pandas as pd
import pytest
from scipy import sparse
from scipy.io import mmwrite

import glassgraph
from glassgraph.errors import InputError
from tests.data.files.clean import pairs, warned, written
from tests.data.files.crew import AGES, EDGES, LINKS, MUTUAL, NUMBERED, PEOPLE, TEAMS, class_sizes, column, people

CREW = nx.Graph()
CREW.add_nodes_from((name, {"age": age, "class": team}) for name, age, team in zip(PEOPLE, AGES, TEAMS, strict=True))
CREW.add_edges_from(LINKS)
MATRIX = nx.to_pandas_adjacency(CREW, dtype=int)
NEIGHBOURS = [[name, *(target for source, target in LINKS if source == name)] for name in PEOPLE]
RECORDS = [{"id": name, **attributes} for name, attributes in CREW.nodes(data=True)]


def saved(write, *arguments, **arrays):
    content = io.BytesIO()
    write(content, *arguments, **arrays)
    return content.getvalue()


def apoc_lines():
    nodes = [{"type": "node", "id": name, "labels": [team]} for name, team in zip(PEOPLE, TEAMS, strict=True)]
    edges = [{"type": "relationship", "start": {"id": u}, "end": {"id": v}} for u, v in LINKS]
    return "\n".join(map(json.dumps, nodes + edges))


def pajek(section, rows):
    vertices = "".join(f'{number} "{name}"\n' for number, name in enumerate(PEOPLE, 1))
    return f"% the crew\n*Vertices 10\n{vertices}{section}\n" + written(np.add(rows, 1), delimiter=" ")


UNDIRECTED = {
    "relationships.json": json.dumps(
        {"nodes": RECORDS, "relationships": [{"startNode": u, "endNode": v} for u, v in LINKS]}
    ),
    "adjacency.json": json.dumps(nx.adjacency_data(CREW)),
    "groups.json": json.dumps(
        [{"group": "nodes", "data": record | {"source": "agency", "target": "x"}} for record in RECORDS]
        + [{"group": "edges", "data": {"source": u, "target": v}} for u, v in LINKS]
    ),
    "one target.sif": "".join(f"{u} {['pp', 'pd'][k % 2]} {v}\n" for k, (u, v) in enumerate(LINKS)),
    "several targets.sif": written([[name, "pp", *others] for name, *others in NEIGHBOURS], delimiter="\t"),
    "crew.adjlist": saved(lambda file: nx.write_adjlist(CREW, file)),
    "neighbours.txt": written(NEIGHBOURS, delimiter=" "),
    "gephi neighbours.csv": written(NEIGHBOURS, delimiter=";"),
    "named matrix.csv": MATRIX.to_csv(sep=";"),
    "crew.net": pajek("*Edges", NUMBERED),
    "crew.edgelist": saved(lambda file: nx.write_edgelist(CREW, file)),
}
DIRECTED = {
    "kumu.json": json.dumps(
        {
            "elements": [{"label": name, "type": team} for name, team in zip(PEOPLE, TEAMS, strict=True)],
            "connections": [{"from": u, "to": v, "direction": "directed"} for u, v in LINKS],
        }
    ),
    "kumu project.json": json.dumps(
        {
            "elements": [{"_id": name, "attributes": {"label": name.title()}} for name in PEOPLE],
            "connections": [{"from": u, "to": v, "direction": "directed"} for u, v in LINKS],
        }
    ),
    "graphology.json": json.dumps(
        {
            "options": {"type": "directed"},
            "nodes": [{"key": name, "attributes": {}} for name in PEOPLE],
            "edges": [{"source": u, "target": v} for u, v in LINKS],
        }
    ),
    "apoc.json": apoc_lines(),
    "arcs.net": pajek("*Arcs", NUMBERED),
    "gephi in French.csv": written([["Source", "Target", "Type"], *([*link, "Orienté"] for link in LINKS)]),
    "neo4j.csv": written([[":START_ID", ":END_ID", ":TYPE"], *([*link, "HELPS"] for link in LINKS)]),
    "flags.graphml": "<graphml><graph edgedefault='undirected'>"
    + "".join(f"<edge source='{u}' target='{v}' directed='1'/>" for u, v in LINKS)
    + "</graph></graphml>",
    "nested.graphml": "<graphml><graph edgedefault='undirected'><node id='ada'><graph edgedefault='directed'>"
    + "".join(f"<node id='{name}'/>" for name in PEOPLE[1:])
    + "".join(f"<edge source='{u}' target='{v}'/>" for u, v in LINKS)
    + "</graph></node></graph></graphml>",
}


@pytest.mark.parametrize("name", UNDIRECTED | DIRECTED)
def test_a_file_alone_gives_its_nodes_edges_and_direction(read, name):
    graph = read(files={name: (UNDIRECTED | DIRECTED)[name]})
    assert sorted(graph.ids) == PEOPLE
    assert pairs(graph) == (set(LINKS) if name in DIRECTED else MUTUAL)


BESIDE_NODES = {
    **{name: UNDIRECTED[name] for name in ("several targets.sif", "gephi neighbours.csv", "named matrix.csv")},
    "bare matrix.csv": MATRIX.to_csv(header=False, index=False),
    "numbered matrix.csv": pd.DataFrame(MATRIX.to_numpy()).to_csv(),
    "crew.mtx": saved(mmwrite, sparse.coo_array(MATRIX)),
    "crew.npz": saved(sparse.save_npz, sparse.csr_array(MATRIX)),
    "cytoscape.csv": written([["interaction", "name"], *(["pp", f"{u} (pp) {v}"] for u, v in LINKS)]),
}


@pytest.mark.parametrize("name", BESIDE_NODES)
def test_edges_in_any_layout_join_a_table_of_nodes(read, name):
    graph = read(files={"people.csv": people(), name: BESIDE_NODES[name]})
    assert (pairs(graph), graph.features) == (MUTUAL, ("age",))


def test_lists_of_numbered_neighbours_are_read_as_networkx_reads_them(read):
    text = "0 1 4 7 9\n1 2\n2 3 6\n3 4 5 8\n4 5\n5 6 8\n6 7\n7 8\n8 9\n9\n"
    expected = nx.parse_adjlist(text.splitlines()).to_directed()
    assert pairs(read(files={"people.csv": people(range(10)), "links.txt": text})) == set(expected.edges)


def test_a_layout_that_could_be_two_things_is_asked_for(read):
    text = "1 2 3\n2 3\n3 1\n"
    with pytest.raises(InputError, match="layout='adjacency-list'"):
        read(edges=text)
    assert ("1", "3") in pairs(read(edges=text, layout="adjacency-list", directed=True))
    assert ("1", "3") not in pairs(read(edges=text, layout="table", directed=True))


def test_the_size_line_of_matrix_market_is_no_edge(read):
    graph = read(files={"g.mtx": "% no banner\n6 6 2\n1 2 1\n4 3 1\n"})
    assert (graph.num_nodes, pairs(graph)) == (6, {("1", "2"), ("4", "3")})
    assert not warned(graph, "Self-loops")


@pytest.mark.parametrize(
    ("text", "format_name"),
    [
        ("// calls\ndigraph g {\n a -> b;\n}", "DOT"),
        ("graph g\n{\n a -- b;\n}", "DOT"),
        ("nodedef>name VARCHAR\na\nedgedef>node1 VARCHAR,node2 VARCHAR\na,a\n", "GDF"),
        ("1 a\n2 b\n#\n1 2\n", "TGF"),
    ],
)
def test_a_format_that_is_not_read_is_named_whatever_the_file_is_called(read, text, format_name):
    with pytest.raises(InputError, match=f"in {format_name} format"):
        read(files={"graph.txt": text})


def test_a_json_key_that_is_not_read_is_named_and_one_that_may_hold_the_edges_is_refused(read):
    assert warned(read(files={"g.json": json.dumps({"nodes": RECORDS, "edges": LINKS, "maps": [1]})}), "'maps'")
    with pytest.raises(InputError, match="'bonds' may hold some"):
        read(files={"g.json": json.dumps({"nodes": RECORDS, "bonds": [{"of": "ada", "with": "ben"}]})})


def gexf(attributes, values, edges=""):
    nodes = "".join(f"<node id='{name}'>{values(k)}</node>" for k, name in enumerate(PEOPLE))
    declared = f"<attributes class='node'>{attributes}</attributes>"
    return {"g.gexf": f"<gexf><graph>{declared}<nodes>{nodes}</nodes><edges>{edges}</edges></graph></gexf>"}


def test_gexf_gives_the_latest_value_in_time_and_says_so(read):
    def values(k):
        times = f"<attvalue for='0' value='{k * k}' timestamp='2021'/><attvalue for='0' value='9' timestamp='987'/>"
        return f"<attvalues>{times}</attvalues>"

    graph = read(files=gexf("<attribute id='0' title='pay' type='integer'/>", values))
    assert column(graph, "pay") == [k * k for k in range(10)]
    assert warned(graph, "change over time")


def test_gexf_values_without_their_wrapper_lists_and_the_default_weight(read):
    attributes = "<attribute id='0' title='class' type='string'/><attribute id='1' title='v' type='listdouble'/>"
    edges = "<edge source='ada' target='ben' weight='2.5'/><edge source='cai' target='dot'/>"
    files = gexf(
        attributes, lambda k: f"<attvalue for='0' value='{TEAMS[k]}'/><attvalue for='1' value='{k}.5|1'/>", edges
    )
    graph = read(files=files)
    assert class_sizes(graph) == {"deck": 5, "galley": 5}
    assert (column(graph, "v 0")[3], column(graph, "v 1")[3]) == (3.5, 1)
    assert column(graph, "edge weight (sum)")[:4] == [2.5, 2.5, 1, 1]


def test_the_keys_of_a_multigraph_are_no_features(read):
    graph = read(files={"g.gexf": "\n".join(nx.generate_gexf(nx.MultiDiGraph(LINKS + LINKS[:3])))})
    assert graph.features == ("incoming count", "outgoing count")


def test_a_repeated_key_of_gml_is_a_list(read):
    shape = CREW.copy()
    nx.set_node_attributes(shape, {name: [k / 2, k * k, 7.5] for k, name in enumerate(PEOPLE)}, "place")
    graph = read(files={"g.gml": "\n".join(nx.generate_gml(shape))})
    assert graph.x[3].tolist() == [AGES[3], 1.5, 9, 7.5]


def test_the_text_that_yed_draws_does_not_replace_a_declared_label(read):
    nodes = "".join(
        f"<node id='{name}'><data key='a'>{team}</data><data key='b'><y:ShapeNode><y:NodeLabel>{name.title()}"
        "</y:NodeLabel></y:ShapeNode></data></node>"
        for name, team in zip(PEOPLE, TEAMS, strict=True)
    )
    keys = "<key id='a' for='node' attr.name='label'/><key id='b' for='node' yfiles.type='nodegraphics'/>"
    graph = read(files={"g.graphml": f"<graphml xmlns:y='yed'>{keys}<graph>{nodes}</graph></graphml>"})
    assert (class_sizes(graph), graph.names[0]) == ({"deck": 5, "galley": 5}, "Ada")


def test_the_weights_of_an_edge_list_of_networkx_are_numbers(read):
    text = "".join(f"{u} {v} {{'weight': {k % 3 + 1}}}\n" for k, (u, v) in enumerate(LINKS))
    assert column(read(people(), text), "edge weight (sum)")[1] == 1 + 2


def test_neo4j_types_and_header_files(read):
    rows = [[name, AGES[k], k % 3, f"{k}.5;{k % 2}", "xy"[k % 2]] for k, name in enumerate(PEOPLE)]
    files = {
        "crew_header.csv": "who:ID,age:short,pin:IGNORE,v:float[],class:char\n",
        "crew.csv": written(rows),
        "helps_header.csv": ":START_ID,:END_ID\n",
        "helps.csv": written(LINKS),
    }
    graph = read(files=files)
    assert (graph.features, graph.target, pairs(graph)) == (("age", "v 0", "v 1"), "class", set(LINKS))
    assert warned(graph, "IGNORE", "pin")


@pytest.mark.parametrize("ids", [range(500, 510), range(9, -1, -1)])
def test_the_index_of_a_parquet_file_holds_the_ids(read, ids):
    nodes = pd.DataFrame({"age": AGES, "label": TEAMS}, index=ids)
    edges = written([["source", "target"], *([ids[u], ids[v]] for u, v in NUMBERED)])
    graph = read(files={"people.parquet": nodes.to_parquet(), "edges.csv": edges})
    assert dict(zip(graph.ids, column(graph, "age"), strict=True)) == dict(zip(map(str, ids), AGES, strict=True))


def test_a_folder_that_spark_wrote_is_one_table(tmp_path):
    folder = tmp_path / "people.parquet"
    folder.mkdir()
    (folder / "_SUCCESS").touch()
    for part, rows in enumerate([RECORDS[:4], RECORDS[4:]]):
        pd.DataFrame(rows).to_parquet(folder / f"part-0000{part}.snappy.parquet")
    (tmp_path / "edges.csv").write_text(EDGES)
    assert glassgraph.load_graph(tmp_path).fingerprint == glassgraph.load_graph(CREW).fingerprint


def test_a_table_of_citations_is_no_document(tmp_path):
    for name, text in {"papers.csv": people(), "citations.csv": EDGES, "CITATION.cff": "title: x"}.items():
        (tmp_path / name).write_text(text)
    graph = glassgraph.load_graph(tmp_path)
    assert pairs(graph) == MUTUAL
    assert warned(graph, "a document", "CITATION.cff")


def test_a_workbook_with_a_sheet_of_settings(read):
    book = openpyxl.Workbook()
    sheets = {
        "Edges": [[None, None, "Looks"], ["Vertex 1", "Vertex 2", "Colour"], *LINKS],
        "Vertices": [[None, "Other"], ["Vertex", "class"], *zip(PEOPLE, TEAMS, strict=True)],
        "Settings": [["Setting", "Value"], *([f"s{k}", k] for k in range(6)), ["zoom", 2, None, "a remark"]],
    }
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    graph = read(files={"crew.xlsx": saved(book.save)})
    assert (pairs(graph), class_sizes(graph)) == (MUTUAL, {"deck": 5, "galley": 5})
    assert warned(graph, "not used", "sheet Settings")


def test_arrays_of_a_graph_are_read_and_a_pickle_among_them_is_not_opened(read):
    arrays = {"edges": NUMBERED, "node_features": np.c_[AGES], "node_labels": np.array(TEAMS)}
    graph = read(files={"g.npz": saved(np.savez, **arrays, notes=np.array([{}], dtype=object))})
    assert (graph.num_edges, column(graph, "feature 0"), graph.classes) == (28, AGES, ("deck", "galley"))
    assert warned(graph, "not used", "'notes'")
    with pytest.raises(InputError, match="a pickle"):
        read(files={"g.npz": saved(np.savez, edges=NUMBERED, x=np.array([{}], dtype=object))})


def test_an_encoding_that_was_guessed_is_named_and_can_be_chosen(read):
    towns = ["Москва", "Новосибирск"] * 5
    content = people(label=towns).encode("cp1251")
    assert warned(read(content, EDGES), "is read as", "`encoding`")
    assert read(content, EDGES, encoding="cp1251").classes == ("Москва", "Новосибирск")
    with pytest.raises(InputError, match="line 2 is not utf-8"):
        read(content, EDGES, encoding="utf-8")


def test_a_stray_byte_in_utf8_is_not_passed_over(read):
    content = people(label=["café", "thé"] * 5).encode().replace(b"23", b"23\xa0")
    assert warned(read(content, EDGES), "is not UTF-8", "`encoding`")


def test_a_nul_is_named_with_its_line(read):
    with pytest.raises(InputError, match="line 4 holds a NUL"):
        read(people().replace("cai", "cai\0"), EDGES)


def test_gml_as_igraph_and_gephi_write_it(read):
    nodes = "".join(f"node\n[\nid {k}\nclass {TEAMS[k]}\n_p {k + 1}e-05\n]\n" for k in range(10))
    graph = read(
        files={"g.gml": f'Creator "igraph"\ngraph\n[\n{nodes}' + "edge [ source 0 target 1 key 0 ]\n" * 2 + "]"}
    )
    assert (class_sizes(graph), graph.num_edges) == ({"deck": 5, "galley": 5}, 2)
    assert column(graph, "_p")[2] == pytest.approx(3e-5)


def test_a_saved_edge_index_has_an_edge_in_each_column(read):
    assert pairs(read(people(range(10)), written(np.transpose(NUMBERED)))) == {(str(u), str(v)) for u, v in NUMBERED}


def test_an_end_finds_its_node_however_accents_and_spaces_are_saved(read):
    nodes, edges = "id\nZoë Li\nAl Bo\nCy\n", "source,target\nZoe\u0308 Li,Cy\nAl\u00a0Bo,Cy\nAl Bo,Zoë Li\n"
    assert pairs(read(nodes, edges, directed=True)) == {("Zoë Li", "Cy"), ("Al Bo", "Cy"), ("Al Bo", "Zoë Li")}
    alone = read(edges=edges + "Di,\n", directed=True)
    assert (alone.ids, alone.num_edges) == (("Zoe\u0308 Li", "Al\u00a0Bo", "Di", "Cy"), 3)
    assert warned(alone, "look alike")


def test_the_drawing_in_gexf_is_named(read):
    graph = read(files=gexf("", lambda k: f"<position xmlns='viz' x='{k}' y='1'/>"))
    assert warned(graph, "drawing", "viz:position")


@pytest.mark.parametrize("label", ["", 'label "{}"'])
def test_an_edge_of_gml_to_a_node_that_is_not_there_is_named_and_the_others_keep_their_direction(read, label):
    nodes = "".join(f"node [ id {k} {label.format(k + 6)} ] " for k in (1, 2, 3))
    edges = "edge [ source 2 target 1 ] edge[ source 3 target 2 ] edge [ source 1 target 9 ]"
    graph = read(files={"g.gml": f"graph [ {nodes}{edges} ]"}, directed=True)
    assert pairs(graph) == ({("8", "7"), ("9", "8")} if label else {("2", "1"), ("3", "2")})
    assert warned(graph, "Edges are left out", "g.gml edge 3")


def test_a_square_table_is_one_of_nodes_if_edges_join_its_rows_and_else_is_asked_about(read):
    square = written([k, *(k * j % 7 + 1 for j in range(1, 9)), k % 2] for k in range(10))
    graph = read(square, written(NUMBERED), directed=True)
    assert (pairs(graph), class_sizes(graph)) == ({(str(u), str(v)) for u, v in NUMBERED}, {"0": 5, "1": 5})
    with pytest.raises(InputError, match="layout='adjacency-matrix'"):
        read(files={"people.csv": people(range(10)), "flows.csv": square})


@pytest.mark.parametrize("header", ["_ID _LABELS _START _END _TYPE", "Id Labels Start End Type"])
def test_the_one_table_of_apoc_however_its_header_is_spelled(read, header):
    nodes = [[name, f":{team}", "", "", ""] for name, team in zip(PEOPLE, TEAMS, strict=True)]
    graph = read(files={"all.csv": written([header.split(), *nodes, *(["", "", *link, "HELPS"] for link in LINKS)])})
    assert (list(graph.ids), pairs(graph), class_sizes(graph)) == (PEOPLE, set(LINKS), {":deck": 5, ":galley": 5})


def test_nodes_with_a_start_and_an_end_are_no_export_of_apoc(read):
    graph = read(people(start=["", *range(2001, 2010)], end=[2020, 2024] * 5), EDGES)
    assert (list(graph.ids), pairs(graph)) == (PEOPLE, MUTUAL)
