import torch

from glassgraph.ops.attention import PerEdge, aggregate


def test_the_weighted_sum_and_its_gradients_equal_the_plain_form():
    random = torch.Generator().manual_seed(0)
    shapes = (30, 2), (7, 2), (30, 2, 3), (7, 2, 3)
    edges, loops, sent, own = given = [torch.randn(*shape, generator=random, requires_grad=True) for shape in shapes]
    target, upstream = torch.randint(7, (30,), generator=random), torch.randn(7, 2, 3, generator=random)
    found = aggregate(PerEdge(edges, loops), sent.flatten(1), own.flatten(1), target).view(7, 2, 3)
    plain = (loops[..., None] * own).index_add(0, target, edges[..., None] * sent)
    torch.testing.assert_close(found, plain)
    torch.testing.assert_close(*(torch.autograd.grad(total, given, upstream) for total in (found, plain)))
