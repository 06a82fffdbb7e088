"""The Numba kernels, and the two decorators that they are written with."""

from __future__ import annotations

import functools
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba
from numba import types

if numba.config.DISABLE_JIT:
    raise ImportError("NUMBA_DISABLE_JIT is set")

ARRAY = types.Array(types.float64, 1, "C")
INTEGER = types.int64
REAL = types.float64

# Without Numba's runtime (`_nrt`), code that would allocate does not compile, and arrays arrive uncounted.
# Fusing a multiply and an add is the only liberty taken with arithmetic: NaN and infinity keep their meaning.
_OPTIONS = {"_nrt": False, "error_model": "numpy", "fastmath": {"contract"}, "no_cfunc_wrapper": True}


def device(function: Callable[..., Any]) -> Callable[..., Any]:
    """A function that only compiled code calls. It is inlined into its callers."""
    compiled: Callable[..., Any] = numba.njit(forceinline=True, no_cpython_wrapper=True, **_OPTIONS)(function)
    return compiled


@functools.cache
def _sources_digest() -> int:
    sources = sorted(Path(__file__).parent.parent.rglob("*.py"))
    return zlib.crc32(b"".join(source.read_bytes() for source in sources))


class Entry:
    """A kernel that Python calls. `inlined` is the same function for other compiled code to call."""

    def __init__(self, function: Callable[..., Any], arguments: tuple[Any, ...], nogil: bool) -> None:
        # Numba's cache watches only the kernel's own file, though it inlines code from its neighbours.
        function.__qualname__ += f"_{_sources_digest():08x}"
        self._function, self._arguments, self._nogil = function, arguments, nogil
        self.inlined = device(function)

    def compile(self) -> Any:
        """The machine code's own entry point, which skips Numba's dispatch and so cannot recompile."""
        build = functools.partial(numba.njit, [self._arguments], nogil=self._nogil, **_OPTIONS)
        try:
            self.dispatcher = build(cache=True)(self._function)
        except (RuntimeError, OSError):  # There is nowhere to keep the cache, or the disk is full.
            self.dispatcher = build()(self._function)
        return self.dispatcher.get_overload(self._arguments)


def kernel(*arguments: Any, nogil: bool = False) -> Callable[[Callable[..., Any]], Entry]:
    """Mark a kernel, giving the types of the arguments that follow the model."""
    return lambda function: Entry(function, (ARRAY, *arguments), nogil)
