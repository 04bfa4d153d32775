"""On a user's table: what contributions are measured from, blanks, whole numbers, and the choice of the filter."""

import numpy as np
import pandas as pd
import pytest

import glassgraph
from tests.graphs import additive

ROWS = 300
SCHOOLS = {"basic": -1.5, "middle": 0, "high": 1.5}


def tables():
    """A worker is banned the likelier, the higher the schooling and the more warnings."""
    random = np.random.default_rng(0)
    nodes = pd.DataFrame(
        {
            "id": [f"w{row}" for row in range(ROWS)],
            "education": random.choice(list(SCHOOLS), ROWS),
            "warnings": random.integers(0, 5, ROWS),
            "rate": random.random(ROWS),
        }
    )
    odds = nodes["education"].map(SCHOOLS) + nodes["warnings"] - 2 + random.logistic(size=ROWS) / 2
    nodes["label"] = np.where(odds > 0, "banned", "active")
    ends = random.integers(0, ROWS, (2 * ROWS, 2))
    edges = pd.DataFrame({"source": nodes["id"].to_numpy()[ends[:, 0]], "target": nodes["id"].to_numpy()[ends[:, 1]]})
    return nodes, edges


@pytest.fixture(scope="module")
def workers():
    return additive(glassgraph.load_graph(*tables(), directed=False), filter="hops", R=1)


def contributions(shown):
    return {feature.name: feature.contribution for feature in shown.features}


def test_the_intercept_is_the_average_training_logit_and_each_column_averages_zero(workers):
    training = [workers.graph.ids[row] for row in workers.graph.rows("train").tolist()]
    explained = workers.explain_many(training, 99, label="banned", sources=False, reasons=False)
    table = pd.DataFrame(map(contributions, explained)).fillna(0)
    assert {"education", "warnings"} <= set(table.columns)
    assert not any("=" in name for name in table.columns)
    assert table.mean().abs().max() < 1e-6
    assert explained[0].intercept == pytest.approx(np.mean([shown.explains.value for shown in explained]))
    assert abs(explained[0].intercept) < 1


@pytest.mark.parametrize("written", [None, "doctorate"], ids=["blank", "unknown"])
def test_a_blank_or_unknown_category_contributes_nothing_and_is_warned_of(workers, written):
    nodes, edges = tables()
    before = workers.explain("w0", 99, label="banned")
    nodes.loc[0, "education"] = written
    snapshot = workers.on(nodes, edges)
    edited = workers.what_if("w0", 99, set_values=[("w0", "education", written)], label="banned")
    assert any("education" in warning for warning in snapshot.graph.warnings)
    assert abs(contributions(before)["education"]) > 0.1
    for shown in (snapshot.explain("w0", 99, label="banned"), edited.after):
        assert "education" not in contributions(shown)
        assert shown.explains.value == pytest.approx(before.explains.value - contributions(before)["education"])
        assert any("contributing nothing: 'education'" in warning for warning in shown.warnings)

    new = {"id": "new", "values": {"education": written, "warnings": 2, "rate": 0.5}}
    (shown,) = workers.explain_new([new], [], 99).explanations
    assert "education" not in contributions(shown)
    assert any("contributing nothing: 'education'" in warning for warning in shown.warnings)


def test_a_blank_number_contributes_nothing(workers):
    before = workers.explain("w0", 99, label="banned")
    after = workers.what_if("w0", 99, set_values=[("w0", "warnings", None)], label="banned").after
    assert after.explains.value == pytest.approx(before.explains.value - contributions(before)["warnings"])


def test_letter_case_and_spaces_make_no_new_category(workers):
    nodes, edges = tables()
    nodes["education"] = " " + nodes["education"].str.title()
    assert workers.on(nodes, edges).predict().equals(workers.predict())


def test_a_category_is_given_in_words_and_lies_on_its_curve(workers):
    own = tables()[0].at[0, "education"]
    feature = next(one for one in workers.explain("w0", 99, label="banned").features if one.name == "education")
    shape = workers.shape_function("education")
    curve = next(curve for curve in shape.curves if curve.label == "banned")
    by_category = dict(zip(shape.categories, curve.contribution, strict=True))
    assert feature.own_reading == feature.reading == shape.categories[int(feature.value)] == own
    assert by_category[own] == pytest.approx(feature.contribution)
    assert by_category["basic"] < by_category["middle"] < by_category["high"]


def test_a_count_is_drawn_at_whole_numbers_and_its_mean_is_not(workers):
    shape = workers.shape_function("warnings")
    assert (shape.kind, shape.x) == ("whole", [0, 1, 2, 3, 4])
    assert shape.density.edges == [-0.5, 0.5, 1.5, 2.5, 3.5, 4.5]
    assert shape.density.counts == np.bincount(tables()[0]["warnings"]).tolist()
    assert shape.related == ["warnings", "neighbours' warnings"]
    assert workers.shape_function("neighbours' warnings").kind == "continuous"


def test_rounding_noise_is_no_reason():
    """A constant column's mean over the neighbours differs from the constant by rounding alone."""
    nodes, edges = tables()
    graph = glassgraph.load_graph(nodes, edges, directed=False)
    graph.x[:, graph.features.index("rate")] = 0.1
    for shown in additive(graph, refine_steps=0).explain_many(graph.ids[:20], 99):
        assert "rate" not in contributions(shown)
        assert min(abs(reason.weight) for reason in shown.reasons) > 1e-4


def test_a_control_can_lose_or_says_why_there_is_none(workers):
    few = workers.fidelity("w0", 1).necessity
    assert few.value > few.random
    everything = workers.fidelity("w0", 99).necessity
    assert everything.random is None
    assert "holds every feature" in everything.note
    assert workers.explain("w0", 99).beats_random is None


def test_hops_are_chosen_where_own_and_neighbours_values_pull_apart():
    nodes, edges = tables()
    both_ways = pd.concat([edges, edges.set_axis(["target", "source"], axis=1)]).drop_duplicates()
    both_ways = both_ways[both_ways["source"] != both_ways["target"]]
    rates = nodes.set_index("id")["rate"]
    around = both_ways["source"].map(rates).groupby(both_ways["target"]).mean().reindex(rates.index).fillna(0.5)
    noise = np.random.default_rng(1).normal(0, 0.05, ROWS)
    nodes["label"] = (rates - around).to_numpy() + noise
    model = additive(glassgraph.load_graph(nodes[["id", "rate", "label"]], edges, directed=False), choose_filter=True)
    assert model.info.config["filter"] == "hops"
    assert model.info.scores.r2 > 0.9
    shapes = map(model.shape_function, ("rate", "neighbours' rate"))
    slopes = [np.polyfit(shape.x, shape.curves[0].contribution, 1)[0] for shape in shapes]
    assert slopes == pytest.approx([1, -1], abs=0.2)


def test_a_sentence_owns_up_to_walks_that_return_and_names_an_only_neighbour():
    """In a graph of pairs, two steps always lead back."""
    nodes, _ = tables()
    pairs = pd.DataFrame({"source": nodes["id"][::2].to_numpy(), "target": nodes["id"][1::2].to_numpy()})
    model = additive(glassgraph.load_graph(nodes, pairs, directed=False), filter="hops", R=2, prune=0)
    texts = " ".join(reason.text for reason in model.explain("w0", 99).reasons)
    assert "2 steps away (100% of those walks return to it)" in texts
    assert f"is {nodes.at[1, 'education']} for its only neighbour" in texts
