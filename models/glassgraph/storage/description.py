"""All that can be said of a checkpoint without running it."""

import hashlib
from typing import NamedTuple

from torch import nn

from glassgraph.data.molecules.chemistry import chemistry_of
from glassgraph.methods import METHODS
from glassgraph.methods.wrapped import explaining
from glassgraph.schema import Capability, ModelInfo
from glassgraph.storage.checkpoint import Checkpoint, Manifest, weights_of


class Profile(NamedTuple):
    """How a model introduces itself. The fields are those of `ModelInfo`."""

    title: str
    question: str
    capabilities: list[Capability]
    limits: list[str]
    hops: int | None = None
    post_hoc: bool = False


def fingerprint(module: nn.Module) -> str:
    """Return the SHA-256 of a module's weights, as they are stored."""
    return hashlib.sha256(weights_of(module)).hexdigest()


def profile_of(manifest: Manifest) -> Profile:
    """Return the profile of a model of one of the `METHODS`, or of a wrapped one."""
    if wrapped := manifest.wrap_config:
        title = explaining.title(wrapped)
        return Profile(title, explaining.QUESTION, ["edges"], explaining.limits(wrapped), wrapped.hops, post_hoc=True)
    method = METHODS[manifest.method]
    config = method.config.model_validate(manifest.config)
    limits = method.limits(config, manifest.data)
    return Profile(method.title, method.question, list(method.capabilities), limits, method.hops(config))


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
        **(profile or profile_of(manifest))._asdict(),
        **manifest.model_dump(exclude={"format_version", "files", "data"}),
    )
