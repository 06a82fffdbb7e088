"""Model files: one versioned JSON document a model, written atomically."""

from __future__ import annotations

import contextlib
import json
import os
import zlib
from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Any, ClassVar, Self, TypeAlias

from fastrwr.errors import FastrwrError, FileAccessError, FileContentError

FORMAT = "fastrwr"
VERSION = 1
MAX_FILE_BYTES = 256 * 2**20

Document: TypeAlias = dict[str, Any]
PathLike: TypeAlias = "str | os.PathLike[str]"


class Model(ABC):
    """Saving, pickling and copying, for a class that can describe itself as JSON data."""

    kind: ClassVar[str]

    @property
    @abstractmethod
    def backend(self) -> str:
        """Whose kernels this model runs on: "numba" or "c"."""

    @abstractmethod
    def _to_document(self) -> Document:
        """The whole state as JSON data with finite numbers, named by meaning and not by memory layout."""

    @classmethod
    @abstractmethod
    def _from_document(cls, document: Document, backend: str | None) -> Self:
        """Rebuild the model exactly. The document is untrusted: check it as a constructor's arguments."""

    def save(self, path: PathLike) -> None:
        """Write the model to `path`. After a crash the file holds the old model or the new, never a part."""
        write_atomically(path, encode(self.kind, self._to_document()).encode())

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickle, (type(self), encode(self.kind, self._to_document()), self.backend)

    def __copy__(self) -> Self:
        return self._from_document(self._to_document(), self.backend)

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        return self.__copy__()


def _unpickle(cls: type[Model], text: str, backend: str) -> Model:
    return cls._from_document(decode(text, "the pickle")[1], backend)


def _canonical(document: Document) -> str:
    return json.dumps(document, allow_nan=False, sort_keys=True, separators=(",", ":"))


def encode(kind: str, document: Document) -> str:
    """The text of a model file. The checksum covers the values, so reformatting the file keeps it valid."""
    body = _canonical(document)
    header = {"format": FORMAT, "version": VERSION, "kind": kind, "crc32": zlib.crc32(body.encode())}
    return f'{json.dumps(header)[:-1]},\n"model": {body}}}\n'


def decode(text: str | bytes, source: str) -> tuple[str, Document]:
    """The kind and the state that a model file's text holds."""
    with damage_reported(source):
        file = json.loads(text)
        if not isinstance(file, dict) or file.get("format") != FORMAT:
            raise FileContentError(f"{source} is not a fastrwr model file")
        if file["version"] > VERSION:
            raise FileContentError(
                f"{source} has the newer format version {file['version']}, "
                f"and this fastrwr reads up to {VERSION}: upgrade fastrwr"
            )
        if file["crc32"] != zlib.crc32(_canonical(file["model"]).encode()):
            raise ValueError("its checksum does not match its values")
        return str(file["kind"]), dict(file["model"])


@contextlib.contextmanager
def damage_reported(source: str) -> Iterator[None]:
    """Report whatever malformed data provokes as damage to `source`."""
    try:
        yield
    except FileContentError:
        raise
    except KeyError as error:
        raise FileContentError(f"{source} is damaged: the field {error} is missing") from error
    except (ValueError, TypeError, IndexError, AttributeError, OverflowError, RecursionError) as error:
        raise FileContentError(f"{source} is damaged: {error}") from error


@contextlib.contextmanager
def access_reported(action: str, path: PathLike) -> Iterator[None]:
    """Report an operating-system error as a failure to `action` ("read", "write") the file."""
    try:
        yield
    except FastrwrError:
        raise
    except OSError as error:
        raise FileAccessError(f"cannot {action} {os.fspath(path)}: {error.strerror or error}") from error


def write_atomically(path: PathLike, content: bytes) -> None:
    """Replace the file at `path` in one step, once `content` is on the disk."""
    target = os.path.realpath(path)
    temporary = os.path.join(os.path.dirname(target), f".fastrwr-{os.urandom(6).hex()}.tmp")
    with access_reported("write", path):
        try:
            with open(temporary, "xb") as file:
                with contextlib.suppress(FileNotFoundError):
                    os.chmod(temporary, os.stat(target).st_mode)
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
            os.replace(temporary, target)
        finally:
            with contextlib.suppress(FileNotFoundError):
                os.unlink(temporary)
        sync_folder(target)


def sync_folder(path: PathLike) -> None:
    """Put the file's folder on the disk: only then does a new or renamed file survive a power cut."""
    if os.name == "posix":
        descriptor = os.open(os.path.dirname(os.path.realpath(path)), os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
