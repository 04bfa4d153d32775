"""From raw arrays to a checked Graph in canonical form."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from glassgraph.data.core.features import settled
from glassgraph.data.core.graph import Graph
from glassgraph.data.core.limits import require_within
from glassgraph.data.core.splits import TRAIN, complete_split
from glassgraph.errors import InputError, choices

_LOW_HALF = 2**32 - 1
_RARE = 0.1


def assemble(
    name: str,
    ids: Sequence[str],
    edge_index: Tensor,
    *,
    x: Tensor | None = None,
    y: Tensor | None = None,
    split: Tensor | None = None,
    classes: Sequence[str] | None = None,
    features: Sequence[str] | None = None,
    directed: bool | None = None,
    target: str = "label",
    edge_truth: Tensor | None = None,
    membership: Tensor | None = None,
    graph_ids: Sequence[str] = (),
    names: Sequence[str] = (),
    warnings: Sequence[str] = (),
    positive: str | None = None,
) -> Graph:
    """Check and normalise a graph's parts; `Graph` gives their shapes. Every repair is named in its warnings.

    Edges may come in any order, with self-loops and duplicates. With `directed` left out, the graph is
    undirected if every edge has its reverse. With `split` left out, a seeded stratified one is made.
    """
    notes = list(warnings)
    if not ids:
        raise InputError(f"{name} has no nodes.")
    require_distinct(ids, "node id")
    edge_index, edge_truth, directed = _edges(edge_index, edge_truth, len(ids), directed, notes)
    if membership is not None:
        _require_separate(membership, len(graph_ids), edge_index)
    y, classes = _labels(y, classes, len(ids) if membership is None else len(graph_ids))
    split = complete_split(split, y, notes)
    if x is None:
        x = edge_index.new_zeros((len(ids), 0))
    if x.dim() != 2 or len(x) != len(ids):
        raise InputError(f"The features must have one row for each of the {len(ids)} nodes, not {list(x.shape)}.")
    features = [f"feature {k}" for k in range(x.shape[1])] if features is None else features
    if len(features) != x.shape[1]:
        raise InputError(f"There are {len(features)} feature names for {x.shape[1]} columns.")
    require_distinct(features, "feature name")
    training = split == TRAIN
    x, missing = settled(x), None
    if not x.is_sparse_csr:
        missing = (~x.isfinite()).nonzero().T
        x = _imputed(x.float(), training if membership is None else training[membership], features, notes)
    elif not x.values().isfinite().all():
        raise InputError("Sparse features must not hold NaN or infinity.")
    if classes:
        _note_thin_classes(y, training, classes, notes)
    return Graph(
        name=name,
        ids=tuple(ids),
        x=x,
        edge_index=edge_index,
        y=y,
        split=split,
        classes=tuple(classes),
        features=tuple(features),
        directed=directed,
        target=target,
        edge_truth=edge_truth,
        membership=membership,
        graph_ids=tuple(graph_ids),
        names=tuple(names),
        warnings=tuple(notes),
        missing=missing if missing is not None and missing.numel() else None,
        positive=positive_class(y, classes, positive),
    )


def positive_class(y: Tensor, classes: Sequence[str], named: str | None) -> str | None:
    """The one that is named, or else the rarer of two if it is rare. An empty name means none."""
    if named and named not in classes:
        raise InputError(f"There is no class {named[:200]!r} to take as the positive one. {choices(named, classes)}")
    if named is not None or len(classes) != 2:
        return named or None
    counts = y[y >= 0].bincount(minlength=2)
    return classes[int(counts.argmin())] if 0 < counts.min() < _RARE * counts.sum() else None


def some(names: Sequence[str], most: int = 5) -> str:
    """The first few names, quoted, and a count of the rest."""
    rest = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(map(repr, names[:most])) + rest


def require_distinct(names: Sequence[str], kind: str) -> None:
    if len(set(names)) < len(names):
        repeated = [name for name, count in Counter(names).items() if count > 1]
        raise InputError(f"Each {kind} must be different, but these repeat: {some(repeated)}.")


def _require_separate(membership: Tensor, graphs: int, edge_index: Tensor) -> None:
    if not torch.equal(membership.unique_consecutive(), torch.arange(graphs, device="cpu")):
        raise InputError("Each graph needs at least one node, and the nodes must be listed graph by graph.")
    if crossing := int((membership[edge_index[0]] != membership[edge_index[1]]).sum()):
        raise InputError(f"{crossing:,} edges join nodes of different graphs.")


def _edges(
    edge_index: Tensor, truth: Tensor | None, nodes: int, directed: bool | None, notes: list[str]
) -> tuple[Tensor, Tensor | None, bool]:
    if edge_index.dim() != 2 or len(edge_index) != 2 or (edge_index.is_floating_point() and edge_index.numel()):
        raise InputError(f"edge_index must be integers of shape [2, edges], not {list(edge_index.shape)}.")
    if edge_index.numel() and not 0 <= int(edge_index.min()) <= int(edge_index.max()) < nodes:
        raise InputError(f"edge_index names nodes outside 0 to {nodes - 1}.")
    if truth is not None and truth.shape != edge_index.shape[1:]:
        raise InputError("The ground truth must have one value for each edge.")
    require_within("edges", edge_index.shape[1], "The graph")
    # An edge is one number, with its target in the high half. NumPy sorts these several times faster than torch.
    source, target = (edge_index if edge_index.numel() else edge_index.long()).numpy()
    listed = np.left_shift(target, 32, dtype=np.int64)
    listed |= source
    marked = None if truth is None else listed[truth.bool().numpy()]
    # In place, since fresh memory costs more than the sorting does. Self-loops sort to the front.
    looped = np.flatnonzero(source == target)
    listed[looped] = -1
    listed.sort()
    keys = _distinct(listed[len(looped) :])
    if len(looped):
        notes.append(f"Self-loops left out: {len(looped):,}. Every node sees itself exactly once.")
    if repeats := len(listed) - len(looped) - len(keys):
        notes.append(f"Duplicate edges merged: {repeats:,}.")
    if not directed:
        symmetric = _both_ways(keys)
        directed = directed is None and len(symmetric) > len(keys)
        keys = keys if directed else symmetric
    if marked is not None:
        truth = torch.from_numpy(np.isin(keys, marked if directed else _both_ways(marked)))
    ends = np.empty((2, len(keys)), dtype=np.int64)
    np.bitwise_and(keys, _LOW_HALF, out=ends[0])
    np.right_shift(keys, 32, out=ends[1])
    return torch.from_numpy(ends), truth, directed


def _distinct(keys: np.ndarray) -> np.ndarray:
    """Of sorted keys."""
    new = np.ones(len(keys), dtype=bool)
    np.not_equal(keys[1:], keys[:-1], out=new[1:])
    return keys if new.all() else keys[new]


def _both_ways(keys: np.ndarray) -> np.ndarray:
    both = np.concatenate([keys, keys])
    turned = both[len(keys) :]
    turned <<= 32
    turned |= keys >> 32
    both.sort()
    return _distinct(both)


def _labels(y: Tensor | None, classes: Sequence[str] | None, items: int) -> tuple[Tensor, Sequence[str]]:
    if y is None:
        return torch.full((items,), -1, device="cpu"), classes or ()
    if y.shape != (items,):
        raise InputError(
            f"There must be one label for each of the {items} nodes or graphs, not {list(y.shape)}. "
            "Several labels each are not supported: pick one."
        )
    if y.is_floating_point():
        return y.float().where(y.isfinite(), torch.nan), ()
    y = y.long().clamp(min=-1)
    if classes is None:
        values = y[y >= 0].unique()
        return torch.searchsorted(values, y).where(y >= 0, -1), [str(value) for value in values.tolist()]
    require_distinct(classes, "class name")
    if int(y.max()) >= len(classes):
        raise InputError(f"A label is {int(y.max())}, but there are only {len(classes)} class names.")
    return y, classes


def _imputed(x: Tensor, training: Tensor, features: Sequence[str], notes: list[str]) -> Tensor:
    missing = ~x.isfinite()
    if not missing.any():
        return x.contiguous()
    x = x.masked_fill(missing, torch.nan)
    means = (x[training] if training.any() else x).nanmean(0).nan_to_num()
    columns = [features[k] for k in missing.any(0).nonzero().squeeze(1).tolist()]
    notes.append(f"Missing values filled with the training mean: {int(missing.sum()):,}, in {some(columns)}.")
    return torch.where(missing, means, x)


def _note_thin_classes(y: Tensor, training: Tensor, classes: Sequence[str], notes: list[str]) -> None:
    if not (y >= 0).any():
        return
    counts = y[training & (y >= 0)].bincount(minlength=len(classes)).tolist()
    if absent := [name for name, count in zip(classes, counts, strict=True) if count == 0]:
        notes.append(f"Classes with no training example, which cannot be learned: {some(absent)}.")
    if single := [name for name, count in zip(classes, counts, strict=True) if count == 1]:
        notes.append(f"Classes with one training example only: {some(single)}.")
