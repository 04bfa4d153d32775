"""Clearing away what killed processes left. Work that another live process is doing holds a lock, and is spared."""

import shutil
import tempfile
from contextlib import suppress
from pathlib import Path

from glassgraph.runtime.atomic import clear_scratch
from glassgraph.runtime.cache import derived_folder
from glassgraph.storage import checkpoint, folders
from glassgraph_server.jobs import JobQueue
from glassgraph_server.snapshots import SNAPSHOTS
from glassgraph_server.store import ModelStore
from glassgraph_server.uploads import UploadStore


def clear_strays(store: ModelStore, uploads: UploadStore, queue: JobQueue) -> None:
    """Delete every copy of someone's data that belongs to no model, upload or running job."""
    if not store.folders:
        return
    own = store.folders[-1]
    for parent in (Path(tempfile.gettempdir()), derived_folder(), own, own / SNAPSHOTS, *store.found().values()):
        clear_scratch(parent)
    uploads.clear_strays()
    queue.clear_strays()
    if store.home:
        folders.clear_unfinished(store.home)
        _clear_unowned(store.home)


def _clear_unowned(home: Path) -> None:
    shipped = checkpoint.models_in(checkpoint.shipped_folder())
    for file in home.glob(f"{SNAPSHOTS}/*"):
        is_owned = file.suffix == ".safetensors" and (file.stem in shipped or folders.is_in_use(home / file.stem))
        if file.suffix in (".safetensors", ".partial") and not is_owned:
            with suppress(OSError):
                file.unlink()
    for folder in home.glob(".import-*"):
        shutil.rmtree(folder, ignore_errors=True)
