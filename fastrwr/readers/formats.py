"""Opening a file by its kind. Polars is loaded here, with the first file, and not on import."""

from __future__ import annotations

import os
import stat
from typing import TYPE_CHECKING

from fastrwr import storage
from fastrwr.errors import FileAccessError, FileContentError, InvalidValueError
from fastrwr.readers.messages import option

if TYPE_CHECKING:
    from fastrwr.readers.source import Source

_ARRAY_FORMATS = (".npy", ".npz")
_OTHER_FORMATS = (".xlsx", ".xls", ".ods", ".json", ".parquet", ".h5", ".hdf5", ".mat", ".pkl", ".gz", ".zip")


def is_bag(path: storage.PathLike) -> bool:
    """Whether `path` names a bag file, or the folder of a ROS 2 bag."""
    suffix = os.path.splitext(path)[1].lower()
    return suffix in (".bag", ".mcap", ".db3") or os.path.isfile(os.path.join(path, "metadata.yaml"))


def recordings(path: storage.PathLike) -> list[int | None]:
    """Each `index` that the file takes: None alone, unless it holds an array of several recordings."""
    from fastrwr.readers.arrays import count_recordings

    if os.path.splitext(path)[1].lower() not in _ARRAY_FORMATS:
        return [None]
    with storage.access_reported("read", path):
        return [*range(count_recordings(os.fspath(path)) or 0)] or [None]


def open_source(
    path: storage.PathLike,
    *,
    index: int | None = None,
    topic: str | None = None,
    join: bool = False,
    verbatim: bool = False,
) -> Source:
    from fastrwr.readers.arrays import open_arrays
    from fastrwr.readers.bags import open_bag
    from fastrwr.readers.text import open_text

    if not isinstance(path, (str, os.PathLike)):
        raise InvalidValueError(f"path must be a file's name, but is a {type(path).__name__}")
    name = os.fspath(path)
    suffix = os.path.splitext(name)[1].lower()
    is_array = suffix in _ARRAY_FORMATS
    if index is not None and not is_array:
        raise InvalidValueError(f"{option('index')} is for NumPy files, and {name} is not one")
    with storage.access_reported("read", name):
        is_file = stat.S_ISREG(os.stat(name).st_mode)
        if is_bag(name):
            return open_bag(name, topic)
        if topic is not None:
            raise InvalidValueError(f"{option('topic')} is for ROS bags, and {name} is not one")
        if os.path.isdir(name):
            raise FileAccessError(f"cannot read {name}: it is a folder. Name the files in it, as in *.csv")
        if not is_file:
            raise FileAccessError(f"cannot read {name}: it is a stream. Save it to a file first")
        if suffix in _OTHER_FORMATS:
            raise FileContentError(f"{name}: {suffix} files are not read. Save the table as CSV")
        source = open_arrays(name, index, join=join) if is_array else open_text(name, verbatim=verbatim)
    if not len(source):
        raise source.error("the table has no rows")
    return source
