"""Sets of graphs in the TU layout (Morris et al., 2020): NAME_A.txt, NAME_graph_indicator.txt and so on."""

import io
import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from glassgraph.data.formats.blobs import Blob
from glassgraph.errors import InputError
from glassgraph.graph.assembly import assemble
from glassgraph.graph.graph import Graph
from glassgraph.graph.limits import require_within
from glassgraph.graph.names import some
from glassgraph.graph.splits import fold_split

_MARK = "_graph_indicator.txt"


def is_tu(blobs: Sequence[Blob]) -> bool:
    return any(blob.name.endswith(_MARK) for blob in blobs)


def read_tu(
    blobs: Sequence[Blob], fold: int | None = None, kinds: Sequence[str] = (), classes: Sequence[str] | None = None
) -> Graph:
    """Read a set of graphs. Each node label becomes a flag, and ids count from 0, as PyG's do.

    Args:
        blobs: The set's files.
        fold: Which of ten folds is the test part. With None, the split is the usual one.
        kinds: The names of the node labels. Without them, a README's legend names them.
        classes: The names of the graphs' classes.
    """
    prefixes = [blob.name.removesuffix(_MARK) for blob in blobs if blob.name.endswith(_MARK)]
    if len(prefixes) > 1:
        raise InputError(f"There are several sets of graphs here: {some(prefixes)}. Give the folder of one.")
    prefix = prefixes[0]
    unread = {blob.name: blob for blob in blobs if not blob.is_document}

    def numbers(part: str, rows: int | None, columns: int | None = 1, dtype: type = np.int64) -> np.ndarray:
        name = f"{prefix}_{part}.txt"
        if name not in unread:
            raise InputError(f"The TU layout needs the file {name}, which is missing.")
        try:
            values = pd.read_csv(io.BytesIO(unread.pop(name).content), header=None, dtype=dtype).to_numpy(copy=True)
        except (ValueError, OverflowError) as error:
            raise InputError(f"{name} cannot be read as numbers ({error}).") from None
        if values.shape != (rows or len(values), columns or values.shape[1]):
            raise InputError(f"{name} has {len(values):,} rows of {values.shape[1]}, which does not fit the others.")
        return values[:, 0] if columns == 1 else values

    graphs, membership = np.unique_inverse(numbers("graph_indicator", None))
    num_nodes = len(membership)
    require_within("nodes", num_nodes, prefix)
    edges = numbers("A", None, 2).T
    # The layout counts nodes from 1, but home-made sets often start at 0.
    edges = edges - int(edges.min() > 0)
    labels, y = np.unique_inverse(numbers("graph_labels", len(graphs)))

    blocks = [np.zeros((num_nodes, 0), np.float32)]
    features = []
    names = []
    if f"{prefix}_node_labels.txt" in unread:
        codes, kind = np.unique_inverse(numbers("node_labels", num_nodes))
        require_within("encoded features", len(codes), prefix)
        require_within("cells of features", len(codes) * num_nodes, prefix)
        legend = dict(enumerate(kinds)) or _legend(blobs)
        features = [legend.get(code, f"type {code}") for code in codes.tolist()]
        names = [features[position] for position in kind.tolist()]
        blocks.append(kind[:, None] == np.arange(len(codes)))
    if f"{prefix}_node_attributes.txt" in unread:
        blocks.append(numbers("node_attributes", num_nodes, None, np.float32))
        features += [f"attribute {position}" for position in range(blocks[-1].shape[1])]
    truth = numbers("edge_gt", edges.shape[1]) if f"{prefix}_edge_gt.txt" in unread else None
    return assemble(
        prefix,
        [str(node) for node in range(num_nodes)],
        edges,
        x=np.hstack(blocks),
        y=y,
        split=None if fold is None else fold_split(y, fold),
        classes=classes or [str(label) for label in labels.tolist()],
        features=features,
        directed=False,
        edge_truth=truth,
        membership=membership,
        graph_ids=[str(graph) for graph in range(len(y))],
        names=names,
        warnings=[f"These files are not used: {some(list(unread))}."] if unread else [],
    )


def _legend(blobs: Sequence[Blob]) -> dict[int, str]:
    """Return the first numbered list after "Node labels" in a README, if its names are all different."""
    text = "\n".join(blob.content.decode(errors="ignore") for blob in blobs if "readme" in blob.name.lower())
    found = re.search(r"Node labels(?::|.*map:)\s*(?:Component 0:)?\s*((?:\d+[ \t]+\S+\s*\n\s*)+)", text + "\n")
    if not found:
        return {}
    legend = {int(code): name for code, name in re.findall(r"(\d+)[ \t]+(\S+)", found[1])}
    return legend if len(set(legend.values())) == len(legend) else {}
