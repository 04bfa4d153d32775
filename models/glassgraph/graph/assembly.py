"""From raw arrays to a checked Graph in canonical form."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from glassgraph.errors import InputError, choices
from glassgraph.graph.arrays import Matrix, as_array, is_sparse
from glassgraph.graph.canonical import canonical_edges
from glassgraph.graph.features import settled
from glassgraph.graph.graph import Graph
from glassgraph.graph.items import Nodes, items_of
from glassgraph.graph.names import require_distinct, some
from glassgraph.graph.splits import TRAIN, complete_split

if TYPE_CHECKING:
    from torch import Tensor

_RARE_SHARE = 0.1


def assemble(
    name: str,
    ids: Sequence[str],
    edge_index: Tensor | np.ndarray,
    *,
    x: Tensor | Matrix | None = None,
    y: Tensor | np.ndarray | None = None,
    split: Tensor | np.ndarray | None = None,
    classes: Sequence[str] | None = None,
    features: Sequence[str] | None = None,
    directed: bool | None = None,
    target: str = "label",
    edge_truth: Tensor | np.ndarray | None = None,
    membership: Tensor | np.ndarray | None = None,
    graph_ids: Sequence[str] = (),
    names: Sequence[str] = (),
    warnings: Sequence[str] = (),
    positive: str | None = None,
    ids_are_distinct: bool = False,
) -> Graph:
    """Check a graph's parts and bring them into canonical form. Every repair is named in the graph's warnings.

    The arguments are the fields of `Graph`, which gives their shapes, with these freedoms.

    Args:
        edge_index: May be in any order, and may hold self-loops and duplicates.
        x: May hold NaN, which is filled with the training mean. It may be sparse in any layout.
        y: Integers are classes and floats a numeric target. Without `classes`, the integers are their own names.
        split: If it is left out, a seeded stratified one is made.
        directed: If it is left out, the graph is undirected if every edge has its reverse.
        positive: If it is left out, it is the rarer of two classes if that is rare. An empty name means none.
        ids_are_distinct: Whether the caller has made sure of that, which spares a slow check.

    Example:
        >>> edges = np.array([[0, 1], [1, 2]])
        >>> assemble("path", ["a", "b", "c"], edges, directed=False).num_edges
        4
    """
    notes = list(warnings)
    if not ids:
        raise InputError(f"{name} has no nodes.")
    if not ids_are_distinct:
        require_distinct(ids, "node id")
    edges = canonical_edges(as_array(edge_index), as_array(edge_truth), len(ids), directed, notes)

    items = items_of(Nodes(tuple(ids)), tuple(graph_ids), as_array(membership))
    item_of_node = np.arange(len(ids)) if membership is None else as_array(membership)
    if not np.array_equal(item_of_node[np.diff(item_of_node, prepend=-1) != 0], np.arange(len(items))):
        raise InputError("Each graph needs at least one node, and the nodes must be listed graph by graph.")
    items.check_edges(edges.edge_index)
    y, classes = _checked_labels(as_array(y), classes, len(items))
    split = complete_split(as_array(split), y, notes)
    training_items = split == TRAIN

    x = np.zeros((len(ids), 0)) if x is None else as_array(x)
    features = _checked_feature_names(x, features, len(ids))
    x, missing = _without_gaps(settled(x), training_items[item_of_node], features, notes)
    if classes:
        _note_thin_classes(y, training_items, classes, notes)

    return Graph(
        name=name,
        ids=items.nodes.ids,
        x=x,
        edge_index=edges.edge_index,
        y=y,
        split=split,
        classes=tuple(classes),
        features=tuple(features),
        directed=edges.directed,
        target=target,
        edge_truth=edges.edge_truth,
        membership=membership,
        graph_ids=tuple(graph_ids),
        names=tuple(names),
        warnings=tuple(notes),
        missing=missing,
        positive=positive_class(y, classes, positive),
    )


def positive_class(y: np.ndarray, classes: Sequence[str], named: str | None) -> str | None:
    """Return the class to find: the `named` one, or else the rarer of two if it is rare. An empty name means none."""
    if named and named not in classes:
        raise InputError(f"There is no class {named[:200]!r} to take as the positive one. {choices(named, classes)}")
    if named is not None or len(classes) != 2:
        return named or None
    counts = np.bincount(y[y >= 0], minlength=2)
    if 0 < counts.min() < _RARE_SHARE * counts.sum():
        return classes[int(counts.argmin())]
    return None


def _checked_labels(
    y: np.ndarray | None, classes: Sequence[str] | None, num_items: int
) -> tuple[np.ndarray, Sequence[str]]:
    """Return `y` and `classes` as a Graph holds them."""
    if y is None:
        return np.full(num_items, -1), classes or ()
    if y.shape != (num_items,):
        advice = "Give -1 for one without a label. A batch of graphs is read from a folder in TU layout."
        if y.ndim > 1:
            advice = "Several labels each are not supported: pick one."
        raise InputError(
            f"There must be one label for each of the {num_items} nodes or graphs, not {list(y.shape)}. {advice}"
        )
    if y.dtype.kind == "f":
        return np.where(np.isfinite(y), _as_float32(y), np.nan), ()

    y = y.astype(np.int64).clip(min=-1)
    if classes is None:
        values = np.unique(y[y >= 0])
        positions = np.where(y >= 0, np.searchsorted(values, y), -1)
        return positions, [str(value) for value in values.tolist()]
    require_distinct(classes, "class name")
    if int(y.max()) >= len(classes):
        raise InputError(f"A label is {int(y.max())}, but there are only {len(classes)} class names.")
    return y, classes


def _checked_feature_names(x: Matrix, features: Sequence[str] | None, num_nodes: int) -> Sequence[str]:
    if x.ndim != 2 or x.shape[0] != num_nodes:
        raise InputError(f"The features must have one row for each of the {num_nodes} nodes, not {list(x.shape)}.")
    if features is None:
        return [f"feature {position}" for position in range(x.shape[1])]
    if len(features) != x.shape[1]:
        raise InputError(f"There are {len(features)} feature names for {x.shape[1]} columns.")
    require_distinct(features, "feature name")
    return features


def _without_gaps(
    x: Matrix,
    training: np.ndarray,
    features: Sequence[str],
    notes: list[str],
) -> tuple[Matrix, np.ndarray | None]:
    """Fill missing cells with the mean of the `training` [N] rows. Return the features, and those cells [2, M]."""
    if is_sparse(x):
        if not np.isfinite(x.data).all():
            raise InputError("Sparse features must not hold NaN or infinity.")
        return x, None
    x = _as_float32(x)
    is_missing = ~np.isfinite(x)
    if not is_missing.any():
        return x, None

    is_counted = ~is_missing & (training[:, None] if training.any() else True)
    means = x.sum(0, np.float64, where=is_counted) / is_counted.sum(0).clip(min=1)
    columns = [features[position] for position in np.flatnonzero(is_missing.any(0)).tolist()]
    notes.append(f"Missing values filled with the training mean: {int(is_missing.sum()):,}, in {some(columns)}.")
    return np.where(is_missing, means.astype(np.float32), x), np.stack(is_missing.nonzero())


def _as_float32(values: np.ndarray) -> np.ndarray:
    """What float32 cannot hold becomes infinite."""
    with np.errstate(over="ignore"):
        return np.ascontiguousarray(values, dtype=np.float32)


def _note_thin_classes(y: np.ndarray, training: np.ndarray, classes: Sequence[str], notes: list[str]) -> None:
    labelled = y >= 0
    if not labelled.any():
        return
    counts = np.bincount(y[training & labelled], minlength=len(classes)).tolist()
    absent = [name for name, count in zip(classes, counts, strict=True) if count == 0]
    single = [name for name, count in zip(classes, counts, strict=True) if count == 1]
    if absent:
        notes.append(f"Classes with no training example, which cannot be learned: {some(absent)}.")
    if single:
        notes.append(f"Classes with one training example only: {some(single)}.")
