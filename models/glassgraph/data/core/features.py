"""A feature matrix that is dense, or sparse (CSR) because it is large and mostly zero."""

import warnings
from typing import Any

import numpy as np
import torch
from scipy.sparse import csr_array
from torch import Tensor

DENSE_CELLS = 50_000_000
"""A sparse matrix with more cells than this stays sparse."""


def as_scipy(x: Tensor) -> Any:
    arrays = tuple(part.cpu().numpy() for part in (x.values(), x.col_indices(), x.crow_indices()))
    return csr_array(arrays, shape=tuple(x.shape))


def from_scipy(matrix: Any) -> Tensor:
    """In the layout that its size calls for."""
    matrix = csr_array(matrix, dtype=np.float32)
    if matrix.shape[0] * matrix.shape[1] <= DENSE_CELLS:
        return torch.from_numpy(matrix.toarray())
    matrix.sum_duplicates()
    starts, columns = (torch.from_numpy(part.astype(np.int64)) for part in (matrix.indptr, matrix.indices))
    with warnings.catch_warnings(action="ignore"):
        return torch.sparse_csr_tensor(
            starts, columns, torch.from_numpy(matrix.data), matrix.shape, device="cpu", check_invariants=False
        )


def settled(x: Tensor) -> Tensor:
    """From any layout."""
    if x.layout == torch.strided:
        return x
    with warnings.catch_warnings(action="ignore"):
        return from_scipy(as_scipy(x.float().to_sparse_csr()))


def sparse_rows(x: Tensor, rows: Tensor | slice) -> Tensor:
    """Those rows of a CSR matrix, in COO layout."""
    starts, places = x.crow_indices(), torch.arange(len(x), device=x.device)[rows] if isinstance(rows, slice) else rows
    sizes = starts[places + 1] - starts[places]
    owner = torch.repeat_interleave(sizes)
    entries = (starts[places] - sizes.cumsum(0) + sizes)[owner] + torch.arange(len(owner), device=x.device)
    indices, shape = torch.stack([owner, x.col_indices()[entries]]), (len(places), x.shape[1])
    return torch.sparse_coo_tensor(
        indices, x.values()[entries], shape, device=x.device, is_coalesced=True, check_invariants=False
    )


def dense_rows(x: Tensor, rows: Tensor | slice) -> Tensor:
    return sparse_rows(x, rows).to_dense() if x.is_sparse_csr else x[rows]
