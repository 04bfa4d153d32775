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
from glassgraph.runtime.devices import choose_device

DEVICE = "cpu"


def run(description: str | None, parts: dict[str, Callable[[int], None]]) -> None:
    """Each part takes the number of seeds."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("parts", nargs="*", help=f"any of: {', '.join(parts)}; left out, all")
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--threads", type=int, default=torch.get_num_threads())
    parser.add_argument("--device", default="cpu", help="cpu or cuda")
    arguments = parser.parse_args()
    global DEVICE
    DEVICE = arguments.device
    if unknown := set(arguments.parts) - set(parts):
        parser.error(f"unknown part: {', '.join(unknown)}")
    torch.set_num_threads(arguments.threads)
    print(f"{platform.machine()}, {os.cpu_count()} cores, {arguments.threads} threads, torch {torch.__version__}")
    if DEVICE != "cpu":
        print(torch.cuda.get_device_name(choose_device(DEVICE)))
    for name in arguments.parts or parts:
        print(f"\n## {name}", flush=True)
        try:
            parts[name](arguments.seeds)
        except (glassgraph.GlassgraphError, FileNotFoundError) as error:
            print(f"Not run: {error}")


def timed_training(graph: Any, method: str, seed: int, **settings: Any) -> tuple[glassgraph.Model, float]:
    """Return the model and its seconds: on one CPU thread those of the CPU, which other processes do not inflate."""
    settings = {"device": DEVICE} | settings
    is_one_thread = torch.get_num_threads() == 1 and settings["device"] == "cpu"
    clock = time.process_time if is_one_thread else time.perf_counter
    start = clock()
    model = glassgraph.train(graph, method, seed=seed, progress=False, **settings)
    return model, clock() - start


def spread(shares: Sequence[float]) -> str:
    return f"{100 * fmean(shares):.1f} ± {100 * pstdev(shares):.1f}"


def row(*cells: object) -> None:
    print(
        "| " + " | ".join(f"{cell:.3f}" if isinstance(cell, float) else str(cell) for cell in cells) + " |", flush=True
    )


def bar(claim: str, value: float, least: float) -> None:
    print(f"{'met   ' if value >= least else 'MISSED'} {claim}: {value:.4f}, against {least}", flush=True)


def at_most(claim: str, value: float, most: float) -> None:
    print(f"{'met   ' if value <= most else 'MISSED'} {claim}: {value:.4f}, against at most {most}", flush=True)


def ratio(work: str, peer: str, own: float, theirs: float, aim: float, faster: float = 0, slower: float = 0) -> None:
    """From two times in seconds. The bar is to be so many times `faster`, or to take at most `slower` times as long."""
    value, sign = (theirs / own, 1) if faster else (own / theirs, -1)
    verdict = (
        "aim met" if sign * value >= sign * aim else "met" if sign * value >= sign * (faster or slower) else "MISSED"
    )
    said = f"{value:,.{0 if value > 20 else 2}f}× {'as fast' if faster else 'its time'}"
    row(
        work,
        f"{1000 * own:.3g} ms",
        peer,
        f"{1000 * theirs:.4g} ms",
        said,
        f"bar {faster or slower:g}, aim {aim:g}",
        verdict,
    )
