"""Time and peak memory on large generated graphs, with default settings. Each figure is from a process of its own."""

import multiprocessing
import os
import resource
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from importlib import import_module
from pathlib import Path
from statistics import fmean

import report
import torch
from report import at_most, row, timed_training

import glassgraph
from glassgraph.data.sets.scaled import heavy_tailed
from glassgraph.storage.packing import describe

MILLION = 1_000_000, 10_000_000


def peak_gb() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20


def alone(work: Callable[..., tuple], *arguments: object) -> tuple:
    with ProcessPoolExecutor(
        1, multiprocessing.get_context("spawn"), torch.set_num_threads, (torch.get_num_threads(),)
    ) as pool:
        return pool.submit(work, *arguments).result()


def train(shape: tuple[int, ...], method: str, folder: Path, device: str) -> tuple:
    model, seconds = timed_training(heavy_tailed(*shape), method, 0, device=device)
    model.save(folder)
    cost = f"{seconds:.0f}", f"{peak_gb():.2f}"
    budgets = model.info.budget
    # On a large graph a curve is measured on a sample, so the whole test part is scored here.
    test = model.graph.rows("test")
    with_everything = float((model.explainer.full_logits[test].argmax(1) == model.graph.y[test]).float().mean())
    return budgets.default, model.info.scores.accuracy, with_everything, *cost


def first_load(folder: Path) -> tuple[glassgraph.Model, float]:
    """Return the model, and the seconds of CPU time that it takes to load with an empty cache."""
    import_module("glassgraph.factory")
    os.environ["GLASSGRAPH_CACHE"] = str(folder / "cache")
    start = time.process_time()
    return glassgraph.load(folder, device="cpu"), time.process_time() - start


def load_alone(folder: Path) -> tuple:
    return first_load(folder)[1], peak_gb()


def serve(folder: Path) -> tuple:
    """What the page asks for, of a plain node and of the largest hub."""
    model, seconds = first_load(folder)
    times = [seconds]
    for node in (0, int(model.graph.degree.argmax())):
        start = time.perf_counter()
        model.explain(node, include_dropped=True, limit=30, sources=True)
        times.append(time.perf_counter() - start)
        model.fidelity(node), model.budget_path(node)
    start = time.perf_counter()
    model.curve(), model.nodes()
    return *(f"{one:.2f}" for one in (*times, time.perf_counter() - start)), f"{peak_gb():.2f}"


def measure(shapes: list[tuple[int, ...]], methods: tuple[str, ...]) -> None:
    row(
        "Nodes",
        "Method",
        "Default budget",
        "Accuracy",
        "With no budget",
        "Training, s",
        "GB",
        "Loading, s",
        "A node, s",
        "The hub, s",
        "Curve, s",
        "Serving, GB",
    )
    for method in methods:
        for shape in shapes:
            with tempfile.TemporaryDirectory() as folder:
                row(
                    f"{shape[0]:,}",
                    method,
                    *alone(train, shape, method, Path(folder), report.DEVICE),
                    *alone(serve, Path(folder)),
                )


def million_mapselect(_: int) -> None:
    measure([MILLION], ("mapselect-l",))


def million_gnamrff(_: int) -> None:
    measure([MILLION], ("gnamrff",))


def loading(_: int) -> None:
    """The first load at a million nodes, without the wait for training there: the weights are fitted on 2,000."""
    graph = heavy_tailed(*MILLION)
    for method, settings in {
        "mapselect-l": {"selector_width": 16, "layers": 1, "epochs": 5, "selector_epochs": 5},
        "gnamrff": {},
    }.items():
        small, _ = timed_training(heavy_tailed(2000, 20_000), method, 0, **settings)
        manifest = small.manifest.model_copy(update={"data": describe(graph)})
        with tempfile.TemporaryDirectory() as folder:
            start = time.process_time()
            large = glassgraph.Model(method, manifest, small.module, graph)
            afresh = time.process_time() - start
            large.save(folder)
            seconds, peak = alone(load_alone, Path(folder))
        at_most(f"{method}, in {peak:.1f} GB ({afresh:.0f} s to work everything out)", seconds, 15)


def arxiv(_: int) -> None:
    measure([(169_343, 1_200_000, 128, 40)], ("gnamrff",))


def sampled(seeds: int) -> None:
    """Test accuracy on PubMed with every edge and at budget 2. Only 60 nodes are labelled, so batches are small."""
    for name, settings in {"full batch": {}, "sampled": {"batch_size": 256, "fanout": 5}}.items():
        models = [
            timed_training("pubmed", "mapselect-l", seed, selector_epochs=100, **settings)[0] for seed in range(seeds)
        ]
        row(name, *(fmean(model.curve([budget]).points[0].accuracy for model in models) for budget in (1000, 2)))


if __name__ == "__main__":
    parts = loading, million_mapselect, million_gnamrff, arxiv, sampled
    report.run(__doc__, {part.__name__.replace("_", "-"): part for part in parts})
