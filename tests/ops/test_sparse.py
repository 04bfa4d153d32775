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


def test_the_gradient_of_a_tall_product_equals_the_dense_one():
    random = torch.Generator().manual_seed(0)
    dense = torch.rand(6000, 9, generator=random, dtype=torch.float64).lt(0.1).double()
    weight, upstream = (torch.randn(rows, 70, generator=random, dtype=torch.float64) for rows in (9, 6000))
    (SparseRows.of(dense) @ weight.requires_grad_()).backward(upstream)
    torch.testing.assert_close(weight.grad, dense.T @ upstream)
