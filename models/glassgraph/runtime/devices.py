"""Choosing where tensors live."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch

from glassgraph.errors import CapacityError, InputError
from glassgraph.schema.messages import remedy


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
    if kind == "cuda" and not number:
        return torch.device(kind, torch.cuda.current_device())
    return torch.device(name)


def out_of_memory(device: torch.device | str) -> CapacityError:
    """Also gives back what the GPU had cached, so that smaller work can go on."""
    torch.cuda.empty_cache()
    return CapacityError(
        f"The device {device} ran out of memory. Free some, or in training set a batch_size.",
        remedy("Or use the CPU", "device", "cpu"),
    )


@contextmanager
def enough_memory(device: torch.device | str) -> Iterator[None]:
    try:
        yield
    except (torch.OutOfMemoryError, MemoryError):
        raise out_of_memory(device) from None
