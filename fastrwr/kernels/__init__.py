"""The choice between the two implementations of the kernels."""

import os


def choose(backend: str | None) -> str:
    """The name of the backend to use."""
    return backend or os.environ.get("FASTRWR_BACKEND") or "numba"
