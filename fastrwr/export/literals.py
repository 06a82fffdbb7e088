"""Numbers and text as C source."""

from __future__ import annotations

import math
import re
import string
import textwrap
from collections.abc import Iterable
from typing import Any

import numpy as np

from fastrwr import checks
from fastrwr.checks import ArrayLike
from fastrwr.errors import InvalidValueError

# No quote or backslash, no `?` for a trigraph, and no `*` or `/` for a comment.
_PLAIN = frozenset((string.ascii_letters + string.digits + " _-.,:;()[]+=<>").encode())
_MAX_TEXT_BYTES = 4095  # The longest string that C99 promises.
_MAX_NAME = 48
# NAME.h would hide the C library's own, and the rest would redefine a macro or a file of ours.
_TAKEN = re.compile(
    r"frwr(_.*)?|main|std(align|arg|atomic|bool|def|int|io|lib|noreturn)|alloca|assert|complex|ctype|endian"
    r"|errno|features|fenv|float|inttypes|limits|locale|math|newlib|setjmp|signal|strings?|time|unistd|wchar",
    re.IGNORECASE,
)


def identifier(name: Any) -> str:
    """`name`, if files, symbols and macros can start with it."""
    if not isinstance(name, str) or not re.fullmatch(rf"[A-Za-z][A-Za-z0-9_]{{0,{_MAX_NAME - 1}}}", name):
        raise InvalidValueError(
            f"name must be an ASCII letter, then letters, digits or underscores, {_MAX_NAME} at most in all, "
            f"but is {name!r}"
        )
    if _TAKEN.fullmatch(name):
        raise InvalidValueError(
            f"the name {name!r} is taken by a file of C or of this library: choose another"
        )
    return name


def text(value: object) -> str:
    """A string literal of `str(value)` in UTF-8. Octal escapes have a fixed length, unlike hexadecimal."""
    encoded = str(value).encode(errors="backslashreplace")
    checks.within_limit(len(encoded), _MAX_TEXT_BYTES, "bytes in a name or label")
    if 0 in encoded:
        raise InvalidValueError(f"{value!r} has a null character, at which a C string would end")
    return '"' + "".join(chr(byte) if byte in _PLAIN else f"\\{byte:03o}" for byte in encoded) + '"'


def texts(values: Iterable[object]) -> str:
    return "\n".join(f"    {text(value)}," for value in values)


def numbers(values: ArrayLike, precision: str) -> str:
    """An initialiser's lines, with the fewest digits that read back exactly."""
    suffix = "f" if precision == "float32" else ""

    def literal(value: Any) -> str:
        if math.isinf(value):
            return f"{'-' if value < 0 else ''}HUGE_VAL{suffix.upper()}"
        plain = value == 0 or 1e-4 <= abs(float(value)) < 1e7
        digits = np.format_float_positional if plain else np.format_float_scientific
        return f"{digits(value, trim='0')}{suffix}"

    with np.errstate(under="ignore", over="ignore"):
        items = [f"{literal(value)}," for value in np.ravel(values).astype(precision)]
    per_line = 6 if suffix else 4
    lines = (" ".join(items[start : start + per_line]) for start in range(0, len(items), per_line))
    return textwrap.indent("\n".join(lines), "    ")
