import pandas as pd
import pytest

from glassgraph import load_graph
from glassgraph.data.inspection import preview
from glassgraph.data.loading import load_with_questions
from glassgraph.data.questions import AmbiguousInputError, ask, read_past_questions
from glassgraph.errors import InputError
from glassgraph.schema import ReadOptions
from tests.data.files.clean import warned, written
from tests.data.files.crew import EDGES, PEOPLE, TEAMS, people

OUTCOMES = ["stays", "stays", "leaves"] * 50


def leaky(folder):
    """Write tables with two leaks, and return their paths."""
    rows = [
        [k, k * 7 % 31, "AB"[k % 2] if end == "stays" else "C", k * 3.5 if end == "leaves" else "", end]
        for k, end in enumerate(OUTCOMES)
    ]
    (folder / "nodes.csv").write_text(written([["id", "age", "status", "refund", "label"], *rows]))
    (folder / "edges.csv").write_text(written([["source", "target"], *([k, k + 1] for k in range(149))]))
    return [folder / "nodes.csv", folder / "edges.csv"]


def test_questions_that_do_not_block_leave_a_graph_to_show(tmp_path):
    graph, questions = load_with_questions(leaky(tmp_path), 0, {})
    assert graph.features == ("age",)
    assert [question.candidates[0].value for question in questions] == ["status", "refund"]
    with pytest.raises(AmbiguousInputError, match=r"(?s)'status'.*'refund'"):
        load_graph(tmp_path)
    shown = preview([tmp_path], ReadOptions(allow=["status"]))
    assert (shown.question.candidates[0].value, shown.inspection.nodes) == ("refund", 150)


def test_questions_that_are_met_one_after_another_are_listed_at_once(read):
    nodes = people(delimiter=";", height=["1.234"] * 5 + ["2.345"] * 5, born=["01/02/1990", "03/04/1991"] * 5)
    with pytest.raises(AmbiguousInputError) as raised:
        read(nodes, EDGES)
    assert {question.option for question in raised.value.questions} == {"decimal", "day_first"}
    assert "height" in read(nodes, EDGES, decimal=".", day_first=True).features


def test_reading_stops_at_a_question_that_decides_all_else_or_that_its_answer_does_not_settle():
    for option, readings in (("table", 1), ("zone", 2)):
        calls = []

        def read(options, option=option, calls=calls):
            calls.append(options)
            raise ask("Which?", option, {"a": "A"})

        with pytest.raises(AmbiguousInputError, match=r"^Which\? Answer with `\w+=.a.` \(A\).$"):
            read_past_questions(read, ReadOptions())
        assert len(calls) == readings


def test_an_error_under_an_assumed_answer_gives_way_to_the_question():
    def read(options):
        raise InputError("broken") if options.zone else ask("Which zone?", "zone", {"UTC": "UTC"})

    with pytest.raises(AmbiguousInputError, match="Which zone"):
        read_past_questions(read, ReadOptions())
    with pytest.raises(InputError, match="broken"):
        read_past_questions(read, ReadOptions(zone="UTC"))


def test_a_vaguely_named_column_is_not_taken_as_the_label_beside_an_outcome(read):
    nodes = people(label=None, type=list("abcabcabca"), churned=TEAMS)
    with pytest.raises(AmbiguousInputError, match="'type', 'churned'"):
        read(nodes, EDGES)
    assert read(people(label=None, type=list("abcabcabca")), EDGES).target == "type"


ATTENDANCE = [[name, *(int((k + event) % 3 == 0) for event in range(4))] for k, name in enumerate(PEOPLE)]
EVENTS = ["gala", "race", "talk", "walk"]


@pytest.mark.parametrize("described", [[], PEOPLE, PEOPLE + EVENTS])
def test_a_matrix_of_people_by_events(read, described):
    files = {"attendance.csv": written([["", *EVENTS], *ATTENDANCE])}
    if described:
        files["nodes.csv"] = written([["id", "label"], *([name, "ab"[k % 2]] for k, name in enumerate(described))])
    graph = read(files=files)
    assert (set(graph.ids), graph.num_edges, int(graph.labelled.sum())) == ({*PEOPLE, *EVENTS}, 2 * 14, len(described))


def test_such_a_matrix_is_told_from_a_table_of_flags(read):
    flags = written([["", *EVENTS], *ATTENDANCE])
    assert read(flags, EDGES).features == tuple(EVENTS)
    named = {"attendance.csv": "person" + flags}
    with pytest.raises(AmbiguousInputError, match="`layout="):
        read(files=named)
    assert read(files=named, layout="adjacency-matrix").num_nodes == 14
    numbered = pd.DataFrame([row[1:] for row in ATTENDANCE]).to_csv()
    graph = read(files={"attendance.csv": numbered})
    assert (graph.num_nodes, graph.num_edges, warned(graph, "ids overlap")) == (14, 28, True)
