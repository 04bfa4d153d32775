import torch

from glassgraph.ops.sparse import SparseRows


def test_product_and_gradient_equal_the_dense_ones():
    torch.manual_seed(0)
    dense = torch.randn(20, 15) * (torch.rand(20, 15) < 0.2)
    weight, upstream = torch.randn(15, 4, requires_grad=True), torch.randn(20, 4)
    product = SparseRows.of(dense) @ weight
    product.backward(upstream)
    torch.testing.assert_close(product, dense @ weight)
    torch.testing.assert_close(weight.grad, dense.T @ upstream)
