"""Choosing where tensors live."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch

from glassgraph.errors import CapacityError, InputError


def choose_device(wanted: str | torch.device = "auto") -> torch.device:
    """The device for `auto`, `cpu`, `cuda` or `cuda:N`. `auto` takes a GPU where there is one."""
    name = str(wanted)
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    kind, _, number = name.partition(":")
    if kind not in ("cpu", "cuda") or (number and not number.isdecimal()):
        raise InputError(f"Unknown device {name!r}. Choose from: auto, cpu, cuda.")
    if kind == "cuda" and int(number or 0) >= torch.cuda.device_count():
        raise InputError(
            f"Device {name!r} was asked for, but PyTorch finds no such CUDA GPU. Use the device cpu or auto."
        )
    return torch.device(name)


@contextmanager
def enough_memory(device: torch.device | str) -> Iterator[None]:
    """Turns running out of memory into an error that says what to do, and gives back what the GPU had cached."""
    try:
        yield
    except (torch.OutOfMemoryError, MemoryError):
        torch.cuda.empty_cache()
        raise CapacityError(
            f"The device {device} ran out of memory. Free some, or use --device cpu; in training, set a batch_size."
        ) from None
