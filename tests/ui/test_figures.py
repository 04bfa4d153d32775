import math
from itertools import combinations
from pathlib import Path

import networkx as nx
import pytest

from glassgraph.render.placement import place
from glassgraph.schema import Edits, Prediction
from glassgraph_ui.address import Address
from glassgraph_ui.editing import PageEdits
from glassgraph_ui.figures.budget_curves import budget_curves
from glassgraph_ui.figures.scene import backdrop
from glassgraph_ui.wording import odds_change, precise_percent


def test_a_house_stands_upright():
    links = [("m1", "m2"), ("m1", "top"), ("m2", "top"), ("m1", "b1"), ("m2", "b2"), ("b1", "b2"), ("m1", "hub")]
    links += [("hub", f"leaf {k}") for k in range(8)]
    at = place(list(nx.Graph(links)), links, {})
    assert at["top"][1] < at["m1"][1] - 50 < at["b1"][1] - 100
    assert at["b1"][1] == pytest.approx(at["b2"][1], abs=15)
    assert math.dist(at["m1"], at["b2"]) == pytest.approx(math.dist(at["m2"], at["b1"]), rel=0.1)


def test_a_pair_stands_upright_with_its_common_neighbours_off_the_line_between():
    links = [("a", "b"), *((end, common) for end in "ab" for common in "cd")]
    places = {node: complex(*point) for node, point in place("abcd", links, {}, ("a", "b")).items()}
    assert abs((places["b"] - places["a"]).real) < 1 < 150 < (places["b"] - places["a"]).imag
    assert min(abs((places[common] - places["a"]).real) for common in "cd") > 20


def test_placed_nodes_stay_and_new_ones_find_room():
    links = [("hub", str(k)) for k in range(25)]
    nodes = list(nx.Graph(links))
    before = place(nodes[:15], links[:14], {})
    after = place(nodes, links, before)
    assert {node: after[node] for node in before} == before
    assert min(math.dist(*pair) for pair in combinations(after.values(), 2)) > 40


def test_the_plotted_curves_are_the_apis_numbers(local):
    allowed = local.info.budget
    curve = local.curve()
    path = local.budget_path("v0")
    random, accuracy, node = budget_curves(allowed.stops, local.info, curve, path).data
    assert list(accuracy.y) == [point.accuracy for point in curve.points]
    assert list(random.y) == [point.random_accuracy for point in curve.points]
    assert list(node.y) == [point.full_label_probability for point in path.points if point.budget in allowed.stops]


def test_a_sampled_overview_says_so(local):
    overview, classes = local.overview(), list(local.graph.classes)
    assert backdrop(overview, classes)["note"] == ""
    assert "60 of 100,000 nodes" in backdrop(overview.model_copy(update={"total_nodes": 100_000}), classes)["note"]


def test_an_address_survives_its_link_and_a_bad_part():
    address = Address(model="my model", node="a/b?c&d=#", budget=0.25, view="whole", unsure=True)
    assert Address.parse(address.link) == address
    assert Address.parse("?node=7&budget=nan&view=sideways") == Address(node="7")


@pytest.mark.parametrize(
    ("share", "text"),
    [(0.42, "42.0%"), (0.99973, "99.973%"), (0.00027, "0.027%"), (1, ">99.99999%"), (0, "<0.00001%")],
)
def test_a_probability_keeps_the_digits_that_tell_it_from_certainty(share, text):
    assert precise_percent(share) == text


def test_the_odds_show_a_change_that_no_percentage_would():
    def said(rest):
        return Prediction(label="a", probabilities={"a": 1 - rest, "b": rest}, logit=0)

    assert "fall by a factor of 1000" in odds_change(said(1e-20), said(1e-17), "a")
    assert "rise by 25.0%" in odds_change(said(0.2), said(1 / 6), "a")
    assert "stay at" in odds_change(said(0.2), said(0.2), "a")


def test_taking_back_an_added_edge_takes_back_all_that_was_added_to_it():
    added = [{"source": "b", "target": "a", "values": {"amount": 5}}, {"source": "a", "target": "b"}]
    edits = PageEdits(Edits(add_edges=added), directed=False)
    assert edits.toggle_step(("a", "b")) == {"drop": {"add_edges": added}}


def test_a_nodes_edges_are_those_of_the_graph(local):
    graph = local.graph
    for node in range(0, graph.num_nodes, 7):
        expected = {graph.ids[source] for source, target in graph.edge_index.T.tolist() if target == node}
        assert {edge.source for edge in local.edges(graph.ids[node]).edges} == expected


def test_a_notebook_says_what_the_verdict_was_computed_from(local):
    explanation = local.explain("v0")
    assert explanation.sealed_note in explanation._repr_html_()
    wrapped = explanation.model_copy(update={"post_hoc_note": "Found afterwards."})
    assert "<strong>Post hoc.</strong> Found afterwards." in wrapped._repr_html_()


def test_the_manual_describes_every_part_of_a_link():
    manual = (Path(__file__).parents[2] / "docs/pages.md").read_text(encoding="utf-8")
    assert [part for part in Address.model_fields if f"`{part}`" not in manual] == []
