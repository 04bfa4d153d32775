"""A loaded model's large tensors, which all the service's workers share through the cache."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar

import torch
from torch import Tensor

from glassgraph.runtime.cache import cached_array

LARGE_BYTES = 16 * 2**20
"""A tensor from this size up is mapped from a file, and not copied into each process."""

_sharing: ContextVar[tuple[str, str, Mapping[str, Tensor]] | None] = ContextVar("sharing", default=None)


@contextmanager
def sharing(data_fingerprint: str, weights: str, known: Mapping[str, Tensor]) -> Iterator[None]:
    """Make `shared` keep its results.

    Args:
        data_fingerprint: That of the graph which they follow from.
        weights: Names the weights that they follow from.
        known: By name, the results that need not be worked out.
    """
    token = _sharing.set((data_fingerprint, weights, known))
    try:
        yield
    finally:
        _sharing.reset(token)


def shared(name: str, compute: Callable[[], Tensor]) -> Tensor:
    """Return the result of `compute` on the CPU. Within `sharing`, a large one is kept in the cache under `name`."""
    if (current := _sharing.get()) is None:
        return compute().cpu()
    data_fingerprint, weights, known = current
    if name in known:
        return known[name]
    array = cached_array(data_fingerprint, weights, name, lambda: compute().cpu().numpy(), least_bytes=LARGE_BYTES)
    return torch.from_numpy(array)
