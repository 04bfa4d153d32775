"""All that can be said of a checkpoint without running it."""

import hashlib

from torch import nn

from glassgraph.data.molecules.chemistry import chemistry_of
from glassgraph.methods import METHODS
from glassgraph.schema import ModelInfo
from glassgraph.storage.checkpoint import Checkpoint, weights_of


def fingerprint(module: nn.Module) -> str:
    return hashlib.sha256(weights_of(module)).hexdigest()


def model_info(name: str, stored: Checkpoint, device: str) -> ModelInfo:
    manifest, method = stored.manifest, METHODS[stored.manifest.method]
    data = manifest.data
    if stored.graph and not data.chemistry:
        data = data.model_copy(update={"chemistry": chemistry_of(stored.graph)})
    return ModelInfo(
        name=name,
        status="ready",
        dataset=data.name,
        title=method.title,
        recipe=manifest.config["recipe"],
        question=method.question,
        capabilities=list(method.capabilities),
        limits=method.limits(method.config.model_validate(manifest.config), data),
        fingerprint=fingerprint(stored.module),
        device=device,
        data=data,
        **manifest.model_dump(exclude={"format_version", "files", "data"}),
    )
