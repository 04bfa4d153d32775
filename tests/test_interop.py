from xml.etree import ElementTree

import pytest
import torch
from torch_geometric.explain import Explanation

from tests.graphs import additive, awkward, communities, molecules, quick


def test_an_explanation_becomes_networkx(local):
    shown = local.explain("v0", 2)
    graph = shown.to_networkx()
    assert dict(graph.nodes(data="importance")) == {node.id: node.importance for node in shown.nodes}
    assert sorted(graph.edges(data="mask")) == sorted((edge.source, edge.target, edge.mask) for edge in shown.edges)
    assert graph.graph["summary"] == shown.summary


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
