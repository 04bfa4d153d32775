"""From paths to the bytes of data files. Archives are unpacked in memory, so no name in one reaches the disk."""

import bz2
import gzip
import io
import lzma
import os
import re
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple, final

from charset_normalizer import from_bytes

from glassgraph.errors import InputError, NotFoundError
from glassgraph.graph.limits import LIMITS, require_within
from glassgraph.schema.messages import note, remedy

ZIP = b"PK\x03\x04"
_COMPRESSED: dict[bytes, Callable[..., Any]] = {b"\x1f\x8b": gzip.open, b"BZh91AY": bz2.open, b"\xfd7zXZ": lzma.open}
_DAMAGE = (OSError, EOFError, RuntimeError, zlib.error, lzma.LZMAError, zipfile.BadZipFile, tarfile.TarError)
_PICKLES = (".pkl", ".pickle", ".pt", ".pth", ".gpickle", ".joblib")
# What systems, editors, Spark and PyG leave beside the data.
_CLUTTER = re.compile(
    r"(^|/)((__MACOSX|processed)/|\.\w|~\$|_(SUCCESS|started|committed|(common_)?metadata)|Thumbs\.db$|desktop\.ini$)"
)
_DOCUMENT = re.compile(
    r"readme|(^|/)(licen[cs]e|notice|citing|citation)(\.(txt|cff|bib))?$|\.(md|pdf|png|jpe?g|svg|html?|docx?|py|ipynb)$",
    re.IGNORECASE,
)
# A short file fits many code pages, so only a few common ones are considered.
_ENCODINGS = ["cp1252", "utf_16", "utf_16_le", "utf_16_be", "cp1251", "cp932", "gb18030"]
_NAME_THE_ENCODING = remedy("Name its own encoding", "encoding")
_DEEPEST = 3
_USUAL_RATIO = 20


class Blob(NamedTuple):
    """A file's name, without its folder, and its bytes. A document, such as a README, holds no data."""

    name: str
    content: bytes
    folder: str = ""
    is_document: bool = False

    def utf8(self, encoding: str | None, notes: list[str]) -> bytes:
        """Return the text in UTF-8. If no `encoding` is named and it is not UTF-8, the one taken is noted."""
        content = self.content
        if encoding is None and content[:4096].count(0) < 4 and not content.startswith((b"\xff\xfe", b"\xfe\xff")):
            encoding = "utf-8" if content.isascii() or content.decode(errors="ignore").encode() == content else None
        if encoding is None:
            match = from_bytes(content, cp_isolation=_ENCODINGS, threshold=1).best()
            if match is None or "\0" in str(match):
                raise InputError(f"{self.name} is not text in a known encoding.", _NAME_THE_ENCODING)
            encoding = match.encoding
            if not encoding.startswith("utf"):
                notes.append(note(f"{self.name} is not UTF-8, and is read as {encoding}.", _NAME_THE_ENCODING))
        try:
            text = content if encoding == "utf-8" and content.isascii() else content.decode(encoding).encode()
        except LookupError:
            raise InputError(f"There is no text encoding {encoding[:60]!r}. Try utf-8, cp1252 or cp1251.") from None
        except UnicodeError as error:
            line = content.count(b"\n", 0, getattr(error, "start", 0)) + 1
            raise InputError(f"{self.name} line {line} is not {encoding}.", _NAME_THE_ENCODING) from None
        if b"\0" in text:
            line = text.count(b"\n", 0, text.index(0)) + 1
            raise InputError(f"{self.name} line {line} holds a NUL character, so it is not text. Remove that.")
        return text.removeprefix(b"\xef\xbb\xbf")


def gather(paths: Iterable[str | os.PathLike[str]]) -> list[Blob]:
    """Return the files at these paths, and in the folders and archives there, within the limits on count and size."""
    gatherer = _Gatherer()
    return [blob for path in paths for blob in gatherer.at(Path(path).expanduser())]


@final
class _Gatherer:
    def __init__(self) -> None:
        self.bytes = 0
        self.files = 0

    def at(self, path: Path) -> Iterator[Blob]:
        if not os.path.exists(path):  # noqa: PTH110 - Path.exists raises on a name that is too long
            raise NotFoundError(f"There is no file or folder {str(path)!r}.")
        files = [path]
        if path.is_dir():
            inside = (file for file in path.rglob("*") if file.is_file())
            files = sorted(file for file in inside if not _CLUTTER.search(file.relative_to(path).as_posix()))
            require_within("files", len(files), f"The folder {path}")
        for file in files:
            try:
                with file.open("rb") as stream:
                    # A pipe has no size, and cannot be read twice.
                    content = stream if stream.seekable() else io.BytesIO(stream.read(LIMITS["bytes"] + 1))
                    yield from self._read(file.as_posix(), content, file.stat().st_size, depth=int(path.is_dir()))
            except _DAMAGE as error:
                raise InputError(f"{file.name} cannot be read ({error}). Is it whole, with no password?") from None

    def _read(self, location: str, stream: Any, expected_size: int, depth: int) -> Iterator[Blob]:
        path = PurePosixPath(location.replace("\\", "/"))
        self.files += 1
        require_within("files", self.files, "The input")
        if path.name.lower().endswith(_PICKLES):
            raise InputError(
                f"{path.name} may hold a pickle, which is never opened, since that can run code. Export it as CSV or "
                "GraphML, or load it yourself in Python and pass the object to glassgraph.load_graph."
            )
        if depth > _DEEPEST + 1:
            raise InputError(f"{path.name} lies inside too many archives. Unpack it first.")
        require_within("bytes", self.bytes + expected_size, f"Unpacked, {path.name}")
        content = stream.read(expected_size + 1)
        if len(content) > expected_size:
            content += self._rest(stream, path.name)
        self.bytes += len(content)
        blob = Blob(path.name, content, path.parent.name, is_document=bool(_DOCUMENT.search(path.name)))
        yield from self._unpacked(blob, depth + 1)

    def _rest(self, stream: Any, name: str) -> bytes:
        """Read on past the expected size. The rest is measured first, so that a bomb is refused in little memory."""
        start = stream.tell()
        while stream.read(2**24):
            require_within("bytes", self.bytes + stream.tell(), f"Unpacked, {name}")
        stream.seek(start)
        rest: bytes = stream.read()
        return rest

    def _unpacked(self, blob: Blob, depth: int) -> Iterator[Blob]:
        content = blob.content
        opener = next((opener for start, opener in _COMPRESSED.items() if content.startswith(start)), None)
        if opener is not None:
            name = re.sub(r"(?i)\.(gz|gzip|tgz|bz2|xz)$", "", blob.name)
            # The size that gzip notes at its end lets most bombs be refused without unpacking them.
            noted_size = int.from_bytes(content[-4:], "little")
            if opener is gzip.open and noted_size <= 1100 * len(content):
                require_within("bytes", self.bytes + noted_size, f"Unpacked, {name}")
            usual_size = min(_USUAL_RATIO * len(content), max(LIMITS["bytes"] - self.bytes, 0) // 8)
            yield from self._read(f"{blob.folder}/{name}", opener(io.BytesIO(content)), usual_size, depth)
        elif content[257:262] == b"ustar":
            with tarfile.open(fileobj=io.BytesIO(content)) as tar:
                for member in tar:
                    if member.isfile() and not _CLUTTER.search(member.name):
                        yield from self._read(member.name, tar.extractfile(member), member.size, depth)
        elif content.startswith(ZIP) and not blob.is_document:
            archive = zipfile.ZipFile(io.BytesIO(content))
            entries = sorted(archive.infolist(), key=lambda entry: entry.filename)
            require_within("bytes", self.bytes + sum(entry.file_size for entry in entries), f"Unpacked, {blob.name}")
            if {"[Content_Types].xml", "mimetype"} & set(archive.namelist()) or is_npz(archive):
                yield blob
                return
            for entry in entries:
                if not entry.is_dir() and not _CLUTTER.search(entry.filename):
                    yield from self._read(entry.filename, archive.open(entry), entry.file_size, depth)
        else:
            yield blob


def is_npz(archive: zipfile.ZipFile) -> bool:
    return all(name.endswith(".npy") for name in archive.namelist())
