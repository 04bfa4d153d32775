"""Choosing where tensors live."""

import torch

from glassgraph.errors import InputError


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
