"""Running a grid: in processes here, or on a Ray cluster. Each finished run is a file, so a kill loses no other."""

import json
import multiprocessing
import os
import threading
from collections.abc import Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ProcessPoolExecutor, wait
from concurrent.futures.process import BrokenProcessPool
from functools import lru_cache
from multiprocessing.connection import wait as wait_for
from pathlib import Path
from typing import Any

import pandas as pd
import torch

from glassgraph.cluster import ray_cluster
from glassgraph.errors import GlassgraphError
from glassgraph.experiments.grid import Run, Shares
from glassgraph.experiments.measuring import COLUMNS, Row, failed, graph_for, measured
from glassgraph.graph import Graph
from glassgraph.render.files import write_table, write_text
from glassgraph.runtime.progress import Report, silent

Finished = Iterator[tuple[Run, list[Row]]]


def sweep(
    runs: Sequence[Run],
    folder: Path,
    workers: int | None = None,
    ray_address: str | None = None,
    device: str = "cpu",
    report: Report = silent,
) -> pd.DataFrame:
    """Do the runs that have no result yet, and write all results to `results.csv`. Failed runs are tried again.

    Each run has one thread, so that its result does not depend on where it ran or on what ran beside it.

    Args:
        runs: From `read_grid`.
        folder: Where each run's result is kept.
        workers: How many runs to do at a time on this machine. By default, one for each core.
        ray_address: A Ray cluster to do them on instead.
        device: Where to train.
        report: Is told the progress.

    Returns:
        A row for each run and budget.
    """
    # A folder that cannot be written to is refused before any work is done.
    write_text(folder / "runs" / ".writable", [])
    rows = {run.key: found for run in runs if (found := _stored(folder, run))}
    todo = [run for run in runs if run.key not in rows]
    report("Runs", len(rows), len(runs))
    if ray_address:
        finished = _on_ray(todo, ray_address, device)
    else:
        finished = _in_processes(todo, workers or os.cpu_count() or 1, device)
    try:
        for run, result in finished:
            write_text(folder / "runs" / f"{run.key}.json", [json.dumps({"run": run.model_dump(), "rows": result})])
            rows[run.key] = result
            report("Runs", len(rows), len(runs))
    finally:
        table = pd.DataFrame([row for run in runs for row in rows.get(run.key, ())], columns=list(COLUMNS))
        write_table(folder / "results.csv", [table])
    return table


def _stored(folder: Path, run: Run) -> list[Row] | None:
    try:
        rows: list[Row] = json.loads((folder / "runs" / f"{run.key}.json").read_bytes())["rows"]
        return rows if rows[0]["status"] == "done" else None
    except (OSError, ValueError, LookupError, TypeError):
        return None


@lru_cache(2)
def _graph(data: str, fold: int, split: str | None) -> Graph:
    return graph_for(data, fold, Shares.model_validate_json(split) if split else None)


def _graph_of(run: Run) -> Graph:
    return _graph(run.data, run.fold, run.split.model_dump_json() if run.split else None)


def _execute(run: Run, device: str, graph: Graph | None = None) -> list[Row]:
    torch.set_num_threads(1)
    try:
        return measured(run, graph or _graph_of(run), device)
    except GlassgraphError as error:
        return failed(run, error)


def _end_with_parent() -> None:
    def watch() -> None:
        if parent := multiprocessing.parent_process():
            wait_for([parent.sentinel])
            os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def _in_processes(todo: Sequence[Run], workers: int, device: str) -> Finished:
    """A pool for each worker, so that a process that dies takes only its own run with it."""

    def pool() -> ProcessPoolExecutor:
        return ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), _end_with_parent)

    waiting = list(reversed(todo))
    idle = [pool() for _ in range(min(workers, len(todo)))]
    busy: dict[Future[list[Row]], tuple[Run, ProcessPoolExecutor]] = {}
    try:
        while waiting or busy:
            while waiting and idle:
                run = waiting.pop()
                worker = idle.pop()
                busy[worker.submit(_execute, run, device)] = run, worker
            for future in wait(busy, return_when=FIRST_COMPLETED).done:
                run, worker = busy.pop(future)
                error = future.exception()
                if isinstance(error, BrokenProcessPool):
                    idle.append(pool())
                    yield run, failed(run, "Its process was stopped, perhaps for lack of memory.")
                else:
                    idle.append(worker)
                    yield run, failed(run, error) if error else future.result()
    finally:
        for worker in [*idle, *(worker for _, worker in busy.values())]:
            worker.shutdown(wait=not busy, cancel_futures=True)


def _on_ray(todo: Sequence[Run], address: str, device: str) -> Finished:
    """The graphs are read here and sent, so the cluster needs glassgraph but not the data."""
    with ray_cluster(address) as ray:
        task = ray.remote(num_cpus=1, num_gpus=int(device != "cpu"), scheduling_strategy="SPREAD")(_execute)
        pending: dict[Any, Run] = {}
        sent: dict[tuple[str, int, str], Any] = {}
        for run in todo:
            graph_key = run.data, run.fold, str(run.split)
            try:
                if graph_key not in sent:
                    sent[graph_key] = ray.put(_graph_of(run))
                pending[task.remote(run, device, sent[graph_key])] = run
            except GlassgraphError as error:
                yield run, failed(run, error)
        while pending:
            (ready,), _ = ray.wait(list(pending))
            run = pending.pop(ready)
            try:
                yield run, ray.get(ready)
            except ray.exceptions.RayError as error:
                yield run, failed(run, error)
