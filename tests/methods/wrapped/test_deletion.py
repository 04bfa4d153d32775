"""Every number is compared with the user's own module, run on the whole graph with edges really deleted."""

from copy import deepcopy

import numpy as np
import pytest
import torch
from torch import nn
from torch.testing import assert_close
from torch_geometric.data import Data
from torch_geometric.explain import Explainer, GNNExplainer, PGExplainer
from torch_geometric.loader import DataLoader
from torch_geometric.nn import APPNP, ChebConv, DirGNNConv, GATConv, GCNConv, RGCNConv, SAGEConv
from torch_geometric.nn.models import GAT, GraphSAGE
from torch_geometric.utils import add_self_loops, to_undirected

import glassgraph
from glassgraph.edges.controls import controls_of
from glassgraph.errors import InputError
from tests.methods.wrapped.models import GCN, GIN, SAGE, among, films, graph_set, pairs_of, probabilities, sparse_graph


def with_loops_repeats_and_weights():
    data = sparse_graph()
    data.edge_index = add_self_loops(torch.cat([data.edge_index, data.edge_index[:, :30]], dim=1))[0]
    data.edge_weight = torch.rand(data.num_edges) + 0.1
    return data


def with_edge_attribute(key, make):
    data = sparse_graph()
    data[key] = make(data.num_edges)
    return data


# Each is a model, its data, the attribute of edges that it takes, and the depth that must be found.
CASES = {
    "gcn": lambda: (GCN(), sparse_graph(), None, 3),
    "directed gcn": lambda: (GCN(), sparse_graph(edges=150, directed=True), None, 3),
    "loops, repeats and weights": lambda: (GCN(), with_loops_repeats_and_weights(), "edge_weight", 3),
    "three layers": lambda: (GraphSAGE(6, 16, 3, 3), sparse_graph(), None, 3),
    "gat": lambda: (GAT(6, 16, 2, 3, heads=2), sparse_graph(), None, 2),
    "edge_attr": lambda: (
        GATConv(6, 3, edge_dim=2),
        with_edge_attribute("edge_attr", lambda count: torch.randn(count, 2)),
        "edge_attr",
        1,
    ),
    "edge_type": lambda: (
        RGCNConv(6, 3, 2),
        with_edge_attribute("edge_type", lambda count: torch.randint(2, (count,))),
        "edge_type",
        1,
    ),
    "degrees out": lambda: (ChebConv(6, 3, K=2), sparse_graph(), None, 3),
    "against the edges": lambda: (DirGNNConv(SAGEConv(6, 3)), sparse_graph(directed=True), None, 1),
    "propagation": lambda: (APPNP(K=4, alpha=0.1), sparse_graph(), None, 5),
}


@pytest.mark.parametrize("case", CASES)
def test_scores_are_those_of_real_deletion(case):
    module, data, attribute, hops = CASES[case]()
    model = glassgraph.wrap(module.eval(), data)
    assert model.explainer.hops == hops

    def run(kept, node):
        kept = kept | (data.edge_index[0] == data.edge_index[1])
        more = {attribute: data[attribute][kept]} if attribute else {}
        return module(data.x, data.edge_index[:, kept], **more)[node].softmax(0).detach()

    for node in range(0, 60, 12):
        shown = model.explain(node, 3)
        kept = among(data.edge_index, pairs_of(shown))
        if model.graph.directed and case != "against the edges":
            listed = {(int(edge.source), int(edge.target)) for edge in shown.edges}
            kept = torch.tensor([tuple(ends) in listed for ends in data.edge_index.T.tolist()])
        full = run(torch.ones_like(kept), node)
        assert_close(probabilities(shown.prediction), full)
        assert_close(probabilities(shown.rationale_prediction), run(kept, node))
        assert_close(probabilities(shown.empty_prediction), run(torch.zeros_like(kept), node))
        fall = (full - run(~kept, node))[full.argmax()]
        assert model.fidelity(node, 3).necessity.value == pytest.approx(fall.item(), abs=1e-5)


def pairs_and_one_chain():
    pairs = torch.arange(600).view(-1, 2).T
    chain = torch.stack([torch.arange(600, 610), torch.arange(601, 611)])
    return Data(torch.randn(611, 6), to_undirected(torch.cat([pairs, chain], dim=1)))


def test_the_depth_is_found_where_few_nodes_lie_deep():
    assert glassgraph.wrap(GraphSAGE(6, 16, 3, 3), pairs_and_one_chain()).info.hops == 3


def test_a_node_that_reaches_further_than_the_checked_ones_is_refused():
    """The model takes a second step only for a marked node. In a ring, all nodes look alike to the check."""
    first, second = SAGEConv(6, 3), SAGEConv(3, 3)

    def module(x, edge_index, marked):
        hidden = first(x, edge_index)
        return hidden + marked[:, None] * second(hidden, edge_index)

    ring = to_undirected(torch.stack([torch.arange(99), torch.arange(1, 100) % 99]))
    data = Data(torch.randn(99, 6), ring, marked=torch.arange(99) == 50)
    model = glassgraph.wrap(module, data)
    with pytest.raises(InputError, match="Wrap it with hops=2"):
        model.explain(50)
    shown = glassgraph.wrap(module, data, hops=2).explain(50)
    assert_close(probabilities(shown.rationale_prediction), module(data.x, ring, data.marked)[50].softmax(0))


@pytest.fixture(scope="module")
def gcn():
    torch.manual_seed(0)
    module, data = GCN().eval(), sparse_graph()
    return module, data, glassgraph.wrap(module, data)


def test_the_budget_counts_an_undirected_edge_once_and_only_adds(gcn):
    *_, model = gcn
    node = int(model.graph.degree.argmax())
    before = set()
    for budget in (1, 2, 4, 13):
        shown = model.explain(node, budget)
        assert len(pairs_of(shown)) == shown.rationale.edges == budget
        assert len(shown.edges) == 2 * budget
        assert pairs_of(shown) > before
        before = pairs_of(shown)
    assert shown.post_hoc
    assert shown.sealed is False
    assert "post hoc" in shown.post_hoc_note


def test_controls_are_connected_and_have_as_many_whole_edges(gcn):
    explainer = gcn[2].explainer
    around = explainer.message_graph.around(int(explainer.graph.degree.argmax()), explainer.hops)
    controls = controls_of(explainer.message_graph, around, explainer.ranker.mask(around, 4), torch.Generator())
    pairs = explainer.message_graph.pair_keys(around.edges.numpy())
    assert len(controls.unique(dim=0)) > 5
    for kept in (controls > 0).numpy():
        assert not set(pairs[kept]) & set(pairs[~kept])
        assert len(set(pairs[around.reaching(torch.from_numpy(kept)).numpy()])) == len(set(pairs[kept])) == 4


@pytest.mark.parametrize(
    ("ranker", "neighbours"),
    [("deletion", 6), ("deletion", 200), ("gnnexplainer", 6), ("captum", 6)],
)
def test_the_one_edge_that_decides_is_ranked_first(ranker, neighbours):
    """Of node 0's neighbours, only node 4 has anything to say. With many, the candidates are shortlisted."""
    if ranker == "captum":
        pytest.importorskip("captum")
    module = SAGEConv(2, 2, aggr="sum", root_weight=False)
    module.load_state_dict({"lin_l.weight": torch.eye(2), "lin_l.bias": torch.tensor([1.0, 0])})
    x = torch.zeros(neighbours + 1, 2)
    x[4, 1] = 3
    star = to_undirected(torch.stack([torch.arange(1, neighbours + 1), torch.zeros(neighbours, dtype=torch.long)]))
    # Through a function, PyG's masks must still reach the layers that are run.
    model = glassgraph.wrap(lambda x, edge_index: module(x, edge_index), Data(x, star), ranker=ranker)
    assert pairs_of(model.explain(0, 1)) == {frozenset(("0", "4"))}
    assert pairs_of(model.explain(0, 5, smallest=True)) == {frozenset(("0", "4"))}


@pytest.mark.filterwarnings("ignore:Converting a tensor")
def test_a_trained_pg_explainer_keeps_its_own_order():
    module = SAGEConv(6, 3)
    data = Data(torch.randn(9, 6), torch.stack([torch.arange(1, 9), torch.zeros(8, dtype=torch.long)]))
    task = {"mode": "multiclass_classification", "task_level": "node", "return_type": "raw"}
    explainer = Explainer(module, PGExplainer(epochs=1), "phenomenon", task, edge_mask_type="object")
    asked = {"target": module(data.x, data.edge_index).argmax(1), "index": 0}
    explainer.algorithm.train(0, module, data.x, data.edge_index, **asked)
    best = explainer(data.x, data.edge_index, **asked).edge_mask.topk(3).indices + 1

    model = glassgraph.wrap(module, data, ranker=explainer.algorithm)
    assert {int(edge.source) for edge in model.explain(0, 3).edges} == set(best.tolist()) != {1, 2, 3}
    assert len(glassgraph.wrap(module, data, ranker=PGExplainer(epochs=2)).explain(0, 3).edges) == 3


def test_edits_and_searches_agree_with_the_module(gcn):
    module, data, model = gcn
    with torch.no_grad():
        sureness, full = module(data.x, data.edge_index).softmax(1).max(1)
        nodes = (full != module(data.x, data.edge_index[:, :0]).argmax(1)).nonzero()[:4, 0].tolist()

    spared = 0
    for node in nodes:
        shown = model.explain(node, 6, smallest=True)
        alone = module(data.x, data.edge_index[:, among(data.edge_index, pairs_of(shown))])[node].softmax(0)
        assert shown.smallest.found == bool(alone.argmax() == full[node] and alone.max() >= 0.95 * sureness[node])
        spared += shown.smallest.retained_edges - shown.smallest.edges
    assert spared

    node = nodes[0]
    change = model.counterfactual(node)
    removed = {frozenset((edge.source, edge.target)) for edge in change.edits.remove_edges}
    assert module(data.x, data.edge_index[:, ~among(data.edge_index, removed)])[node].argmax() != full[node]

    x = data.x.clone()
    x[58, 2] = 1.5
    added = torch.cat([data.edge_index, torch.tensor([[node, 58], [58, node]])], dim=1)
    after = model.what_if(node, add_edges=[(node, 58)], set_values=[(58, "feature 2", 1.5)]).after
    assert_close(probabilities(after.prediction), module(x, added)[node].softmax(0))

    assert model.budget_path(node).points[-1].label == str(int(full[node]))
    scores = model.evaluate(2, sample=8)
    assert scores.necessity.value > scores.necessity.random
    assert model.curve([0, 2]).points[1].accuracy == scores.rationale_accuracy


def test_an_added_edge_says_which_weight_it_got():
    data = with_edge_attribute("edge_weight", lambda count: torch.full((count,), 0.3))
    module = GCNConv(6, 3)
    after = glassgraph.wrap(module, data).what_if(0, add_edges=[(0, 58)]).after
    added = torch.cat([data.edge_index, torch.tensor([[0, 58], [58, 0]])], dim=1)
    assert_close(
        probabilities(after.prediction), module(data.x, added, torch.full_like(added[0], 3) / 10)[0].softmax(0)
    )
    assert after.warnings == ["An added edge has the median of the data's edge_weight."]


@pytest.mark.parametrize(
    ("squash", "width", "output"),
    [
        (lambda out: out.log_softmax(1), 3, "log_probabilities"),
        (lambda out: out.softmax(1), 3, "probabilities"),
        (lambda out: out[:, 0], 1, "logits"),
        (lambda out: out.sigmoid(), 1, "probabilities"),
    ],
)
def test_every_form_of_output_gives_the_same_probabilities(squash, width, output):
    module, data = GCNConv(6, width), sparse_graph(y=torch.arange(60) % 2)
    model = glassgraph.wrap(lambda x, edge_index: squash(module(x, edge_index)), data)
    logits = module(data.x, data.edge_index)[5].detach()
    expected = logits.softmax(0) if width > 1 else torch.cat([1 - logits.sigmoid(), logits.sigmoid()])
    assert model.info.config["output"] == output
    assert_close(probabilities(model.explain(5).prediction), expected)


def test_a_number_is_explained_by_the_gap_that_is_left():
    module, data = GCNConv(6, 1), sparse_graph(y=torch.randn(60))
    model = glassgraph.wrap(module, data)
    shown = model.explain(5, 1)
    alone = module(data.x, data.edge_index[:, among(data.edge_index, pairs_of(shown))])[5].item()
    assert shown.prediction.value == pytest.approx(module(data.x, data.edge_index)[5].item(), abs=1e-6)
    assert model.fidelity(5, 1).sufficiency.value == pytest.approx(-abs(alone - shown.prediction.value), abs=1e-6)


class MeanOfAll(nn.Module):
    """Pools without `batch`, so it can take only one graph at a time."""

    def __init__(self):
        super().__init__()
        self.conv = GCNConv(6, 2)

    def forward(self, x, edge_index):
        return self.conv(x, edge_index).mean(0)


@pytest.mark.parametrize("kind", [GIN, MeanOfAll])
def test_a_whole_graph_keeps_its_nodes_and_loses_edges(kind):
    module, graphs = kind().eval(), graph_set()
    model = glassgraph.wrap(module, DataLoader(graphs, batch_size=4, shuffle=True))
    one = graphs[9]
    batch = [torch.zeros(one.num_nodes, dtype=torch.long)] if kind is GIN else []
    shown = model.explain(graph=9, budget=3)
    kept = among(one.edge_index, pairs_of(shown), ("9:", "9:"))
    assert (shown.graph, shown.rationale.edges, len(shown.nodes)) == ("9", 3, one.num_nodes)
    assert {node.id for node in shown.nodes if node.in_rationale} == set().union(*pairs_of(shown))
    for prediction, edges in [(shown.prediction, slice(None)), (shown.rationale_prediction, kept)]:
        assert_close(probabilities(prediction), module(one.x, one.edge_index[:, edges], *batch).flatten().softmax(0))
    removed = [(edge.source, edge.target) for edge in shown.edges if edge.source < edge.target]
    after = model.what_if(9, remove_edges=removed).after
    assert_close(probabilities(after.prediction), module(one.x, one.edge_index[:, ~kept], *batch).flatten().softmax(0))
    assert model.explain(9, 5, smallest=True).smallest.found
    assert model.evaluate(sample=2).sample == 2
    assert sum(profile.predicted for profile in model.classes().classes) == len(graphs)


@pytest.mark.parametrize("ranker", ["deletion", GNNExplainer(epochs=3)])
def test_a_heterogeneous_model_is_explained_across_its_types(ranker):
    module, data = films()
    model = glassgraph.wrap(module, data, ranker=ranker)
    shown = model.explain("film:3", 2, include_dropped=True)
    kept = {
        kind: ends[:, among(ends, pairs_of(shown), (f"{kind[0]}:", f"{kind[2]}:"))]
        for kind, ends in data.edge_index_dict.items()
    }
    assert len(pairs_of(shown)) == 2
    assert_close(probabilities(shown.prediction), module(data.x_dict, data.edge_index_dict)["film"][3].softmax(0))
    assert_close(probabilities(shown.rationale_prediction), module(data.x_dict, kept)["film"][3].softmax(0))
    assert all((node.predicted is None) == node.id.startswith("person") for node in shown.nodes)
    assert len(model.predict()) == model.nodes().total == 25
    # A film's neighbours are all people, who have no class.
    assert all(profile.all_from is None for profile in model.classes().classes)
    with pytest.raises(InputError, match="predicts nothing for person:0"):
        model.explain("person:0")


def test_a_link_is_explained_from_both_ends():
    encoder, data = SAGE(8), sparse_graph()
    data.edge_label_index = torch.tensor([[3, 20, 3], [17, 5, 17]])
    data.edge_label = torch.tensor([1.0, 0, 1])
    encoder(data.x, data.edge_index)

    def score(x, edge_index, edge_label_index):
        return encoder(x, edge_index)[edge_label_index].prod(0).sum(1)

    model = glassgraph.wrap(score, data)
    shown = model.explain("20->5", 3)
    kept = among(data.edge_index, pairs_of(shown))
    removed = [tuple(pair) for pair in pairs_of(shown)]
    after = model.what_if("20->5", remove_edges=removed).after
    for prediction, edges in [
        (shown.prediction, slice(None)),
        (shown.rationale_prediction, kept),
        (after.prediction, ~kept),
    ]:
        expected = score(data.x, data.edge_index[:, edges], data.edge_label_index)[1].sigmoid().item()
        assert prediction.probabilities["link"] == pytest.approx(expected, abs=1e-6)
    assert kept.sum() == 6
    assert model.predict().id.tolist() == ["3->17", "20->5"]
    assert model.explain("20->5", 3, smallest=True).smallest.found


def test_a_rating_between_two_types_is_read_from_a_whole_hetero_data():
    encoder, data = films()
    rated = ("person", "acts", "film")
    data[rated].edge_label_index = torch.tensor([[1, 2, 3], [4, 5, 6]])
    data[rated].edge_label = torch.tensor([1.0, 3, 5])

    def rating(data):
        states = encoder(data.x_dict, data.edge_index_dict)
        people, films = data[rated].edge_label_index
        return (states["person"][people] * states["film"][films]).sum(1)

    shown = glassgraph.wrap(rating, data).explain("person:2->film:5", 2)
    assert shown.prediction.value == pytest.approx(rating(data)[1].item(), abs=1e-5)
    for (source, _, target), store in data.edge_items():
        store.edge_index = store.edge_index[:, among(store.edge_index, pairs_of(shown), (f"{source}:", f"{target}:"))]
    assert shown.rationale_prediction.value == pytest.approx(rating(data)[1].item(), abs=1e-5)


@pytest.mark.filterwarnings("ignore:`torch.jit")
def test_a_scripted_module_is_explained_in_the_user_s_words():
    module, data = SAGEConv(6, 3), sparse_graph()
    words = {"classes": np.array(["a", "b", "c"]), "names": np.array([f"Person {node}" for node in range(60)])}
    scripted = torch.jit.script(module)
    model = glassgraph.wrap(scripted, data, **words)
    expected = module(data.x, data.edge_index)[5].argmax()
    assert model.explain(5).summary.startswith(f"The model predicts {'abc'[expected]} for Person 5")
    assert model.graph.warnings == ()
    assert all(weight.requires_grad for weight in scripted.parameters())


@pytest.mark.parametrize("through", [lambda module: module, lambda module: lambda x, edges: module(x, edges)])
def test_a_cached_module_in_training_mode_is_explained_and_left_as_it_was(through):
    module, data = GCN(cached=True), sparse_graph()
    module.activation = module(data.x, data.edge_index)
    before = deepcopy(module.state_dict())
    random_state = torch.get_rng_state()

    model = glassgraph.wrap(through(module), data, hops=2)
    shown = model.explain(5, 1)
    assert torch.equal(torch.get_rng_state(), random_state)
    assert module.training
    assert module.first.cached
    assert module.first._cached_edge_index is not None
    assert all(weight.requires_grad for weight in module.parameters())
    assert_close(module.state_dict(), before, rtol=0, atol=0)

    plain = GCN().eval()
    plain.load_state_dict(before)
    kept = among(data.edge_index, pairs_of(shown))
    assert_close(probabilities(shown.rationale_prediction), plain(data.x, data.edge_index[:, kept])[5].softmax(0))
    nn.init.zeros_(module.second.lin.weight)
    assert model.explain(5, 1) == shown
