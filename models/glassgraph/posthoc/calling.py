"""Calling the user's model with what its signature asks for, and reading what it returns."""

from collections.abc import Mapping
from inspect import Parameter, signature
from typing import Any, cast, final

import torch
from torch import Tensor, nn

from glassgraph.errors import InputError
from glassgraph.posthoc.config import Output

Values = dict[str, Any]
"""A graph's attributes by name, such as `x` and `edge_index`. In a heterogeneous graph each is a dictionary by type."""
LINKS = "edge_label_index"
"""The attribute that lists the links which a model scores."""

_WHOLE_DATA = "data"
_ALWAYS_GIVEN = ("x", "edge_index")
# Above this, a probability in float32 cannot be told from 1.
_LEAST_PROBABILITY = 1e-7


@final
class Signature:
    """Which of the data's attributes a model takes.

    A model with one argument gets a whole `Data`. Otherwise an argument gets the attribute of its name, with or without
    `_dict` at the end, and the first two get `x` and `edge_index` whatever they are called.

    Args:
        module: The model.
        available: The names of the attributes that there are.

    Attributes:
        keys: The names of the attributes that it takes.
    """

    def __init__(self, module: nn.Module, available: set[str]) -> None:
        parameters = _parameters_of(module)
        self._takes_links_by_type = any(one.name == f"{LINKS}_dict" for one in parameters)
        named = [one for one in parameters if one.kind not in (Parameter.VAR_POSITIONAL, Parameter.VAR_KEYWORD)]
        required = [one for one in named if one.default is Parameter.empty]
        self._positional: list[str] = []
        self._keywords: dict[str, str] = {}

        takes_edges = any(one.name.startswith("edge_index") for one in named)
        self.takes_data = len(required) == 1 and not takes_edges and (len(named) == 1 or named[0].name == _WHOLE_DATA)
        if self.takes_data:
            if named[0].name in _ALWAYS_GIVEN:
                raise InputError("The model takes no edges, so there are none to explain it by.")
            self.keys = set(available)
            return
        if not named:
            self._positional = list(_ALWAYS_GIVEN)
        for place, parameter in enumerate(named):
            self._bind(place, parameter, available)
        self.keys = {*self._positional, *self._keywords.values()}
        if "edge_index" not in self.keys:
            raise InputError("The model takes no edge_index. Wrap a function of x and edge_index that calls it.")

    def call(self, module: nn.Module, values: Values, heterogeneous: bool) -> Any:
        """Run `module`, which is this model or a copy of it, and return whatever it returns."""
        if self.takes_data:
            return module(_as_data(values, heterogeneous))
        if heterogeneous and LINKS in values and not self._takes_links_by_type:
            (links,) = values[LINKS].values()
            values = values | {LINKS: links}
        keywords = {name: values.get(key) for name, key in self._keywords.items()}
        return module(*(values.get(key) for key in self._positional), **keywords)

    def _bind(self, place: int, parameter: Parameter, available: set[str]) -> None:
        key = parameter.name.removesuffix("_dict")
        is_required = parameter.default is Parameter.empty
        if key not in available and key not in _ALWAYS_GIVEN:
            if not is_required:
                return
            if place >= len(_ALWAYS_GIVEN):
                raise InputError(
                    f"The model takes {parameter.name!r}, and the data has no such attribute of its nodes or edges. "
                    f"It has: {', '.join(sorted(available))}. Wrap a function that supplies the argument."
                )
            key = _ALWAYS_GIVEN[place]
        if is_required and parameter.kind != Parameter.KEYWORD_ONLY:
            self._positional.append(key)
        else:
            self._keywords[parameter.name] = key


def output_tensor(returned: Any, node_type: str) -> Tensor:
    """Return the tensor that a model returned, or from a dictionary by type the one of `node_type`."""
    if isinstance(returned, Mapping) and node_type in returned:
        returned = returned[node_type]
    if not isinstance(returned, Tensor):
        raise InputError(
            f"The model returns a {type(returned).__name__}, not a tensor. Wrap a function that picks the prediction."
        )
    return returned


def scale_of(outputs: Tensor) -> float:
    """Return the size of the largest finite output."""
    return float(outputs.nan_to_num(0, 0, 0).abs().max())


def guess_output(outputs: Tensor, y: Tensor | None, scores_links: bool) -> Output:
    """Tell what a model's `outputs` [I, C] mean, from their values and the labels `y` [I]. Ask if it is unclear."""
    is_in_unit_interval = bool(((outputs >= 0) & (outputs <= 1)).all())
    if outputs.shape[1] > 1:
        if is_in_unit_interval and torch.allclose(outputs.sum(1), outputs.new_ones(1), atol=1e-3):
            return "probabilities"
        if torch.allclose(outputs.logsumexp(1), outputs.new_zeros(1), atol=1e-3):
            return "log_probabilities"
        return "logits"
    if y is None and not scores_links:
        raise InputError(
            "The model gives one number each, and the data has no labels to tell what that is. "
            'Give output="numbers", or for two classes output="logits" or output="probabilities".'
        )
    if y is not None and not set(y[~y.isnan()].unique().tolist()) <= {-1, 0, 1}:
        return "numbers"
    return "probabilities" if is_in_unit_interval else "logits"


def as_logits(outputs: Tensor, meaning: Output) -> Tensor:
    """Turn `outputs` [K, C] into logits. A single column is the second of two classes, unless it is a number."""
    outputs = outputs.float()
    if meaning == "numbers":
        return outputs
    if outputs.shape[1] > 1:
        if meaning == "probabilities":
            return outputs.clamp(min=torch.finfo().tiny).log()
        return outputs
    if meaning == "log_probabilities":
        outputs = outputs.exp()
    if meaning != "logits":
        outputs = outputs.logit(eps=_LEAST_PROBABILITY)
    return torch.cat([torch.zeros_like(outputs), outputs], dim=1)


def _parameters_of(module: nn.Module) -> list[Parameter]:
    if not isinstance(module, torch.jit.ScriptModule):
        return list(signature(module.forward).parameters.values())
    # TorchScript keeps no Python signature. The first argument in its own record is `self`.
    parameters = []
    for argument in cast(Any, module.forward).schema.arguments[1:]:
        default = argument.default_value if argument.has_default_value() else Parameter.empty
        parameters.append(Parameter(argument.name, Parameter.POSITIONAL_OR_KEYWORD, default=default))
    return parameters


def _as_data(values: Values, heterogeneous: bool) -> Any:
    from torch_geometric.data import Data, HeteroData

    if not heterogeneous:
        return Data(**values)
    data = HeteroData()
    for key, by_type in values.items():
        data.set_value_dict(key, by_type)
    return data
