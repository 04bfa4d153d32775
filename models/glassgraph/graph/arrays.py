"""A Graph's data as NumPy arrays or as tensors, in the same memory.

Importing torch takes longer than reading most files. So the readers work in NumPy, and a Graph makes a tensor of an
array when that is first asked for. Modules that reading needs import torch only inside the functions that use it.
"""

from __future__ import annotations

import warnings
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, Generic, TypeAlias, TypeVar, final

import numpy as np
import scipy
from numpy.typing import NDArray

from glassgraph.schema import SPLITS, Split

if TYPE_CHECKING:
    from torch import Tensor

Matrix: TypeAlias = Any
"""A NumPy array, or a `csr_array` of SciPy."""
Held = TypeVar("Held")


def is_sparse(values: object) -> bool:
    """Say whether this is a sparse matrix of SciPy. `scipy.sparse` is imported only once there is one."""
    return type(values).__module__.startswith("scipy.sparse")


def as_array(values: Tensor | Matrix) -> Matrix:
    """Return a tensor as a NumPy array, or as a `csr_array` if it is a sparse matrix. Anything else stays as it is."""
    if not hasattr(values, "is_sparse_csr"):
        return values
    import torch

    if values.dtype == torch.bfloat16:
        values = values.float()
    if values.layout == torch.strided:
        return values.numpy(force=True)
    if values.dim() != 2 or values.dense_dim():
        return values.to_dense().numpy(force=True)
    # torch warns that its CSR layout is in beta.
    with warnings.catch_warnings(action="ignore"):
        matrix = values.to_sparse_csr()
    entries = matrix.values().float(), matrix.col_indices(), matrix.crow_indices()
    return scipy.sparse.csr_array(tuple(part.numpy(force=True) for part in entries), shape=tuple(matrix.shape))


def as_tensor(values: Matrix) -> Tensor:
    """Return a NumPy array as a tensor, or a `csr_array` as one in CSR layout."""
    import torch

    if not is_sparse(values):
        return torch.from_numpy(values)
    values.sum_duplicates()
    row_starts = torch.from_numpy(values.indptr.astype(np.int64))
    columns = torch.from_numpy(values.indices.astype(np.int64))
    entries = torch.from_numpy(values.data)
    with warnings.catch_warnings(action="ignore"):
        return torch.sparse_csr_tensor(row_starts, columns, entries, values.shape, device="cpu", check_invariants=False)


def are_known(y: np.ndarray) -> NDArray[np.bool_]:
    """Return which of the labels `y`, as a Graph holds them, are known."""
    return np.isfinite(y) if y.dtype.kind == "f" else y >= 0


@final
class TensorField(Generic[Held]):
    """A field of a dataclass that takes a tensor or an array, and gives a tensor. An `optional` one may be None."""

    def __init__(self, optional: bool = False) -> None:
        self.optional = optional

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

    def __get__(self, holder: object, owner: type | None = None) -> Held:
        if holder is None and not self.optional:
            # This tells `dataclass` that the field has no default.
            raise AttributeError(self.name)
        held: Any = None if holder is None else vars(holder)[self.name]
        if isinstance(held, np.ndarray) or is_sparse(held):
            held = vars(holder)[self.name] = as_tensor(held)
        return held  # type: ignore[no-any-return]

    def __set__(self, holder: object, values: Held | Matrix) -> None:
        vars(holder)[self.name] = values


@final
class Arrays:
    """The members of a Graph that have these names, in NumPy. `Graph.arrays` gives them."""

    x: Matrix
    edge_index: NDArray[np.int64]
    y: np.ndarray
    split: NDArray[np.int8]
    edge_truth: NDArray[np.bool_] | None
    membership: NDArray[np.int64] | None
    edge_x: NDArray[np.float32] | None
    missing: NDArray[np.int64] | None

    def __init__(self, fields: Mapping[str, Any]) -> None:
        self._fields = fields

    def __getattr__(self, name: str) -> Any:
        return as_array(self._fields[name])

    @property
    def labelled(self) -> NDArray[np.bool_]:
        return are_known(self.y)

    def rows(self, split: Split) -> NDArray[np.intp]:
        return np.flatnonzero((self.split == SPLITS.index(split)) & self.labelled)


def spans(first: NDArray[np.int64], sizes: NDArray[np.int64]) -> NDArray[np.int64]:
    """Return `sizes[k]` consecutive positions from each `first[k]`, one run after another."""
    ends = sizes.cumsum()
    total = ends[-1] if len(ends) else 0
    positions: NDArray[np.int64] = (first - ends + sizes).repeat(sizes) + np.arange(total)
    return positions
