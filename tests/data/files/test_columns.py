"""What each column is taken for, and what the user is told."""

from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
import torch

import glassgraph
from glassgraph.data.inspection import inspect
from glassgraph.data.tables.ids import numbered, positions_in
from glassgraph.errors import InputError
from glassgraph.schema import NodeQuery
from tests.data.files.clean import pairs, warned, written
from tests.graphs import AWKWARD_IDS, additive, quick

RING = written([["source", "target"], *([k, (k + 1) % 60] for k in range(60))])


def table(**columns):
    columns = {"id": lambda k: k, "label": lambda k: "ab"[k % 2]} | columns
    columns = {name: cell for name, cell in columns.items() if cell}
    return written([list(columns), *([cell(k) for cell in columns.values()] for k in range(60))])


@pytest.mark.parametrize("ids", [AWKWARD_IDS, ["45", "78", "467"], ["#tag", "#other", "null", "1.0", "1"]])
def test_ids_are_kept_as_typed_and_distinct(read, ids):
    edges = list(pairwise(ids))
    graph = read(written([["id"], *zip(ids)]), written([["source", "target"], *edges]), directed=True)
    assert (list(graph.ids), pairs(graph)) == (ids, set(edges))
    assert pairs(read(edges=written([["source", "target"], *edges]), directed=True)) == set(edges)


@pytest.mark.parametrize("odd", ["8", "007", "-1", "+7", "0x10", "99999999999"])
def test_a_long_table_of_numbers_keeps_its_ids_too(read, odd):
    edges = [(str(k % 97), str(k % 101 + 1000)) for k in range(70_000)] + [(odd, "1000")]
    assert pairs(read(edges=written([["source", "target"], *edges]), directed=True)) == set(edges)


@pytest.mark.parametrize("longest", ["customer-{}@example.org", "x" * 70 + "{}"])
def test_many_ids_of_text_are_numbered_and_found_as_pandas_does_it(longest):
    """There are enough that thousands share a slot with another."""
    forms = ["{}", "é{}", longest]
    known = pd.Series([form.format(k) for k in range(20_000) for form in forms] + [""], dtype="str")
    cells = known.sample(150_000, replace=True, random_state=0).reset_index(drop=True)
    ids, [positions] = numbered([cells])
    assert ids.tolist() == cells[cells != ""].unique().tolist()
    assert np.where(positions < 0, "", ids.to_numpy()[positions]).tolist() == cells.tolist()
    assert positions_in(known[::2], cells).tolist() == pd.Index(known[::2]).get_indexer(cells).tolist()


def test_a_first_edge_that_looks_like_a_header_is_not_lost(read):
    nodes, edges = "id,label\nann,a\nbo,b\ncy,a\ndi,b\n", "ann,bo\ncy,di\n"
    assert pairs(read(nodes, edges, directed=True)) == {("ann", "bo"), ("cy", "di")}
    assert warned(read(edges=edges + "cy,eve\n"), "'ann', 'bo'", "header")
    assert ("ann", "bo") in pairs(read(edges=edges + "cy,di\n" * 300 + "bo,cy\n"))
    assert ("ann", "bo") in pairs(read(edges=edges + "cy,eve\n", header=False))


def test_self_loops_and_duplicates_are_counted(read):
    graph = read(table(), RING + "3,3\n0,1\n0,1\n")
    assert warned(graph, "Self-loops left out: 1")
    assert warned(graph, "Duplicate edges merged: 2")
    assert inspect(graph).edges == 60


@pytest.mark.parametrize(("edges", "count"), [(None, 0), ("source,target\n", 0), ("source,target\n1,2\n", 1)])
def test_no_edge_or_one(read, edges, count):
    graph = read(table(x=lambda k: k % 7), edges)
    assert (graph.num_nodes, inspect(graph).edges) == (60, count)


def test_an_edge_to_an_unknown_node_is_named_with_file_and_line(read):
    graph = read(table(), RING.replace("\n5,6\n", "\n\n5,ghost\n") + "spook,1\n")
    assert warned(graph, "2 of 61", "'ghost' (edges.csv line 8)", "'spook' (edges.csv line 63)")
    assert graph.num_nodes == 60


def test_ids_that_do_not_match_are_refused(read):
    with pytest.raises(InputError, match="written alike"):
        read(table(id=lambda k: f"N{k}"), RING)


def test_a_repeated_id_is_merged_if_its_rows_agree_and_refused_if_not(read):
    assert warned(read(table() + "3,b\n", RING), "Repeated node rows merged: 1")
    with pytest.raises(InputError, match=r"'3' stands on nodes\.csv line 5 and on line 62"):
        read(table() + "3,a\n", RING)


def test_a_row_that_is_too_long_is_named(read):
    with pytest.raises(InputError, match=r"nodes\.csv line 62 has 3 cells"):
        read(table() + "60,a,b\n", RING)


def test_identifiers_and_copies_of_the_label_are_left_out_and_balances_and_dates_kept(read):
    nodes = table(
        email=lambda k: f"user{k}@example.org",
        serial=lambda k: 5000 + k,
        account_no=lambda k: 1000 + k * k,
        code=lambda k: 7 - k % 2,
        copy=lambda k: "ab"[k % 2].upper(),
        same=lambda k: 1,
        balance=lambda k: k * k * 13,
        opened=lambda k: f"{1900 + k}-01-01",
        branch_id=lambda k: 10 + k % 3,
    )
    graph = read(nodes, RING)
    assert graph.features == ("balance", "opened (year)", "branch_id = 10", "branch_id = 11", "branch_id = 12")
    assert graph.x[7, 1] == pytest.approx(1907, abs=0.01)
    assert warned(graph, "serial number", "'email'", "'serial'", "'account_no'")
    assert warned(graph, "copy of the label", "'code'", "'copy'")
    assert warned(graph, "constant", "'same'")
    assert read(nodes, RING, features=["serial", "Balance"]).features == ("serial", "balance")


def test_encoders_are_fitted_on_training_rows_and_kept_in_the_checkpoint(read, tmp_path):
    nodes = table(
        split=lambda k: "train" if k < 30 else "valid" if k < 40 else "TEST",
        size=lambda k: "NA" if k in (0, 59) else k % 3 if k < 30 else 1000 + k,
        colour=lambda k: "red" if k < 10 else "blue" if k < 50 else "new",
    )
    graph = read(nodes, RING)
    assert graph.features == ("size", "colour = blue", "colour = red")
    assert graph.x[59].tolist() == pytest.approx([30 / 29, 0, 0])
    assert warned(graph, "training mean: 2", "'size'")
    assert warned(graph, "'colour'", "not in the training rows")
    quick(graph).save(tmp_path / "model")
    assert glassgraph.load(tmp_path / "model").graph.reading == graph.reading


def test_a_stray_word_among_numbers_is_named(read):
    assert warned(read(table(size=lambda k: "tall" if k == 3 else k % 9), RING), "'size'", "'tall' (nodes.csv line 5)")


def test_a_numeric_target_with_many_values_is_regression_unless_told_otherwise(read):
    many, few = table(label=lambda k: k * k), table(label=lambda k: f"{k % 3}.0")
    assert (read(many, RING).task, read(many, RING).y[5]) == ("node-regression", 25)
    assert read(few, RING).classes == ("0", "1", "2")
    assert read(few, RING, task="regression").task == "node-regression"
    assert len(read(many, RING, task="classification").classes) == 60


def test_most_nodes_without_a_label(read):
    graph = read(table(label=lambda k: "ab"[k % 2] if k < 12 else ["", "NA"][k % 2]), RING)
    assert (graph.classes, int(graph.labelled.sum())) == (("a", "b"), 12)
    assert quick(graph).explain("40").label is None


def test_an_ambiguous_label_lists_its_candidates(read):
    graph = read(table(label=None, plan=lambda k: "xyz"[k % 3], churned=lambda k: k % 5 == 0), RING)
    assert inspect(graph).task is None
    with pytest.raises(InputError, match=r"label is needed.*'plan', 'churned'"):
        quick(graph)
    with pytest.raises(InputError, match=r"no column 'churn'.*plan"):
        read(table(plan=lambda k: k % 3), RING, label="churn")


def test_a_count_is_taken_for_neither_a_label_nor_an_end(read):
    edges = written([["caller", "called", "calls"], *([k, (k + 1) % 60, k % 4] for k in range(60))])
    graph = read(table(label=None, rooms=lambda k: k % 5), edges)
    assert (graph.reading.label_candidates, graph.reading.roles["target"]) == (["rooms"], "called")


def test_a_first_row_that_may_be_pandas_numbered_header_is_named(read):
    assert warned(read(table(), "0,1\n5,6\n"), "'0,1'", "`header=True`")
    assert pairs(read(table(), "0,1\n5,6\n", header=True, directed=True)) == {("5", "6")}


def test_ambiguous_ends_list_their_candidates(read):
    edges = written([["boss", "clerk", "witness"], *([k, (k + 1) % 60, (k + 2) % 60] for k in range(60))])
    with pytest.raises(InputError, match="'boss', 'clerk', 'witness'"):
        read(table(), edges)
    assert ("2", "0") in pairs(read(table(), edges, source="witness", target="boss", directed=True))


def test_a_node_table_may_have_columns_called_source_and_target(read):
    graph = read(table(label=None, source=lambda k: ["web", "shop", "phone"][k % 3], target=lambda k: k % 2), RING)
    assert (graph.target, graph.num_edges, graph.features[0]) == ("target", 120, "source = phone")


def test_rows_without_an_id_column_are_numbered(read):
    graph = read(table(id=None, x=lambda k: k % 7 / 2), RING)
    assert graph.ids[59] == "59"
    assert warned(graph, "numbered from 0")


def test_edges_are_undirected_unless_the_file_or_the_user_says_otherwise(read):
    gephi = "Source,Target,Type\n1,2,Directed\n2,3,Undirected\n"
    assert not read(table(), RING).directed
    assert pairs(read(table(), gephi)) == {("1", "2"), ("2", "3"), ("3", "2")}
    assert not read(table(), gephi, directed=False).directed
    assert read(edges="# Directed graph: x\n1 2\n2 3\n").directed


def test_kinds_of_edge_are_counted_and_several_labels_are_read_as_one_with_a_warning(read):
    edges = written([["source", "target", "relation"], *([k, k + 1, "xy"[k % 2]] for k in range(59))])
    graph = read(table(label=lambda k: ["a", "b", "a|b"][k % 3]), edges)
    assert "edge relation = x (count)" in graph.features
    assert warned(graph, "Several labels", "'a|b'")


def test_test_labels_and_ground_truth_change_no_weight(read):
    def trained(flip):
        nodes = table(
            label=lambda k: "ab"[(k + (flip and k >= 45)) % 2],
            split=lambda k: ["train", "train", "val", "test"][k // 15],
            hint=lambda k: k % 2,
            x=lambda k: k % 7,
        )
        edges = written([["source", "target", "ground_truth"], *([k, k + 1, int((k < 9) != flip)] for k in range(59))])
        graph = read(nodes, edges)
        assert int(graph.edge_truth.sum()) == (100 if flip else 18)
        return quick(graph).info.fingerprint, additive(graph).info.fingerprint

    assert trained(False) == trained(True)


def test_display_names_are_shown_and_searched(read):
    model = quick(read(table(name=lambda k: f"Shop <{k}>"), RING))
    assert [(row.id, row.name) for row in model.nodes(NodeQuery(q="shop <7")).nodes] == [("7", "Shop <7>")]
    assert model.explain("7").name == model.explain("7").nodes[0].name == "Shop <7>"


@pytest.mark.parametrize(
    ("method", "shorter"),
    [("mapselect-l", {"epochs": 100, "restarts": 1, "selector_epochs": 15, "choose_budget": False}), ("gnamrff", {})],
)
def test_the_default_models_learn_a_heterophilous_graph_with_two_dense_columns(read, method, shorter):
    random, size = torch.Generator().manual_seed(0), 400
    y = torch.arange(size) % 2
    x = (y + torch.randn(size, generator=random) * 1.2) * 1e4 + 5e4
    ends = 2 * torch.randint(size // 2, (1600, 2), generator=random) + torch.tensor([0, 1])
    nodes = written(
        [
            ["id", "label", "income", "noise"],
            *zip(range(size), y.tolist(), x.tolist(), torch.rand(size, generator=random).tolist(), strict=True),
        ]
    )
    graph = read(nodes, written([["source", "target"], *ends.tolist()]))
    model = glassgraph.train(graph, method, device="cpu", **shorter)
    # A node's own columns give about 66%.
    assert model.curve([model.info.budget.max]).points[0].accuracy > 0.85
