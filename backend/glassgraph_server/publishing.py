"""How a new checkpoint takes its name in the service's folder of models, whether it was trained or imported."""

import os
from collections.abc import Collection
from pathlib import Path

from glassgraph.errors import ConflictError

# The name is repeated from `storage.checkpoint`, since a job that waits for its turn must not load torch.
_MANIFEST = "manifest.json"


def holds_model(folder: Path) -> bool:
    """Say whether a folder is a checkpoint. Its manifest is written last, and deleted first."""
    return os.path.lexists(folder / _MANIFEST)


def require_free_name(destination: Path, taken: Collection[str] = ()) -> None:
    """Raise ConflictError unless a new model may be put at `destination`.

    A folder without a model takes no name. One is left when a deleted model's folder held a file that was not the
    model's, such as the `.DS_Store` of macOS.

    Args:
        destination: The new model's folder.
        taken: The names of other models, and of those that are being trained.
    """
    is_other_thing = destination.is_symlink() or (destination.exists() and not destination.is_dir())
    if destination.name in taken or is_other_thing or holds_model(destination):
        raise ConflictError(f"The name {destination.name!r} is taken. Choose another, or delete that model first.")


def publish(staged: Path, destination: Path) -> None:
    """Move a whole checkpoint to where it is served. It appears whole or not at all, and replaces no model."""
    require_free_name(destination)
    if not destination.exists():
        staged.rename(destination)
        return
    for file in sorted(staged.iterdir(), key=lambda file: file.name == _MANIFEST):
        file.replace(destination / file.name)
    staged.rmdir()
