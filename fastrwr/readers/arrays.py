"""NumPy's .npy and .npz files."""

from __future__ import annotations

import zipfile
import zlib
from typing import Any

import numpy as np
import polars as pl

from fastrwr import checks
from fastrwr.errors import FileContentError
from fastrwr.readers.headers import split_unit
from fastrwr.readers.messages import option
from fastrwr.readers.source import Source

MAX_COLUMNS = 2**14


def open_arrays(path: str, index: int | None, *, join: bool) -> Source:
    """An array's columns are numbered; an archive's are named `key` or `key_0`, `key_1` and so on.

    Of an array of shape (recording, step, column), `index` takes one recording, or `join` takes them all.
    """
    arrays = _load(path)
    if index is not None and all(array.ndim < 3 for array in arrays.values()):
        raise FileContentError(f"{path} holds one recording: leave out {option('index')}")
    columns: list[tuple[str, Any]] = []
    for key, array in arrays.items():
        if array.ndim == 3 and (index is not None or not join):
            if (index is None and len(array) != 1) or checks.integer(index or 0, "index") >= len(array):
                raise FileContentError(
                    f"{path} holds {len(array)} recordings: choose one, 0 to {len(array) - 1}, "
                    f"with {option('index')}"
                )
            array = array[index or 0]
        if array.ndim > 3 or array.dtype.kind not in "fiubU" or not array.size:
            raise FileContentError(
                f"{path} holds {array.dtype} of shape {array.shape}, "
                "but a table is real numbers of shape (rows, columns)"
            )
        if array.ndim == 1:
            columns.append((key or "0", array))
        elif array.ndim:
            checks.within_limit(array.shape[-1], MAX_COLUMNS, f"columns in {path}")
            table = array.reshape(-1, array.shape[-1]).T
            columns += [(f"{key}_{i}" if key else str(i), column) for i, column in enumerate(table)]
    if len({len(column) for _, column in columns}) != 1:
        shapes = ", ".join(f"{key} {array.shape}" for key, array in arrays.items())
        raise FileContentError(f"{path} must hold arrays with one number of rows, but has {shapes or 'none'}")
    names = [name for name, _ in columns]
    numeric = [column.dtype.kind != "U" for _, column in columns]
    frame = pl.DataFrame(
        {str(i): column.astype(np.float64) if numeric[i] else column for i, (_, column) in enumerate(columns)}
    )
    return Source(
        path, frame, names, numeric, [split_unit(name)[1] for name in names], named="" not in arrays
    )


def count_recordings(path: str) -> int | None:
    """The length of the first axis of the file's 3-D arrays, if it has any."""
    return min((len(array) for array in _load(path).values() if array.ndim == 3), default=None)


def _load(path: str) -> dict[str, Any]:
    try:
        with open(path, "rb") as file:
            content = np.load(file, allow_pickle=False)
            if not isinstance(content, np.ndarray):
                return {key: np.asarray(content[key]) for key in content.files}
    except (ValueError, EOFError, MemoryError, zipfile.BadZipFile, zlib.error) as error:
        cause = "it holds Python objects, or is no NumPy file" if "pickle" in str(error).lower() else error
        raise FileContentError(
            f"{path} cannot be read ({cause}): save plain arrays with numpy.save"
        ) from None
    return {key: content[key] for key in content.dtype.names} if content.dtype.names else {"": content}
