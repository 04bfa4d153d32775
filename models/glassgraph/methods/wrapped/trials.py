"""Trying the user's model on their data as it is, to see what it gives and what it reads."""

from copy import deepcopy
from typing import Any, NoReturn, final

import numpy as np
import torch
from torch import Tensor, nn

from glassgraph.errors import GlassgraphError, InputError
from glassgraph.graph.neighbourhood import Positions
from glassgraph.methods.wrapped.calling import LINKS, STRUCTURE, WHOLE_DATA, Values, key_of, prediction_in, returned_by
from glassgraph.methods.wrapped.config import Call
from glassgraph.methods.wrapped.levels import LEVELS, Level
from glassgraph.methods.wrapped.outputs import are_close
from glassgraph.methods.wrapped.source import Source

_TRIED_GRAPHS = 8
_ALWAYS_THERE = STRUCTURE - {"batch", "ptr"}


class _Unusable:
    """Stands in for an attribute. A model that does anything with it fails."""

    def __bool__(self, *_: object) -> NoReturn:
        raise TypeError

    __eq__ = __bool__


@final
class Trials:
    """Runs a model as its owner would: on the one graph, or on a few graphs of a set, each alone.

    Args:
        model: A frozen copy of the model.
        source: The data.
        named_type: The type of the nodes that it predicts for, if the user said.

    Attributes:
        node_type: That type, or else the likeliest.
        graphs: [g], the positions of the graphs that are tried.
        keys: The names of all attributes of the data.
    """

    def __init__(self, model: nn.Module, source: Source, named_type: str | None) -> None:
        self.model = model
        self.source = source
        self.named_type = named_type
        self.node_type = source.predicted_type(named_type)
        self.graphs = np.unique(np.linspace(0, source.num_graphs - 1, _TRIED_GRAPHS).astype(np.int64))
        self._whole = source.values()
        self._samples = [source.alone(k) for k in self.graphs.tolist()] if source.num_graphs > 1 else [self._whole]
        self.keys = set(self._whole)

    def returned(self, call: Call, values: Values | None = None, model: nn.Module | None = None) -> Any:
        """Return whatever the `model` returns for some `values`. By default, this model for the first graph."""
        try:
            with torch.no_grad():
                # The model may change its arguments in place.
                given = {
                    key: {owner: one.clone() if isinstance(one, Tensor) else one for owner, one in by_type.items()}
                    for key, by_type in (values or self._samples[0]).items()
                }
                return returned_by(self.model if model is None else model, call, given, self.source.layout)
        except GlassgraphError:
            raise
        except Exception as error:
            raise InputError(f"The model fails on the data ({type(error).__name__}: {error}).") from error

    def predictions(self, call: Call) -> tuple[Level, Tensor, Positions | slice]:
        """Return what the model predicts for, some of its outputs [i, C], and which of all rows those are."""
        source = self.source
        each = self._outputs(call, self._samples)
        if any(outputs.isnan().any() for outputs in each):
            raise InputError("The model gives NaN on the data as it is.")
        if not all(map(are_close, self._outputs(call, self._samples), each)):
            raise InputError(
                "The model answers differently each time, even in evaluation mode. "
                "If it calls F.dropout, give that training=self.training."
            )
        sizes = [values["num_nodes"][self.node_type] for values in self._samples]
        is_by_node = all(one.shape[:1] == (size,) and one.dim() <= 2 for one, size in zip(each, sizes, strict=True))
        if source.num_graphs > 1 and "y" in self.keys:
            # As many outputs as nodes may be chance.
            is_by_node &= all(len(y) != source.num_graphs for y in self._whole["y"].values())

        if source.layout.link_type:
            rows = source.link_index.shape[1]
            (outputs,) = self._outputs(call, [self._whole])
            if LINKS not in self.given(call) or (rows > 1 and outputs.shape[:1] != (rows,)):
                raise InputError(
                    "The data has an edge_label_index, and the model gives no score for each of those links. Wrap a "
                    "function of x, edge_index and edge_label_index that does; or, to explain nodes, delete that "
                    "attribute."
                )
            return LEVELS["link"], outputs.reshape(rows, -1), slice(None)
        if is_by_node:
            rows = source.nodes[source.predicted_type(self.named_type, is_node_task=True)].num_nodes
            (outputs,) = each if source.num_graphs == 1 else self._outputs(call, [self._whole])
            return LEVELS["node"], outputs.reshape(rows, -1), slice(None)
        if all(one.squeeze().dim() <= 1 and one.shape == each[0].shape for one in each):
            return LEVELS["graph"], torch.stack([one.flatten() for one in each]), self.graphs
        raise InputError(
            f"The model gives the shape {list(each[0].shape)}, which is neither a row for each of the "
            f"{sizes[0]:,} {self.node_type}s nor one for each graph."
        )

    def given(self, call: Call) -> set[str]:
        """Return the names of the attributes that `call` hands over."""
        return self.keys if WHOLE_DATA in call.names else set(map(key_of, call.names))

    def inputs(self, call: Call) -> set[str]:
        """Return the names of the attributes that the model gets and reads."""
        expected = self._outputs(call, self._samples)

        def is_read(key: str) -> bool:
            absent = [{name: value for name, value in one.items() if name != key} for one in self._samples]
            unusable = [one | {key: dict.fromkeys(self._whole[key], _Unusable())} for one in self._samples]
            try:
                return not all(map(are_close, self._outputs(call, unusable + absent), expected + expected))
            except InputError:
                return True

        return {key for key in self.given(call) if key in _ALWAYS_THERE or is_read(key)}

    def differ(self, call: Call, other: Call) -> bool:
        """Return whether two calls give other answers."""
        others = self._outputs(other, self._samples)
        return not all(map(are_close, others, self._outputs(call, self._samples)))

    def gives_shares(self, call: Call, outputs: Tensor) -> bool:
        """Return whether `outputs` lie in 0 to 1 by design. Logits that do so by chance do not with other weights."""
        for factor in (10, -10):
            if ((outputs < 0) | (outputs > 1)).any():
                return False
            model = deepcopy(self.model)
            for weight in model.parameters():
                weight.mul_(factor)
            found = prediction_in(self.returned(call, model=model), call, self.node_type)
            outputs = found if call.column is None else found[..., call.column]
        return not ((outputs < 0) | (outputs > 1)).any()

    def _outputs(self, call: Call, samples: list[Values]) -> list[Tensor]:
        return [prediction_in(self.returned(call, values), call, self.node_type) for values in samples]
