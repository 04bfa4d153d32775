"""From the user's model and data to a `Wrapped` that has passed every check, and its Graph."""

from collections.abc import Mapping
from typing import Any, NamedTuple, get_args

import numpy as np
import torch
from torch import Tensor, nn

from glassgraph.data import Graph
from glassgraph.errors import GlassgraphError, InputError, choices
from glassgraph.posthoc.calling import LINKS, Signature, Values, as_logits, guess_output, output_tensor, scale_of
from glassgraph.posthoc.checks import CropCheck, are_close, global_cause
from glassgraph.posthoc.config import Level, Output, WrapConfig
from glassgraph.posthoc.flattening import Flattener, Wording
from glassgraph.posthoc.freezing import frozen_copy, refusing_live_modules
from glassgraph.posthoc.importing import class_path_of, constructor_arguments
from glassgraph.posthoc.module import Wrapped
from glassgraph.posthoc.predictor import DeletionPredictor
from glassgraph.posthoc.source import Source

_CHECKED_GRAPHS = 8


class Options(NamedTuple):
    """The arguments of `glassgraph.wrap` that have these names. `ranker` is the ranker's name."""

    hops: int | None
    output: Output | None
    node_type: str | None
    ranker: str
    arguments: Mapping[str, Any] | None
    wording: Wording


def build(user_model: Any, data: Any, options: Options) -> tuple[Wrapped, Graph]:
    """Copy a model, work out what it predicts, and check that it can be explained by deletion."""
    _check_options(options)
    model = frozen_copy(user_model)
    source = Source(data)
    node_type = source.predicted_type(options.node_type)
    # The model may draw random numbers, which must not disturb the caller's.
    with torch.random.fork_rng(devices=[]), refusing_live_modules():
        signature = Signature(model, set(source.values()))
        level, expected = _outputs_on_the_data(model, signature, source, node_type)
        flattener = Flattener(source, level, node_type)
        output = options.output or guess_output(expected, flattener.labels(), level == "link")
        if output == "numbers" and expected.shape[1] > 1:
            raise InputError(f"The model gives {expected.shape[1]} numbers each. Wrap a function that returns one.")
        num_classes = 0 if output == "numbers" else as_logits(expected, output).shape[1]

        graph = flattener.graph(_name_of(data), num_classes, options.wording)
        config = WrapConfig(
            class_path=class_path_of(user_model),
            arguments=constructor_arguments(user_model, options.arguments),
            inputs=sorted(signature.keys),
            layout=flattener.layout,
            level=level,
            node_type=node_type,
            output=output,
            ranker=options.ranker,
        )
        wrapped = Wrapped(config, model, flattener.tensors(signature.keys))
        _check_whole_pass(wrapped, graph, flattener.scored[: len(expected)], expected)
        CropCheck(wrapped, graph).settle(options.hops or 1)
    return wrapped, graph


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


def _outputs_on_the_data(
    model: nn.Module, signature: Signature, source: Source, node_type: str
) -> tuple[Level, Tensor]:
    """Run the model as its owner would. Return what it predicts for, and its outputs [i, C] for the first items.

    Those are all nodes or links. Of a set of graphs they are a few, each run alone.
    """

    def run(values: Values) -> Tensor:
        try:
            with torch.no_grad():
                return output_tensor(signature.call(model, values, source.heterogeneous), node_type)
        except GlassgraphError:
            raise
        except Exception as error:
            raise InputError(
                f"The model fails on the data when it is given {', '.join(sorted(signature.keys))} "
                f"({type(error).__name__}: {error}). For other arguments, wrap a function that calls it."
            ) from error

    def repeatably(part: Source) -> Tensor:
        outputs = run(part.values())
        if outputs.isnan().any():
            raise InputError("The model gives NaN on the data as it is.")
        if not are_close(run(part.values()), outputs, scale_of(outputs)):
            raise InputError(
                "The model answers differently each time, even in evaluation mode. "
                "If it calls F.dropout, give that training=self.training."
            )
        return outputs

    if source.num_graphs > 1:
        graphs = [Source(source.data.get_example(k)) for k in range(min(source.num_graphs, _CHECKED_GRAPHS))]
        alone = [repeatably(graph) for graph in graphs]
        if len({outputs.shape for outputs in alone}) == 1 and not _are_per_node(alone, graphs, source):
            return "graph", torch.stack([outputs.flatten() for outputs in alone])

    outputs = repeatably(source)
    num_nodes = source.nodes[node_type].num_nodes
    if source.links is not None:
        num_links = source.links.edge_label_index.shape[1]
        if LINKS in signature.keys and (num_links == 1 or outputs.shape[:1] == (num_links,)):
            return "link", outputs.reshape(num_links, -1)
        raise InputError(
            "The data has an edge_label_index, and the model gives no score for each of those links. Wrap a function "
            "of x, edge_index and edge_label_index that does; or, to explain nodes, delete that attribute."
        )
    if outputs.shape[:1] == (num_nodes,) and outputs.dim() <= 2:
        return "node", outputs.reshape(num_nodes, -1)
    if not source.heterogeneous and source.num_graphs == 1 and outputs.squeeze().dim() <= 1:
        return "graph", outputs.reshape(1, -1)
    raise InputError(
        f"The model gives the shape {list(outputs.shape)}, which is neither a row for each of the {num_nodes:,} "
        f"{node_type}s nor one for each graph. Wrap a function that returns one of those."
    )


def _are_per_node(alone: list[Tensor], graphs: list[Source], source: Source) -> bool:
    """Whether outputs of equal shape are so only because the graphs are of equal size."""
    y = source.data.get("y")
    if y is not None:
        return len(y) != source.num_graphs
    return all(outputs.shape[:1] == graph.membership.shape for outputs, graph in zip(alone, graphs, strict=True))


def _check_whole_pass(wrapped: Wrapped, graph: Graph, items: Tensor, expected: Tensor) -> None:
    """Check that the flat Graph gives some `items` the outputs that the data itself gave."""
    try:
        found = DeletionPredictor(wrapped, graph, graph).whole_outputs(np.arange(graph.num_edges))[items]
    except Exception as error:
        raise InputError(
            f"The model fails on all the data together ({type(error).__name__}: {error}). If it pools, let it pool "
            "by `batch`; and let it take all that it knows of nodes and edges from its arguments."
        ) from error
    if not are_close(found, expected, scale_of(expected)):
        raise InputError(
            global_cause(wrapped.model, wrapped.config)
            or "The model's answer changes with the order of the edges, or with what else is in its batch. "
            "Let it take all that it knows of nodes and edges, such as their weights, from its arguments."
        )
