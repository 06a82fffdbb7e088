"""A mixture in the kernels' form: what `Mixture`, `Regressor` and EM share."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, NoReturn

import numpy as np

from fastrwr import checks, kernels, threads
from fastrwr.checks import NOTHING, Array, ArrayLike
from fastrwr.errors import InvalidValueError
from fastrwr.kernels import layout
from fastrwr.kernels.layout import MAX_VALUE, MIN_VARIANCE, Factors

# A kernel gets at most this many values at once, which bounds the memory for converting them.
_SLICE_VALUES = 2**19


def pack(
    factors: Factors, backend: str, inputs: int | None = None, floors: Array | float = MIN_VARIANCE
) -> Array:
    """The flat array, ready for the kernels."""
    model = layout.pack_mixture(factors, inputs, floors)
    kernels.load(backend, "mixture", "prepare")(model)
    return model


def refuse(x: ArrayLike, what: str = "x") -> NoReturn:
    """Name what a kernel found wrong with samples of the right shape."""
    checks.bounded(x, what, -MAX_VALUE, MAX_VALUE)
    raise InvalidValueError(f"{what} is over 1e100 standard deviations from every component: check its unit")


def slices(rows: slice, width: int) -> Iterator[slice]:
    """`rows` in pieces of bounded size, at `width` values a row."""
    step = max(1, _SLICE_VALUES // (width * layout.BLOCK)) * layout.BLOCK
    return (slice(start, min(start + step, rows.stop)) for start in range(rows.start, rows.stop, step))


def flat(array: Array | None, rows: slice) -> Array:
    """Some rows as a kernel takes them; a view where the array is contiguous float64 already."""
    return NOTHING if array is None else np.ascontiguousarray(array[rows], float).ravel()


def row_cost(components: int, features: int) -> int:
    """About how many multiply-adds the density of one sample takes."""
    return (components + 2) * (features * (features + 5) // 2 + 20)


def evaluate(model: Array, backend: str, x: Array, log_densities: Array, shares: Array) -> None:
    """Fill `log_densities`, shape (n,), and the responsibilities, shape (n, K). Either may be empty."""
    components, inputs = int(model[layout.COMPONENTS]), x.shape[1]
    kernel = kernels.load(backend, "batch", "evaluate")
    # The kernel runs without the GIL, and so on a copy that no update can reach.
    copy, size = layout.snapshot(model), layout.work_size(components, inputs, 0)

    def run(rows: slice) -> Any:
        return kernel(copy, x[rows].ravel(), log_densities[rows], shares[rows].ravel(), np.empty(size))

    if any(threads.run(run, threads.split(len(x), row_cost(components, inputs)))):
        refuse(x)
