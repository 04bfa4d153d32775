"""A private copy of the user's model, so that theirs is never run or changed."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from copy import deepcopy
from functools import partial
from inspect import getclosurevars
from types import CellType, FunctionType, MethodType
from typing import Any, final

import torch
from torch import Tensor, nn
from torch.nn.modules.module import register_module_forward_pre_hook
from torch.nn.parameter import is_lazy

from glassgraph.errors import InputError


@final
class Function(nn.Module):
    """A function as a module. Its `parts` are the copies of the modules that it names."""

    def __init__(self, function: Callable[..., Any], parts: list[nn.Module]) -> None:
        super().__init__()
        self.forward = function
        self.parts = nn.ModuleList(parts)

    def __deepcopy__(self, _: Any) -> nn.Module:
        """Python never copies a function, so a plain copy would run the old parts and not its own."""
        return frozen_copy(self.forward)


def unwrapped(model: Any) -> Any:
    """Return the model inside `torch.compile` or `DataParallel`, which hide its signature and its class."""
    if isinstance(model, nn.DataParallel | nn.parallel.DistributedDataParallel):
        return unwrapped(model.module)
    inner = getattr(model, "_orig_mod", None)
    if isinstance(model, FunctionType):
        inner = getattr(model, "_torchdynamo_orig_callable", None)
    return model if inner is None else unwrapped(inner)


def frozen_copy(model: Any) -> nn.Module:
    """Copy a module or a function to the CPU, in evaluation mode and with no layer caching its graph."""
    if not callable(model) or isinstance(model, type):
        raise InputError(f"Give a trained torch module, or a function that runs one, not {model!r:.100}.")
    parts: list[nn.Module] = []
    try:
        copied = _with_copied_modules(model, parts)
    except (TypeError, RuntimeError) as error:
        raise InputError(f"The model cannot be copied, and it is never run itself: {error}") from error
    module = copied if isinstance(copied, nn.Module) else Function(copied, parts)
    if any(is_lazy(weight) for weight in module.parameters()):
        raise InputError("The model has lazy layers that were never run, so it has no weights yet. Train it first.")
    for layer in module.modules():
        _stop_caching(layer)
        _forget_explainers(layer)
    # A TorchScript module has no `requires_grad_`.
    for weight in module.parameters():
        weight.requires_grad_(False)
    return module.cpu().eval()


@contextmanager
def refusing_live_modules() -> Iterator[None]:
    """Refuse, before it runs, a module that a function reaches in a roundabout way and that running would change."""
    thread = threading.get_ident()

    def check(layer: nn.Module, _: Any) -> None:
        if threading.get_ident() != thread:
            return
        has_state = next(layer.parameters(), None) is not None or next(layer.buffers(), None) is not None
        if layer.training and has_state:
            raise InputError(f"The function runs a {type(layer).__name__} in training mode. Call its eval() first.")
        if getattr(layer, "cached", False) is True:
            raise InputError(
                f"The function runs a {type(layer).__name__} with cached=True, which ignores deleted edges. "
                "Make that layer with cached=False."
            )

    with register_module_forward_pre_hook(check):
        yield


def _with_copied_modules(value: Any, parts: list[nn.Module]) -> Any:
    """Return a copy of a module, or the same function on copies of the modules that it names. Those join `parts`."""
    if isinstance(value, nn.Module):
        parts.append(_copy_of_module(unwrapped(value)))
        return parts[-1]
    if isinstance(value, MethodType):
        return MethodType(value.__func__, _if_module(value.__self__, parts))
    if isinstance(value, partial):
        arguments = [_if_module(argument, parts) for argument in value.args]
        keywords = {name: _if_module(argument, parts) for name, argument in value.keywords.items()}
        return partial(_with_copied_modules(value.func, parts), *arguments, **keywords)
    if isinstance(value, FunctionType):
        return _copy_of_function(value, parts)
    return value


def _if_module(value: Any, parts: list[nn.Module]) -> Any:
    return _with_copied_modules(value, parts) if isinstance(value, nn.Module) else value


def _copy_of_function(function: FunctionType, parts: list[nn.Module]) -> FunctionType:
    named = {name: _if_module(value, parts) for name, value in getclosurevars(function).globals.items()}
    cells = tuple(CellType(_if_module(cell.cell_contents, parts)) for cell in function.__closure__ or ())
    copied = FunctionType(function.__code__, function.__globals__ | named, None, function.__defaults__, cells)
    copied.__kwdefaults__ = function.__kwdefaults__
    # A decorator such as torch.no_grad keeps the true signature here.
    vars(copied).update(vars(function))
    return copied


def _copy_of_module(module: nn.Module) -> nn.Module:
    # A module may hold on to an activation, which deepcopy refuses while it has a gradient.
    replacements: dict[int, Any] = {}
    for layer in module.modules():
        for value in vars(layer).values():
            if isinstance(value, Tensor):
                replacements[id(value)] = value.detach().cpu().clone()
    # A cache is dropped anyway, and may have a gradient too.
    for layer in module.modules():
        for name in _cache_names(layer):
            replacements[id(getattr(layer, name))] = None
    # Otherwise a TorchScript module's copied weights would pass gradients on to the user's.
    with torch.no_grad():
        return deepcopy(module, replacements)


def _cache_names(layer: nn.Module) -> list[str]:
    return [name for name in vars(layer) if name.startswith("_cached")]


def _stop_caching(layer: nn.Module) -> None:
    """With `cached=True`, PyG's layers answer from the first graph that they saw, whatever is deleted."""
    if getattr(layer, "cached", False) is True:
        vars(layer)["cached"] = False


def _forget_explainers(layer: nn.Module) -> None:
    """GNNExplainer leaves a layer's mask registered as a parameter, which cuts other explainers' gradients off."""
    if "_edge_mask" in layer._parameters:
        del layer._parameters["_edge_mask"]
        vars(layer)["_edge_mask"] = None
