"""All that can be said of a checkpoint without running it."""

import hashlib

from torch import nn

from glassgraph.data.molecules.chemistry import chemistry_of
from glassgraph.methods import METHODS
from glassgraph.methods.method import Profile
from glassgraph.schema import ModelInfo
from glassgraph.storage.checkpoint import Checkpoint, weights_of


def fingerprint(module: nn.Module) -> str:
    """Return the SHA-256 of a module's weights, as they are stored."""
    return hashlib.sha256(weights_of(module)).hexdigest()


def model_info(name: str, stored: Checkpoint, device: str, profile: Profile | None = None) -> ModelInfo:
    """Describe a checkpoint.

    Args:
        name: The model's name.
        stored: The checkpoint.
        device: Where the model runs, or would run.
        profile: By default, that of the checkpoint's method.
    """
    manifest = stored.manifest
    data = manifest.data
    if profile is None:
        method = METHODS[manifest.method]
        profile = method.profile(method.config.model_validate(manifest.config), data)
    if stored.graph and not data.chemistry:
        data = data.model_copy(update={"chemistry": chemistry_of(stored.graph)})
    return ModelInfo(
        name=name,
        status="ready",
        dataset=data.name,
        recipe=manifest.config["recipe"],
        fingerprint=fingerprint(stored.module),
        data_fingerprint=data.fingerprint,
        device=device,
        data=data,
        **profile._asdict(),
        **manifest.model_dump(exclude={"format_version", "files", "data"}),
    )
