"""However a model is called, its answers are those that its owner gets, also after edges are really deleted."""

import ast
import re
from copy import copy, deepcopy

import pytest
import torch
from torch import nn
from torch.nn.functional import one_hot
from torch.testing import assert_close
from torch_geometric.data import Batch, Data, HeteroData
from torch_geometric.nn import GCN, GCNConv, GraphSAGE, RGCNConv, SAGEConv, global_add_pool
from torch_geometric.transforms import ToSparseTensor

import glassgraph
from glassgraph.errors import InputError
from tests.methods.wrapped.models import among, films, graph_set, pairs_of, probabilities, sparse_graph

torch.manual_seed(0)
conv, narrow, single = (GCNConv(6, width).eval() for width in (3, 2, 1))


def weighted(key="edge_weight", **more):
    data = sparse_graph(30, 40, **more)
    data[key] = 5 * torch.rand(data.num_edges)
    return data


def offered(refusal):
    """The calls that a refusal gives to paste."""
    return [ast.literal_eval(text) for text in re.findall(r"call=(\{.*?\})(?= or |$)", str(refusal.value))]


def assert_owners_answers(model, data, owner, item=3, row=3, prefix=""):
    """`owner` gives probabilities from a Data."""
    shown = model.explain(item, 2)
    kept = among(data.edge_index, pairs_of(shown), (prefix, prefix))
    assert 0 < kept.sum() < len(kept)
    assert_close(probabilities(shown.prediction), owner(data)[row].float())
    assert_close(probabilities(shown.rationale_prediction), owner(data.edge_subgraph(kept))[row].float())


def hub_of(data):
    return int(data.edge_index[1].bincount().argmax())


def assert_node_answers(model, data, logits):
    assert_owners_answers(model, data, lambda part: logits(part).softmax(1), hub_of(data), hub_of(data))


class TakesData(nn.Module):
    def __init__(self):
        super().__init__()
        self.conv = GCNConv(6, 3)

    def forward(self, graph, scale=1, squash=None):
        hidden = scale * self.conv(graph.x, graph.edge_index, graph.edge_weight)
        return {"hidden": graph.x, "scores": [hidden.tanh() if squash == "tanh" else hidden]}


WEIGHTED = {
    "keywords": (lambda x, edge_index, **more: conv(x, edge_index, **more), "edge_weight"),
    "required keywords": (lambda x, edge_index, **more: conv(x, edge_index, more["cost"]), "cost"),
    "keywords under the other name": (lambda x, edge_index, **more: conv(x, edge_index, **more), "edge_attr"),
    "optional under the other name": (lambda x, edges, edge_weight=None: conv(x, edges, edge_weight), "edge_attr"),
    "required under the other name": (lambda x, edges, edge_attr: conv(x, edges, edge_attr), "edge_weight"),
    "beside a Data": (lambda data, cost=None: conv(data.x, data.edge_index, cost), "cost"),
    "compiled": (torch.compile(conv, backend="eager"), "edge_weight"),
    "parallel": (nn.DataParallel(deepcopy(conv)), "edge_weight"),
    "beside its loss": (lambda x, edges, cost: {"loss": x[:, 0], "out": conv(x, edges, cost)}, "cost"),
    "in a tuple": (lambda x, edges, cost: (x, conv(x, edges, cost), x.sum()), "cost"),
}


@pytest.mark.parametrize("case", WEIGHTED)
def test_weights_are_passed(case):
    module, key = WEIGHTED[case]
    data = weighted(key, pos=torch.randn(30, 2))
    model = glassgraph.wrap(module, data)
    assert_node_answers(model, data, lambda part: conv(part.x, part.edge_index, part[key]))
    assert not any("pos" in name for name in model.module.state_dict())


@pytest.mark.parametrize(
    ("module", "key"),
    [
        (conv, "distance"),
        (GCN(6, 8, 2, 3), "edge_attr"),
        (lambda x, edge_index, *more: conv(x, edge_index, *more), "edge_weight"),
        (lambda x, edge_index, w: conv(x, edge_index, w), "edge_weight"),
    ],
)
def test_what_the_model_could_take_is_asked_with_the_call_to_paste(module, key):
    data = weighted(key, coordinates=torch.randn(30, 2))
    with pytest.raises(InputError, match=key) as refusal:
        glassgraph.wrap(module, data)
    model = glassgraph.wrap(module, data, call=offered(refusal)[0])
    assert_node_answers(model, data, lambda part: module(part.x, part.edge_index, part[key]))


def test_weights_that_the_owner_leaves_out_stay_out():
    data = weighted("distance")
    with pytest.raises(InputError) as refusal:
        glassgraph.wrap(conv, data)
    model = glassgraph.wrap(conv, data, call=offered(refusal)[-1])
    assert_node_answers(model, data, lambda part: conv(part.x, part.edge_index))


@pytest.mark.parametrize("kind", [GCN, GraphSAGE])
def test_what_the_model_cannot_take_is_not_asked(kind):
    data = sparse_graph(30, 40, pos=torch.randn(30, 3), n_id=torch.arange(30), title="mine", num_classes=3)
    data.edge_attr = torch.randn(data.num_edges, 4)
    module = kind(6, 8, 2, 3)
    assert_node_answers(glassgraph.wrap(module, data), data, lambda part: module(part.x, part.edge_index))


def test_a_call_survives_saving(tmp_path):
    data, module = weighted(), TakesData()
    compiled = torch.compile(module, backend="eager")
    assert_node_answers(glassgraph.wrap(compiled, data), data, lambda part: module(part)["scores"][0])
    call = {"args": ["data", 3], "kwargs": {"squash": {"value": "tanh"}}, "pick": ["scores", 0]}
    glassgraph.wrap(compiled, data, call=call).save(tmp_path)
    again = glassgraph.load(tmp_path, allowed_classes=["tests.methods.wrapped.test_calls:TakesData"])
    assert_node_answers(again, data, lambda part: module(part, 3, "tanh")["scores"][0])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        ({"method": "save"}, "call is wrong"),
        ({"args": ["x", "edge_index", "__class__"]}, "no such attribute"),
        ({"args": ["x", "edge_index"], "pick": ["grad"]}, r"a tensor at 'pick': \[\]"),
        ({"args": ["x", "edge_index"], "column": 3}, "no column 3"),
        ({"args": ["edge_index", "x"]}, "fails on the data"),
    ],
)
def test_a_wrong_call_is_refused_and_shown(call, message):
    with pytest.raises(InputError, match=message) as refusal:
        glassgraph.wrap(conv, weighted(), call=call)
    assert offered(refusal)


@pytest.mark.parametrize("width", [1, 3])
def test_outputs_that_could_both_be_the_prediction_are_asked(width):
    data = weighted()

    def module(x, edge_index):
        return x[:, :width], conv(x, edge_index)

    with pytest.raises(InputError, match="several tensors") as refusal:
        glassgraph.wrap(module, data)
    model = glassgraph.wrap(module, data, call=offered(refusal)[1])
    assert_node_answers(model, data, lambda part: conv(part.x, part.edge_index))


@pytest.mark.parametrize("is_labelled", [False, True])
def test_tags_are_explained_one_at_a_time(is_labelled):
    data = sparse_graph(30, 40, y=torch.randint(2, (30, 3)) if is_labelled else None)
    module = conv if is_labelled else lambda x, edge_index: conv(x, edge_index).sigmoid()
    with pytest.raises(InputError, match="a target of its own") as refusal:
        glassgraph.wrap(module, data)
    model = glassgraph.wrap(module, data, call=offered(refusal)[0] | {"column": 2})
    assert_node_answers(model, data, lambda part: conv(part.x, part.edge_index)[:, 2:] * torch.tensor([0, 1]))
    assert not is_labelled or torch.equal(model.graph.y, data.y[:, 2])


@pytest.mark.parametrize("width", [1, 2])
def test_logits_that_happen_to_lie_in_0_to_1_are_logits(width):
    module, data = GCNConv(6, width), sparse_graph(30, 40, y=torch.arange(30) % 2)
    module.load_state_dict({"lin.weight": module.lin.weight / 20, "bias": torch.full((width,), 0.5)})
    assert glassgraph.wrap(module, data).info.config["output"] == "logits"


THIRDS = torch.arange(30) % 3
KNOWN = {"train_mask": THIRDS == 0, "test_mask": THIRDS == 1}


@pytest.mark.parametrize("module", [single, narrow], ids=["one logit", "two logits"])
@pytest.mark.parametrize(
    ("given", "codes"),
    [
        ({"y": THIRDS, **KNOWN}, [0, 1, -1]),
        ({"y": torch.tensor([-1.0, 1, 0])[THIRDS], **KNOWN}, [0, 1, -1]),
        ({"y": torch.tensor([-1, 1, 1])[THIRDS]}, [0, 1, 1]),
        ({"y": torch.tensor([0, 1, -1])[THIRDS]}, [0, 1, -1]),
        ({"y": one_hot(THIRDS)[:, :2]}, [0, 1, -1]),
    ],
)
def test_labels_are_read_as_the_owner_means_them(module, given, codes):
    model = glassgraph.wrap(module, sparse_graph(30, 40, **given))
    assert model.graph.y.tolist() == codes * 10
    assert len(model.graph.classes) == 2


def test_one_output_with_labels_that_may_be_classes_is_asked():
    with pytest.raises(InputError, match='output="numbers"'):
        glassgraph.wrap(single, sparse_graph(30, 40, y=THIRDS))


@pytest.mark.parametrize("key", ["test_mask", "test_idx"])
@pytest.mark.parametrize("positions", [[0, 1], [4, 9, 20]])
def test_a_split_may_list_positions(key, positions):
    graph = glassgraph.wrap(conv, sparse_graph(30, 40, **{"test_mask": None, key: torch.tensor(positions)})).graph
    assert graph.rows("test").tolist() == positions
    assert not graph.warnings


def test_features_keep_the_digits_that_float32_lacks():
    module, data = GCNConv(6, 3).double(), sparse_graph(30, 40)
    data.x = data.x.double() + 1.7e9

    def centred(x, edge_index):
        return module(x - 1.7e9, edge_index)

    model = glassgraph.wrap(centred, data)
    assert_node_answers(model, data, lambda part: centred(part.x, part.edge_index))


@pytest.mark.parametrize("flow", ["source_to_target", "target_to_source"])
def test_the_depth_is_found_whichever_way_messages_flow(flow):
    module = GraphSAGE(6, 8, 2, 3, flow=flow)
    data = Data(torch.randn(14, 6), torch.stack([torch.arange(13), torch.arange(1, 14)]))
    model = glassgraph.wrap(module, data)
    assert model.info.hops == 2
    assert_owners_answers(model, data, lambda part: module(part.x, part.edge_index).softmax(1))


@pytest.mark.filterwarnings("ignore:Sparse")
@pytest.mark.parametrize(("layout", "alone"), [(torch.sparse_csr, True), (torch.sparse_coo, False)])
def test_edges_may_be_a_weighted_sparse_matrix(layout, alone):
    data = weighted(directed=True)
    as_matrix = ToSparseTensor(layout=layout, remove_edge_index=alone)

    def module(x, adj_t):
        assert adj_t.layout == layout
        return conv(x, adj_t)

    model = glassgraph.wrap(module, as_matrix(data))
    assert_node_answers(model, data, lambda part: conv(part.x, as_matrix(part).adj_t))
    with pytest.raises(InputError, match="need an edge_index"):
        glassgraph.wrap(module, as_matrix(data), ranker="gnnexplainer")


def pooled(data):
    return global_add_pool(narrow(data.x, data.edge_index), data.batch, data.num_graphs)


def with_conditions(x, edge_index, batch, conditions=None):
    logits = global_add_pool(narrow(x, edge_index), batch)
    return logits if conditions is None else logits + conditions.view(-1, 2)


OF_GRAPHS = {
    "optional": (with_conditions, lambda data: with_conditions(data.x, data.edge_index, data.batch, data.conditions)),
    "in a Data": (lambda data: pooled(data) + data.conditions.view(-1, 2) * data.heat[:, None], None),
    "by ptr": (lambda data: pooled(data) / data.ptr.diff()[:, None], None),
    "without batch": (lambda data: narrow(data.x, data.edge_index).sum(0, keepdim=True) * data.heat, None),
}


@pytest.mark.parametrize("case", OF_GRAPHS)
def test_each_graph_gets_its_own_inputs(case):
    module, owner = OF_GRAPHS[case]
    graphs = graph_set(12)
    for place, graph in enumerate(graphs):
        graph.update({"conditions": torch.randn(2), "heat": place / 10, "title": f"graph {place}"})
    model = glassgraph.wrap(module, graphs)

    def alone(graph):
        return (owner or module)(Batch.from_data_list([graph])).softmax(1)

    assert_owners_answers(model, graphs[5], alone, 5, 0, "5:")
    ends = graphs[5].edge_index[:, 0].tolist()
    after = model.what_if(5, remove_edges=[tuple(f"5:{end}" for end in ends)]).after
    kept = ~among(graphs[5].edge_index, {frozenset(map(str, ends))})
    assert_close(probabilities(after.prediction), alone(graphs[5].edge_subgraph(kept))[0])


def test_nodes_get_the_inputs_of_their_graph():
    graphs = [sparse_graph(20, 30, shift=torch.randn(1, 3)) for _ in range(3)]

    def module(data):
        return conv(data.x, data.edge_index) + data.shift[data.batch]

    node = hub_of(graphs[2])
    model = glassgraph.wrap(module, graphs)
    assert_owners_answers(
        model, graphs[2], lambda part: module(Batch.from_data_list([part])).softmax(1), f"2:{node}", node, "2:"
    )


def test_whole_graphs_may_be_heterogeneous():
    layer, feeds = SAGEConv((2, 3), 2), ("valve", "feeds", "pump")

    def module(data):
        hidden = layer((data["valve"].x, data["pump"].x), data[feeds].edge_index)
        return global_add_pool(hidden, data["pump"].batch) + data.load

    graphs = [HeteroData(y=torch.tensor([place % 2]), load=torch.randn(1, 2)) for place in range(4)]
    for place, graph in enumerate(graphs):
        graph["valve"].x, graph["pump"].x = torch.randn(3 + place, 2), torch.randn(2, 3)
        graph[feeds].edge_index = torch.stack([torch.arange(3 + place), torch.arange(3 + place) % 2])
    model = glassgraph.wrap(module, graphs)
    shown = model.explain(2, 2)
    kept = among(graphs[2][feeds].edge_index, pairs_of(shown), ("2:valve:", "2:pump:"))
    after = model.what_if(2, remove_edges=[(edge.source, edge.target) for edge in shown.edges]).after
    assert kept.sum() == 2
    for found, edges in [
        (shown.prediction, kept | True),
        (shown.rationale_prediction, kept),
        (after.prediction, ~kept),
    ]:
        part = copy(graphs[2])
        part[feeds].edge_index = part[feeds].edge_index[:, edges]
        assert_close(probabilities(found), module(Batch.from_data_list([part]))[0].softmax(0))


def test_a_call_may_name_the_attributes_of_one_type():
    layer, data = SAGEConv((4, 6), 3), films()[1]

    def module(people, films, acts):
        return layer((people, films), acts)

    model = glassgraph.wrap(module, data, call={"args": ["person.x", "film.x", "person__acts__film.edge_index"]})
    expected = module(data["person"].x, data["film"].x, data["acts"].edge_index)[3].softmax(0)
    assert_close(probabilities(model.explain("film:3").prediction), expected)


def test_no_type_is_made_up_for_an_added_edge():
    data = sparse_graph()
    data.edge_type = torch.arange(data.num_edges) % 2
    with pytest.raises(InputError, match="each edge's edge_type"):
        glassgraph.wrap(RGCNConv(6, 3, 2), data).what_if(0, add_edges=[(0, 58)])


class ReadsBoth(nn.Module):
    """The names of its two attributes say the opposite of whose they are."""

    def __init__(self):
        super().__init__()
        self.layer = GCNConv(6, 3)

    def forward(self, x, edge_index, strength, knowledge):
        return self.layer(x * knowledge[:, None], edge_index, strength)


@pytest.mark.parametrize("is_sorted", [False, True])
def test_with_as_many_edges_as_nodes_each_attribute_goes_with_its_own_rows(is_sorted):
    targets = torch.arange(12) if is_sorted else torch.randperm(12)
    ends = torch.stack([(targets + 1) % 12, targets])
    data = Data(torch.randn(12, 6), ends, strength=3 * torch.rand(12), knowledge=torch.rand(12))
    module = ReadsBoth().eval()
    kept = targets != 5
    expected = module(data.x, ends[:, kept], data.strength[kept], data.knowledge).softmax(1)[4].detach()
    after = glassgraph.wrap(module, data).what_if(4, remove_edges=[(6, 5)]).after
    torch.testing.assert_close(probabilities(after.prediction), expected)
