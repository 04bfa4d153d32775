"""The raw files of public node data sets, as arrays that have PyG's names."""

import pickle
import sys
import warnings
from contextlib import redirect_stdout
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd

from glassgraph.data.sets.public import Files, check_file

Arrays = dict[str, Any]
_PLANETOID_VALIDATION = 500


def planetoid_arrays(files: Files, folder: Path) -> Arrays:
    """Read Cora, CiteSeer or PubMed. Shipped models need them, and PyG's parser takes seconds to import."""
    paths = {name.split(".", 2)[2]: folder / name for name in files.names}
    # They are pickles, and could run code.
    for path in paths.values():
        check_file(path, files.folder)
    test = np.loadtxt(paths.pop("test.index"), dtype=np.int64)
    # They name SciPy's classes by a path that is deprecated.
    with warnings.catch_warnings(action="ignore"):
        parts = {part: pickle.loads(path.read_bytes(), encoding="latin1") for part, path in paths.items()}

    # A few nodes of CiteSeer are in no file, and stay zero.
    size = len(parts["graph"])
    described = np.append(np.arange(len(parts["ally"])), test)
    x = np.zeros((size, parts["tx"].shape[1]), dtype=np.float32)
    x[described] = np.vstack([parts["allx"].toarray(), parts["tx"].toarray()])
    y = np.zeros(size, dtype=np.int64)
    y[described] = np.vstack([parts["ally"], parts["ty"]]).argmax(1)
    edges = [(node, other) for node, others in parts["graph"].items() for other in set(others) - {node}]
    train, val = np.split(np.arange(len(parts["y"]) + _PLANETOID_VALIDATION), [len(parts["y"])])
    return {"x": x, "y": y, "edge_index": np.array(edges).T, "train_idx": train, "val_idx": val, "test_idx": test}


def ogb_arrays(files: Files, folder: Path) -> Arrays:
    """Read a set of the Open Graph Benchmark (Hu et al., 2020)."""

    def table(name: str, dtype: type) -> np.ndarray:
        return pd.read_csv(folder / name, header=None, dtype=dtype).to_numpy(copy=True)

    edges, features, labels, *parts = files.names
    return {
        "edge_index": table(edges, np.int64).T,
        "x": table(features, np.float32),
        "y": np.nan_to_num(table(labels, np.float32), nan=-1).astype(np.int64),
        **{f"{Path(part).name.split('.')[0]}_idx": table(part, np.int64)[:, 0] for part in parts},
    }


def pyg_arrays(reader: str, arguments: list[str], files: Files, folder: Path) -> Arrays:
    """Read a set by the class `reader` of `torch_geometric.datasets`, which takes `arguments` after its root."""
    # Imported here because it takes seconds.
    from torch_geometric import datasets

    with TemporaryDirectory() as processed, redirect_stdout(sys.stderr):

        class Quiet(getattr(datasets, reader)):  # type: ignore[misc]
            raw_dir = str(folder)
            processed_dir = processed

            def _process(self) -> None:
                self.log = False
                super()._process()

        return dict(Quiet(str(folder), *arguments)[0].to_dict())
