"""A loaded model's large tensors, which all the service's workers share through the cache."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

import torch
from torch import Tensor

from glassgraph.runtime.cache import cached_array

LARGE_BYTES = 16 * 2**20
"""A tensor from this size up is mapped from a file, and not copied into each process."""

_current_key: ContextVar[tuple[str, str] | None] = ContextVar("current_key", default=None)


@contextmanager
def sharing(data_fingerprint: str, weights: str) -> Iterator[None]:
    """Make `shared` keep its results. The arguments must name the graph and the weights that they follow from."""
    token = _current_key.set((data_fingerprint, weights))
    try:
        yield
    finally:
        _current_key.reset(token)


def shared(name: str, compute: Callable[[], Tensor]) -> Tensor:
    """Return the result of `compute` on the CPU. Within `sharing`, a large one is kept in the cache under `name`."""
    key = _current_key.get()
    if key is None:
        return compute().cpu()
    array = cached_array(*key, name, lambda: compute().cpu().numpy(), least_bytes=LARGE_BYTES)
    return torch.from_numpy(array)
