"""The raw files of public data sets: where they lie, where they come from, and their hashes in `pinned.json`.

Most sets are pinned file by file. Those that circulate in several packings are pinned by the `tensor_hash` of the
graph that they hold.
"""

import hashlib
import json
import os
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import final
from zipfile import BadZipFile, ZipFile

from glassgraph.errors import DataMissingError
from glassgraph.graph.graph import Graph
from glassgraph.runtime.atomic import scratch
from glassgraph.runtime.cache import cache_folder

_PLANETOID = "https://github.com/kimiyoung/planetoid/raw/master/data"
_GEOM_GCN = "https://raw.githubusercontent.com/graphdml-uiuc-jlu/geom-gcn/master"
_OGB = "https://snap.stanford.edu/ogb/data/nodeproppred"
_GEOM_GCN_FOLDS = 10


@final
@dataclass(frozen=True)
class Files:
    """A data set's raw files.

    Attributes:
        folder: Where they lie below a data folder.
        names: Their paths in that folder.
        origin: Where a person can fetch them.
        urls: The address of each file, or of one zip file with a folder of the same name that holds them all.
    """

    folder: str
    names: tuple[str, ...]
    origin: str
    urls: tuple[str, ...]

    def find(self) -> Path | None:
        """Return the folder that holds all the files: under GLASSGRAPH_DATA, or else in the cache."""
        for root in _data_folders():
            if all((root / self.folder / name).is_file() for name in self.names):
                return root / self.folder
        return None

    def remedy(self) -> str:
        """Return a sentence on how to supply the files by hand."""
        places = " or ".join(str(root / self.folder) for root in _data_folders())
        sentence = f"Put the files {', '.join(self.names)} (from {self.origin}) in {places}"
        if not os.environ.get("GLASSGRAPH_DATA"):
            sentence += f", or set GLASSGRAPH_DATA to a folder that has them under {self.folder}"
        return f"{sentence}."

    def download(self, name: str, read: Callable[[Path], Graph]) -> Path:
        """Fetch the files into the cache, which they enter only once they are checked, and return their folder.

        After a failure of the network, the next download goes on from the files that have arrived.

        Args:
            name: The data set's name.
            read: Makes the graph of a folder that holds the files.
        """
        folder = cache_folder() / self.folder
        try:
            folder.mkdir(parents=True, exist_ok=True)
            with scratch(folder.parent) as staging:
                fetched = self._fetch(staging, kept=folder.with_name(f".{folder.name}-unchecked"))
                if name in pinned()["graphs"]:
                    check_graph(read(fetched))
                for file in self.names:
                    (folder / file).parent.mkdir(parents=True, exist_ok=True)
                    (fetched / file).replace(folder / file)
        except (OSError, BadZipFile, DataMissingError) as error:
            raise DataMissingError(
                f"The {name} data is not on this machine and could not be downloaded ({error}). {self.remedy()}"
            ) from error
        return folder

    def _fetch(self, staging: Path, kept: Path) -> Path:
        """Return the folder in `staging` that holds the files afterwards. Until all have come, they are `kept`."""
        # Imported here, since a set that is on this machine needs no HTTP client.
        from glassgraph.data.sets import downloads

        kept.mkdir(exist_ok=True)
        names = {url: url.rpartition("/")[2] for url in self.urls}
        for url, name in names.items():
            if not (kept / name).exists():
                downloads.fetch(url, kept / name)
        staging = kept.rename(staging / "fetched")
        for name in names.values():
            check_file(staging / name, self.folder)
        if not name.endswith(".zip"):
            return staging
        with ZipFile(staging / name) as archive:
            archive.extractall(staging)
        return staging / name.removesuffix(".zip")


def planetoid(name: str) -> Files:
    """Return the files of Cora, CiteSeer or PubMed."""
    parts = ("x", "tx", "allx", "y", "ty", "ally", "graph", "test.index")
    names = tuple(f"ind.{name.lower()}.{part}" for part in parts)
    urls = tuple(f"{_PLANETOID}/{file}" for file in names)
    return Files(f"Planetoid/{name}/raw", names, "github.com/kimiyoung/planetoid", urls)


def geom_gcn(folder: str, name: str) -> Files:
    """Return the files of the set that Geom-GCN's authors call `name`, and that PyG keeps in `folder`."""
    graph = ("out1_node_feature_label.txt", "out1_graph_edges.txt")
    splits = tuple(f"{name}_split_0.6_0.2_{fold}.npz" for fold in range(_GEOM_GCN_FOLDS))
    urls = [f"{_GEOM_GCN}/new_data/{name}/{file}" for file in graph]
    urls += [f"{_GEOM_GCN}/splits/{file}" for file in splits]
    return Files(folder, graph + splits, "github.com/graphdml-uiuc-jlu/geom-gcn", tuple(urls))


def ogb(name: str, split: str) -> Files:
    """Return the files of OGB's node data set `name`, with its published `split`."""
    names = [f"raw/{part}.csv.gz" for part in ("edge", "node-feat", "node-label")]
    names += [f"split/{split}/{part}.csv.gz" for part in ("train", "valid", "test")]
    return Files(f"ogbn_{name}", tuple(names), "ogb.stanford.edu", (f"{_OGB}/{name}.zip",))


@cache
def pinned() -> dict[str, dict[str, str]]:
    """Return the SHA-256 hashes: under "files" by a file's path in a data folder, and under "graphs" by name."""
    hashes: dict[str, dict[str, str]] = json.loads((files("glassgraph.data.sets") / "pinned.json").read_bytes())
    return hashes


def check_file(path: Path, folder: str) -> None:
    """Refuse the file at `path` if another hash is pinned for its name in this `folder` of a data folder."""
    wanted = pinned()["files"].get(f"{folder}/{path.name}")
    if wanted is None:
        return
    with path.open("rb") as file:
        found = hashlib.file_digest(file, "sha256").hexdigest()
    if found != wanted:
        raise DataMissingError(f"{path.name} is not the published file, since its SHA-256 differs, and was not opened")


def check_graph(graph: Graph) -> None:
    """Refuse a catalogue set's first fold if another hash is pinned for its name."""
    wanted = pinned()["graphs"].get(graph.name)
    if wanted is not None and graph.tensor_hash != wanted:
        raise DataMissingError("the files do not hold the published graph, since its SHA-256 differs")


def _data_folders() -> list[Path]:
    given = os.environ.get("GLASSGRAPH_DATA")
    if not given:
        return [cache_folder()]
    return [Path(given).expanduser().absolute(), cache_folder()]
