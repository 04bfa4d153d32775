import io
from xml.etree import ElementTree

import networkx as nx
import pytest
import torch
from torch_geometric.explain import Explainer, Explanation, GNNExplainer, metric
from torch_geometric.nn import GCN, GIN, global_add_pool

import glassgraph
from tests.graphs import additive, awkward, communities, molecules, quick


def test_an_explanation_becomes_networkx(local):
    shown = local.explain("v0", 2)
    graph = shown.to_networkx()
    assert dict(graph.nodes(data="importance")) == {node.id: node.importance for node in shown.nodes}
    assert sorted(graph.edges(data="mask")) == sorted((edge.source, edge.target, edge.mask) for edge in shown.edges)
    assert graph.graph["summary"] == shown.summary


@pytest.fixture(scope="module")
def kinds(houses, planted):
    """Explanations with ground truth, of a number, with edge columns, and of a whole graph."""
    payments = glassgraph.load("transfers-mapselect-l", device="cpu")
    return [
        houses.explain("404", include_dropped=True),
        planted.explain("5"),
        payments.explain(payments.info.examples[0].node),
        additive(molecules()).explain(graph="1"),
    ]


@pytest.mark.parametrize("form", ["graphml", "gexf"])
def test_networkx_writes_every_kind_of_explanation_and_reads_it_back(kinds, form):
    for shown in kinds:
        file = io.BytesIO()
        getattr(nx, f"write_{form}")(shown.to_networkx(), file)
        again = getattr(nx, f"read_{form}")(io.BytesIO(file.getvalue()))
        assert dict(again.nodes(data="importance")) == {node.id: node.importance for node in shown.nodes}
        assert set(again.edges(data="mask")) == {(edge.source, edge.target, edge.mask) for edge in shown.edges}


def test_an_id_with_a_control_character_gives_xml_that_parses(local, tmp_path):
    model = local.on(communities(ids=["a\x01", "a\x02", *(f"v{number}" for number in range(58))]))
    spelt_out = {"a\\u0001", "a\\u0002"}
    assert "a\\u0001" in nx.parse_graphml(model.explain_as("graphml", "a\x01"))
    ElementTree.fromstring(model.explain_as("svg", "a\x01"))
    for form in ("graphml", "gexf"):
        model.export(tmp_path / f"kept.{form}")
        assert spelt_out <= set(getattr(nx, f"read_{form}")(tmp_path / f"kept.{form}"))


def pyg_explainer(module, level):
    return Explainer(
        module,
        GNNExplainer(),
        explanation_type="phenomenon",
        edge_mask_type="object",
        model_config={"mode": "multiclass_classification", "task_level": level, "return_type": "raw"},
    )


def test_pygs_metrics_score_an_explanation_against_its_target(local):
    """The module always says class 1, so by PyG's formulas it keeps exactly the verdicts that are that class."""
    module = GCN(6, 4, 2, 3)
    for weight in module.parameters():
        torch.nn.init.zeros_(weight)
    module.convs[-1].bias.data[1] = 1
    for node in ("v0", "v1"):
        shown = local.explain(node, 2)
        converted = shown.to_pyg(local.graph)
        assert converted.target[converted.index].tolist() == [local.graph.classes.index(shown.prediction.label)]
        assert metric.fidelity(pyg_explainer(module, "node"), converted) == (0, 0)
        assert metric.unfaithfulness(pyg_explainer(module, "node"), converted) == pytest.approx(0, abs=1e-6)


def test_pygs_metrics_take_the_explanation_of_a_whole_graph():
    class Pooled(GIN):
        def forward(self, x, edge_index):
            return global_add_pool(super().forward(x, edge_index), None)

    model = additive(molecules())
    converted = model.explain(graph="1").to_pyg(model.graph)
    assert converted.x.equal(model.graph.x[model.graph.membership == 1])
    assert set(metric.fidelity(pyg_explainer(Pooled(3, 4, 2, 2), "graph"), converted)) <= {0, 1}


@pytest.mark.parametrize("whole", [False, True])
def test_an_explanation_becomes_pygs(local, whole):
    shown = local.explain("v3", 2, include_dropped=True)
    converted = shown.to_pyg(local.graph if whole else None)
    assert isinstance(converted, Explanation)
    assert converted.validate()
    ids, kept = converted.node_ids, converted.edge_index[:, converted.edge_mask > 0]
    assert {(ids[u], ids[v]) for u, v in kept.T.tolist()} == {
        (e.source, e.target) for e in shown.edges if e.in_rationale
    }
    assert ids[converted.index] == "v3"
    assert converted.get_explanation_subgraph().num_nodes == shown.rationale.nodes + 1


@pytest.mark.parametrize("train", [quick, additive])
def test_an_explanation_draws_itself_with_text_as_text(train):
    shown = train(awkward()).explain("<b>x</b>")
    page = ElementTree.fromstring(shown._repr_html_())
    assert len(page.findall(".//circle")) == len(shown.nodes)
    assert "<b>x</b>" in [text.text for text in page.iter("text")]


def test_a_lone_node_and_a_molecule_draw_too(local):
    assert local.explain("v59")._repr_html_().count("<circle") == 1
    shown = additive(molecules()).explain(graph="1")
    assert ">N</text>" in shown._repr_html_()
    assert shown.to_pyg().validate()


@pytest.mark.parametrize("train", [quick, additive])
def test_the_module_is_an_ordinary_one_that_gradients_flow_through(train):
    graph = communities()
    model, x = train(graph), graph.x.clone().requires_grad_()
    before = model.explain("v0")
    optimiser = torch.optim.SGD(model.module.parameters(), 0.1)
    losses = []
    for _ in range(2):
        losses.append(torch.nn.functional.cross_entropy(model.module(x, graph.edge_index), graph.y))
        losses[-1].backward()
        optimiser.step()
    assert x.grad.abs().sum() > 0
    assert losses[1] != losses[0]
    assert model.explain("v0") == before
