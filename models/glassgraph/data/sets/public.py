"""Public data sets: finding, downloading and parsing their files through PyG."""

import hashlib
import json
import os
import sys
from contextlib import redirect_stdout
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from platformdirs import user_cache_path

from glassgraph.errors import DataMissingError


def cache_folder() -> Path:
    return Path(os.environ.get("GLASSGRAPH_CACHE") or user_cache_path("glassgraph")).expanduser()


@dataclass(frozen=True)
class Files:
    """A data set's raw files.

    Attributes:
        reader: the class in `torch_geometric.datasets`, and `argument` the name that it takes, if any.
        folder: where the files lie below a data folder.
        origin: where a person can fetch them.
    """

    reader: str
    argument: str | None
    folder: str
    names: tuple[str, ...]
    origin: str

    def find(self) -> Path | None:
        """The folder that holds all the files: under GLASSGRAPH_DATA, else in the cache."""
        folders = [root / self.folder for root in self._roots()]
        return next((f for f in folders if all((f / name).is_file() for name in self.names)), None)

    def remedy(self) -> str:
        places = " or ".join(str(root / self.folder) for root in self._roots())
        elsewhere = (
            ""
            if os.environ.get("GLASSGRAPH_DATA")
            else (f", or set GLASSGRAPH_DATA to a folder that has them under {self.folder}")
        )
        return f"Put the files {', '.join(self.names)} (from {self.origin}) in {places}{elsewhere}."

    def download(self, name: str) -> Path:
        """Fetch the files into the cache. They get there only once they have parsed."""
        folder = cache_folder() / self.folder
        try:
            folder.mkdir(parents=True, exist_ok=True)
            with TemporaryDirectory(dir=folder.parent) as staging:
                raw = Path(staging, self.folder)
                self.fetch(raw, Path(staging, self.reader))
                for file in [path for path in raw.rglob("*") if path.is_file()]:
                    (folder / file.relative_to(raw)).parent.mkdir(parents=True, exist_ok=True)
                    file.replace(folder / file.relative_to(raw))
        # PyG downloads through urllib, fsspec and aiohttp, which share no error type.
        except Exception as error:
            raise DataMissingError(
                f"The {name} data is not on this machine and could not be downloaded "
                f"({type(error).__name__}: {error}). {self.remedy()}"
            ) from error
        return folder

    def fetch(self, raw: Path, root: Path) -> None:
        self._open(raw, root)

    def verify(self, folder: Path) -> None:
        """Against the pinned hashes. It comes before parsing, since a Planetoid file is a pickle and can run code."""
        pinned = json.loads((files("glassgraph.data.sets") / "pinned.json").read_bytes())
        for name in self.names:
            wanted = pinned.get(f"{self.folder}/{name}")
            if wanted and hashlib.sha256((folder / name).read_bytes()).hexdigest() != wanted:
                raise DataMissingError(
                    f"{name} is not the published file, since its SHA-256 differs, and was not opened"
                )

    def read(self, folder: Path) -> Any:
        """The PyG data set in a folder of raw files, which is not written to."""
        try:
            return self._open(folder, folder)
        # A damaged file can fail anywhere in PyG's parsers.
        except Exception as error:
            raise DataMissingError(
                f"The files in {folder} cannot be read ({type(error).__name__}: {error}). "
                f"Replace them with fresh ones from {self.origin}."
            ) from error

    def _roots(self) -> list[Path]:
        given = os.environ.get("GLASSGRAPH_DATA")
        return [*([Path(given).expanduser().absolute()] if given else []), cache_folder()]

    def _open(self, raw: Path, root: Path) -> Any:
        # Imported here because it takes seconds, and a model that carries its graph never needs it.
        from torch_geometric import datasets

        verify = self.verify
        with TemporaryDirectory() as processed, redirect_stdout(sys.stderr):

            class Quiet(getattr(datasets, self.reader)):  # type: ignore[misc]
                raw_dir = str(raw)
                processed_dir = processed

                def _process(self) -> None:
                    self.log = False
                    verify(raw)
                    super()._process()

            return Quiet(str(root), *([self.argument] if self.argument else []))


def planetoid(name: str) -> Files:
    parts = ("x", "tx", "allx", "y", "ty", "ally", "graph", "test.index")
    names = tuple(f"ind.{name.lower()}.{part}" for part in parts)
    return Files("Planetoid", name, f"Planetoid/{name}/raw", names, "github.com/kimiyoung/planetoid")


def geom_gcn(reader: str, argument: str | None, folder: str, prefix: str) -> Files:
    splits = (f"{prefix}_split_0.6_0.2_{fold}.npz" for fold in range(10))
    names = ("out1_node_feature_label.txt", "out1_graph_edges.txt", *splits)
    return Files(reader, argument, folder, names, "github.com/graphdml-uiuc-jlu/geom-gcn")
