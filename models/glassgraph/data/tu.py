"""Sets of graphs in the TU layout (Morris et al., 2020): NAME_A.txt, NAME_graph_indicator.txt and so on."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from glassgraph.data.assembly import assemble
from glassgraph.data.graph import Graph
from glassgraph.data.splits import fold_split
from glassgraph.errors import InputError


def read_tu(
    folder: Path, prefix: str, name: str, fold: int, kinds: Sequence[str] | None, classes: Sequence[str] | None
) -> Graph:
    """Each node label becomes a flag, named by `kinds` if there is a legend. Ids count from 0, as PyG's do."""

    def table(part: str, rows: int | None = None, columns: int = 1) -> Tensor:
        path = folder / f"{prefix}_{part}.txt"
        try:
            values = pd.read_csv(path, header=None, dtype=np.int64).to_numpy(copy=True)
        except (OSError, ValueError) as error:
            raise InputError(f"{path} cannot be read as whole numbers ({error}).") from None
        if values.shape != (rows or len(values), columns):
            raise InputError(f"{path} has {len(values):,} rows of {values.shape[1]}, which does not fit the others.")
        return torch.from_numpy(values).squeeze(1)

    edges, membership = table("A", columns=2).T - 1, table("graph_indicator") - 1
    values, y = table("graph_labels", int(membership.max()) + 1).unique(return_inverse=True)
    codes, kind = table("node_labels", len(membership)).unique(return_inverse=True)
    names = [kinds[code] if kinds and code < len(kinds) else f"type {code}" for code in codes.tolist()]
    marked = (folder / f"{prefix}_edge_gt.txt").exists()
    return assemble(
        name,
        [str(node) for node in range(len(membership))],
        edges,
        x=torch.nn.functional.one_hot(kind),
        y=y,
        split=fold_split(y, fold),
        classes=classes or [str(value) for value in values.tolist()],
        features=names,
        directed=False,
        edge_truth=table("edge_gt", edges.shape[1]) if marked else None,
        membership=membership,
        graph_ids=[str(graph) for graph in range(len(y))],
        names=[names[code] for code in kind.tolist()],
    )
