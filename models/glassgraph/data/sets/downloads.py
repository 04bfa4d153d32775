"""Fetching a public data set, and checking it against the hashes in `pinned.json`.

Most sets are pinned file by file. Those that circulate in several packings are pinned by the fingerprint of the
graph that they hold.
"""

import hashlib
import json
import ssl
from functools import cache
from importlib.resources import files
from pathlib import Path

import httpx

from glassgraph.data.core.graph import Graph
from glassgraph.errors import DataMissingError

_TIMEOUT_SECONDS = 60


def fetch(url: str, path: Path) -> None:
    """Write what `url` holds to `path`, through the environment's proxy and with the system's certificates."""
    certificates = ssl.create_default_context()
    with httpx.stream("GET", url, follow_redirects=True, timeout=_TIMEOUT_SECONDS, verify=certificates) as response:
        response.raise_for_status()
        with path.open("wb") as file:
            file.writelines(response.iter_bytes())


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
    """Refuse a catalogue set's first fold if another fingerprint is pinned for its name."""
    wanted = pinned()["graphs"].get(graph.name)
    if wanted is not None and graph.fingerprint != wanted:
        raise DataMissingError("the files do not hold the published graph, since its SHA-256 differs")
