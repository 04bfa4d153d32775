"""Node data sets of the Open Graph Benchmark (Hu et al., 2020), from their raw files."""

from dataclasses import dataclass
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch

from glassgraph.data.core.assembly import assemble
from glassgraph.data.core.graph import Graph
from glassgraph.data.core.splits import NONE, TEST, TRAIN, VAL
from glassgraph.data.sets.public import Files
from glassgraph.errors import DataMissingError, InputError

_PARTS = {"train": TRAIN, "valid": VAL, "test": TEST}


class _OgbFiles(Files):
    def fetch(self, raw: Path, root: Path) -> None:
        """Only the download needs the `ogb` package. Its own reader would ask questions and write pickles."""
        if not find_spec("ogb"):
            raise DataMissingError("downloading it needs the extra: pip install '.[ogb]'")
        about: Any = pd.read_csv(Path(import_module("ogb").__path__[0]) / "nodeproppred/master.csv", index_col=0)[
            self.argument
        ]
        tools = import_module("ogb.utils.url")
        tools.extract_zip(
            tools.download_url(about["url"].replace("http://", "https://"), str(root), log=False), str(root), log=False
        )
        (root / about["download_name"]).replace(raw)


@dataclass(frozen=True)
class OgbSet:
    """Edges are read as undirected, as is usual for both sets."""

    name: str
    split: str
    folds: int = 1

    @property
    def files(self) -> Files:
        raw = (f"raw/{part}.csv.gz" for part in ("edge", "node-feat", "node-label"))
        names = *raw, *(f"split/{self.split}/{part}.csv.gz" for part in _PARTS)
        return _OgbFiles("ogb", self.name, self.name.replace("-", "_"), names, "ogb.stanford.edu")

    def read(self, name: str, folder: Path, fold: int) -> Graph:
        def table(file: str, dtype: type) -> torch.Tensor:
            return torch.from_numpy(pd.read_csv(folder / file, header=None, dtype=dtype).to_numpy(copy=True))

        edges, features, labels, *parts = self.files.names
        try:
            y = table(labels, np.float32)[:, 0].nan_to_num(-1).long()
            split = torch.full_like(y, NONE)
            for file, code in zip(parts, _PARTS.values(), strict=True):
                split[table(file, np.int64)[:, 0]] = code
            ids = [str(node) for node in range(len(y))]
            return assemble(
                name, ids, table(edges, np.int64).T, x=table(features, np.float32), y=y, split=split, directed=False
            )
        except (OSError, EOFError, ValueError, IndexError, InputError) as error:
            raise DataMissingError(
                f"The files in {folder} cannot be read ({error}). Get fresh ones from {self.files.origin}."
            ) from None
