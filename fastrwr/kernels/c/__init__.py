"""The C kernels: calls into `csrc/` through cffi, with the Numba kernels' arguments.

`lib` takes each array's `id`, which is its address (`csrc/extension.py`). The caller's frame keeps it alive.
"""

from fastrwr.kernels._compiled import lib

__all__ = ["lib"]
