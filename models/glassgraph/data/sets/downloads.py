"""Fetching a public data set, and checking it against the hashes in `pinned.json`.

Most sets are pinned file by file. Those that circulate in several packings are pinned by the `tensor_hash` of the
graph that they hold.
"""

import hashlib
import json
import ssl
import time
from functools import cache
from importlib.resources import files
from pathlib import Path

import httpx

from glassgraph.errors import DataMissingError
from glassgraph.graph.graph import Graph
from glassgraph.runtime.atomic import replacing

_TIMEOUT_SECONDS = 60
_RETRY_AFTER_SECONDS = (0.5, 2, 5)


def fetch(url: str, path: Path) -> None:
    """Write what `url` holds to `path`, through the environment's proxy and with the system's certificates.

    A busy server or a broken transfer is tried again. The file appears only when it is whole.
    """
    try:
        client = httpx.Client(follow_redirects=True, timeout=_TIMEOUT_SECONDS, verify=ssl.create_default_context())
    except (ImportError, ValueError) as error:
        advice = "Unset ALL_PROXY or give it an HTTP proxy; for SOCKS 5, pip install socksio"
        raise DataMissingError(f"the proxy cannot be used: {str(error).partition('. ')[0]}. {advice}") from None
    with client:
        for pause in _RETRY_AFTER_SECONDS:
            try:
                return _transfer(client, url, path)
            except httpx.HTTPError as error:
                if not _may_pass(error):
                    raise
            time.sleep(pause)
        return _transfer(client, url, path)


def _transfer(client: httpx.Client, url: str, path: Path) -> None:
    with client.stream("GET", url) as response, replacing(path) as unfinished, unfinished.open("wb") as file:
        file.writelines(response.raise_for_status().iter_bytes())


def _may_pass(error: httpx.HTTPError) -> bool:
    if isinstance(error, httpx.HTTPStatusError):
        return error.response.is_server_error or error.response.status_code == httpx.codes.TOO_MANY_REQUESTS
    return isinstance(error, httpx.ReadError | httpx.ReadTimeout | httpx.RemoteProtocolError)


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
