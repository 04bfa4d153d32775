"""Node data sets of the Open Graph Benchmark (Hu et al., 2020), from their raw files."""

from dataclasses import dataclass
from pathlib import Path
from typing import final

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from glassgraph.data.sets.public import Files
from glassgraph.errors import DataMissingError, InputError
from glassgraph.graph.assembly import assemble
from glassgraph.graph.graph import Graph
from glassgraph.graph.splits import NONE, TEST, TRAIN, VAL

_ARCHIVES = "https://snap.stanford.edu/ogb/data/nodeproppred"
_PARTS = {"train": TRAIN, "valid": VAL, "test": TEST}


@final
@dataclass(frozen=True)
class OgbSet:
    """One of the sets. Its edges are read as undirected, as is usual.

    Attributes:
        name: OGB's name, such as "ogbn-arxiv".
        split: The name of its published split.
        folds: How many splits there are.
    """

    name: str
    split: str
    folds: int = 1

    @property
    def files(self) -> Files:
        names = [f"raw/{part}.csv.gz" for part in ("edge", "node-feat", "node-label")]
        names += [f"split/{self.split}/{part}.csv.gz" for part in _PARTS]
        url = f"{_ARCHIVES}/{self.name.removeprefix('ogbn-')}.zip"
        return Files(self.name.replace("-", "_"), tuple(names), "ogb.stanford.edu", (url,))

    def read(self, name: str, folder: Path, fold: int) -> Graph:
        """Return the graph of the files in `folder`, under this `name`."""

        def table(file: str, dtype: type) -> Tensor:
            return torch.from_numpy(pd.read_csv(folder / file, header=None, dtype=dtype).to_numpy(copy=True))

        edges, features, labels, *parts = self.files.names
        try:
            y = table(labels, np.float32)[:, 0].nan_to_num(-1).long()
            split = torch.full_like(y, NONE)
            for file, code in zip(parts, _PARTS.values(), strict=True):
                split[table(file, np.int64)[:, 0]] = code
            return assemble(
                name,
                [str(node) for node in range(len(y))],
                table(edges, np.int64).T,
                x=table(features, np.float32),
                y=y,
                split=split,
                directed=False,
            )
        except (OSError, EOFError, ValueError, IndexError, InputError) as error:
            raise DataMissingError(
                f"The files in {folder} cannot be read ({error}). Get fresh ones from {self.files.origin}."
            ) from None
