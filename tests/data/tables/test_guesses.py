"""Ends, kinds of id and labels are guessed where one reading fits, and asked for where several do."""

from dataclasses import replace

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import glassgraph
from glassgraph.data.inspection import preview
from glassgraph.data.loading import load_like
from glassgraph.data.questions import AmbiguousInputError
from glassgraph.errors import InputError
from glassgraph.schema import ReadOptions
from glassgraph_server.cli.reading_flags import given_options
from tests.data.files.clean import pairs, warned, written
from tests.data.files.crew import AGES, EDGES, LINKS, MUTUAL, NUMBERED, PEOPLE, TEAMS, class_sizes, column, people


def edge_table(header, row):
    return written(
        [*filter(None, [header.split(",") if header else None]), *(row(k, *link) for k, link in enumerate(LINKS))]
    )


def asked(read, *tables, **options):
    """Return the option that reading asks for, and the candidates."""
    with pytest.raises(AmbiguousInputError) as error:
        read(*tables, **options)
    return error.value.questions[0].option, [candidate.value for candidate in error.value.questions[0].candidates]


ALONE = {
    "triples": edge_table("subject,predicate,object", lambda k, u, v: [u, ["helps", "pays"][k % 2], v]),
    "triples without a header": edge_table("", lambda k, u, v: [u, ["helps", "pays"][k % 2], v]),
    "ends after other columns": edge_table("hour,kind,idOrig,idDest", lambda k, u, v: [k // 4, "xy"[k % 2], u, v]),
    "unknown names": edge_table("kind,caller,called", lambda k, u, v: ["xy"[k % 2], u, v]),
    "two names for each end": edge_table(
        "#Row,Symbol A,Symbol B,Gene A,Gene B,Method",
        lambda k, u, v: [k, u, v, 70 + PEOPLE.index(u), 70 + PEOPLE.index(v), "xy"[k % 2]],
    ),
}


@pytest.mark.parametrize("kind", ALONE)
def test_the_ends_of_a_table_alone_need_not_be_its_first_columns(read, kind):
    graph = read(edges=ALONE[kind])
    assert pairs(graph) == MUTUAL
    assert not any("Gene" in feature for feature in graph.features)


def test_ends_that_nothing_singles_out_are_asked_for(read):
    table = edge_table("shift,tool,worker", lambda k, u, _: ["day" if k % 2 else "night", f"t{k % 5}", u])
    assert asked(read, None, table) == ("source", ["shift", "tool", "worker"])
    assert asked(read, None, table, source="worker") == ("target", ["shift", "tool"])
    assert ("ada", "t0") in pairs(read(edges=table, source="worker", target="tool"))


@pytest.mark.parametrize("nodes", [people(range(10)), None], ids=["with nodes", "alone"])
def test_start_and_end_beside_other_ids_are_asked_about_and_one_end_settles_the_other(read, nodes):
    rows = ([u, v, k % 6, k % 6 + 2] for k, (u, v) in enumerate(NUMBERED))
    edges = written([["lender", "borrower", "start", "end"], *rows])
    assert asked(read, nodes, edges) == ("source", ["lender", "borrower", "start", "end"])
    assert pairs(read(nodes, edges, source="lender", directed=True)) == {(str(u), str(v)) for u, v in NUMBERED}


def test_the_question_reaches_the_preview(tmp_path):
    (tmp_path / "e.csv").write_text("a1,b1,c1\nx,p,u\nx,q,v\ny,q,u\n")
    shown = preview([tmp_path], ReadOptions())
    assert (shown.question.option, [one.name for one in shown.edge_columns]) == ("source", ["a1", "b1", "c1"])


def test_columns_that_repeat_an_end_are_no_features(read):
    edges = edge_table("node1,node2,node1_ref,node2_ref,score", lambda k, u, v: [u, v, f"R.{u}", f"R.{v}", k / 20])
    graph = read(people(), edges + "ben,dot,R.ben,R.dot,0.5\ndot,jun,R.dot,R.jun,0.1\n")
    assert graph.features == ("age", "edge count", "edge score (sum)", "edge score (max)")
    assert warned(graph, "another name for an end", "'node1_ref', 'node2_ref'")


LOANS = [(1, 1), (1, 2), (2, 3), (3, 3), (4, 1)]
READERS = [[k, 20 + k * k, "ab"[k % 2]] for k in range(1, 5)]
BOOKS = [[k, 100 + 7 * k * k] for k in range(1, 4)]


def library(reader_key, book_key, ends):
    return {
        "members.csv": written([[reader_key, "age", "label"], *READERS]),
        "books.csv": written([[book_key, "pages"], *BOOKS]),
        "loans.csv": written([ends, *LOANS]),
    }


@pytest.mark.parametrize(
    ("files", "member", "book"),
    [
        (library("member_id", "book_id", ["member_id", "book_id"]), "member", "book"),
        (library("id", "id", ["member", "book"]), "member", "book"),
        (library("m:ID(Member)", "b:ID(Book)", [":START_ID(Member)", ":END_ID(Book)"]), "Member", "Book"),
    ],
)
def test_tables_of_different_things_keep_their_ids_apart(read, tmp_path, files, member, book):
    graph = read(files=files, directed=True)
    assert (graph.num_nodes, pairs(graph)) == (7, {(f"{member}:{u}", f"{book}:{v}") for u, v in LOANS})
    assert column(graph, f"node type = {book}") == [node.startswith(book) for node in graph.ids]
    assert column(graph, "pages")[graph.node_position(f"{book}:2")] == 128
    again = load_like(graph, [tmp_path / name for name in files])
    assert (again.ids, again.x.tolist(), pairs(again)) == (graph.ids, graph.x.tolist(), pairs(graph))


def test_ids_that_may_name_different_things_are_asked_about(read):
    files = library("id", "id", ["source", "target"])
    assert asked(read, files=files) == ("same_ids", [False, True])
    assert read(files=files, same_ids=True).num_nodes == 4
    loans = written([["user_id", "item_id"], *LOANS])
    assert asked(read, None, loans)[0] == "same_ids"
    assert pairs(read(edges=loans, same_ids=False, directed=True)) == {(f"user:{u}", f"item:{v}") for u, v in LOANS}


def test_three_types_of_neo4j_with_their_labels(read):
    files = {
        f"{kind}.csv": written([[f":ID({kind})", ":LABEL"], *([f"{kind[0]}{k}", kind] for k in range(size))])
        for kind, size in {"Sailor": 6, "Boat": 3, "Port": 2}.items()
    }
    files["sails.csv"] = written([[":START_ID(Sailor)", ":END_ID(Boat)"], *([f"S{k}", f"B{k % 3}"] for k in range(6))])
    files["lies.csv"] = written([[":START_ID(Boat)", ":END_ID(Port)"], *([f"B{k}", f"P{k % 2}"] for k in range(3))])
    graph = read(files=files)
    assert (class_sizes(graph), graph.num_edges, graph.directed) == ({"Boat": 3, "Port": 2, "Sailor": 6}, 9, True)
    assert ("B2", "P0") in pairs(graph)


def test_tables_without_ids_are_joined_by_their_rows_order(read):
    features = np.random.RandomState(0).rand(10, 3).round(3)
    files = {
        "edge.csv": written(NUMBERED),
        "node-feat.csv": written(features),
        "node-label.csv": written([[k % 3] for k in range(10)]),
        "num-node-list.csv": "10\n",
    }
    graph = read(files=files)
    np.testing.assert_allclose(graph.x, features, atol=1e-6)
    assert (graph.y.tolist(), graph.num_edges) == ([k % 3 for k in range(10)], 28)


def test_a_table_with_several_rows_for_a_node_is_named_with_that_reason(read):
    long = written(
        [["node_id", "skill", "level"], *([name, skill, 1] for name in PEOPLE for skill in ("rope", "sail"))]
    )
    graph = read(files={"people.csv": people(), "edges.csv": EDGES, "skills.csv": long})
    assert warned(graph, "several rows", "'skills.csv'")
    assert [(part.kind, part.name) for part in graph.reading.left_out] == [("table", "skills.csv")]


POSITIONS = {"x": [k * 1.5 for k in range(10)], "y": [k * k / 7 for k in range(10)]}


def test_y_beside_x_is_a_position_if_a_group_is_named_and_else_is_asked_about(read):
    graph = read(people(label=None, group=TEAMS, **POSITIONS), EDGES)
    assert (graph.target, warned(graph, "'y'", "position")) == ("group", True)
    assert asked(read, people(label=None, watch=TEAMS, **POSITIONS), EDGES) == ("label", ["y", "watch"])
    assert read(people(label=None, watch=TEAMS, **POSITIONS), EDGES, label="y").task == "node-regression"
    assert read(people(label=None, x=POSITIONS["x"], y=[0, 1] * 5), EDGES).classes == ("0", "1")


def test_the_drawing_of_gephi_is_neither_label_nor_features(read):
    shape = nx.Graph(LINKS)
    for k, name in enumerate(PEOPLE):
        colour = {"r": 90 * (k % 3), "g": 7 + k % 3, "b": 200 - k % 3}
        shape.nodes[name].update(modularity_class=k % 3, age=AGES[k], size=10.0 + k, x=k / 3, y=k * k / 7, **colour)
    graph = read(files={"g.graphml": "\n".join(nx.generate_graphml(shape))})
    assert (graph.target, graph.features) == ("modularity_class", ("age",))
    assert warned(graph, "drawing", "'r'", "'y'")


def test_bounds_among_measurements_are_asked_about_and_never_become_classes_unasked(read):
    nodes = people(label=None, dose=[">500", 1.5, 20.25, ">500", 3.5, 77.1, 140, "<1", 9.9, 310])
    with pytest.raises(AmbiguousInputError, match=r"3 cells such as '>500' \(nodes.csv line 2\)"):
        read(nodes, EDGES, label="dose")
    graph = read(nodes, EDGES, label="dose", task="regression")
    assert (graph.y[[0, 1, 7]].tolist(), warned(graph, "Bounds")) == ([500, 1.5, 1], True)


@pytest.mark.parametrize("known", [["fraud", "clean"], ["1", "2"]])
def test_unknown_is_no_label_among_words_and_numbers_alike(read, known):
    nodes = people(label=[*known * 4, "unknown", "unknown"])
    graph = read(nodes, EDGES)
    assert (class_sizes(graph), warned(graph, "'unknown'", "no label")) == (dict.fromkeys(known, 4), True)
    assert "unknown" in read(nodes, EDGES, unlabelled=[""]).classes


def test_minus_one_is_a_class_with_a_warning_until_it_is_named(read):
    nodes = people(label=[0, 1] * 4 + [-1, -1])
    assert asked(read, nodes, EDGES) == ("unlabelled", ["-1", ""])
    assert read(nodes, EDGES, unlabelled=[""]).classes == ("-1", "0", "1")
    assert class_sizes(read(nodes, EDGES, unlabelled=["-1"])) == {"0": 4, "1": 4}


@pytest.mark.parametrize(("in_nodes", "in_edges"), [(".0", ""), ("", ".0"), (".0", ".0")])
def test_a_whole_number_saved_with_a_fraction_is_the_same_id(read, in_nodes, in_edges):
    edges = written([["source", "target"], *([u, f"{v}{in_edges}"] for u, v in NUMBERED)])
    clean = read(people(range(10)), written([["source", "target"], *NUMBERED]))
    assert read(people([f"{k}{in_nodes}" for k in range(10)]), edges).fingerprint == clean.fingerprint
    assert pairs(read(None, edges)) == pairs(clean)


def test_a_model_that_knows_its_nodes_with_a_fraction_finds_them_in_a_snapshot(read, tmp_path):
    edges = written([["source", "target"], *NUMBERED])
    graph = read(people([f"{k}.0" for k in range(10)]), edges)
    stored = replace(graph, ids=tuple(f"{node}.0" for node in graph.ids))
    assert load_like(stored, *tmp_path.rglob("*.csv")).tensor_hash == stored.tensor_hash


def test_a_dataframe_keeps_its_dtypes():
    nodes = pd.DataFrame({"id": PEOPLE, "deck": pd.Categorical([1, 1, 2, 2, 3] * 2), "label": ["NA", "EU"] * 5})
    graph = glassgraph.load_graph(nodes, pd.DataFrame(LINKS, columns=["source", "target"]))
    assert (graph.features, class_sizes(graph)) == (("deck = 1", "deck = 2", "deck = 3"), {"EU": 5, "NA": 5})


def test_smiles_are_told_by_their_content(read):
    smiles = ["CCO", "c1ccccc1", "CC(=O)O", "CCN", "CCCl", "C1CC1"]
    assert read(written([["mol", "label"], *zip(smiles, "ababab", strict=True)])).smiles == tuple(smiles)
    assert read(people([f"C{k}" for k in range(10)])).unit == "node"


def test_two_labels_are_refused():
    with pytest.raises(InputError, match="'A' and 'B'"):
        given_options({"label": ["A", "B"]})


def test_paired_names_do_not_win_over_two_other_columns_of_ids(read):
    table = edge_table("From Bank,Account,To Bank,Payee", lambda k, u, v: [k % 3, u, (k + 1) % 3, v])
    assert asked(read, None, table) == ("source", ["From Bank", "Account", "To Bank", "Payee"])


def test_nodes_that_point_to_two_tables_are_still_the_nodes(read):
    files = {
        "crew.csv": people(range(10), port_id=[0, 1] * 5, rank_id=[0, 1, 2, 2, 1] * 2),
        "ports.csv": "id,depth\n0,9\n1,14\n",
        "ranks.csv": "id,pay\n0,50\n1,70\n2,95\n",
        "edges.csv": written([["helper", "helped"], *NUMBERED]),
    }
    graph = read(files=files)
    assert (graph.num_nodes, graph.num_edges) == (10, 28)
    assert warned(graph, "crew.csv points to", "'ports.csv', 'ranks.csv'", "`table`")


def test_parts_of_one_table_are_one_type(read):
    train, test = people().splitlines()[:8], people(label=None).splitlines()
    files = {"train.csv": "\n".join(train), "test.csv": "\n".join([test[0], *test[8:]]), "edges.csv": EDGES}
    graph = read(files=files)
    assert (pairs(graph), graph.features, int(graph.labelled.sum())) == (MUTUAL, ("age",), 7)


def test_a_label_in_another_letter_case_is_the_same_class(read):
    graph = read(people(label=["DECK", *TEAMS[1:]]), EDGES)
    assert (class_sizes(graph), warned(graph, "merged", "'DECK'")) == ({"deck": 5, "galley": 5}, True)
    assert read(people(label=["a", "A"] * 5), EDGES).classes == ("A", "a")
