"""What about a graph calls for other default settings, whatever the method."""

import torch

from glassgraph.graph import Graph
from glassgraph.graph.columns import absent_at_zero
from glassgraph.ops.robust_scaling import heavy_tails

_MANY_FLAGS = 100
_LOPSIDED = 9


def is_bag_of_words(graph: Graph) -> bool:
    """Return whether many columns are flags or rare counts. A category's flags are one column, and do not count."""
    if graph.x.is_sparse_csr:
        return True
    encoders = graph.reading.encoders if graph.reading else []
    categories = sum(len(encoder.features) for encoder in encoders if encoder.kind == "category")
    return int(absent_at_zero(graph.x).sum()) - categories >= _MANY_FLAGS


def needs_robust_scaling(graph: Graph) -> bool:
    """Tables get newer rows, which may lie anywhere. Other graphs need it only for a heavy tail."""
    if is_bag_of_words(graph):
        return False
    return graph.reading is not None or bool(heavy_tails(graph.x)[1].any())


def is_lopsided(graph: Graph) -> bool:
    """Return whether there is a positive class that is far rarer than the rest. Test labels are not read."""
    if graph.positive is None:
        return False
    known = graph.y[torch.cat([graph.rows("train"), graph.rows("val")])]
    positives = int((known == graph.class_position(graph.positive)).sum())
    return 0 < _LOPSIDED * positives <= len(known) - positives
