"""Lists, words and categories, in the training tables and in new rows."""

import numpy as np
import pandas as pd
import pytest
import torch

import glassgraph
from glassgraph.data.columns.lists import words_in
from glassgraph.data.loading import load_like
from glassgraph.errors import InputError
from glassgraph.graph.cells import Cells
from tests.data.files.clean import warned
from tests.data.files.crew import EDGES, column, people
from tests.graphs import additive, quick

SIZE = 80
RING = pd.DataFrame({"source": range(SIZE), "target": np.roll(range(SIZE), 1)})


def members(**columns):
    plans = np.resize(["basic", "basic", "gold", "silver", "gold"], SIZE)
    labels = np.where((plans == "gold") ^ (np.arange(SIZE) % 11 == 0), "stays", "leaves")
    return pd.DataFrame({"id": range(SIZE), "plan": plans, "label": labels} | columns)


@pytest.mark.parametrize("form", ["{},{},0", "[{}, {}, 0.0]", "[{} {} 0.]", "{};{};0", "({}, {}, 0)"])
def test_a_list_of_numbers_gives_a_feature_for_each_place(read, form):
    nodes = people(delimiter="\t", v=[form.format(k % 2 + k // 7, k / 4) for k in range(10)])
    assert read(nodes, EDGES).x[9].tolist() == [57, 2, 2.25, 0]
    assert read(nodes, EDGES, ignore=["v"]).features == ("age",)


def test_arrays_in_a_dataframe_give_a_feature_for_each_place():
    embedding = np.random.RandomState(0).rand(SIZE, 3).astype(np.float32)
    graph = glassgraph.load_graph(members(v=list(embedding)), RING, features=["v"])
    assert torch.equal(graph.x, torch.from_numpy(embedding))


def test_lists_of_word_numbers_are_a_bag_and_not_thousands(read):
    lists = ["3,410,520", "8,52", "3,410", "52,520,600", "8"] * 2
    graph = read(people(delimiter="\t", words=lists, split=["train"] * 8 + ["val"] * 2), EDGES)
    for word in ("3", "8", "52", "410", "520", "600"):
        assert column(graph, f"words: {word}") == [word in listed.split(",") for listed in lists]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("The Café, U.S. 2024", ["the", "café", "u", "s", "2024"]),
        ("Новости ДНЯ", ["новости", "дня"]),
        ("भारत सरकार", ["भारत", "सरकार"]),
        ("TV中国好 声", ["tv", "中国", "国好", "声"]),
    ],
)
def test_words_are_found_in_any_script(text, words):
    assert words_in(text) == words


@pytest.mark.parametrize("dense_cells", [10**6, 10])
def test_text_becomes_words_in_the_training_tables_and_in_a_snapshot(monkeypatch, dense_cells):
    monkeypatch.setattr("glassgraph.graph.features.DENSE_CELLS", dense_cells)
    notes = [f"{['Late', 'early'][k % 2]} payer ref{k}" for k in range(SIZE)]
    split = np.resize(["train", "train", "train", "val", "test"], SIZE)
    nodes = members(note=np.where(split == "test", [f"{note} secret" for note in notes], notes), split=split)
    assert [part.option for part in glassgraph.load_graph(nodes, RING).reading.left_out] == ["text"]

    graph = glassgraph.load_graph(nodes, RING, text=["note"], ignore=["plan"])
    assert graph.features == ("note: early", "note: late", "note: payer")
    assert graph.x.is_sparse_csr == (dense_cells == 10)
    assert column(graph, "note: late") == [k % 2 == 0 for k in range(SIZE)]
    assert Cells(graph).values(0, Cells(graph).groups) == {"note": "late payer"}
    snapshot = load_like(graph, nodes.assign(note="LATE, again")[:3], RING[1:3])
    assert (snapshot.x.layout, snapshot.x.to_dense().tolist()) == (graph.x.layout, [[0, 1, 0]] * 3)


def test_text_must_name_a_column_of_the_nodes_that_is_not_the_label():
    with pytest.raises(InputError, match="no column 'notes'"):
        glassgraph.load_graph(members(), RING, text=["notes"])
    with pytest.raises(InputError, match="is the label"):
        glassgraph.load_graph(members(), RING, text=["plan"], label="plan")


def test_letter_case_and_spaces_make_no_new_category():
    clean = glassgraph.load_graph(members(), RING)
    untidy = members()
    untidy.loc[[2, 4], "plan"] = ["Gold", " GOLD "]
    graph = glassgraph.load_graph(untidy, RING)
    assert (graph.fingerprint, graph.features) == (clean.fingerprint, clean.features)
    assert warned(graph, "letter case", "'GOLD', 'Gold'")
    snapshot = load_like(clean, untidy, RING)
    assert (snapshot.x.tolist(), snapshot.warnings) == (clean.x.tolist(), ())


def test_blank_and_unknown_categories_set_no_flag_and_are_counted():
    towns = [f"t{k % 4}" if k > 24 else f"hamlet {k}" for k in range(SIZE)]
    graph = glassgraph.load_graph(members(town=towns), RING, features=["town"])
    later = members(town=[None, "", "Atlantis", "Atlantis", "hamlet 3", *towns[5:]])
    snapshot = load_like(graph, later, RING)
    assert snapshot.x[:5].sum(1).tolist() == [0, 0, 0, 0, 1]
    assert column(snapshot, "town = (other)")[4] == 1
    assert (snapshot.missing.tolist(), snapshot.unknown_categories) == ([[0, 1], [0, 0]], {"town": {"Atlantis": 2}})
    assert warned(snapshot, "Blank cells", ": 2,", "'town'")
    assert warned(snapshot, "Unknown values of 'town'", "2 cells", "'Atlantis'")


@pytest.mark.parametrize("train", [additive, quick])
def test_new_nodes_and_what_if_read_categories_as_a_snapshot_does(train):
    model = train(glassgraph.load_graph(members(), RING))

    def as_new_node(plan):
        answer = model.explain_new([{"id": "new", "values": {"plan": plan}}], [])
        return answer.explanations[0].prediction, " ".join(answer.warnings)

    assert as_new_node(" GOLD") == as_new_node("gold")
    assert as_new_node("platinum")[0] == as_new_node(None)[0] != as_new_node("gold")[0]
    assert "'platinum'" in as_new_node("platinum")[1]
    assert "Blank cells" in as_new_node(None)[1]
    assert "'platinum'" in " ".join(model.what_if("2", set_values=[("2", "plan", "platinum")]).warnings)


def test_categories_that_only_unlabelled_nodes_have_are_kept():
    topics = np.resize(["billing", "outage"], 40)
    customers = pd.DataFrame(
        {"id": [f"c{k}" for k in range(40)], "label": np.where(topics == "outage", "left", "kept")}
    )
    tickets = pd.DataFrame({"id": [f"t{k}" for k in range(40)], "topic": topics})
    edges = pd.DataFrame({"source": customers["id"], "target": tickets["id"]})
    graph = glassgraph.load_graph(pd.concat([customers, tickets], ignore_index=True), edges)
    assert graph.features == ("topic = billing", "topic = outage")
    assert graph.x.sum(0).tolist() == [20, 20]


def test_a_blank_is_not_out_of_range_and_goes_unremarked_where_blanks_are_expected():
    graph = glassgraph.load_graph(members(spent=5.5 + np.arange(SIZE) % 7), RING, features=["spent"])
    graph.reading.encoders[0].fill = 0
    graph.reading.encoders[0].blanks_expected = True
    assert load_like(graph, members(spent=[None, 6.5] * 40), RING).warnings == ()
    assert warned(load_like(graph, members(spent=[None, 1.5] * 40), RING), "outside the range", "'spent'")


def test_codes_that_pandas_saved_as_floats_are_still_categories(read):
    graph = read(people(branch_code=["123.0", "45.0"] * 3 + ["45.0", "123.0", "", "123.0"]), EDGES)
    assert [name.removesuffix(".0") for name in graph.features] == ["age", "branch_code = 123", "branch_code = 45"]
    assert graph.x[[0, 1, 8], 1:].tolist() == [[1, 0], [0, 1], [0, 0]]
