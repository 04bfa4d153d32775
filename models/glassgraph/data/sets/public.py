"""The raw files of public data sets: where they lie, where they come from, and PyG's parsers for them."""

import os
import sys
from collections.abc import Callable
from contextlib import redirect_stdout
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, final
from zipfile import BadZipFile, ZipFile

import httpx

from glassgraph.data.sets import downloads
from glassgraph.errors import DataMissingError
from glassgraph.graph.graph import Graph
from glassgraph.runtime.atomic import scratch
from glassgraph.runtime.cache import cache_folder

_PLANETOID = "https://github.com/kimiyoung/planetoid/raw/master/data"
_GEOM_GCN = "https://raw.githubusercontent.com/graphdml-uiuc-jlu/geom-gcn/master"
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
                if name in downloads.pinned()["graphs"]:
                    downloads.check_graph(read(fetched))
                for file in self.names:
                    (folder / file).parent.mkdir(parents=True, exist_ok=True)
                    (fetched / file).replace(folder / file)
        except (httpx.HTTPError, OSError, BadZipFile, DataMissingError) as error:
            raise DataMissingError(
                f"The {name} data is not on this machine and could not be downloaded ({error}). {self.remedy()}"
            ) from error
        return folder

    def parse(self, folder: Path, reader: str, *arguments: str) -> Any:
        """Return the PyG data set in a folder of raw files, which is not written to.

        Args:
            folder: Holds the files.
            reader: The name of a class in `torch_geometric.datasets`.
            arguments: What that class takes after its root.
        """
        # Imported here because it takes seconds, and a model that carries its graph never needs it.
        from torch_geometric import datasets

        try:
            # A Planetoid file is a pickle, and could run code.
            for name in self.names:
                if name.startswith("ind."):
                    downloads.check_file(folder / name, self.folder)
            with TemporaryDirectory() as processed, redirect_stdout(sys.stderr):

                class Quiet(getattr(datasets, reader)):  # type: ignore[misc]
                    raw_dir = str(folder)
                    processed_dir = processed

                    def _process(self) -> None:
                        self.log = False
                        super()._process()

                return Quiet(str(folder), *arguments)
        # A damaged file can fail anywhere in PyG's parsers.
        except Exception as error:
            raise DataMissingError(
                f"The files in {folder} cannot be read ({type(error).__name__}: {error}). "
                f"Replace them with fresh ones from {self.origin}."
            ) from error

    def _fetch(self, staging: Path, kept: Path) -> Path:
        """Return the folder in `staging` that holds the files afterwards. Until all have come, they are `kept`."""
        kept.mkdir(exist_ok=True)
        names = {url: url.rpartition("/")[2] for url in self.urls}
        for url, name in names.items():
            if not (kept / name).exists():
                downloads.fetch(url, kept / name)
        staging = kept.rename(staging / "fetched")
        for name in names.values():
            downloads.check_file(staging / name, self.folder)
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


def _data_folders() -> list[Path]:
    given = os.environ.get("GLASSGRAPH_DATA")
    if not given:
        return [cache_folder()]
    return [Path(given).expanduser().absolute(), cache_folder()]
