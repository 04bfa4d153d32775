"""How a checkpoint's folder appears and goes, so that no half of a model is seen or left behind. It needs no torch.

While either is under way, the manifest goes by another name, which also marks what a killed process left.
"""

import os
import re
from collections.abc import Collection, Mapping
from contextlib import suppress
from pathlib import Path

from glassgraph.errors import CheckpointError, ConflictError
from glassgraph.runtime.atomic import LOCK, clear_scratch, folder_lock, unattended

MANIFEST = "manifest.json"
OWN_FILE = re.compile(r"(weights|graph|logits)-[0-9a-f]{16}\.safetensors(\.partial)?")
_UNFINISHED = ".unfinished"
# What file managers leave in any folder that they show.
_LITTER = re.compile(r"\.DS_Store|\._.*|Thumbs\.db|desktop\.ini")


def holds_model(folder: Path) -> bool:
    """Say whether a folder is a checkpoint."""
    return os.path.lexists(folder / MANIFEST)


def is_in_use(folder: Path) -> bool:
    """Say whether a folder is a checkpoint, is about to be one, or is a link that may lead to one."""
    return os.path.lexists(folder / _UNFINISHED) or holds_model(folder) or folder.is_symlink()


def require_free_name(destination: Path, taken: Collection[str] = ()) -> None:
    """Raise ConflictError unless a new model may be put at `destination`. A folder without a model takes no name.

    Args:
        destination: The new model's folder.
        taken: The names of other models, and of those that are being trained.
    """
    is_other_thing = destination.is_symlink() or (destination.exists() and not destination.is_dir())
    if destination.name in taken or is_other_thing or holds_model(destination):
        raise ConflictError(f"The name {destination.name!r} is taken. Choose another, or delete that model first.")


def publish(staged: Path, destination: Path, beside: Mapping[Path, Path] | None = None) -> None:
    """Move a checkpoint to where it is served. It appears whole or not at all, and replaces no model.

    Args:
        staged: The checkpoint, on the same file system.
        destination: Its new folder.
        beside: Other files that must be in place by then, each with its new path.
    """
    require_free_name(destination)
    destination.mkdir(exist_ok=True)
    moves = {file: destination / file.name for file in staged.iterdir() if OWN_FILE.fullmatch(file.name)}
    with folder_lock(destination):
        require_free_name(destination)
        (staged / MANIFEST).replace(destination / _UNFINISHED)
        for file, new_path in (moves | dict(beside or {})).items():
            new_path.parent.mkdir(exist_ok=True)
            file.replace(new_path)
        (destination / _UNFINISHED).replace(destination / MANIFEST)


def delete(folder: Path) -> None:
    """Delete a checkpoint. Files that are not the model's stay."""
    try:
        if folder.is_symlink():
            folder.unlink()
            return
        with suppress(FileNotFoundError):
            (folder / MANIFEST).replace(folder / _UNFINISHED)
        clear_scratch(folder)
        for path in folder.iterdir():
            if path.name == LOCK or OWN_FILE.fullmatch(path.name) or _LITTER.fullmatch(path.name):
                path.unlink(missing_ok=True)
        (folder / _UNFINISHED).unlink(missing_ok=True)
        if not any(folder.iterdir()):
            folder.rmdir()
    except OSError as error:
        raise CheckpointError(f"Cannot delete {folder.name!r}: {error.strerror}.") from None


def clear_unfinished(parent: Path) -> None:
    """Delete the checkpoints in `parent` that a killed process was publishing or deleting."""
    for folder in unattended(marker.parent for marker in parent.glob(f"*/{_UNFINISHED}")):
        if not holds_model(folder):
            with suppress(CheckpointError):
                delete(folder)
