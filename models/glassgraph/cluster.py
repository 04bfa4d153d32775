"""Work on a Ray cluster. Models and graphs are sent from here, so the cluster needs glassgraph but no data."""

import socket
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from importlib import import_module
from importlib.util import find_spec
from itertools import islice
from typing import Any, NamedTuple
from urllib.parse import urlsplit

import pandas as pd
import torch

from glassgraph.errors import GlassgraphError, InputError
from glassgraph.explainer.budgets import checked_budget
from glassgraph.factory import assembled
from glassgraph.graph import Graph
from glassgraph.model import Model
from glassgraph.render import verdicts as bulk
from glassgraph.runtime.cache import source_hash
from glassgraph.runtime.progress import Report, silent
from glassgraph.storage.checkpoint import Checkpoint

# Blocks are written in order, so those that finish early wait in the cluster's memory. This bounds their number.
_BLOCKS_UNDER_WAY = 1000
_CONNECT_SECONDS = 5


@contextmanager
def ray_cluster(address: str) -> Iterator[Any]:
    """Connect to a running cluster, and give the module `ray`."""
    if not find_spec("ray"):
        raise InputError("--ray-address needs Ray. Install it with: pip install ray")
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
    """Raise OSError if nothing listens at HOST:PORT, where Ray itself would go on trying for minutes."""
    place = urlsplit(address if "://" in address else f"//{address}")
    if place.hostname and place.port:
        socket.create_connection((place.hostname, place.port), _CONNECT_SECONDS).close()


def explained_blocks(
    address: str,
    model: Model,
    budget: float | None = None,
    smallest: bool = False,
    report: Report = silent,
) -> Iterator[pd.DataFrame]:
    """Explain every item on a cluster. The rows are those of `exporting.bulk.explained_blocks`, in the same order.

    Args:
        address: The cluster's, as HOST:PORT.
        model: It may be on a newer snapshot.
        budget, smallest: As for `Model.explain`.
        report: Is told the progress.
    """
    budget = checked_budget(model.explainer.budget, budget)
    snapshot = None if model is model.trained else model.graph
    parts = _ModelParts(model.name, model.to_checkpoint(), snapshot, source_hash())
    blocks = bulk.item_blocks(model)
    total = sum(len(block) for block in blocks)
    with ray_cluster(address) as ray:
        task = ray.remote(num_cpus=1, scheduling_strategy="SPREAD")(_explain_block)
        # Ray fetches a reference for every task, unless it is inside a container. A worker needs this one once.
        sent = (ray.put(parts),)
        unstarted = (task.remote(sent, block, budget, smallest) for block in blocks)
        under_way = deque(islice(unstarted, _BLOCKS_UNDER_WAY))
        done = 0
        while under_way:
            report(bulk.STAGE, done, total)
            try:
                rows = ray.get(under_way.popleft())
            except ray.exceptions.RayError as error:
                cause = str(error).strip().splitlines()[-1]
                raise GlassgraphError(f"The cluster failed after {done:,} of {total:,}: {cause}") from error
            under_way.extend(islice(unstarted, 1))
            done += len(rows)
            yield rows
        report(bulk.STAGE, done, total)


class _ModelParts(NamedTuple):
    name: str
    stored: Checkpoint
    snapshot: Graph | None
    source_hash: str


def _explain_block(sent: tuple[Any], items: list[str], budget: float, smallest: bool) -> pd.DataFrame:
    return bulk.explained(_received_model(*sent), items, budget, smallest)


@lru_cache(1)
def _received_model(reference: Any) -> Model:
    torch.set_num_threads(1)
    parts: _ModelParts = import_module("ray").get(reference)
    if parts.source_hash != source_hash():
        raise GlassgraphError("It runs another version of glassgraph, which may answer otherwise. Install this one.")
    model = assembled(parts.name, parts.stored, torch.device("cpu"), download=False)
    return model if parts.snapshot is None else model.on(parts.snapshot)
