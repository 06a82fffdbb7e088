"""The C kernels: calls into `csrc/` through cffi, with the Numba kernels' arguments."""

from fastrwr.kernels._compiled import ffi, lib

buffer = ffi.from_buffer

__all__ = ["buffer", "lib"]
