"""A feature matrix [N, D] that is dense, or sparse (CSR) because it is large and mostly zero."""

import warnings
from typing import Any

import numpy as np
import torch
from scipy.sparse import csr_array, vstack
from torch import Tensor

DENSE_CELLS = 50_000_000
"""A sparse matrix with more cells than this stays sparse."""


def as_scipy(x: Tensor) -> Any:
    """Return a CSR tensor as a SciPy `csr_array`."""
    values = x.values().cpu().numpy()
    columns = x.col_indices().cpu().numpy()
    row_starts = x.crow_indices().cpu().numpy()
    return csr_array((values, columns, row_starts), shape=tuple(x.shape))


def from_scipy(matrix: Any) -> Tensor:
    """Return a SciPy sparse matrix as a float32 tensor: dense, unless it has over `DENSE_CELLS` cells."""
    matrix = csr_array(matrix, dtype=np.float32)
    if matrix.shape[0] * matrix.shape[1] <= DENSE_CELLS:
        return torch.from_numpy(matrix.toarray())
    return csr_tensor(matrix)


def csr_tensor(matrix: Any) -> Tensor:
    """Return a SciPy `csr_array` as a CSR tensor, whatever its size."""
    matrix.sum_duplicates()
    row_starts = torch.from_numpy(matrix.indptr.astype(np.int64))
    columns = torch.from_numpy(matrix.indices.astype(np.int64))
    values = torch.from_numpy(matrix.data)
    # torch warns that its CSR layout is in beta.
    with warnings.catch_warnings(action="ignore"):
        return torch.sparse_csr_tensor(row_starts, columns, values, matrix.shape, device="cpu", check_invariants=False)


def settled(x: Tensor) -> Tensor:
    """Return a matrix of any layout in the one that a Graph holds: dense, or CSR if it is sparse and large."""
    if x.layout == torch.strided:
        return x
    with warnings.catch_warnings(action="ignore"):
        return from_scipy(as_scipy(x.float().to_sparse_csr()))


def sparse_rows(x: Tensor, rows: Tensor | slice) -> Tensor:
    """Return some rows of the CSR matrix `x`, as [n, D] in COO layout."""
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
    if not top.is_sparse_csr:
        return torch.cat([top, bottom])
    return csr_tensor(vstack([as_scipy(top), as_scipy(bottom)], format="csr"))


def column_range(x: Tensor) -> tuple[Tensor, Tensor]:
    """Return each column's lowest value [D] and highest value [D]."""
    if not x.is_sparse_csr:
        return x.amin(0), x.amax(0)
    matrix = as_scipy(x)
    lowest = matrix.min(axis=0).toarray().ravel()
    highest = matrix.max(axis=0).toarray().ravel()
    return torch.from_numpy(lowest), torch.from_numpy(highest)


def column_moments(x: Tensor) -> tuple[np.ndarray, np.ndarray]:
    """Return each column's mean [D] and standard deviation [D], from at most 100,000 evenly spaced rows."""
    step = len(x) // 100_000 + 1
    if not x.is_sparse_csr:
        sample = x.numpy()[::step].astype(np.float64)
        return sample.mean(0), sample.std(0)
    sparse_sample = as_scipy(x)[::step].astype(np.float64)
    mean = sparse_sample.mean(axis=0)
    variance = sparse_sample.power(2).mean(axis=0) - mean**2
    return mean, np.sqrt(variance.clip(min=0))
