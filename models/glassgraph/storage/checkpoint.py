"""A trained model on disk: a folder with `manifest.json` and safetensors files. Nothing is pickled."""

import hashlib
import io
import json
import os
import zipfile
from collections.abc import Collection, Mapping
from importlib.resources import files
from pathlib import Path
from typing import Annotated, Any, NamedTuple
from weakref import WeakValueDictionary

from pydantic import Field, ValidationError
from safetensors import SafetensorError
from safetensors.torch import load_file
from safetensors.torch import save as to_bytes
from torch import Tensor, nn

from glassgraph.errors import CheckpointError, ConflictError, DataMissingError, NotFoundError, choices, described
from glassgraph.graph import Graph
from glassgraph.methods import METHODS
from glassgraph.runtime.atomic import clear_scratch, folder_lock, replacing
from glassgraph.runtime.cache import source_hash
from glassgraph.runtime.mapped import LARGE_BYTES
from glassgraph.schema import BudgetRange, DataInfo, Example, Performance, Result
from glassgraph.schema.scoreboard import Candidate
from glassgraph.storage import migrations
from glassgraph.storage.folders import MANIFEST, OWN_FILE
from glassgraph.storage.migrations import FORMAT_VERSION
from glassgraph.storage.packing import pack, unpack

# Models of one public set share its Graph.
_in_use: WeakValueDictionary[str, Graph] = WeakValueDictionary()


class StoredFile(Result):
    """A file of a checkpoint, which is named by its content."""

    name: Annotated[str, Field(pattern=r"^[a-z]+-[0-9a-f]{16}\.safetensors$")]
    sha256: str


class Manifest(Result):
    """What `manifest.json` holds. The fields are explained at `ModelInfo`, and `files` is by role."""

    format_version: int = FORMAT_VERSION
    method: str
    config: dict[str, Any]
    seed: int
    data: DataInfo
    budget: BudgetRange
    scores: Performance
    threshold: float | None = Field(None, ge=0, le=1)
    candidates: list[Candidate] = Field(default_factory=list)
    examples: list[Example]
    parameters: int
    versions: dict[str, str]
    files: dict[str, StoredFile] = Field(default_factory=dict)


class Checkpoint(NamedTuple):
    """A model as it is stored.

    Attributes:
        graph: None if the model was trained on a public data set.
        logits: For a large graph, the explainer's `shared_logits`, which spare a load the passes over all its edges.
    """

    manifest: Manifest
    module: nn.Module
    graph: Graph | None
    logits: Mapping[str, Tensor] = {}


def shipped_folder() -> Path:
    """Return the folder of the models that are installed with glassgraph."""
    return Path(str(files("glassgraph_checkpoints")))


def models_in(folder: Path) -> dict[str, Path]:
    """Return the checkpoints directly below a folder, by name; or the folder itself, if it is one."""
    if (folder / MANIFEST).exists():
        return {folder.resolve().name: folder}
    return {path.parent.name: path.parent for path in sorted(folder.glob(f"*/{MANIFEST}"))}


def locate(source: str | os.PathLike[str]) -> Path:
    """Return `source` if it is a checkpoint's folder, or else the folder of the shipped model of that name."""
    folder = Path(source).expanduser()
    if os.path.exists(folder / MANIFEST):  # noqa: PTH110 - Path.exists raises on a name that is too long
        return folder
    shipped = models_in(shipped_folder())
    if str(source) in shipped:
        return shipped[str(source)]
    raise NotFoundError(
        f"{str(source)!r} is neither a folder with a {MANIFEST} nor a shipped model. {choices(str(source), shipped)}"
    )


def weights_of(module: nn.Module) -> bytes:
    """Return a module's weights as the content of a safetensors file."""
    return to_bytes({name: tensor.detach().cpu().contiguous() for name, tensor in module.state_dict().items()})


def check_destination(folder: Path) -> None:
    """Refuse a place where a save would fail, or would replace something that is not a model."""
    existing = next(path for path in (folder, *folder.absolute().parents) if os.path.exists(path))  # noqa: PTH110
    if not existing.is_dir():
        raise CheckpointError(f"Cannot save in {folder}: {existing} is a file. Choose a folder.")
    if not os.access(existing, os.W_OK):
        raise CheckpointError(f"Cannot save in {folder}: {existing} is not writable. Choose another folder.")
    if (folder / MANIFEST).exists() and not any(OWN_FILE.fullmatch(path.name) for path in folder.iterdir()):
        raise CheckpointError(f"{folder} holds a {MANIFEST} that is not a model's. Choose another folder.")


def save(folder: Path, checkpoint: Checkpoint) -> None:
    """Write a checkpoint. Its files go first and the manifest last, so a reader sees the old model or the new."""
    contents = {"weights": weights_of(checkpoint.module)}
    if checkpoint.graph is not None:
        contents["graph"] = to_bytes(pack(checkpoint.graph))
    stored = {role: _stored_file(role, content) for role, content in contents.items()}
    if checkpoint.logits:
        origin = _origin(checkpoint.manifest, stored["weights"])
        contents["logits"] = to_bytes({origin + name: own.contiguous() for name, own in checkpoint.logits.items()})
        stored["logits"] = _stored_file("logits", contents["logits"])
    manifest = checkpoint.manifest.model_copy(update={"files": stored})
    check_destination(folder)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with folder_lock(folder):
            clear_scratch(folder)
            for role, content in contents.items():
                with replacing(folder / stored[role].name) as file:
                    file.write_bytes(content)
            _write_manifest(folder, manifest)
            current = {listed.name for listed in stored.values()}
            for path in folder.iterdir():
                if OWN_FILE.fullmatch(path.name) and path.name not in current:
                    path.unlink()
    except OSError as error:
        raise CheckpointError(
            f"Cannot save the model in {folder}: {error.strerror}. A model that was there before is unchanged."
        ) from error


def _origin(manifest: Manifest, weights: StoredFile) -> str:
    """Name all that logits follow from. Those of other code, or of other settings, are worked out again."""
    described = [source_hash(), weights.sha256, manifest.data.fingerprint, manifest.method, manifest.config]
    return hashlib.sha256(json.dumps(described).encode()).hexdigest()


def _stored_file(role: str, content: bytes) -> StoredFile:
    digest = hashlib.sha256(content).hexdigest()
    return StoredFile(name=f"{role}-{digest[:16]}.safetensors", sha256=digest)


def replace_manifest(folder: Path, new: Manifest, old: Manifest) -> None:
    """Change what is said of a checkpoint, such as its threshold, provided that it is still the `old` one."""
    try:
        with folder_lock(folder):
            if _read_manifest(folder) != old:
                raise ConflictError(f"The checkpoint {folder.name!r} was changed meanwhile. Ask again.")
            _write_manifest(folder, new)
    except OSError as error:
        raise CheckpointError(f"Cannot change {folder.name!r}: {error.strerror}. It is as it was.") from error


def _write_manifest(folder: Path, manifest: Manifest) -> None:
    with replacing(folder / MANIFEST) as file:
        file.write_bytes((manifest.model_dump_json(indent=1) + "\n").encode())


def archive(folder: Path, beside: Mapping[str, bytes] | None = None) -> bytes:
    """Return a zip file that unpacks to a copy of the checkpoint's folder, with other files `beside` it by name."""
    buffer = io.BytesIO()
    try:
        with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED, compresslevel=1, strict_timestamps=False) as packed:
            for name in (MANIFEST, *(file.name for file in _read_manifest(folder).files.values())):
                packed.write(folder / name, f"{folder.resolve().name}/{name}")
            for name, content in (beside or {}).items():
                packed.writestr(name, content)
    except OSError as error:
        raise _damaged(folder, f"a file cannot be read ({error.strerror}).") from None
    return buffer.getvalue()


def read(folder: Path, allowed_classes: Collection[str] = ()) -> Checkpoint:
    """Read a checkpoint onto the CPU, with its version, hashes, shapes, finiteness and index ranges checked.

    A wrapped model is refused unless the import path of its class is among the `allowed_classes`.
    """
    while True:
        manifest = _read_manifest(folder)
        try:
            return _read_files(folder, manifest, allowed_classes)
        except CheckpointError:
            # A save in between removes the files that the older manifest named.
            if _read_manifest(folder) == manifest:
                raise


def public_graph(data: DataInfo, download: bool) -> Graph:
    """Return the catalogue set that a checkpoint names, if it is the one that was trained on."""
    from glassgraph.data.sets import catalogue

    name = data.catalogue or data.name
    known = None if catalogue.missing(name) else _in_use.get(data.fingerprint)
    graph = known or migrations.verified(catalogue.load(name, data.fold, download), data.fingerprint)
    if graph is None:
        raise DataMissingError(
            f"The {data.name} data on this machine is not what the model was trained on: their fingerprints "
            "differ. Replace its files with the published ones, or train the model again."
        )
    _in_use[data.fingerprint] = graph
    return graph


def _damaged(folder: Path, cause: str) -> CheckpointError:
    return CheckpointError(
        f"The checkpoint {folder.resolve().name!r} is damaged: {cause} Restore it, or train it again."
    )


def _read_manifest(folder: Path) -> Manifest:
    try:
        fields = json.loads((folder / MANIFEST).read_bytes())
    except OSError as error:
        raise _damaged(folder, f"{MANIFEST} cannot be read ({error.strerror}).") from None
    except (ValueError, RecursionError) as error:
        raise _damaged(folder, f"{MANIFEST} is not JSON ({error}).") from None
    version = fields.get("format_version") if isinstance(fields, dict) else None
    if not isinstance(version, int) or version < 1:
        raise _damaged(folder, f"{MANIFEST} has no format version.")
    if version > FORMAT_VERSION:
        raise CheckpointError(
            f"The checkpoint {folder.resolve().name!r} has format version {version}, and this glassgraph reads "
            f"up to {FORMAT_VERSION}. Upgrade glassgraph."
        )
    try:
        manifest = Manifest.model_validate(migrations.manifest(fields))
    except ValidationError as error:
        raise _damaged(folder, f"in {MANIFEST}, {described(error.errors())}") from None
    except (KeyError, TypeError, AttributeError) as error:
        raise _damaged(folder, f"{MANIFEST} lacks a part or has a malformed one ({error}).") from None
    if manifest.method not in METHODS:
        raise _damaged(folder, f"its method, {manifest.method!r}, is unknown to this version of glassgraph.")
    return manifest


def _read_files(folder: Path, manifest: Manifest, allowed_classes: Collection[str]) -> Checkpoint:
    graph = None
    weights = _tensors(folder, manifest, "weights")
    try:
        method = METHODS[manifest.method]
        module = method.restore(method.config.model_validate(manifest.config), manifest.data, weights, allowed_classes)
        if manifest.data.catalogue is None:
            graph = unpack(_tensors(folder, manifest, "graph"), manifest.data)
    except ValidationError as error:
        raise _damaged(folder, f"in its settings, {described(error.errors())}") from None
    except (ValueError, RuntimeError) as error:
        raise _damaged(folder, str(error)) from None
    return Checkpoint(manifest, module.eval(), graph, _stored_logits(folder, manifest))


def _stored_logits(folder: Path, manifest: Manifest) -> dict[str, Tensor]:
    origin = _origin(manifest, manifest.files["weights"])
    stored = _tensors(folder, manifest, "logits") if "logits" in manifest.files else {}
    logits = {name.removeprefix(origin): own for name, own in stored.items() if name.startswith(origin)}
    shape = manifest.data.graphs or manifest.data.nodes, len(manifest.data.classes) or 1
    if not all(own.shape == shape and own.is_floating_point() and own.isfinite().all() for own in logits.values()):
        raise _damaged(folder, "its stored logits do not fit its graph.")
    return logits


def _tensors(folder: Path, manifest: Manifest, role: str) -> dict[str, Tensor]:
    if role not in manifest.files:
        raise _damaged(folder, f"{MANIFEST} names no {role} file.")
    file = manifest.files[role]
    try:
        with (folder / file.name).open("rb") as stream:
            if hashlib.file_digest(stream, "sha256").hexdigest() != file.sha256:
                raise _damaged(folder, f"{file.name} was cut short or altered (its SHA-256 differs).")
        # Large tensors stay mapped, so that processes share them. The rest are copied, to be aligned as torch's are.
        mapped = load_file(folder / file.name)
        return {name: tensor if tensor.nbytes >= LARGE_BYTES else tensor.clone() for name, tensor in mapped.items()}
    except OSError as error:
        raise _damaged(folder, f"{file.name} cannot be read ({error.strerror}).") from None
    except SafetensorError as error:
        raise _damaged(folder, f"{file.name} is not a safetensors file ({error}).") from None
