"""Models of links: what they are scored on, what they answer from, and what they suggest."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from fastapi.testclient import TestClient
from sklearn.metrics import roc_auc_score
from typer.testing import CliRunner

import glassgraph
from glassgraph.errors import InputError, NotFoundError
from glassgraph.methods import METHODS
from glassgraph_server.app import create_app
from glassgraph_server.cli import app
from glassgraph_server.settings import Settings

CIRCLES = nx.relabel_nodes(nx.planted_partition_graph(20, 15, 0.5, 0.004, seed=0), str)


def edges_of(graph):
    return pd.DataFrame(list(graph.edges), columns=["source", "target"])


def read(*data, **options):
    return glassgraph.load_graph(*data, items="links", **options)


def trained(*data, **options):
    return glassgraph.train(read(*data, **options), "gnamrff", device="cpu", refits=2, interactions=0)


def pairs_of(graph, part, label="link"):
    return [tuple(graph.ids[row].split("->")) for row in graph.rows(part).tolist() if graph.label(row) == label]


def scored_on(graph, pair, column):
    return float(graph.held_out.x[graph.position("->".join(pair)), graph.features.index(column)])


def purchases():
    random = np.random.default_rng(0)
    customer = np.arange(120).repeat(6)
    product = np.where(random.random(720) < 0.9, customer % 6 * 10 + random.integers(10, size=720), customer % 60)
    return pd.DataFrame({"customer": [f"c{one}" for one in customer], "product": [f"p{one}" for one in product]})


@pytest.fixture(scope="module")
def model():
    return trained(edges_of(CIRCLES))


def test_links_are_split_70_10_20_and_no_part_is_scored_with_a_test_link(model):
    graph = model.graph
    links = {part: pairs_of(graph, part) for part in ("train", "val", "test")}
    assert [len(one) / len(CIRCLES.edges) for one in links.values()] == pytest.approx([0.7, 0.1, 0.2], abs=0.002)
    for part, visible in (("train", links["train"]), ("val", links["train"]), ("test", links["train"] + links["val"])):
        non_links = pairs_of(graph, part, "no link")
        assert len(non_links) == len(links[part])
        assert not any(CIRCLES.has_edge(*pair) for pair in non_links)
        seen = nx.Graph(visible)
        seen.add_nodes_from(CIRCLES)
        for a, b in links[part] + non_links:
            assert scored_on(graph, (a, b), "common neighbours") == len(nx.common_neighbors(seen, a, b))
            assert scored_on(graph, (a, b), "links of the busier end") == max(
                len({*seen[a]} - {b}), len({*seen[b]} - {a})
            )


def test_all_scores_are_from_the_held_out_columns(model):
    test = model.graph.rows("test")
    risk = model.explainer.on(model.graph.held_out).full_logits[test].double().softmax(1)[:, 0].numpy()
    is_link = model.graph.y[test].numpy() == 0
    scores = model.info.scores
    assert scores.hits_at_100 == (risk[is_link] > np.sort(risk[~is_link])[-100]).mean()
    assert scores.roc_auc == pytest.approx(roc_auc_score(is_link, risk))
    assert scores.roc_auc != pytest.approx(roc_auc_score(is_link, model.predict()["p_link"][test.numpy()]))
    board = model.scoreboard()
    assert {"Adamic-Adar", "Gradient boosting on the same features"} <= {one.name for one in board.baselines}
    assert board.model.roc_auc == model.evaluate(sample=2).roc_auc == scores.roc_auc > 0.85
    assert model.with_threshold(0.3).info.scores.roc_auc == scores.roc_auc
    assert np.trace(model.classes().confusion) / len(test) == pytest.approx(scores.accuracy)
    assert model.curve([model.info.budget.max]).points[0].accuracy == pytest.approx(scores.accuracy)
    audited = {one.name: one.value for one in model.audit().scores}
    assert scores.accuracy == pytest.approx(audited["accuracy"])
    rows = model.graph.rows("val")
    flagged = model.explainer.rule.labels(model.explainer.on(model.graph.held_out).full_logits[rows]) == 0
    assert model.threshold().validation_alerts == int(flagged.sum())


def test_any_pair_is_explained_from_all_links_but_its_own(model):
    linked = max(pairs_of(model.graph, "test"), key=lambda pair: len(nx.common_neighbors(CIRCLES, *pair)))
    unlinked = next(("0", other) for other in map(str, range(1, 15)) if other not in CIRCLES["0"])
    for a, b in (linked, linked[::-1], unlinked):
        shown = model.explain(f"{a}->{b}", model.info.budget.max)
        assert shown.ends == (a, b)
        assert ("linked already" in shown.summary) == CIRCLES.has_edge(a, b)
        assert "as many links as random non-links" in shown.summary
        assert shown.intercept + sum(one.contribution for one in shown.features) == pytest.approx(
            shown.prediction.logit
        )
        assert all(CIRCLES.has_edge(edge.source, edge.target) for edge in shown.edges)
        assert {a, b} not in [{edge.source, edge.target} for edge in shown.edges]
        supplied = model.sources(f"{a}->{b}")
        assert sum(supplied.by_distance) == pytest.approx(supplied.contribution)
        assert (supplied.omitted.nodes > 0) == (abs(supplied.remainder) > 1e-9)
        assert model.values(f"{a}->{b}").values["common neighbours"] == len(nx.common_neighbors(CIRCLES, a, b))
        sources = model.sources(f"{a}->{b}", feature="common neighbours")
        assert {node.id for node in sources.nodes[2:]} == nx.common_neighbors(CIRCLES, a, b)
    stored = model.explain("->".join(linked)).prediction
    assert model.explain("->".join(linked[::-1])).prediction.probabilities == pytest.approx(stored.probabilities)
    tried = model.what_if("->".join(linked), remove_edges=[linked])
    assert tried.after.prediction.probabilities == pytest.approx(stored.probabilities)
    assert "changes nothing" in tried.warnings[0]


@pytest.mark.parametrize(
    ("text", "error", "words"),
    [("0", NotFoundError, "no pair"), ("0->nobody", NotFoundError, "'nobody'"), ("0->0", InputError, "both ends")],
)
def test_what_is_no_pair_is_refused(model, text, error, words):
    with pytest.raises(error, match=words):
        model.explain(text)


def test_ids_may_hold_arrows():
    model = trained(edges_of(nx.relabel_nodes(CIRCLES, {"0": "a", "1": "a->b", "2": "b->c", "3": "c", "4": "x->y"})))
    assert model.explain("x->y->a->b").ends == ("x->y", "a->b")
    assert model.explain('"a"->"b->c"').ends == ("a", "b->c")
    assert model.explain('"a->b"->"c"').ends == ("a->b", "c")
    with pytest.raises(InputError, match='"a"->"b->c" or "a->b"->"c"'):
        model.explain("a->b->c")
    assert all(one.ends[0] == "a->b" for one in model.suggest("a->b"))


def test_suggestions_are_the_best_of_all_new_links(model):
    node = "77"
    found = model.suggest(node, top=5)
    others = [other for other in CIRCLES if other != node and other not in CIRCLES[node]]
    every = model.explain_new(edges=[{"source": node, "target": other} for other in others], sources=False)
    best = sorted((one.prediction.probabilities["link"] for one in every.explanations), reverse=True)[:5]
    assert [one.prediction.probabilities["link"] for one in found] == pytest.approx(best)
    assert all(one.ends[0] == node and one.ends[1] in others for one in found)
    assert found[0].summary == model.explain(found[0].node).summary
    assert len(model.suggest(node, top=1000, sources=False)) == len(others)


def test_suggestions_are_served_and_printed(model, tmp_path):
    expected = model.suggest("0", top=3)
    client = TestClient(create_app(Settings(device="cpu"), models=[model]), base_url="http://localhost")
    served = client.get(f"/api/v1/models/{model.name}/suggestions", params={"node": "0", "top": 3})
    assert served.json()["explanations"] == [one.model_dump(mode="json") for one in expected]
    model.save(tmp_path / "circles")
    printed = CliRunner().invoke(app, ["suggest", str(tmp_path / "circles"), "--node", "0", "--top", "3"])
    assert f"0 → {expected[0].ends[1]}" in printed.output


def test_other_methods_and_other_models_refuse(model):
    with pytest.raises(InputError, match="Use gnamrff"):
        glassgraph.train(model.graph, "mapselect-l")
    with pytest.raises(InputError, match="suggests no links"):
        glassgraph.load("planted-shapes-gnamrff").suggest("0")


def test_a_node_without_links_gets_those_like_it():
    people = pd.DataFrame({"id": [*CIRCLES, "new"], "club": [f"club {int(one) // 15}" for one in CIRCLES] + ["club 3"]})
    model = trained(people.assign(name=[f"Person {one}" for one in people["id"]]), edges_of(CIRCLES))
    assert model.explain("person new->Person 45").node == "new->45"
    for item in ("new->45", model.graph.ids[0]):
        assert model.explain(item).name == "Person " + item.replace("->", " – Person ")
    assert {int(one.ends[1]) // 15 for one in model.suggest("new")} == {3}
    newer = [{"id": "newer", "values": {"club": "club 3"}}]
    (shown,) = model.explain_new(newer, [{"source": "newer", "target": "45"}]).explanations
    assert shown.prediction.probabilities == pytest.approx(model.explain("new->45").prediction.probabilities)
    assert model.values("new").values == {"club": "club 3"}


@pytest.mark.parametrize(
    "graph",
    [
        nx.gnm_random_graph(600, 3000, seed=0),
        nx.gnm_random_graph(3000, 3000, seed=0),
        nx.random_regular_graph(4, 1500, 0),
    ],
    ids=["dense", "sparse", "regular"],
)
def test_a_random_graphs_links_are_at_chance(graph):
    # In the last two, holding a link out leaves its ends with fewer links than other nodes have.
    nodes = pd.DataFrame({"id": [node for node in graph if graph.degree[node]]})
    nodes["noise"] = np.random.default_rng(0).normal(size=len(nodes))
    board = trained(nodes, edges_of(graph)).scoreboard()
    assert [one.roc_auc for one in (board.model, *board.baselines)] == pytest.approx([0.5] * 4, abs=0.045)


def test_repeats_and_reverses_stay_with_their_link():
    edges = edges_of(CIRCLES)
    again = pd.concat([edges, edges[::3], edges[::2].set_axis(["target", "source"], axis=1)])
    nodes = pd.DataFrame({"id": list(CIRCLES)})
    assert read(nodes, again, directed=False).held_out.x.equal(read(nodes, edges).held_out.x)
    graph = read(again, directed=True)
    parts = [{frozenset(pair) for pair in pairs_of(graph, part)} for part in ("train", "val", "test")]
    assert sum(map(len, parts)) == len(set().union(*parts)) == len(edges)
    seen = nx.DiGraph(pairs_of(graph, "train") + pairs_of(graph, "val"))
    for pair in pairs_of(graph, "test"):
        assert scored_on(graph, pair, "links out of the source") == seen.out_degree[pair[0]]


@pytest.mark.parametrize("time", [["made"], []], ids=["named", "guessed"])
def test_dated_links_read_only_earlier_ones(time):
    edges = edges_of(CIRCLES).sample(frac=1, random_state=0)
    edges["made"] = pd.Timestamp("2024-01-01") + pd.to_timedelta(np.arange(len(edges)) // 4, "D")
    made = {frozenset((source, target)): day for source, target, day in edges.itertuples(index=False)}
    graph = read(pd.concat([edges, edges[:300].assign(made=edges["made"].max())]), time=time)
    days = {part: [made[frozenset(pair)] for pair in pairs_of(graph, part)] for part in ("train", "val", "test")}
    assert max(days["train"]) < min(days["val"]) <= max(days["val"]) < min(days["test"])
    for part in days:
        for pair, day in list(zip(pairs_of(graph, part), days[part], strict=True))[::10]:
            earlier = nx.Graph(
                [link for link, when in made.items() if when < (day if part == "train" else min(days[part]))]
            )
            common = len(nx.common_neighbors(earlier, *pair))
            found = scored_on(graph, pair, "common neighbours")
            assert found <= common if part == "train" else found == common


@pytest.mark.parametrize("form", ["edges alone", "mixed up", "with a column"])
def test_only_pairs_of_two_kinds_are_drawn_and_suggested(form):
    bought = purchases()
    data = [bought]
    if form != "edges alone":
        ends = np.where(np.arange(len(bought))[:, None] % 3, bought.to_numpy(), bought.to_numpy()[:, ::-1])
        data = [pd.DataFrame(ends, columns=["source", "target"])]
    if form == "with a column":
        ids = [*np.unique(bought.to_numpy()), "c-new", "p-new"]
        data.insert(0, pd.DataFrame({"id": ids, "kind": ["person" if one[0] == "c" else "thing" for one in ids]}))
    model = trained(*data)
    assert {"".join(end[0] for end in item.split("->")) for item in model.graph.item_ids} == {"cp"}
    assert model.info.scores.roc_auc > 0.8
    for node in ("c0", "p0", *["c-new", "p-new"] * (form == "with a column")):
        found = [one.ends for one in model.suggest(node)]
        assert len(found) == 10
        assert all(node in ends and (ends[0][0], ends[1][0]) == ("c", "p") for ends in found)
    assert int(model.suggest("c0")[0].ends[1][1:]) < 10
    assert model.explain("p1->c0").node == "c0->p1"
    with pytest.raises(InputError, match="nodes of one kind"):
        model.explain("c0->c1")


def test_a_later_snapshot_is_tested_on_its_new_links(model):
    new = [(str(node), str(node + 1)) for node in range(0, 300, 3) if not CIRCLES.has_edge(str(node), str(node + 1))]
    later = model.on(pd.concat([edges_of(CIRCLES), pd.DataFrame([*new, ("0", "guest")], columns=["source", "target"])]))
    drawn = {frozenset(pair) for part in ("train", "val", "test") for pair in pairs_of(model.graph, part, "no link")}
    tested = [pair for pair in pairs_of(later.graph, "test") if not CIRCLES.has_edge(*pair)]
    assert {*map(frozenset, tested)} - drawn == {*map(frozenset, [*new, ("0", "guest")])} - drawn
    for pair in (pair for pair in tested if "guest" not in pair):
        assert scored_on(later.graph, pair, "common neighbours") == len(nx.common_neighbors(CIRCLES, *pair))
    assert later.suggest("guest")[0].ends[1] in CIRCLES["0"]
    assert later.drift().new_items


@pytest.mark.parametrize(
    ("data", "options", "words"),
    [
        (edges_of(nx.path_graph(9)), {}, "has 8 links"),
        (edges_of(nx.complete_graph(9)), {}, "Almost all pairs"),
        (edges_of(CIRCLES).assign(when="2024-01-01"), {"time": "when"}, "4 different dates"),
        (edges_of(CIRCLES).assign(when="soon"), {"time": "when"}, "must hold dates or numbers"),
        (edges_of(CIRCLES), {"split": "part"}, "their own label and split"),
    ],
)
def test_what_cannot_be_learned_from_is_refused(data, options, words):
    with pytest.raises(InputError, match=words):
        read(data, **options)


def test_a_constraint_of_the_users_adds_to_those_that_are_built_in():
    nodes = pd.DataFrame({"id": list(CIRCLES), "age": np.arange(300) / 4})
    settings = METHODS["gnamrff"].configure(read(nodes, edges_of(CIRCLES)), {"increasing": ["mean age of the two"]})
    assert {"mean age of the two", "links of the busier end"} <= set(settings.increasing)


def test_a_column_of_one_kind_is_not_compared_with_the_others_blanks():
    customers = pd.DataFrame({"customer": [f"c{one}" for one in range(120)], "age": np.arange(120) / 4})
    products = pd.DataFrame({"product": [f"p{one}" for one in range(60)], "price": np.arange(60) / 4})
    features = read(customers, products, purchases()).features
    assert [one for one in features if "age" in one or "price" in one] == [
        "age of the customer",
        "price of the product",
    ]
