"""The loaded models, within a bound on their memory."""

import gc
from threading import Lock
from typing import Any, NamedTuple, final

from cachetools import LRUCache

from glassgraph.model import Model
from glassgraph_server.entries import Entry
from glassgraph_server.footprint import footprint


class Loaded(NamedTuple):
    """A checkpoint in memory. Its model is on the newer snapshot, if the entry has one."""

    entry: Entry
    served: Model


@final
class ModelCache:
    """When it is full, the model that was asked least recently leaves. One that is too large is held alone."""

    def __init__(self, most_bytes: int) -> None:
        self._models: Any = LRUCache(most_bytes, lambda sized: min(sized[1], most_bytes))
        self._lock = Lock()

    def __len__(self) -> int:
        return len(self._models)

    @property
    def bytes(self) -> int:
        return int(self._models.currsize)

    def get(self, name: str) -> Loaded | None:
        with self._lock:
            sized: tuple[Loaded, int] | None = self._models.get(name)
        return sized[0] if sized else None

    def put(self, name: str, loaded: Loaded) -> None:
        # Measured outside the lock, which every request takes on the event loop.
        size = footprint(loaded.served)
        with self._lock:
            count_before = len(self._models)
            self._models[name] = (loaded, size)
            another_left = len(self._models) <= count_before
        if another_left:
            _free_unused_models()

    def remove(self, name: str) -> None:
        with self._lock:
            was_loaded = self._models.pop(name, None) is not None
        if was_loaded:
            _free_unused_models()


def _free_unused_models() -> None:
    """A model refers to itself through its caches, so only a collection frees one that has left."""
    gc.collect()
