"""Work on a Ray cluster. Models and graphs are sent from here, so the cluster needs glassgraph but no data."""

import os
import socket
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from importlib import import_module
from importlib.util import find_spec
from itertools import islice
from typing import Any, NamedTuple
from urllib.parse import urlsplit

import pandas as pd
import torch

from glassgraph.analysis import all_verdicts
from glassgraph.errors import GlassgraphError, InputError
from glassgraph.explainer.budgets import checked_budget
from glassgraph.factory import assembled
from glassgraph.graph import Graph
from glassgraph.model import Model
from glassgraph.runtime.cache import source_hash
from glassgraph.runtime.progress import Report, silent
from glassgraph.storage.checkpoint import Checkpoint

Keywords = dict[str, Any]

BLOCK_ITEMS = 1000

_STAGE = "Explaining"
# Blocks are written in order, so those that finish early wait in the cluster's memory. This bounds their number.
_BLOCKS_UNDER_WAY = 1000
_CONNECT_SECONDS = 5
# Ray speaks gRPC, whose server answers this greeting with a frame of settings (RFC 9113).
_HTTP2_PREFACE = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n"
_SETTINGS_FRAME = b"\x04"


@contextmanager
def ray_cluster(address: str) -> Iterator[Any]:
    """Connect to a running cluster, and give the module `ray`."""
    if not find_spec("ray"):
        raise InputError("Work on a cluster needs Ray. Install it with: pip install ray")
    try:
        _knock(address)
        ray = import_module("ray")
        ray.init(address=address, log_to_driver=False, logging_level="ERROR")
    except (OSError, ValueError, RuntimeError) as error:
        raise InputError(f"No Ray cluster answers at {address}: {str(error).splitlines()[0]}") from None
    try:
        yield ray
    finally:
        ray.shutdown()


def _knock(address: str) -> None:
    """Raise OSError unless what listens at HOST:PORT speaks Ray's protocol. Ray would go on trying for minutes."""
    place = urlsplit(address if "://" in address else f"//{address}")
    if not place.hostname or not place.port:
        return
    with socket.create_connection((place.hostname, place.port), _CONNECT_SECONDS) as connection:
        if os.environ.get("RAY_USE_TLS", "").lower() in ("1", "true"):
            return
        connection.sendall(_HTTP2_PREFACE)
        if connection.recv(4)[3:] != _SETTINGS_FRAME:
            raise OSError("another kind of program listens there")


def explained_blocks(
    model: Model,
    budget: float | None = None,
    smallest: bool = False,
    address: str | None = None,
    report: Report = silent,
    keep: Sequence[str] = (),
    awaiting: bool = False,
) -> Iterator[pd.DataFrame]:
    """Yield the rows of `Model.explain_all` in order, some at a time, so that their number takes no memory.

    Args:
        model: It may be on a newer snapshot.
        budget, smallest: As for `Model.explain`.
        address: A cluster to work on, as HOST:PORT. Left out, this process does the work.
        report: Is told the progress.
        keep, awaiting: As for `Model.explain_all`.
    """
    options = {"budget": checked_budget(model.explainer.budget, budget), "smallest": smallest, "limit": BLOCK_ITEMS}
    total = len(all_verdicts.listed(model.explainer, awaiting))
    offsets = range(0, max(total, 1), BLOCK_ITEMS)
    windows = [{**options, "keep": keep, "awaiting": awaiting, "offset": offset} for offset in offsets]
    done = 0
    report(_STAGE, done, total)
    for block in _on_cluster(address, model, windows) if address else _here(model, windows):
        yield block
        done += len(block)
        report(_STAGE, done, total)


def _here(model: Model, windows: list[Keywords]) -> Iterator[pd.DataFrame]:
    return (model.explain_all(**window) for window in windows)


def _on_cluster(address: str, model: Model, windows: list[Keywords]) -> Iterator[pd.DataFrame]:
    snapshot = None if model is model.trained else model.graph
    parts = _ModelParts(model.name, model.to_checkpoint(), snapshot, source_hash())
    with ray_cluster(address) as ray:
        task = ray.remote(num_cpus=1, scheduling_strategy="SPREAD")(_explain_block)
        # Ray fetches a reference for every task, unless it is inside a container. A worker needs this one once.
        sent = (ray.put(parts),)
        unstarted = (task.remote(sent, window) for window in windows)
        under_way = deque(islice(unstarted, _BLOCKS_UNDER_WAY))
        while under_way:
            try:
                yield ray.get(under_way.popleft())
            except ray.exceptions.RayError as error:
                raise GlassgraphError(f"The cluster failed: {str(error).strip().splitlines()[-1]}") from error
            under_way.extend(islice(unstarted, 1))


class _ModelParts(NamedTuple):
    name: str
    stored: Checkpoint
    snapshot: Graph | None
    source_hash: str


def _explain_block(sent: tuple[Any], window: Keywords) -> pd.DataFrame:
    return _received_model(*sent).explain_all(**window)


@lru_cache(1)
def _received_model(reference: Any) -> Model:
    torch.set_num_threads(1)
    parts: _ModelParts = import_module("ray").get(reference)
    if parts.source_hash != source_hash():
        raise GlassgraphError("It runs another version of glassgraph, which may answer otherwise. Install this one.")
    model = assembled(parts.name, parts.stored, torch.device("cpu"), download=False)
    return model if parts.snapshot is None else model.on(parts.snapshot)
