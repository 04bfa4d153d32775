import pytest
import torch
from torch_geometric.nn import GATv2Conv

from glassgraph.methods.mapselect.nn.conv import MaskedGATv2
from glassgraph.ops.attention import PerEdge, masked_softmax
from tests.graphs import communities


def twins(root):
    torch.manual_seed(0)
    ours, theirs = MaskedGATv2(6, 3, 4, root), GATv2Conv(6, 4, heads=3, residual=root)
    weights = [theirs.lin_l.weight, theirs.lin_r.weight, *([theirs.res.weight] if root else [])]
    with torch.no_grad():
        theirs.bias.normal_()
        ours.weight.copy_(torch.cat(weights).T)
        ours.shift[:24] = torch.cat([theirs.lin_l.bias, theirs.lin_r.bias])
        ours.vector.copy_(theirs.att[0])
        ours.bias.copy_(theirs.bias)
    return ours, theirs


@pytest.mark.parametrize("root", [False, True])
@pytest.mark.parametrize("share", [0, 0.4, 1])
def test_equals_gatv2conv_on_the_graph_without_the_dropped_edges(root, share):
    graph, (ours, theirs) = communities(), twins(root)
    kept = torch.rand(graph.num_edges) < share
    out, attention = ours(graph.x, graph.edge_index, kept.float())
    expected, (_, weights) = theirs(graph.x, graph.edge_index[:, kept], return_attention_weights=True)
    torch.testing.assert_close(out, expected)
    torch.testing.assert_close(torch.cat([attention.edges[kept], attention.loops]), weights)
    assert not attention.edges[~kept].any()


def test_a_part_mask_scales_attention_before_it_is_renormalised():
    scores = PerEdge(torch.zeros(2, 1), torch.zeros(1, 1))
    attention = masked_softmax(scores, torch.tensor([0, 0]), torch.tensor([1, 0.5]))
    assert attention.edges.flatten().tolist() == pytest.approx([0.4, 0.2])


def test_a_huge_score_on_a_dropped_edge_does_not_underflow_the_rest():
    scores = PerEdge(torch.tensor([[1e4], [0.0]]), torch.zeros(1, 1))
    attention = masked_softmax(scores, torch.tensor([0, 0]), torch.tensor([0.0, 1]))
    assert attention.edges.flatten().tolist() == [0, 0.5]
