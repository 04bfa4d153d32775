"""Making sure that a model answers on a cropped neighbourhood as it does on the whole graph, and finding the depth."""

from collections.abc import Iterator
from typing import NamedTuple, final

import numpy as np
import torch
from torch import Tensor, nn

from glassgraph.errors import InputError
from glassgraph.graph import Graph
from glassgraph.graph.neighbourhood import Positions, Subgraph
from glassgraph.methods.wrapped.config import WrapConfig
from glassgraph.methods.wrapped.levels import LEVELS
from glassgraph.methods.wrapped.module import Wrapped
from glassgraph.methods.wrapped.outputs import are_close, scale_of
from glassgraph.methods.wrapped.predictor import DeletionPredictor

_CHECKED_ITEMS = 24
# Neighbourhoods that hold a hub are slow, and much alike. Only a few of them are checked.
_LARGE_EDGES = 30_000
_CHECKED_LARGE = 2
_KEPT_SHARES = (1, 0.8, 0.4, 0)


class _Trial(NamedTuple):
    """Some links [L] that are kept, and all items' outputs [I, C] on the whole graph with those alone."""

    kept: np.ndarray
    outputs: Tensor


@final
class CropCheck:
    """Deletes random edges from the whole graph, and asks the same of the neighbourhoods of some items.

    Args:
        wrapped: The model. Its settings are changed to those that pass.
        graph: The Graph that its data was flattened to.
    """

    def __init__(self, wrapped: Wrapped, graph: Graph) -> None:
        self.wrapped = wrapped
        self.graph = graph
        self.level = LEVELS[wrapped.config.level]
        self._trials: dict[bool, list[_Trial]] = {}
        self._failure: Exception | None = None

    def settle(self, least_hops: int) -> None:
        """Take the narrowest crop of at least `least_hops` steps that passes. If none does, refuse by the cause."""
        for config in self.level.crops(self.wrapped.config, self.graph.directed, least_hops):
            if self._passes(config):
                shared = config.model_copy(update={"shares_nodes": True})
                can_share = self.level.shares_nodes and not config.both_ways and self._passes(shared)
                self.wrapped.config = shared if can_share else config
                return
        raise InputError(self._refusal()) from self._failure

    def _passes(self, config: WrapConfig) -> bool:
        self.wrapped.config = config
        predictor = DeletionPredictor(self.wrapped, self.graph, self.graph)
        try:
            trials = self._trials_for(predictor)
            scale = max(scale_of(trial.outputs) for trial in trials)
            for item, around in _neighbourhoods_to_check(predictor):
                masks = torch.from_numpy(np.stack([trial.kept[around.edges.numpy()] for trial in trials]))
                expected = torch.stack([trial.outputs[item] for trial in trials])
                if not are_close(predictor.outputs(around, masks), expected, scale):
                    return False
        # Whatever the user's code raises on a crop, it means that the model cannot take one.
        except Exception as error:
            self._failure = error
            return False
        return True

    def _trials_for(self, predictor: DeletionPredictor) -> list[_Trial]:
        both_ways = predictor.config.both_ways
        if both_ways not in self._trials:
            message_graph = predictor.message_graph
            pairs = message_graph.choices(np.arange(message_graph.arcs.edge_index.shape[1]))
            draws = np.random.default_rng(0).random(len(pairs))[pairs]
            trials = []
            for share in _KEPT_SHARES:
                kept = draws < share
                trials.append(_Trial(kept, predictor.whole_outputs(message_graph.distinct_edges(np.flatnonzero(kept)))))
            self._trials[both_ways] = trials
        return self._trials[both_ways]

    def _refusal(self) -> str:
        if any(trial.outputs.isnan().any() for trials in self._trials.values() for trial in trials):
            return "The model gives NaN when edges are deleted. It may divide by a degree that is then 0."
        if self._failure is not None:
            return (
                f"The model fails on a part of the graph ({type(self._failure).__name__}: {self._failure}). "
                "It must take all that it knows of nodes and edges from its arguments. Put a table of embeddings' "
                "positions into x, and edge weights into the data, and name them as arguments."
            )
        if cause := global_cause(self.wrapped.model, self.wrapped.config):
            return cause
        return self.level.why_no_crop(self.wrapped.config.hops)


def global_cause(model: nn.Module, config: WrapConfig) -> str | None:
    """Name the layer, if there is a known one, through which one item's answer depends on all that is run with it."""
    for name, layer in model.named_modules():
        kind = type(layer).__name__
        does = LEVELS[config.level].layers_that_see_all.get(f"{kind} {getattr(layer, 'mode', '')}".strip())
        if "BatchNorm" in kind and getattr(layer, "running_mean", True) is None:
            does = "is a batch norm without running statistics, so it normalises over all nodes that it is given"
        if does:
            return f"The layer {name!r} ({kind}) {does}. An answer then cannot be worked out from a part of the data."
    return None


def _neighbourhoods_to_check(predictor: DeletionPredictor) -> Iterator[tuple[int, Subgraph]]:
    """Yield items with surroundings of all sizes. A model may read a directed edge from either end."""
    ends = predictor.graph.edge_index.numpy()
    for source, target in (ends, ends[::-1]) if predictor.graph.directed else (ends,):
        large = 0
        for item in np.random.default_rng(0).permutation(_items_by_walks(predictor, source, target)).tolist():
            around = predictor.message_graph.around(item, predictor.hops)
            large += around.num_edges > _LARGE_EDGES
            if around.num_edges <= _LARGE_EDGES or large <= _CHECKED_LARGE:
                yield item, around


def _items_by_walks(predictor: DeletionPredictor, source: Positions, target: Positions) -> Positions:
    """Return items from those in which the fewest walks end to those in which the most do."""
    message_graph = predictor.message_graph
    num_nodes = predictor.graph.num_nodes
    walks: np.ndarray = np.ones(num_nodes)
    for _ in range(predictor.hops + 1):
        walks = walks + np.bincount(target, walks[source], num_nodes)
        walks = walks / walks.max()
    walks = predictor.graph.items.sum(torch.from_numpy(walks)).numpy()
    for item, ends in message_graph.ends.items():
        walks[item] = walks[list(ends)].sum()

    # Items with equal counts are mostly alike, and a great many of one kind would crowd out the few deep ones.
    items = np.flatnonzero(message_graph.has_prediction)
    _, one_of_each = np.unique(walks[items], return_index=True)
    items = items[one_of_each]
    # The very largest are left out, since the surroundings of a hub can be most of the graph.
    places = np.unique((np.linspace(0, 0.98, _CHECKED_ITEMS) * len(items)).astype(np.int64))
    chosen: Positions = items[places]
    return chosen
