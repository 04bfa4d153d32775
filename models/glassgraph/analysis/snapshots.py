"""A later snapshot of the graph that a model was trained on."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import torch

from glassgraph.errors import InputError
from glassgraph.graph import Graph
from glassgraph.graph.edge_columns import without_edge_columns
from glassgraph.schema import SPLITS

_SHARED_WITH_TRAINING = ("features", "classes", "directed", "task")


def read_snapshot(training: Graph, source: Any, *more: Any) -> Graph:
    """Read files or DataFrames as `training` was read, or check that a Graph fits it."""
    from glassgraph.data.loading import load_like

    graph = load_like(training, source, *more)
    if graph.edge_columns and not training.edge_columns:
        graph = without_edge_columns(graph)
    for part in _SHARED_WITH_TRAINING:
        if getattr(graph, part) != getattr(training, part):
            raise InputError(
                f"{graph.name} differs in {part!r} from the graph that the model was trained on. "
                "Give its files or DataFrames, so that they are read as that graph's were."
            )
    brings_its_split = graph is source or graph.reading is None
    return graph if brings_its_split else _with_training_split(graph, training)


def training_positions(graph: Graph, training: Graph) -> np.ndarray:
    """Return [I]: where each item stands in `training`, or -1 if it is new.

    A molecule is known by its SMILES, and an edge by its ends too, since its id may be no more than its row.
    """
    if graph.smiles and training.smiles:
        positions = {smiles: position for position, smiles in enumerate(training.smiles)}
        return np.array([positions.get(smiles, -1) for smiles in graph.smiles], dtype=np.int64)
    found = pd.Index(training.item_ids).get_indexer(pd.Index(graph.item_ids))
    if graph.unit == "edge":
        found[np.array(training.names, dtype=object)[found] != np.array(graph.names, dtype=object)] = -1
    return found


def _with_training_split(graph: Graph, training: Graph) -> Graph:
    """Keep each item in its part. Only a label that training never had is new, and it belongs to the test part."""
    positions = torch.from_numpy(training_positions(graph, training))
    is_known = positions >= 0
    split = training.split[positions].where(is_known, SPLITS.index("none"))
    had_label = is_known & training.labelled[positions]
    split[graph.labelled & ~had_label] = SPLITS.index("test")
    return replace(graph, split=split)
