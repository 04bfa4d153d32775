"""Making a saved model again from the import path of its class. This is the only place that imports by a name.

A path is imported only if whoever runs the program has allowed it. A checkpoint cannot allow itself.
"""

import json
import os
from collections.abc import Collection, Mapping
from inspect import Parameter, signature
from pkgutil import resolve_name
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from glassgraph.errors import CheckpointError, InputError
from glassgraph.graph import Graph
from glassgraph.methods.wrapped.config import WrapConfig
from glassgraph.methods.wrapped.explaining import RANKERS
from glassgraph.methods.wrapped.freezing import frozen_copy
from glassgraph.methods.wrapped.module import DATA_PREFIX, MODEL_PREFIX, Wrapped
from glassgraph.methods.wrapped.outputs import are_close
from glassgraph.methods.wrapped.predictor import DeletionPredictor

_PLAIN = (bool, int, float, str)
# JSON would turn a tuple into a list, and PyG takes an edge type only as a tuple.
_TUPLE = "(tuple)"


def listed_classes(text: str | None = None) -> list[str]:
    """Return the import paths in a text with commas between. By default, those in `GLASSGRAPH_ALLOWED_CLASSES`."""
    if text is None:
        text = os.environ.get("GLASSGRAPH_ALLOWED_CLASSES", "")
    return text.replace(",", " ").split()


def class_path_of(model: Any) -> str | None:
    """Return the import path of a module's class, as `module:Class`. A function or a generated class has none."""
    if not isinstance(model, nn.Module) or isinstance(model, torch.fx.GraphModule | torch.jit.ScriptModule):
        return None
    return f"{type(model).__module__}:{type(model).__qualname__}"


def constructor_arguments(model: Any, given: Mapping[str, Any] | None) -> dict[str, Any]:
    """Return the `given` keywords, or else those that the model keeps as plain attributes of the same names."""
    if given is not None:
        try:
            return dict(json.loads(json.dumps(_with_marked_tuples(dict(given)), allow_nan=False)))
        except (TypeError, ValueError) as error:
            raise InputError(f"arguments must be keywords whose values can be written as JSON: {error}.") from None
    if not isinstance(model, nn.Module):
        return {}
    found = {}
    for name, parameter in signature(type(model).__init__).parameters.items():
        value = vars(model).get(name)
        if parameter.kind is not Parameter.VAR_KEYWORD and isinstance(value, _PLAIN):
            found[name] = value
    return found


def restore(config: WrapConfig, state: Mapping[str, Tensor], allowed_classes: Collection[str]) -> Wrapped:
    """Make a saved model again.

    Args:
        config: Its settings, which name its class.
        state: From `Wrapped.state_dict`.
        allowed_classes: The import paths, as `module:Class`, that may be imported and called.
    """
    path = config.class_path
    # `in` would take any part of a text for a match.
    allowed = listed_classes(allowed_classes) if isinstance(allowed_classes, str) else allowed_classes
    if path is None or path not in allowed:
        raise CheckpointError(
            f"This model is of the class {path!r:.200}, and loading it imports and runs that code. If you trust it, "
            "name it in glassgraph.load(..., allowed_classes=[...]), or in GLASSGRAPH_ALLOWED_CLASSES."
        )
    try:
        kind = resolve_name(path)
        if not (isinstance(kind, type) and issubclass(kind, nn.Module)):
            raise TypeError("it is no torch module")
        with torch.random.fork_rng(devices=[]):
            model = kind(**json.loads(json.dumps(config.arguments), object_hook=_as_tuple_if_marked))
        model.load_state_dict(_under(MODEL_PREFIX, state), assign=True)
    # The user's own code runs here, and may raise anything.
    except Exception as error:
        raise CheckpointError(f"{path} cannot be made again ({type(error).__name__}: {error}).") from error
    return Wrapped(config, frozen_copy(model), _under(DATA_PREFIX, state))


def check_restorable(wrapped: Wrapped, graph: Graph) -> None:
    """Refuse to save a model that would not be loaded again as it is."""
    config = wrapped.config
    if config.class_path is None or "<locals>" in config.class_path:
        raise InputError(
            "Only a module whose class can be imported is saved. Define its class at the top of a file, "
            "and let that class hold a function or the result of to_hetero."
        )
    if config.ranker not in RANKERS:
        raise InputError(f"Only a ranker that is given by name is saved: {', '.join(RANKERS)}.")
    advice = "Wrap the model with arguments={...}, the keywords that its class is made with."
    try:
        restored = restore(config, wrapped.state_dict(), [config.class_path])
    except CheckpointError as error:
        raise InputError(f"{error} {advice}") from error
    edges = np.arange(graph.num_edges)
    expected = DeletionPredictor(wrapped, graph, graph).whole_outputs(edges)
    if not are_close(DeletionPredictor(restored, graph, graph).whole_outputs(edges), expected):
        raise InputError(f"{config.class_path} answers differently when it is made again. {advice}")


def _with_marked_tuples(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _with_marked_tuples(part) for key, part in value.items()}
    if isinstance(value, list):
        return [_with_marked_tuples(part) for part in value]
    if isinstance(value, tuple):
        return {_TUPLE: _with_marked_tuples(list(value))}
    return value


def _as_tuple_if_marked(fields: dict[str, Any]) -> Any:
    return tuple(fields[_TUPLE]) if _TUPLE in fields else fields


def _under(prefix: str, state: Mapping[str, Tensor]) -> dict[str, Tensor]:
    return {name.removeprefix(prefix): tensor for name, tensor in state.items() if name.startswith(prefix)}
