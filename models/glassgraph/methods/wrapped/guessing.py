"""Working out the `Call` that a model's owner would make. Where two calls give other answers, it asks."""

import re
from contextlib import suppress
from inspect import Parameter
from itertools import product

from glassgraph.errors import InputError
from glassgraph.methods.wrapped.calling import call_by_names, key_of, parameters_of, tensors_in
from glassgraph.methods.wrapped.config import Call
from glassgraph.methods.wrapped.labels import class_count
from glassgraph.methods.wrapped.trials import Trials

# PyG's data sets keep weights under either name.
_OTHER_NAME = {"edge_weight": "edge_attr", "edge_attr": "edge_weight"}
_BOOKKEEPING = re.compile(r"y|x|.*_(mask|idx|index|id)|idx(_.*)?|num_.*")


def first_call(trials: Trials) -> Call:
    """Return the call that goes by the names alone. `**kwargs` gets each attribute that the model does not reject."""
    available = trials.keys - {"y", "edge_label"} - (set() if trials.source.has_edge_index else {"edge_index"})
    call = call_by_names(trials.model, available)
    for name, other in _OTHER_NAME.items():
        if name not in available and other in available - trials.given(call):
            call = call.replacing(name, other)
    if any(one.kind == one.VAR_KEYWORD for one in parameters_of(trials.model)):
        for key in sorted({"batch", *_offered(trials)} - trials.given(call)):
            try:
                trials.returned(call.giving(key, key))
            except InputError as error:
                if isinstance(error.__cause__, TypeError) and repr(key) in str(error):
                    continue
            call = call.giving(key, key)
    return call


def check_names(trials: Trials, call: Call) -> None:
    """Refuse a call that names what the data lacks, or that gives the model no edges."""
    for name in call.names:
        if key_of(name) not in {"data", "x", *trials.keys}:
            spare = sorted(_offered(trials) - trials.given(call))
            filled = [one for key in spare if _runs(trials, one := call.replacing(name, key))] or [call]
            raise InputError(
                f"The model takes {name!r}, and the data has no such attribute. It has: "
                f"{', '.join(sorted(trials.keys))}. Put one of those, or a number, in its place: {_either(filled)}"
            )
    if not trials.given(call) & {"edge_index", *trials.source.layout.matrices}:
        raise InputError("The model takes no edges, so there are none to explain it by.")


def with_pick(trials: Trials, call: Call) -> Call:
    """Of several tensors that the model returns, pick the only one that can be its prediction."""
    calls = [call.changed(pick=list(path)) for path, _ in tensors_in(trials.returned(call), trials.node_type)]
    if len(calls) < 2:
        return calls[0] if calls else call
    widths = {}
    for place, one in enumerate(calls):
        with suppress(InputError):
            level, outputs, _ = trials.predictions(one)
            classes = class_count(trials.source, level, trials.node_type)
            is_a_total = outputs.numel() == 1 and (classes or 0) > 2
            if not is_a_total and "loss" not in str(one.pick):
                widths[place] = outputs.shape[1], classes
    # One column may be a logit, a number or a gate, so it is never ruled out.
    if any(width == classes or (width == 1 and classes in (0, 2)) for width, classes in widths.values()):
        widths = {place: shape for place, shape in widths.items() if shape[0] in (1, shape[1])}
    best = [calls[place] for place in widths] or calls
    best = [one for one in best if one.pick[-1] == "logits"] or best
    if len(best) > 1:
        raise InputError(f"The model returns several tensors. Say which is its prediction: {_either(best)}")
    return best[0]


def with_optional_inputs(trials: Trials, call: Call) -> Call:
    """Offer each attribute that the model does not read to each parameter that is left empty, and see if it matters.

    One that has the parameter's name is passed. So are weights under PyG's other name, if nothing else takes them.
    """
    parameters = parameters_of(trials.model)
    optional = [one for one in parameters if one.default is not one.empty and one.name not in call.kwargs]
    empty = [one.name for one in optional if one.default is None or one.name in trials.keys]
    if any(one.kind == Parameter.VAR_KEYWORD for one in parameters):
        empty += [name for name in _OTHER_NAME if name not in {*call.kwargs, *call.args, *empty}]
    if any(one.kind == Parameter.VAR_POSITIONAL for one in parameters):
        empty.append("*")
    pairs = [*product(empty, sorted(_offered(trials))), *((name, name) for name in empty if name in trials.keys)]
    if not pairs:
        return call
    # Every attribute would seem to matter to a model that answers at random, so that is refused first.
    trials.predictions(call)
    read = trials.inputs(call)
    pairs = [(name, key) for name, key in dict.fromkeys(pairs) if key not in read and _matters(trials, call, name, key)]
    for name, key in pairs:
        is_other_name = _OTHER_NAME.get(key_of(name)) == key and key not in {one.name for one in parameters}
        if key != "y" and (key_of(name) == key or (is_other_name and len(pairs) == 1)):
            return with_optional_inputs(trials, call.giving(name, key))
    if pairs:
        name, key = pairs[0]
        raise InputError(
            f"The data has {key}, which the model does not get, and the model could take it as {name}. That changes "
            f"its answers. Say how you call it: {_either([*(call.giving(*pair) for pair in pairs), call])}"
        )
    return call


def _matters(trials: Trials, call: Call, name: str, key: str) -> bool:
    """Return whether the model can take an attribute as this parameter, and then answers differently."""
    try:
        return trials.differ(call, call.giving(name, key))
    except InputError:
        # Its owner may well pass one number for each edge in another shape or dtype.
        by_type = trials.source.attributes().get(key, {})
        is_of_edges = key in trials.source.ambiguous() or any(isinstance(owner, tuple) for owner in by_type)
        return (
            is_of_edges and any(one.numel() == len(one) for one in by_type.values()) and key_of(name).endswith("weight")
        )


def _runs(trials: Trials, call: Call) -> bool:
    try:
        trials.returned(call)
    except InputError:
        return False
    return True


def _offered(trials: Trials) -> set[str]:
    """Return the attributes that may be inputs, unlike labels, splits and ids."""
    return {key for key in trials.source.attributes() if not _BOOKKEEPING.fullmatch(key)}


def _either(calls: list[Call]) -> str:
    return " or ".join(map(str, calls))
