"""Arrays that are worked out once and kept in the cache folder.

The cache only saves time and memory. A file that is missing, damaged or cannot be written is worked out again.
"""

import hashlib
import os
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from importlib.resources import files
from pathlib import Path

import numpy as np
from platformdirs import user_cache_path

from glassgraph.runtime.atomic import replacing

_MOST_BYTES = 20 * 2**30
_DIGEST_BYTES = hashlib.sha256().digest_size


def cache_folder() -> Path:
    """Return the folder for downloads and derived data: `GLASSGRAPH_CACHE`, or else the user's cache folder."""
    return Path(os.environ.get("GLASSGRAPH_CACHE") or user_cache_path("glassgraph")).expanduser()


def derived_folder() -> Path:
    """Return the folder of the arrays that are kept."""
    return cache_folder() / "derived"


@cache
def source_hash() -> str:
    """Return a hash of the library's source.

    The package's version number would not do, since an install from a repository changes without it.
    """
    digest = hashlib.sha256()
    for path in sorted(Path(str(files("glassgraph"))).rglob("*.py")):
        digest.update(path.read_bytes())
    return digest.hexdigest()


def code_version() -> str:
    """Return what names the code that works arrays out."""
    import torch

    return f"{source_hash()} {torch.__version__} {np.__version__}"


def cached_array(
    data_fingerprint: str, key: str, name: str, compute: Callable[[], np.ndarray], least_bytes: int = 0
) -> np.ndarray:
    """Return the result of `compute`, from the cache if it is there and whole.

    A cached array is mapped from its file, so all processes share one copy of it.

    Args:
        data_fingerprint: That of the graph which the array follows from.
        key: Names all else that it follows from. The code's version is added to it.
        name: What the array is. It ends the file's name.
        compute: Works the array out.
        least_bytes: A smaller result is not worth a file.
    """
    digest = hashlib.sha256(f"{code_version()} {data_fingerprint} {key}".encode()).hexdigest()
    path = derived_folder() / f"{_prefix(data_fingerprint)}-{digest[:32]}-{name}.npy"
    with suppress(OSError, ValueError):
        if _is_whole(path):
            return _map(path)
    array = compute()
    if array.nbytes >= least_bytes:
        with suppress(OSError):
            _write(path, array)
            return _map(path)
    return array


def forget(data_fingerprint: str) -> None:
    """Delete the arrays that follow from a graph, since they give its data away. A process keeps what it has mapped."""
    for path in derived_folder().glob(f"{_prefix(data_fingerprint)}-*.npy"):
        with suppress(OSError):
            path.unlink()


def _prefix(data_fingerprint: str) -> str:
    """A fingerprint may come from a manifest, so it is never a part of a path itself."""
    return hashlib.sha256(data_fingerprint.encode()).hexdigest()[:16]


def _checksum(path: Path, content: np.ndarray) -> bytes:
    """Hash a file's bytes with its name, so that another array's file does not pass for it."""
    digest = hashlib.sha256(path.name.encode())
    digest.update(content.data)
    return digest.digest()


def _is_whole(path: Path) -> bool:
    stored = np.memmap(path, mode="r")
    return _checksum(path, stored[:-_DIGEST_BYTES]) == stored[-_DIGEST_BYTES:].tobytes()


def _write(path: Path, array: np.ndarray) -> None:
    """Write a .npy file followed by its checksum, which NumPy ignores. The file appears whole or not at all."""
    path.parent.mkdir(parents=True, exist_ok=True)
    _make_room(path.parent, array.nbytes)
    with replacing(path) as partial:
        np.save(partial, array)
        checksum = _checksum(path, np.memmap(partial, mode="r"))
        with partial.open("ab") as file:
            file.write(checksum)


def _map(path: Path) -> np.ndarray:
    # Copy-on-write, since torch wants memory that it may write to.
    return np.asarray(np.load(path, mmap_mode="c"))


def _make_room(folder: Path, needed: int) -> None:
    """Delete the oldest files until the folder has room. A process that has one mapped keeps it."""
    newest_first = sorted(folder.rglob("*.npy"), key=lambda path: path.stat().st_mtime, reverse=True)
    total = needed
    for path in newest_first:
        total += path.stat().st_size
        if total > _MOST_BYTES:
            path.unlink(missing_ok=True)
