"""From paths to the bytes of data files. Archives are unpacked in memory, so no name in one reaches the disk."""

import gzip
import io
import os
import re
import tarfile
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path, PurePosixPath
from typing import IO, NamedTuple, final

from charset_normalizer import from_bytes

from glassgraph.data.core.limits import LIMITS, require_within
from glassgraph.errors import InputError, NotFoundError

ZIP = b"PK\x03\x04"
_PICKLES = (".pkl", ".pickle", ".pt", ".pth", ".gpickle", ".joblib", ".npy", ".npz")
_NOT_DATA = re.compile(
    r"^(\.|~\$|licen[cs]e|citing|citation)|^(thumbs\.db|desktop\.ini)$|\.(md|pdf|png|jpe?g|svg|html?|docx?|py|ipynb)$",
    re.I,
)
_ENCODINGS = ["utf_16", "utf_16_le", "utf_16_be", "cp1252"]
_DEEPEST = 3


class Blob(NamedTuple):
    name: str
    content: bytes

    @property
    def is_readme(self) -> bool:
        return "readme" in self.name.lower()

    def utf8(self) -> bytes:
        """Its text in UTF-8, without a byte-order mark."""
        content = self.content.removeprefix(b"\xef\xbb\xbf")
        if b"\0" not in content[:4096] and (content.isascii() or content.decode(errors="ignore").encode() == content):
            return content
        wide = b"\0" in content[:4096]
        match = from_bytes(content, cp_isolation=_ENCODINGS[:3] if wide else _ENCODINGS[3:], threshold=1).best()
        if match is None or "\0" in (text := str(match)):
            raise InputError(f"{self.name} is not text in UTF-8, UTF-16 or Windows-1252. Save it as UTF-8 CSV.")
        return text.removeprefix("\ufeff").encode()


def gather(paths: Iterable[str | os.PathLike[str]]) -> list[Blob]:
    gatherer = _Gatherer()
    return [blob for path in paths for blob in gatherer.at(Path(path).expanduser())]


@final
class _Gatherer:
    def __init__(self) -> None:
        self.bytes = self.files = 0

    def at(self, path: Path) -> Iterator[Blob]:
        if not os.path.exists(path):  # noqa: PTH110 - Path.exists raises on a name that is too long
            raise NotFoundError(f"There is no file or folder {str(path)!r}.")
        if not path.is_dir():
            yield from self._file(path)
            return
        inside = [one for one in path.rglob("*") if one.is_file() and _wanted(one.relative_to(path).as_posix())]
        require_within("files", len(inside), f"The folder {path}")
        for one in sorted(inside):
            yield from self._file(one)

    def _file(self, path: Path) -> Iterator[Blob]:
        try:
            with path.open("rb") as stream:
                yield from self._opened(path.name, stream, path.stat().st_size, 0)
        except (OSError, EOFError, zlib.error, zipfile.BadZipFile, tarfile.TarError, RuntimeError) as error:
            raise InputError(f"{path.name} cannot be read ({error}). Is it whole, and without a password?") from None

    def _opened(self, name: str, stream: IO[bytes] | gzip.GzipFile, declared: int, depth: int) -> Iterator[Blob]:
        name, self.files = PurePosixPath(name.replace("\\", "/")).name, self.files + 1
        require_within("files", self.files, "The input")
        if name.lower().endswith(_PICKLES):
            raise InputError(
                f"{name} may hold a pickle, which is never opened, since that can run code. Export it as CSV or "
                "GraphML, or load it yourself in Python and pass the object to glassgraph.load_graph."
            )
        if depth > _DEEPEST:
            raise InputError(f"{name} lies inside too many archives. Unpack it first.")
        require_within("bytes", self.bytes + declared, f"Unpacked, {name}")
        parts = []
        while part := stream.read(min(2**24, LIMITS["bytes"] + 1)):
            self.bytes += len(part)
            require_within("bytes", self.bytes, f"Unpacked, {name}")
            parts.append(part)
        yield from self._unpacked(Blob(name, b"".join(parts)), depth + 1)

    def _unpacked(self, blob: Blob, depth: int) -> Iterator[Blob]:
        name, content = blob
        if content.startswith(b"\x1f\x8b"):
            inner = re.sub(r"\.(gz|gzip|tgz)$", "", name, flags=re.I)
            # The size that gzip notes at its end lets most bombs be refused without unpacking them.
            noted = int.from_bytes(content[-4:], "little")
            believable = noted if noted <= 1100 * len(content) else 0
            yield from self._opened(inner, gzip.GzipFile(fileobj=io.BytesIO(content)), believable, depth)
        elif content[257:262] == b"ustar":
            with tarfile.open(fileobj=io.BytesIO(content)) as tar:
                for member in tar:
                    if member.isfile() and _wanted(member.name) and (stream := tar.extractfile(member)):
                        yield from self._opened(member.name, stream, member.size, depth)
        elif content.startswith(ZIP):
            archive = zipfile.ZipFile(io.BytesIO(content))
            require_within("bytes", self.bytes + sum(one.file_size for one in archive.infolist()), f"Unpacked, {name}")
            if {"[Content_Types].xml", "mimetype"} & set(archive.namelist()):
                yield blob
                return
            for entry in sorted(archive.infolist(), key=lambda one: one.filename):
                if not entry.is_dir() and _wanted(entry.filename):
                    yield from self._opened(entry.filename, archive.open(entry), entry.file_size, depth)
        else:
            yield blob


def _wanted(path: str) -> bool:
    """Not a hidden file, a document, or the pickles that PyG keeps in `processed`."""
    *folders, name = path.replace("\\", "/").split("/")
    hidden = any(re.fullmatch(r"__MACOSX|processed|\.\w.*", folder) for folder in folders)
    return not hidden and not _NOT_DATA.search(name)
