"""Large arrays that are worked out once, kept in the cache folder and mapped, so that all workers share one copy."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from glassgraph.data.sets.public import cache_folder

LARGE_BYTES = 16 * 2**20
_MOST_BYTES = 20 * 2**30
_owner: ContextVar[str | None] = ContextVar("owner", default=None)


@contextmanager
def sharing(key: str) -> Iterator[None]:
    """Within it, `shared` keeps its results under `key`, which must name all that they follow from."""
    token = _owner.set(key)
    try:
        yield
    finally:
        _owner.reset(token)


def shared(name: str, compute: Callable[[], Tensor]) -> Tensor:
    """On the CPU. The cache only saves time and memory, so one that cannot be read or written is no error."""
    if (key := _owner.get()) is None:
        return compute().cpu()
    path = cache_folder() / "derived" / f"{key}-{name}.npy"
    with suppress(OSError, ValueError, EOFError):
        return _mapped(path)
    tensor, partial = compute().cpu(), path.with_suffix(f".{os.getpid()}.partial.npy")
    if tensor.nbytes >= LARGE_BYTES:
        with suppress(OSError):
            path.parent.mkdir(parents=True, exist_ok=True)
            _make_room(path.parent, tensor.nbytes)
            with partial.open("wb") as file:
                np.save(file, tensor.numpy())
                file.flush()
                os.fsync(file.fileno())
            return _mapped(partial.replace(path))
        with suppress(OSError):
            partial.unlink()
    return tensor


def _mapped(path: Path) -> Tensor:
    # Copy-on-write, since torch wants memory that it may write to.
    return torch.from_numpy(np.asarray(np.load(path, mmap_mode="c")))


def _make_room(folder: Path, needed: int) -> None:
    """The oldest files go. A process that has one mapped keeps it."""
    for path in sorted(folder.iterdir(), key=lambda path: -path.stat().st_mtime):
        if (needed := needed + path.stat().st_size) > _MOST_BYTES:
            path.unlink(missing_ok=True)
