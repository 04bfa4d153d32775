"""What the benchmark scripts share: their arguments, their data and their table rows."""

import argparse
import os
import platform
import time
from collections.abc import Callable, Sequence
from statistics import fmean, pstdev
from typing import Any

import torch

import glassgraph


def run(description: str | None, parts: dict[str, Callable[[int], None]]) -> None:
    """Each part takes the number of seeds."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("parts", nargs="*", help=f"any of: {', '.join(parts)}; left out, all")
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--threads", type=int, default=torch.get_num_threads())
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - set(parts):
        parser.error(f"unknown part: {', '.join(unknown)}")
    torch.set_num_threads(arguments.threads)
    print(f"{platform.machine()}, {os.cpu_count()} cores, {arguments.threads} threads, torch {torch.__version__}")
    for name in arguments.parts or parts:
        print(f"\n## {name}", flush=True)
        try:
            parts[name](arguments.seeds)
        except (glassgraph.GlassgraphError, FileNotFoundError) as error:
            print(f"Not run: {error}")


def timed_training(graph: Any, method: str, seed: int, **settings: Any) -> tuple[glassgraph.Model, float]:
    start = time.perf_counter()
    model = glassgraph.train(graph, method, seed=seed, device="cpu", progress=False, **settings)
    return model, time.perf_counter() - start


def spread(shares: Sequence[float]) -> str:
    return f"{100 * fmean(shares):.1f} ± {100 * pstdev(shares):.1f}"


def row(*cells: object) -> None:
    print(
        "| " + " | ".join(f"{cell:.3f}" if isinstance(cell, float) else str(cell) for cell in cells) + " |", flush=True
    )


def bar(claim: str, value: float, least: float) -> None:
    print(f"{'met   ' if value >= least else 'MISSED'} {claim}: {value:.4f}, against {least}", flush=True)
