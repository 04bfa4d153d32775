"""About how much memory an object holds."""

import numpy as np
from torch import Tensor

# A collection longer than this holds ids or names, and is estimated from its length.
_LONG_COLLECTION = 1000
_BYTES_PER_STRING = 120
_OPENED_PACKAGES = ("glassgraph", "scipy.sparse")


def footprint(root: object) -> int:
    """Return the bytes of the arrays and the long lists of ids that can be reached from `root`, each counted once."""
    visited: set[int] = set()
    bytes_at_address: dict[int, int] = {}
    strings = 0
    pending = [root]
    while pending:
        value = pending.pop()
        if id(value) in visited:
            continue
        visited.add(id(value))
        if isinstance(value, Tensor):
            for buffer in _buffers(value):
                bytes_at_address[buffer.data_ptr()] = buffer.nbytes
        elif isinstance(value, np.ndarray):
            bytes_at_address.setdefault(value.ctypes.data, value.nbytes)
        elif isinstance(value, dict | list | tuple) and len(value) > _LONG_COLLECTION:
            strings += len(value)
        else:
            pending += _members(value)
    return sum(bytes_at_address.values()) + _BYTES_PER_STRING * strings


def _buffers(tensor: Tensor) -> list[Tensor]:
    if tensor.is_sparse_csr:
        return [tensor.values(), tensor.col_indices()]
    return [tensor]


def _members(value: object) -> list[object]:
    if isinstance(value, dict):
        return list(value.values())
    if isinstance(value, list | tuple):
        return list(value)
    if type(value).__module__.startswith(_OPENED_PACKAGES):
        return list(getattr(value, "__dict__", {}).values())
    return []
