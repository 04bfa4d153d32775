"""Previews of uploads. The recent ones are remembered, since a page asks for the same one again and again."""

from contextlib import suppress
from functools import partial
from pathlib import Path
from threading import Lock

from cachetools import TTLCache

from glassgraph.data import inspection
from glassgraph.errors import InputError
from glassgraph.schema import Preview, ReadOptions
from glassgraph_server.reading import Reader

_recent: TTLCache[tuple[object, ...], Preview] = TTLCache(
    maxsize=16 * 2**20, ttl=3600, getsizeof=lambda preview: len(preview.model_dump_json())
)
_lock = Lock()


def preview(paths: list[Path], options: ReadOptions, reader: Reader) -> Preview:
    """Say how the files are read. If they pass a limit, the preview's `problem` says which."""
    # A file that was removed and added again has its old path, and is told from the old one by its time.
    key = (options.model_dump_json(), *((path, path.stat().st_mtime_ns) for path in paths if path.exists()))
    with _lock:
        if known := _recent.get(key):
            return known
    try:
        made = reader.run(partial(inspection.preview, paths, options))
    except InputError as error:
        return Preview(problem=str(error), refusal=error.messages[0])
    except OSError as error:
        return Preview(problem=f"The files could not be read: {error.strerror}.")
    # One that is larger than the whole cache is refused by it.
    with _lock, suppress(ValueError):
        _recent[key] = made
    return made
