"""About how much memory an object holds."""

import numpy as np
from torch import Tensor

_PER_STRING = 120
_LONG = 1000


def footprint(root: object) -> int:
    """In bytes: the arrays and the long lists of ids that can be reached from it, each counted once."""
    seen: set[int] = set()
    buffers: dict[int, int] = {}
    waiting, strings = [root], 0
    while waiting:
        if id(one := waiting.pop()) in seen:
            continue
        seen.add(id(one))
        if isinstance(one, Tensor):
            parts = (one.values(), one.col_indices()) if one.is_sparse_csr else (one,)
            buffers |= {part.data_ptr(): part.nbytes for part in parts}
        elif isinstance(one, np.ndarray):
            buffers.setdefault(one.ctypes.data, one.nbytes)
        elif isinstance(one, dict | list | tuple):
            strings += len(one) * (len(one) > _LONG)
            waiting += [] if len(one) > _LONG else list(one.values() if isinstance(one, dict) else one)
        elif type(one).__module__.startswith(("glassgraph", "scipy.sparse")):
            waiting += list(getattr(one, "__dict__", {}).values())
    return sum(buffers.values()) + _PER_STRING * strings
