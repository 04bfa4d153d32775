"""Writing files so that a reader never sees a part, and so that what a killed process leaves can be found."""

import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from filelock import FileLock

LOCK = ".lock"
_SCRATCH_PREFIX = ".glassgraph-scratch-"


def folder_lock(folder: Path) -> FileLock:
    """Return the lock that a process holds while it works in a folder. The system frees it when the process ends."""
    return FileLock(folder / LOCK, thread_local=False)


def unattended(folders: Iterable[Path]) -> Iterator[Path]:
    """Yield each folder that no process works in, and hold its lock until the next is asked for."""
    for folder in list(folders):
        # A lock that is taken raises Timeout, which is an OSError.
        with suppress(OSError):
            if folder.is_dir() and not folder.is_symlink():
                with folder_lock(folder).acquire(timeout=0):
                    yield folder


@contextmanager
def scratch(parent: Path) -> Iterator[Path]:
    """Yield a hidden folder in `parent`. It is removed afterwards, or after a kill by `clear_scratch`."""
    temporary = TemporaryDirectory(prefix=_SCRATCH_PREFIX, dir=parent, ignore_cleanup_errors=True)
    with temporary as name, folder_lock(Path(name)):
        yield Path(name)


def clear_scratch(parent: Path) -> None:
    """Remove the scratch folders that killed processes left in `parent`. Those of live ones stay."""
    for folder in unattended(parent.glob(f"{_SCRATCH_PREFIX}*")):
        shutil.rmtree(folder, ignore_errors=True)


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a path to write to, which takes the place of `path` if the block ends without an error."""
    with scratch(path.parent) as folder:
        unfinished = folder / path.name
        yield unfinished
        with unfinished.open("r+b") as file:
            os.fsync(file.fileno())
        unfinished.replace(path)
