"""Calling the user's model as a `Call` describes it. Every pass of the model goes through here."""

from collections.abc import Iterator, Mapping
from inspect import Parameter, signature
from typing import Any, cast

import torch
from torch import Tensor, nn
from torch.nn.functional import pad

from glassgraph.errors import InputError
from glassgraph.methods.wrapped.config import Argument, Call, Constant, Layout

Values = dict[str, dict[Any, Any]]
"""A graph's attributes, by name and then by the type of node or edge. One of the whole graph has the type None."""
Path = tuple[int | str, ...]
LINKS = "edge_label_index"
"""The attribute that lists the links which a model scores."""
STRUCTURE = {"x", "edge_index", "batch", "ptr", "num_nodes", "num_graphs", LINKS}
"""The attributes that are worked out from the flat Graph itself."""
WHOLE_DATA = "data"
"""The argument that stands for a `Data` or `HeteroData` with all attributes."""

_NAMES_OF_DATA = (WHOLE_DATA, "graph", "g", "batch")


def returned_by(module: nn.Module, call: Call, values: Values, layout: Layout) -> Any:
    """Run `module` on a graph's `values`, and return whatever it returns."""
    values = values | {key: _matrices(key, values, layout) for key in layout.matrices if key in values}

    def value_of(argument: Argument) -> Any:
        if not isinstance(argument, str):
            return argument.value if isinstance(argument, Constant) else argument
        if argument == WHOLE_DATA:
            return _as_data(values, layout.heterogeneous)
        by_type = values.get(key_of(argument))
        if by_type is None:
            return None
        if owner := argument.rpartition(".")[0]:
            return by_type[tuple(owner.split("__")) if "__" in owner else owner]
        if layout.heterogeneous and argument != LINKS and None not in by_type:
            return by_type
        return next(iter(by_type.values()))

    return module(*map(value_of, call.args), **{name: value_of(one) for name, one in call.kwargs.items()})


def prediction_in(returned: Any, call: Call, node_type: str) -> Tensor:
    """Return the tensor that `call` picks from what a model returned."""
    found = dict(tensors_in(returned, node_type))
    if tuple(call.pick) not in found:
        picks = " or ".join(f"'pick': {list(path)}" for path in found) or "nowhere"
        raise InputError(f"The model returns a {type(returned).__name__}, which has a tensor at {picks}.")
    return found[tuple(call.pick)]


def tensors_in(returned: Any, node_type: str, path: Path = ()) -> Iterator[tuple[Path, Tensor]]:
    """Yield each tensor in tuples, lists and dictionaries, with its path. Of one by type, only `node_type` counts."""
    if isinstance(returned, Tensor):
        yield path, returned
    elif isinstance(returned, Mapping) and node_type in returned:
        yield from tensors_in(returned[node_type], node_type, path)
    elif isinstance(returned, Mapping | tuple | list):
        for key, part in returned.items() if isinstance(returned, Mapping) else enumerate(returned):
            yield from tensors_in(part, node_type, (*path, key))


def graph_sizes(batch: dict[str, Tensor], num_graphs: int) -> Values:
    """Return the attributes that say how the nodes fall into graphs, from each type's `batch` [n]."""
    return {
        "batch": batch,
        "ptr": {name: pad(part.bincount(minlength=num_graphs).cumsum(0), (1, 0)) for name, part in batch.items()},
        "num_nodes": {name: len(part) for name, part in batch.items()},
        "num_graphs": {None: num_graphs},
    }


def key_of(argument: str) -> str:
    """Return the attribute that an argument names: "x" for "x", "x_dict" and "movie.x"."""
    return argument.rpartition(".")[2].removesuffix("_dict")


def call_by_names(module: nn.Module, available: set[str]) -> Call:
    """Return the call in which each parameter gets the `available` attribute of its name.

    The first two get `x` and the edges whatever they are called, unless the first is for a whole `Data`. Any other
    required parameter gets its own name, whether the data has that or not.
    """
    named = [one for one in parameters_of(module) if one.kind not in (one.VAR_POSITIONAL, one.VAR_KEYWORD)]
    required = [one.name for one in named if one.default is one.empty]
    edges = next((key for key in ("adj_t", "adj") if key in available and "edge_index" not in available), "edge_index")
    first_two = ["x", edges]
    if not named:
        return Call(args=[*first_two])
    takes_edges = any(one.name.startswith(("edge_index", "adj")) for one in named)
    takes_data = not takes_edges and named[0].name != "x" and (len(required) == 1 or named[0].name in _NAMES_OF_DATA)

    call = Call(args=[WHOLE_DATA] if takes_data else [])
    for place, parameter in enumerate(named[1:] if takes_data else named):
        name = parameter.name
        is_required = name in required
        if key_of(name) == "edge_index" and edges != "edge_index":
            name = edges
        elif key_of(name) not in {*available, *first_two}:
            if not is_required:
                continue
            if place < len(first_two) and not takes_data:
                name = first_two[place]
        if is_required:
            call = call.giving(parameter.name if parameter.kind == parameter.KEYWORD_ONLY else "*", name)
        elif not takes_data:
            call = call.giving(parameter.name, name)
    return call


def parameters_of(module: nn.Module) -> list[Parameter]:
    """Return the parameters of a module's `forward`."""
    if not isinstance(module, torch.jit.ScriptModule):
        return list(signature(module.forward).parameters.values())
    # TorchScript keeps no Python signature. The first argument in its own record is `self`.
    parameters = []
    for argument in cast(Any, module.forward).schema.arguments[1:]:
        default = argument.default_value if argument.has_default_value() else Parameter.empty
        parameters.append(Parameter(argument.name, Parameter.POSITIONAL_OR_KEYWORD, default=default))
    return parameters


def _matrices(key: str, values: Values, layout: Layout) -> dict[Any, Tensor]:
    """Return a sparse matrix for each edge type. Until here, the attribute `key` held only its entries."""
    matrices = {}
    for edge_type, entries in values[key].items():
        ends = values["edge_index"][edge_type]
        size = [values["num_nodes"][edge_type[0]], values["num_nodes"][edge_type[2]]]
        if key == "adj_t":
            ends, size = ends.flip(0), size[::-1]
        matrix = torch.sparse_coo_tensor(ends, entries, (*size, *entries.shape[1:]), check_invariants=False)
        matrices[edge_type] = matrix.coalesce().to_sparse(layout=getattr(torch, layout.matrices[key]))
    return matrices


def _as_data(values: Values, heterogeneous: bool) -> Any:
    from torch_geometric.data import Data, HeteroData

    data = HeteroData() if heterogeneous else Data()
    # A Batch has both names for its number of graphs.
    for key, by_type in ({"batch_size": values["num_graphs"]} | values).items():
        for owner, value in by_type.items():
            store = data[owner] if heterogeneous and owner is not None else data
            store[key] = value
    return data
