"""Importing a model from the zip file that its download gave.

No name in an archive is used as a path: only the manifest, the files that it lists and a snapshot are unpacked, into a
hidden folder. They are checked there like any checkpoint, and then moved among the served models.
"""

import re
import shutil
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path, PurePosixPath

import torch
from pydantic import BaseModel, ValidationError

from glassgraph.errors import CapacityError, CheckpointError, ConflictError, DataMissingError, InputError, described
from glassgraph.factory import assembled
from glassgraph.methods import METHODS
from glassgraph.runtime.atomic import scratch
from glassgraph.storage import checkpoint
from glassgraph.storage.checkpoint import StoredFile
from glassgraph.storage.description import fingerprint
from glassgraph.storage.folders import MANIFEST, publish, require_free_name
from glassgraph_server.reading import Reader
from glassgraph_server.snapshots import SNAPSHOTS, SnapshotFile

_MOST_ENTRIES = 100
_MOST_MANIFEST_BYTES = 64 * 2**20
# What a zip file gains when a user unpacks the download and packs the folder again.
_CLUTTER = re.compile(r"__MACOSX/.*|(.*/)?(\.DS_Store|\.lock|Thumbs\.db|desktop\.ini)")
_ADVICE = "Nothing was imported. Send the zip file that the model's download gave."
# Encrypted entries raise RuntimeError, and unknown methods of compression NotImplementedError, which is one.
_UNREADABLE = (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, UnicodeDecodeError)


class _ListedFiles(BaseModel):
    """The part of a manifest that is needed to unpack the rest."""

    method: str
    files: dict[str, StoredFile]


@contextmanager
def staging_folder(home: Path) -> Iterator[Path]:
    """Yield a hidden folder beside the models, which is removed afterwards with all that it holds."""
    try:
        home.mkdir(parents=True, exist_ok=True)
        with scratch(home) as folder:
            yield folder
    except OSError as error:
        raise ConflictError(f"The model cannot be stored in {home}: {error.strerror}. Nothing was imported.") from None


def import_archive(archive: Path, destination: Path, most_bytes: int, reader: Reader) -> None:
    """Have an archive unpacked and checked, and serve its model from `destination`, on its snapshot if it has one.

    Args:
        archive: The zip file, in a folder that `staging_folder` gave.
        destination: The new model's folder.
        most_bytes: The limit on the archive's size when unpacked.
        reader: What opens it.

    Raises:
        InputError: If the archive is damaged or too large, or holds anything but one model.
    """
    staged = archive.parent / "unpacked" / destination.name
    reader.run(partial(_unpack_and_try, archive, staged, most_bytes))
    brought = SnapshotFile(staged.parent, staged.name).path
    served = SnapshotFile(destination.parent, destination.name)
    require_free_name(destination)
    # One that an earlier model of this name left is not this model's.
    served.delete()
    publish(staged, destination, {brought: served.path} if brought.exists() else {})


def _unpack_and_try(archive: Path, staged: Path, most_bytes: int) -> None:
    staged.mkdir(parents=True)
    try:
        with zipfile.ZipFile(archive) as packed:
            _unpack(packed, staged, most_bytes)
    except _UNREADABLE as error:
        raise InputError(f"The archive is not a whole zip file ({error}). {_ADVICE}") from None
    _try_model(staged)


def _unpack(packed: zipfile.ZipFile, folder: Path, most_bytes: int) -> None:
    entries = _entries_by_name(packed)
    # The declared sizes can be trusted, since zipfile never reads past them.
    if sum(entry.file_size for entry in entries.values()) > most_bytes:
        raise InputError(
            f"Unpacked, the archive is over {most_bytes // 2**20:,} MB, which is the limit. "
            "Unpack it into the service's folder of models yourself, or raise GLASSGRAPH_MAX_UPLOAD_MB."
        )
    wanted = {MANIFEST, *_files_in_manifest(packed, entries)}
    if strangers := sorted(set(entries) - wanted - {SNAPSHOTS}):
        raise InputError(f"The archive holds {strangers[0][:100]!r}, which is no part of a checkpoint. {_ADVICE}")
    if missing := sorted(wanted - set(entries)):
        raise InputError(f"The archive lacks {missing[0]}, which its {MANIFEST} lists. {_ADVICE}")
    for name, entry in entries.items():
        path = SnapshotFile(folder.parent, folder.name).path if name == SNAPSHOTS else folder / name
        path.parent.mkdir(exist_ok=True)
        with packed.open(entry) as source, path.open("wb") as target:
            shutil.copyfileobj(source, target)


def _entries_by_name(packed: zipfile.ZipFile) -> dict[str, zipfile.ZipInfo]:
    """Return the archive's files, which must lie in one folder or at its top, and under `SNAPSHOTS` any snapshot."""
    if len(packed.infolist()) > _MOST_ENTRIES:
        raise InputError(f"The archive holds over {_MOST_ENTRIES} files, and a checkpoint has only a few. {_ADVICE}")
    entries = {}
    folders = set()
    for entry in packed.infolist():
        if entry.header_offset < 0:
            raise zipfile.BadZipFile("its beginning is missing")
        path = PurePosixPath(entry.filename.replace("\\", "/"))
        if path.is_absolute() or ".." in path.parts:
            raise InputError(f"The path {entry.filename[:100]!r} leads out of the archive's folder. {_ADVICE}")
        if entry.is_dir() or _CLUTTER.fullmatch(str(path)):
            continue
        if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            # zipfile unpacks the other methods without a bound on memory.
            raise InputError(f"The archive is compressed by another method than deflate. {_ADVICE}")
        name = SNAPSHOTS if path.parent.name == SNAPSHOTS else path.name
        if name != SNAPSHOTS:
            folders.add(path.parent)
        if len(folders) > 1 or name in entries:
            raise InputError(f"The archive holds {entry.filename[:100]!r} beside one checkpoint's files. {_ADVICE}")
        entries[name] = entry
    return entries


def _files_in_manifest(packed: zipfile.ZipFile, entries: dict[str, zipfile.ZipInfo]) -> list[str]:
    if MANIFEST not in entries:
        raise InputError(f"The archive has no {MANIFEST}, so it holds no model. {_ADVICE}")
    size = entries[MANIFEST].file_size
    if size > _MOST_MANIFEST_BYTES:
        raise InputError(f"The archive's {MANIFEST} is over {_MOST_MANIFEST_BYTES // 2**20} MB. {_ADVICE}")
    with packed.open(entries[MANIFEST]) as manifest:
        content = manifest.read(size)
    try:
        listed = _ListedFiles.model_validate_json(content)
    except ValidationError as error:
        raise InputError(f"The archive's {MANIFEST} is damaged: {described(error.errors())} {_ADVICE}") from None
    if listed.method in METHODS and METHODS[listed.method].imports_code:
        raise InputError(
            "The archive holds a wrapped model, and loading one runs its class's code, so none is imported. "
            "The operator can put it in the folder of checkpoints, and allow its class in GLASSGRAPH_ALLOWED_CLASSES."
        )
    return [file.name for file in listed.files.values()]


def _try_model(folder: Path) -> None:
    """Check the hashes, shapes and values, and that the model can be put together."""
    try:
        stored = checkpoint.read(folder)
        snapshot = SnapshotFile(folder.parent, folder.name)
        record = snapshot.record(fingerprint(stored.module))
        if record is None and snapshot.path.exists():
            raise CheckpointError("The archive's snapshot belongs to another model.")
        newer = snapshot.graph(record) if record else None
        # A model of a public data set is whole without that set, which the service offers to download.
        with suppress(DataMissingError):
            model = assembled(folder.name, stored, torch.device("cpu"), download=False)
            (model.on(newer) if newer else model).info  # noqa: B018 - describing it can fail too
    except CheckpointError as error:
        raise InputError(f"{error} Nothing was imported.") from None
    except (CapacityError, MemoryError):
        raise
    except Exception as error:
        raise InputError(f"The model in the archive cannot be opened ({error}). {_ADVICE}") from None
