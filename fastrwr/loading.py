"""Opening a model file of any kind."""

from __future__ import annotations

import os
from typing import Any

import fastrwr
from fastrwr import checks, kernels, storage
from fastrwr.errors import FileContentError

KINDS = ("Mixture", "Regressor", "ActionSelector", "DonutPolicy", "FailureLearner")


def load(path: storage.PathLike, *, backend: str | None = None) -> Any:
    """The model that `save` wrote to `path`, on either backend. No code from the file runs."""
    source = os.fspath(path)
    # Chosen first, so that a bad backend is not mistaken for a bad file.
    backend = kernels.choose(backend)
    with storage.access_reported("read", path), open(path, "rb") as file:
        size = os.fstat(file.fileno()).st_size
        checks.within_limit(size, storage.MAX_FILE_BYTES, f"bytes in {source}")
        # A pipe has no size, and may have no end.
        kind, document = storage.decode(file.read(size or storage.MAX_FILE_BYTES), source)
    if kind not in KINDS:
        raise FileContentError(f"{source} holds the unknown kind {kind!r}; the kinds are {', '.join(KINDS)}")
    with storage.damage_reported(source):
        return getattr(fastrwr, kind)._from_document(document, backend)
