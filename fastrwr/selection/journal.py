"""A file of trials from which a selector is rebuilt. docs/choosing-actions.md gives the format."""

from __future__ import annotations

import contextlib
import copy
import io
import json
import math
import os
import time
import warnings
import zlib
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from fastrwr import checks, kernels, storage
from fastrwr.checks import Array, ArrayLike
from fastrwr.errors import FileAccessError, FileContentError, InvalidValueError
from fastrwr.selection import tables
from fastrwr.selection.selector import ActionSelector
from fastrwr.selection.tables import Label
from fastrwr.storage import Document

VERSION = 1
_OPENING, _CHECKSUM = b'{"journal": ', b', "crc32": '


class RecordedTrials(NamedTuple):
    """A journal's trials, oldest first, as `evaluate_selector(*trials)` takes them."""

    contexts: Array  # (n, d)
    actions: list[Label]
    rewards: Array  # (n,)
    probabilities: Array  # (n,), NaN where unknown


def _line(entry: Document) -> bytes:
    """The entry as JSON, with one more field: the checksum of the bytes before it."""
    body = json.dumps(entry, allow_nan=False).encode()[:-1]
    return b"%b%b%d}\n" % (body, _CHECKSUM, zlib.crc32(body))


def _entry(line: bytes) -> Document | None:
    """What a line holds, or None if it is torn or damaged."""
    body, _, end = line.rstrip().rpartition(_CHECKSUM)
    return json.loads(line.decode()) if end == b"%d}" % zlib.crc32(body) else None


class Journal:
    """A selector whose every trial is on the disk before it is learned.

    Opening a journal rebuilds `selector` from the file. `start` is the selector to copy if the file is new,
    so the same line starts a program for the first time and after a crash. Processes that share a file
    take turns, and each learns the others' trials when it next records one.

    `record` waits for the disk: call it between motions.
    """

    def __init__(
        self, path: storage.PathLike, start: ActionSelector | None = None, *, backend: str | None = None
    ) -> None:
        if not (start is None or isinstance(start, ActionSelector)):
            raise InvalidValueError(f"start must be an ActionSelector, but is {start!r}")
        self._path = os.path.abspath(path)
        self._backend = kernels.choose(start.backend if start and backend is None else backend)
        self._selector: ActionSelector | None = None
        self._offset = 0  # How far the selector has read.
        self._choice: tuple[list[float], Label, float] | None = None
        with self._locked("rb" if start is None else "a+b") as file:
            # A crash during the very first write leaves only a part of the opening, or zeros.
            if not _OPENING.startswith(file.read(len(_OPENING)).partition(b"\n")[0].rstrip(b"\0")):
                raise FileContentError(f"{self._path} is not a fastrwr journal")
            self._catch_up(file)
            if self._selector is None and start is not None:
                self._selector = ActionSelector._from_document(start._to_document(), self._backend)
                self._append(file, self._checkpoint())
                storage.sync_folder(self._path)
        if start is not None and (
            start.n_features != self.selector.n_features or start.names not in (None, self.selector.names)
        ):
            raise InvalidValueError(f"{self._path} is the journal of a selector with other features")
        self._learned = self.selector._fingerprint()

    @property
    def selector(self) -> ActionSelector:
        """The selector, up to date. A change made to it directly is written with the next trial."""
        if self._selector is None:
            raise FileContentError(f"{self._path} holds no selector: pass one to start from")
        return self._selector

    def select(self, x: ArrayLike, allowed: Iterable[Label] | None = None, min_success: float = 0.0) -> Label:
        """`ActionSelector.select` for one context. It remembers the choice's probability for `record`."""
        context = self._context(x)
        allowed = list(allowed) if isinstance(allowed, Iterator) else allowed
        chances = self.selector.choice_probabilities(context, allowed, min_success)
        action = self.selector.select(context, allowed, min_success)
        if action is not None:
            self._choice = context.tolist(), action, float(chances[self.selector.actions.index(action)])
        return action

    def record(self, x: ArrayLike, action: Label, reward: float, probability: float | None = None) -> None:
        """Write one trial to the disk, then learn it. If the write fails, it is neither kept nor learned.

        `probability` is the chance that the action had of being chosen; `select` supplies it.
        """
        context, action = self._context(x), tables.label(action)
        reward = checks.number(reward, "reward", 0, 1)
        if probability is not None:
            probability = checks.number(probability, "probability", high=1, above=0)
        elif self._choice and self._choice[:2] == (context.tolist(), action):
            probability = self._choice[2]
        trial = {"context": context.tolist(), "action": action, "reward": reward, "probability": probability}
        with self._locked("r+b") as file:
            changed = self.selector._fingerprint() != self._learned
            self._catch_up(file, changed)
            if not changed:
                self._learned = self.selector._fingerprint()
            # Whatever the selector would refuse must stay out of the file.
            self.selector.responsibilities(context)
            tables.place(action, self.selector._places)
            self._append(
                file, (self._checkpoint() if changed else b"") + _line({"time": time.time(), **trial})
            )
            self.selector.update(context, action, reward)
            self._learned, self._choice = self.selector._fingerprint(), None

    def trials(self) -> RecordedTrials:
        """Every trial in the file."""
        with self._locked("rb") as file, storage.damage_reported(self._path):
            entries = [entry for entry in self._entries(file) if "context" in entry]
            return RecordedTrials(
                np.array([entry["context"] for entry in entries], float).reshape(
                    -1, self.selector.n_features
                ),
                [tables.label(entry["action"]) for entry in entries],
                np.array([entry["reward"] for entry in entries], float),
                np.array([entry["probability"] or math.nan for entry in entries], float),
            )

    def _context(self, x: ArrayLike) -> Array:
        context = self.selector._contexts(x)
        if context.size != self.selector.n_features:
            raise InvalidValueError(
                f"a journal takes one context at a time, but this has shape {context.shape}"
            )
        return context.ravel()

    def _checkpoint(self) -> bytes:
        return _line({"journal": VERSION, "selector": self.selector._to_document()})

    @contextlib.contextmanager
    def _locked(self, mode: str) -> Iterator[io.FileIO]:
        import fcntl  # Only POSIX has it, and only a journal needs it.

        reading = mode == "rb"
        with (
            storage.access_reported("read" if reading else "write", self._path),
            io.FileIO(self._path, mode) as file,
        ):
            fcntl.flock(file, fcntl.LOCK_SH if reading else fcntl.LOCK_EX)
            if file.seek(0, os.SEEK_END) < self._offset:
                raise FileAccessError(f"{self._path} has been cut short or replaced: open the journal again")
            file.seek(0)
            yield file

    def _entries(self, file: io.FileIO) -> Iterator[Document]:
        """The whole lines from the file's position on."""
        with open(file.fileno(), "rb", closefd=False) as lines:
            while line := lines.readline(storage.MAX_FILE_BYTES):
                if (entry := _entry(line)) is not None:
                    yield entry
                elif line.rstrip().endswith(b"}"):
                    # A torn line is what a crash leaves. One that is complete has been altered since.
                    warnings.warn(f"{self._path} has a damaged line, which is left out", stacklevel=2)

    def _catch_up(self, file: io.FileIO, changed: bool = False) -> None:
        """Learn the lines that this journal has not seen, all or none.

        A selector that was `changed` directly keeps its change, and learns the trials of the actions it has.
        """
        if file.seek(self._offset) == os.fstat(file.fileno()).st_size:
            return
        draft = copy.copy(self._selector)
        with storage.damage_reported(self._path):
            for entry in self._entries(file):
                if entry.get("journal", VERSION) > VERSION:
                    raise FileContentError(f"{self._path} has a newer format version: upgrade fastrwr")
                if "selector" in entry:
                    if not changed:
                        draft = ActionSelector._from_document(entry["selector"], self._backend)
                elif draft is None:
                    raise ValueError("the line that holds its selector is lost")
                elif (action := tables.label(entry["action"])) in draft._places or not changed:
                    draft.update(np.array(entry["context"], float), action, entry["reward"])
        if self._selector is None:
            self._selector = draft
        elif draft is not None:
            self._selector._become(draft)
        self._offset = file.seek(0, os.SEEK_END)

    def _append(self, file: io.FileIO, lines: bytes) -> None:
        end = file.seek(0, os.SEEK_END)
        # A torn last line must not swallow the next.
        if end and os.pread(file.fileno(), 1, end - 1) != b"\n":
            lines = b"\n" + lines
        try:
            while lines:
                lines = lines[file.write(lines) :]
            os.fsync(file.fileno())
        except OSError:
            file.truncate(end)
            raise
        self._offset = file.tell()
