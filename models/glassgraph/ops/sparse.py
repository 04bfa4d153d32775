"""Products with mostly-zero matrices, such as bags of words."""

import warnings
from dataclasses import dataclass, replace
from typing import Any, Self

import torch
from torch import Tensor

from glassgraph.ops.attention import dropped

_TALL = 5000
_STRIP_WIDTH = 32


def csr(starts: Tensor, columns: Tensor, values: Tensor, width: int) -> Tensor:
    """Return a sparse [len(starts) - 1, width] matrix from CSR arrays that are known to be valid."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sparse CSR tensor support is in beta")
        return torch.sparse_csr_tensor(
            starts, columns, values, (len(starts) - 1, width), device=values.device, check_invariants=False
        )


def row_starts(rows: Tensor, height: int) -> Tensor:
    """Return the CSR offsets [height + 1] of the entries whose `rows` [nnz] are given."""
    return torch.cat([rows.new_zeros(1), rows.bincount(minlength=height).cumsum(0)])


@dataclass(frozen=True)
class SparseRows:
    """A constant [N, D] matrix that also keeps its transpose's pattern, which the gradient of a product needs."""

    starts: Tensor
    columns: Tensor
    values: Tensor
    transposed_starts: Tensor
    transposed_columns: Tensor
    transposed_order: Tensor

    @classmethod
    def of(cls, dense: Tensor) -> Self:
        """Convert a dense matrix, or one in COO layout."""
        entries = dense.coalesce() if dense.is_sparse else dense.to_sparse()
        rows, columns = entries.indices()
        order = columns.argsort(stable=True)
        height, width = dense.shape
        return cls(
            row_starts(rows, height).int(),
            columns.int(),
            entries.values(),
            row_starts(columns, width).int(),
            rows[order].int(),
            order,
        )

    def dropout(self, rate: float) -> Self:
        """Return the matrix with a share `rate` of its entries set to 0, and the rest scaled up."""
        return replace(self, values=dropped(self.values, rate))

    def __matmul__(self, weight: Tensor) -> Tensor:
        """Return the product [N, F] with `weight` [D, F], in which it is differentiable."""
        product: Tensor = _Product.apply(weight, self)  # type: ignore[no-untyped-call]
        return product


class _Product(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, weight: Tensor, rows: SparseRows) -> Tensor:
        ctx.rows = rows
        return csr(rows.starts, rows.columns, rows.values, len(weight)) @ weight.contiguous()

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor, None]:
        rows: SparseRows = ctx.rows
        values = rows.values.index_select(0, rows.transposed_order)
        (gradient,) = gradients
        transposed = csr(rows.transposed_starts, rows.transposed_columns, values, len(gradient))
        # Each row of the transpose reads all over the gradient, so a tall one goes in strips that stay in the cache.
        is_tall = gradient.is_cpu and len(gradient) > _TALL
        strips = gradient.split(_STRIP_WIDTH if is_tall else gradient.shape[1], dim=1)
        return torch.cat([transposed @ strip.contiguous() for strip in strips], dim=1), None
