"""Argument checks, shared by every model. Each message names the argument and the cause."""

from __future__ import annotations

import importlib
import math
import numbers
from collections.abc import Iterable
from types import ModuleType
from typing import Any, TypeAlias

import numpy as np

from fastrwr.errors import InvalidValueError, LimitError, MissingDependencyError

Array: TypeAlias = "np.ndarray[Any, np.dtype[np.float64]]"
# Arrays, nested lists, scalars and data frames: whatever `numpy.asarray` takes.
ArrayLike: TypeAlias = Any
Names: TypeAlias = "tuple[str, ...] | None"

FLOAT = np.dtype(np.float64)
NOTHING: Array = np.empty(0)  # Stands for an optional array in a call to a kernel.
_NDARRAY = np.ndarray
_OUTPUT_TYPES = (np.ndarray, np.memmap)  # Other subclasses may not flatten as a kernel needs.


def is_vector(value: Any) -> bool:
    """Whether a kernel can read `value` as it is. The kernel checks its length and its values."""
    return type(value) is _NDARRAY and value.dtype is FLOAT and value.strides == (8,)


def floats(value: ArrayLike, what: str) -> Array:
    """`value` as an aligned, C-contiguous float64 array; copied only if it is not one already."""
    try:
        array = np.asarray(value)
        if array.dtype.kind not in "fiubO":
            raise TypeError(f"its type is {array.dtype}")
        if array is not value and isinstance(value, _NDARRAY) and hasattr(value, "filled"):
            array = value.astype(FLOAT).filled(np.nan)  # type: ignore[attr-defined]  # Masked means missing.
        if array.dtype is not FLOAT or not array.flags.c_contiguous or not array.flags.aligned:
            array = np.array(array, FLOAT, order="C")
    except (TypeError, ValueError, OverflowError) as error:
        raise InvalidValueError(f"{what} must be real numbers in rows of one length: {error}") from None
    return array


def shape(value: ArrayLike, what: str) -> tuple[int, ...]:
    """Its shape. An array is not converted for this, so that one past a limit costs no memory to refuse."""
    return tuple((value if isinstance(value, _NDARRAY) else floats(value, what)).shape)


def finite(value: ArrayLike, what: str) -> Array:
    """As `floats`, and refuses NaN and infinity, saying where the first one is."""
    array = floats(value, what)
    # The extremes find both without a mask the size of the data.
    if array.size and not (math.isfinite(array.min()) and math.isfinite(array.max())):
        index = np.unravel_index(np.argmin(np.isfinite(array)), array.shape)
        raise InvalidValueError(f"{what} must be finite, but has {array[index]}{_place(index)}")
    return array


def frozen(value: ArrayLike) -> Array:
    """A read-only float64 copy."""
    array = np.array(value, FLOAT, order="C")
    array.flags.writeable = False
    return array


def number(
    value: Any, what: str, low: float = -math.inf, high: float = math.inf, *, above: float = -math.inf
) -> float:
    """One finite number in [low, high] that is greater than `above`."""
    array = finite(value, what)
    if array.size != 1:
        raise InvalidValueError(f"{what} must be one number, but has shape {array.shape}")
    result = array.item()
    if result <= above:
        raise InvalidValueError(f"{what} must be greater than {above:g}, but is {result:g}")
    if not low <= result <= high:
        wanted = f"at least {low:g}" if high == math.inf else f"in [{low:g}, {high:g}]"
        raise InvalidValueError(f"{what} must be {wanted}, but is {result:g}")
    return result


def integer(value: Any, what: str, low: int = 0) -> int:
    """A whole number of at least `low`."""
    if isinstance(value, bool) or not isinstance(value, numbers.Integral) or int(value) < low:
        raise InvalidValueError(f"{what} must be a whole number of at least {low}, but is {value!r}")
    return int(value)


def flag(value: Any, what: str) -> bool:
    """True or False, and nothing that merely converts to one."""
    if not isinstance(value, (bool, np.bool_)):
        raise InvalidValueError(f"{what} must be True or False, but is {value!r}")
    return bool(value)


def within_limit(count: int, limit: int, what: str) -> None:
    """Refuse more than `limit` of `what`, a plural noun."""
    if count > limit:
        raise LimitError(f"{count:,} {what} are more than the limit of {limit:,}")


def names(value: Iterable[str] | None, count: int, what: str = "names") -> Names:
    """`count` distinct strings, or None."""
    if value is None:
        return None
    result = tuple(value) if isinstance(value, Iterable) and not isinstance(value, str) else (value,)
    if len(result) != count or not all(isinstance(name, str) for name in result):
        raise InvalidValueError(f"{what} must be {count} strings, but is {value!r}")
    if len(set(result)) != count:
        raise InvalidValueError(f"{what} must differ from one another, but is {value!r}")
    return tuple(map(str, result))


def column_names(value: ArrayLike) -> Names:
    """The column names of a data frame, or of one row of it; None for plain arrays and numbered columns."""
    if isinstance(value, (np.ndarray, list, tuple)):
        return None
    labels = getattr(value, "columns", getattr(value, "index", None))
    if not isinstance(labels, Iterable) or not all(isinstance(label, str) for label in labels):
        return None
    return tuple(labels)


def samples(value: ArrayLike, size: int, known: Names, what: str, owner: str) -> Array:
    """One sample, shape (size,), or a batch, shape (n, size). The kernels check finiteness.

    A data frame's columns are matched to the `known` names. A scalar is one sample of one feature.
    """
    array = floats(value, what)
    if array.ndim == 0:
        array = array.reshape(1)
    if array.ndim > 2:
        raise InvalidValueError(f"{what} must have shape ({size},) or (n, {size}), but has {array.shape}")
    if known is not None and (given := column_names(value)) not in (None, known):
        if sorted(given) != sorted(known):
            raise InvalidValueError(
                f"{what} has the columns ({', '.join(given)}), but this {owner} expects ({', '.join(known)})"
            )
        array = array.take([given.index(name) for name in known], axis=-1)
    if array.shape[-1] != size:
        listed = f" ({', '.join(known)})" if known else ""
        each = " a row" if array.ndim == 2 else ""
        raise InvalidValueError(
            f"{what} has {array.shape[-1]} values{each}, but this {owner} expects {size}{listed}"
        )
    return array


def bounded(value: ArrayLike, what: str, low: float, high: float) -> Array:
    """As `finite`, and refuses values outside [low, high]."""
    array = finite(value, what)
    if array.size and not (low <= array.min() and array.max() <= high):
        index = np.unravel_index(np.argmax((array < low) | (array > high)), array.shape)
        raise InvalidValueError(
            f"{what} must be in [{low:g}, {high:g}], but has {array[index]:g}{_place(index)}"
        )
    return array


def _place(index: tuple[Any, ...]) -> str:
    if len(index) == 2:
        return f" in row {index[0]}, column {index[1]}"
    return f" at index {', '.join(map(str, index))}" if index else ""


def output(out: Array | None, shape: tuple[int, ...]) -> Array:
    """The caller's `out` if a kernel can write to it, or a new array."""
    if out is None:
        return np.empty(shape)
    plain = type(out) in _OUTPUT_TYPES and (out.dtype is FLOAT or out.dtype == FLOAT)
    if plain and out.shape == shape and out.flags.carray:
        return out
    raise InvalidValueError(f"out must be a writable, contiguous float64 array of shape {shape}")


def apart(x: Array, out: Array) -> Array:
    """The batch `x`, copied if writing rows of `out` could change rows that are still to be read."""
    return x.copy() if np.may_share_memory(x, out) else x


def extra(module: str, name: str) -> ModuleType:
    """Import `module`, which the extra `name` installs."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise MissingDependencyError(
            f"this needs the '{name}' extra ({error}); in a fastrwr checkout, run: pip install '.[{name}]'"
        ) from error
