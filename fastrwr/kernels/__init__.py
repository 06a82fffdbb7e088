"""The kernels: one small interface with two implementations, `numba_` and `c`.

A kernel is `name(model, arrays..., scalars...)`. `model` is a model's flat array. Every array is a
one-dimensional, contiguous float64 `numpy.ndarray`, which the caller makes sure of (`checks.is_vector`).
The kernel checks lengths and values, allocates nothing, and returns a negative status from `layout` with
the model untouched, or else zero or its result. One-sample kernels keep the GIL, so each is atomic; batch
kernels release it.

A kernel `name` of the group `area` stands in three places:

- `numba_/area.py`: a function marked `@kernel(...)`;
- `csrc/frwr_area.h` and `.c`: its twin, with a length after each array. The build reads the header;
- `c/area.py`: a function of the same name and arguments as the first, which calls the second.
"""

from __future__ import annotations

import functools
import importlib
import os
from collections.abc import Callable
from typing import Any, TypeAlias

from fastrwr.errors import InvalidValueError, MissingDependencyError

Kernel: TypeAlias = Callable[..., Any]

_PACKAGES = {"numba": "fastrwr.kernels.numba_", "c": "fastrwr.kernels.c"}
_REMEDIES = {"numba": "pip install numba", "c": "install a C compiler, then install fastrwr again"}


@functools.cache
def _obstacle(backend: str) -> str | None:
    """Why the backend cannot be used, if it cannot."""
    try:
        importlib.import_module(_PACKAGES[backend])
    except Exception as error:  # A broken Numba raises OSError, SystemError and more, besides ImportError.
        return f"the {backend} backend does not load ({error}): {_REMEDIES[backend]}"
    return None


def choose(backend: str | None) -> str:
    """`backend`; otherwise FASTRWR_BACKEND; otherwise "numba" where it imports, else "c"."""
    asked = (os.environ.get("FASTRWR_BACKEND") or None) if backend is None else backend
    if asked not in (None, *_PACKAGES):
        source = "FASTRWR_BACKEND" if backend is None else "backend"
        raise InvalidValueError(f"{source} is {asked!r}, but must be 'numba' or 'c'")
    candidates = list(_PACKAGES) if asked is None else [asked]
    for name in candidates:
        if _obstacle(name) is None:
            return name
    raise MissingDependencyError("; and ".join(str(_obstacle(name)) for name in candidates))


@functools.cache
def load(backend: str, area: str, name: str) -> Kernel:
    """The kernel, compiled and ready: calling it never compiles."""
    function = getattr(importlib.import_module(f"{_PACKAGES[backend]}.{area}"), name)
    kernel: Kernel = function.compile() if backend == "numba" else function
    return kernel
