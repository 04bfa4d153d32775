"""Running a loop's steps as CUDA graphs. A step of many small kernels otherwise leaves a GPU waiting for Python."""

from collections.abc import Callable
from typing import final

import torch


@final
class Replayed:
    """A step that is run as it is for one period, recorded during the next, and from then on only replayed.

    Args:
        step: Does the step of this number, counted from 1. Any further numbers that the call is given reach it as
            tensors. It must keep its results in tensors that exist already, and never read a value from the GPU or
            copy one to it.
        period: Steps that are so many apart do the same, apart from the GPU's random draws.
        device: A CUDA device.
    """

    def __init__(self, step: Callable[..., None], period: int, device: torch.device) -> None:
        self.step = step
        self.period = period
        self.stream = torch.cuda.Stream(device)
        self.pool = torch.cuda.graph_pool_handle()
        self.graphs: dict[int, torch.cuda.CUDAGraph] = {}
        self.values: list[torch.Tensor] = []

    def __call__(self, number: int, *values: float) -> None:
        self.values = self.values or [torch.zeros((), device=self.stream.device) for _ in values]
        for tensor, value in zip(self.values, values, strict=True):
            tensor.fill_(value)
        callers = torch.cuda.current_stream(self.stream.device)
        self.stream.wait_stream(callers)
        with torch.cuda.stream(self.stream):
            if number <= self.period:
                self.step(number, *self.values)
            else:
                self._graph(number).replay()
        callers.wait_stream(self.stream)

    def _graph(self, number: int) -> torch.cuda.CUDAGraph:
        turn = number % self.period
        if turn not in self.graphs:
            graph = self.graphs[turn] = torch.cuda.CUDAGraph()
            # Other threads may be answering questions on the same GPU.
            graph.capture_begin(self.pool, capture_error_mode="thread_local")
            try:
                self.step(number, *self.values)
            finally:
                graph.capture_end()
        return self.graphs[turn]
