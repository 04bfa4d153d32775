"""A feature matrix [N, D] that is dense, or sparse (CSR) because it is large and mostly zero."""

from __future__ import annotations

import warnings
from typing import TYPE_CHECKING

import numpy as np
import scipy

from glassgraph.graph.arrays import Matrix, as_array, as_tensor, is_sparse

if TYPE_CHECKING:
    from torch import Tensor

DENSE_CELLS = 50_000_000
"""A sparse matrix with more cells than this stays sparse."""


def settled(x: Matrix) -> Matrix:
    """Return a matrix in the layout that a Graph holds: dense, unless it is sparse and has over `DENSE_CELLS` cells."""
    if not is_sparse(x):
        return x
    x = scipy.sparse.csr_array(x, dtype=np.float32)
    return x.toarray() if x.shape[0] * x.shape[1] <= DENSE_CELLS else x


def from_scipy(matrix: Matrix) -> Tensor:
    """Return a SciPy sparse matrix as a `settled` float32 tensor."""
    return as_tensor(settled(matrix))


def sparse_rows(x: Tensor, rows: Tensor | slice) -> Tensor:
    """Return some rows of the CSR matrix `x`, as [n, D] in COO layout."""
    import torch

    if isinstance(rows, slice):
        rows = torch.arange(len(x), device=x.device)[rows]
    row_starts = x.crow_indices()
    sizes = row_starts[rows + 1] - row_starts[rows]
    new_rows = torch.repeat_interleave(sizes)
    new_starts = sizes.cumsum(0) - sizes
    entries = (row_starts[rows] - new_starts)[new_rows] + torch.arange(len(new_rows), device=x.device)
    return torch.sparse_coo_tensor(
        torch.stack([new_rows, x.col_indices()[entries]]),
        x.values()[entries],
        (len(rows), x.shape[1]),
        device=x.device,
        is_coalesced=True,
        check_invariants=False,
    )


def dense_rows(x: Tensor, rows: Tensor | slice) -> Tensor:
    """Return some rows of `x`, in either layout, as a dense [n, D]."""
    if x.is_sparse_csr:
        return sparse_rows(x, rows).to_dense()
    return x[rows]


def select_rows(x: Tensor, rows: Tensor) -> Tensor:
    """Return some rows of `x` as [n, D], in the layout of `x`."""
    if not x.is_sparse_csr:
        return x[rows]
    with warnings.catch_warnings(action="ignore"):
        return sparse_rows(x, rows).to_sparse_csr()


def stack_rows(top: Tensor, bottom: Tensor) -> Tensor:
    """Return the rows of two matrices of one layout and width, one below the other."""
    import torch

    if not top.is_sparse_csr:
        return torch.cat([top, bottom])
    return as_tensor(scipy.sparse.vstack([as_array(top), as_array(bottom)], format="csr"))


def column_range(x: Tensor) -> tuple[Tensor, Tensor]:
    """Return each column's lowest value [D] and highest value [D]."""
    if not x.is_sparse_csr:
        return x.amin(0), x.amax(0)
    matrix = as_array(x)
    lowest = matrix.min(axis=0).toarray().ravel()
    highest = matrix.max(axis=0).toarray().ravel()
    return as_tensor(lowest), as_tensor(highest)


def column_moments(x: Tensor) -> tuple[np.ndarray, np.ndarray]:
    """Return each column's mean [D] and standard deviation [D], from at most 100,000 evenly spaced rows."""
    step = len(x) // 100_000 + 1
    if not x.is_sparse_csr:
        sample = x.numpy()[::step].astype(np.float64)
        return sample.mean(0), sample.std(0)
    sparse_sample = as_array(x)[::step].astype(np.float64)
    mean = sparse_sample.mean(axis=0)
    variance = sparse_sample.power(2).mean(axis=0) - mean**2
    return mean, np.sqrt(variance.clip(min=0))
