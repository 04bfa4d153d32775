"""From the user's model and data to a `Wrapped` that has passed every check, and its Graph."""

from collections.abc import Mapping
from itertools import combinations, islice
from typing import Any, NamedTuple, get_args

import numpy as np
import torch
from pydantic import ValidationError
from torch import Tensor

from glassgraph.errors import InputError, choices, described
from glassgraph.graph import Graph
from glassgraph.methods.wrapped import guessing
from glassgraph.methods.wrapped.calling import STRUCTURE
from glassgraph.methods.wrapped.checks import CropCheck, global_cause
from glassgraph.methods.wrapped.config import Call, Output, WrapConfig
from glassgraph.methods.wrapped.flattening import Flattener, Wording
from glassgraph.methods.wrapped.freezing import frozen_copy, refusing_live_modules, unwrapped
from glassgraph.methods.wrapped.importing import class_path_of, constructor_arguments
from glassgraph.methods.wrapped.labels import Labels
from glassgraph.methods.wrapped.module import Wrapped
from glassgraph.methods.wrapped.outputs import are_close, as_logits, meaning_of
from glassgraph.methods.wrapped.predictor import DeletionPredictor
from glassgraph.methods.wrapped.source import Source
from glassgraph.methods.wrapped.trials import Trials

_MOST_READINGS = 16


class Options(NamedTuple):
    """The arguments of `glassgraph.wrap` that have these names. `ranker` is the ranker's name."""

    hops: int | None
    call: Mapping[str, Any] | None
    output: Output | None
    node_type: str | None
    ranker: str
    arguments: Mapping[str, Any] | None
    wording: Wording


def build(user_model: Any, data: Any, options: Options) -> tuple[Wrapped, Graph]:
    """Copy a model, work out what it predicts, and check that it can be explained by deletion."""
    _check_options(options)
    user_model = unwrapped(user_model)
    model = frozen_copy(user_model)
    source = Source(data)
    trials = Trials(model, source, options.node_type)
    # The model may draw random numbers, which must not disturb the caller's.
    with torch.random.fork_rng(devices=[]), refusing_live_modules():
        call = guessing.first_call(trials) if options.call is None else _validated(options.call)
        try:
            guessing.check_names(trials, call)
            if not call.pick:
                call = guessing.with_pick(trials, call)
            if options.call is None:
                call = guessing.with_optional_inputs(trials, call)
            return _checked(user_model, _name_of(data), trials, call, options)
        except InputError as error:
            if "call=" in str(error):
                raise
            raise InputError(f"{error} If you call the model differently, change this and give it: {call}") from error


def _checked(user_model: Any, name: str, trials: Trials, call: Call, options: Options) -> tuple[Wrapped, Graph]:
    source, node_type = trials.source, trials.node_type
    level, expected, rows = trials.predictions(call)
    if call.column is not None:
        if call.column >= expected.shape[1]:
            raise InputError(f"The model gives {expected.shape[1]} columns, so there is no column {call.column}.")
        expected = expected[:, [call.column]]
    labels = Labels(source, level, node_type, call.column)
    are_shares = trials.gives_shares(call, expected)
    # A link without a label is one that may or may not be there, and so is a tag whose column is a probability.
    is_yes_or_no = labels.y is None and (bool(level.classes) or (call.column is not None and are_shares))
    scored = torch.arange(2, device="cpu") if is_yes_or_no else labels.scored
    output = meaning_of(expected, scored, are_shares, options.output, call)
    num_classes = 0 if output == "numbers" else as_logits(expected, output).shape[1]

    inputs = trials.inputs(call)
    if lost := inputs - {*source.attributes(), *STRUCTURE}:
        raise InputError(
            f"The model reads {', '.join(sorted(lost))}, which cannot be cut to a part of the data. "
            "Make it a tensor with a row for each node, edge or graph."
        )
    flattener = Flattener(source, level, node_type)
    graph = flattener.graph(name, labels, num_classes, options.wording)
    config = WrapConfig(
        class_path=class_path_of(user_model),
        arguments=constructor_arguments(user_model, options.arguments),
        call=call,
        inputs=sorted(inputs),
        layout=source.layout,
        level=level.name,
        node_type=node_type,
        output=output,
        ranker=options.ranker,
    )
    refusals = []
    # With as many edges as nodes, only a trial tells whose rows an attribute has. Its name is the first guess.
    by_name, unsure = source.of_edges, sorted(inputs & source.ambiguous())
    others = (keys for count in range(len(unsure) + 1) for keys in combinations(unsure, count))
    for keys in islice(others, _MOST_READINGS):
        source.of_edges = by_name.symmetric_difference(keys)
        wrapped = Wrapped(config, trials.model, flattener.tensors(inputs))
        try:
            _check_whole_pass(wrapped, graph, flattener.scored[rows], expected)
            CropCheck(wrapped, graph).settle(options.hops or 1)
        except InputError as refusal:
            refusals.append(refusal)
        else:
            return wrapped, graph
    raise refusals[0]


def _validated(call: Mapping[str, Any]) -> Call:
    try:
        return Call.model_validate(call)
    except ValidationError as error:
        example = Call(args=["x", "edge_index"], kwargs={"edge_weight": "edge_attr"}, pick=[0])
        raise InputError(f"call is wrong: {described(error.errors())} It looks like this: {example}") from None


def _check_options(options: Options) -> None:
    hops = options.hops
    if hops is not None and (not isinstance(hops, int | np.integer) or not 1 <= hops <= 100):
        raise InputError(f"hops must be a whole number from 1 to 100, or be left out, not {hops!r}.")
    if options.output not in (None, *get_args(Output)):
        raise InputError(f"There is no output {options.output!r}. {choices(str(options.output), get_args(Output))}")


def _name_of(data: Any) -> str:
    """Return the name of a PyG Dataset, if that is what was given."""
    name = getattr(data, "name", None)
    return name if isinstance(name, str) else "data"


def _check_whole_pass(wrapped: Wrapped, graph: Graph, items: Tensor, expected: Tensor) -> None:
    """Check that the flat Graph gives some `items` the outputs that the data itself gave."""
    try:
        found = DeletionPredictor(wrapped, graph, graph).whole_outputs(np.arange(graph.num_edges))[items]
    except Exception as error:
        raise InputError(
            f"The model fails on all the data together ({type(error).__name__}: {error}). If it pools, let it pool "
            "by `batch`; and let it take all that it knows of nodes and edges from its arguments."
        ) from error
    if not are_close(found, expected):
        raise InputError(
            global_cause(wrapped.model, wrapped.config)
            or "The model's answer changes with the order of the edges, or with what else is in its batch. "
            "Let it take all that it knows of nodes and edges, such as their weights, from its arguments."
        )
