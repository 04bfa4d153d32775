"""Sets of graphs in the TU layout (Morris et al., 2020): NAME_A.txt, NAME_graph_indicator.txt and so on."""

import io
import re
from collections.abc import Sequence

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from glassgraph.data.core.assembly import assemble, some
from glassgraph.data.core.graph import Graph
from glassgraph.data.core.limits import require_within
from glassgraph.data.core.splits import fold_split
from glassgraph.data.formats.blobs import Blob
from glassgraph.errors import InputError

_MARK = "_graph_indicator.txt"


def is_tu(blobs: Sequence[Blob]) -> bool:
    return any(blob.name.endswith(_MARK) for blob in blobs)


def read_tu(
    blobs: Sequence[Blob], fold: int | None = None, kinds: Sequence[str] = (), classes: Sequence[str] | None = None
) -> Graph:
    """Each node label becomes a flag, named by `kinds` or by a README's legend. Ids count from 0, as PyG's do."""
    prefixes = [blob.name.removesuffix(_MARK) for blob in blobs if blob.name.endswith(_MARK)]
    if len(prefixes) > 1:
        raise InputError(f"There are several sets of graphs here: {some(prefixes)}. Give the folder of one.")
    prefix = prefixes[0]
    parts = {blob.name.removeprefix(f"{prefix}_").removesuffix(".txt"): blob for blob in blobs if not blob.is_readme}

    def table(part: str, rows: int | None, columns: int | None = 1, dtype: type = np.int64) -> Tensor:
        if part not in parts:
            raise InputError(f"The TU layout needs the file {prefix}_{part}.txt, which is missing.")
        blob = parts.pop(part)
        try:
            values = pd.read_csv(io.BytesIO(blob.utf8()), header=None, dtype=dtype).to_numpy(copy=True)
        except (ValueError, OverflowError) as error:
            raise InputError(
                f"{blob.name} cannot be read as {'whole ' * (dtype is np.int64)}numbers ({error})."
            ) from None
        if values.shape != (rows or len(values), columns or values.shape[1]):
            raise InputError(
                f"{blob.name} has {len(values):,} rows of {values.shape[1]}, which does not fit the others."
            )
        return torch.from_numpy(values[:, 0] if columns == 1 else values)

    graphs, membership = table("graph_indicator", None).unique(return_inverse=True)
    edges, nodes = table("A", None, 2).T, len(membership)
    require_within("nodes", nodes, prefix)
    # The layout counts nodes from 1, but home-made sets often start at 0.
    edges = edges - int(edges.min() > 0)
    values, y = table("graph_labels", len(graphs)).unique(return_inverse=True)
    columns, features, names = [edges.new_zeros(nodes, 0)], [], []
    if "node_labels" in parts:
        codes, kind = table("node_labels", nodes).unique(return_inverse=True)
        require_within("encoded features", len(codes), prefix)
        require_within("cells of features", len(codes) * nodes, prefix)
        legend = dict(enumerate(kinds)) or _legend(blobs)
        features = [legend.get(code, f"type {code}") for code in codes.tolist()]
        columns, names = [torch.nn.functional.one_hot(kind)], [features[code] for code in kind.tolist()]
    if "node_attributes" in parts:
        columns.append(table("node_attributes", nodes, None, np.float32))
        features += [f"attribute {k}" for k in range(columns[-1].shape[1])]
    truth = table("edge_gt", edges.shape[1]) if "edge_gt" in parts else None
    return assemble(
        prefix,
        [str(node) for node in range(nodes)],
        edges,
        x=torch.cat([column.float() for column in columns], dim=1),
        y=y,
        split=None if fold is None else fold_split(y, fold),
        classes=classes or [str(value) for value in values.tolist()],
        features=features,
        directed=False,
        edge_truth=truth,
        membership=membership,
        graph_ids=[str(graph) for graph in range(len(y))],
        names=names,
        warnings=[f"These files are not used: {some([blob.name for blob in parts.values()])}."] if parts else [],
    )


def _legend(blobs: Sequence[Blob]) -> dict[int, str]:
    """The first numbered list after "Node labels" in a README, if its names are all different."""
    text = "\n".join(blob.content.decode(errors="ignore") for blob in blobs if blob.is_readme)
    found = re.search(r"Node labels(?::|.*map:)\s*(?:Component 0:)?\s*((?:\d+[ \t]+\S+\s*\n\s*)+)", text + "\n")
    legend = {int(code): name for code, name in re.findall(r"(\d+)[ \t]+(\S+)", found[1])} if found else {}
    return legend if len(set(legend.values())) == len(legend) else {}
