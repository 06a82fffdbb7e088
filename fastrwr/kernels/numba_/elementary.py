"""exp and log as LLVM code for scalars or vectors, since the C library's are not vectorised.

Both are within a few units in the last place. `csrc/frwr_lanes.h` has the same two.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

from llvmlite import ir
from numba.core import cgutils

DOUBLE = ir.DoubleType()

# Adding this to a small number leaves the nearest integer in the low bits of the sum.
_ROUNDER = 1.5 * 2**52
_ROUNDER_BITS = 0x4338000000000000
_ROOT_HALF_BITS = 0x3FE6A09E667F3BCD
_LN2_HIGH, _LN2_LOW = 0.6931471803691238, 1.9082149292705877e-10
# Highest power first. A Chebyshev fit of (eʳ − 1) / r on |r| ≤ ln(2)/2, so that e⁰ is exactly 1.
_EXP_SERIES = [
    2.510520637395701e-08,
    2.7626357241447223e-07,
    2.7557255425746435e-06,
    2.4801504346997686e-05,
    0.00019841269874800493,
    0.0013888888932488599,
    0.008333333333326141,
    0.04166666666657314,
    0.1666666666666667,
    0.5000000000000006,
    1.0,
    1.0,
]
# The Taylor series of 2 atanh(s) / s in s²; on |s| ≤ 0.172 the rest is below rounding.
_ATANH_SERIES = [2 / power for power in range(19, 0, -2)]


def _constant(kind: Any, value: float) -> Any:
    return ir.Constant(kind, [value] * kind.count if isinstance(kind, ir.VectorType) else value)


def _integers(kind: Any) -> Any:
    return ir.VectorType(ir.IntType(64), kind.count) if isinstance(kind, ir.VectorType) else ir.IntType(64)


def call(builder: Any, name: str, *values: Any) -> Any:
    """An LLVM intrinsic whose arguments and result have one type."""
    kind = values[0].type
    suffix = f"v{kind.count}f64" if isinstance(kind, ir.VectorType) else "f64"
    signature = ir.FunctionType(kind, [kind] * len(values))
    function = cgutils.get_or_insert_function(builder.module, signature, f"llvm.{name}.{suffix}")
    return builder.call(function, values)


def multiply_add(builder: Any, a: Any, b: Any, c: Any) -> Any:
    return call(builder, "fmuladd", a, b, c)


def _polynomial(builder: Any, coefficients: Sequence[float], x: Any) -> Any:
    result = _constant(x.type, coefficients[0])
    for coefficient in coefficients[1:]:
        result = multiply_add(builder, result, x, _constant(x.type, coefficient))
    return result


def exp(builder: Any, x: Any) -> Any:
    """eˣ = 2ⁿ eʳ, with n the integer nearest x / ln 2."""
    reals, integers = x.type, _integers(x.type)
    shifted = multiply_add(builder, x, _constant(reals, 1 / math.log(2)), _constant(reals, _ROUNDER))
    n = builder.fsub(shifted, _constant(reals, _ROUNDER))
    r = multiply_add(builder, n, _constant(reals, -_LN2_HIGH), x)
    r = multiply_add(builder, n, _constant(reals, -_LN2_LOW), r)
    exponent = builder.shl(builder.bitcast(shifted, integers), _constant(integers, 52))
    bits = builder.add(builder.bitcast(_polynomial(builder, _EXP_SERIES, r), integers), exponent)
    in_range = builder.fcmp_ordered(">", x, _constant(reals, -700.0))
    return builder.select(in_range, builder.bitcast(bits, reals), _constant(reals, 0.0))


def log(builder: Any, x: Any) -> Any:
    """log(2ⁿ m) = n ln 2 + 2 atanh((m − 1) / (m + 1)), with m in [√½, √2)."""
    reals, integers = x.type, _integers(x.type)
    bits = builder.bitcast(x, integers)
    biased = builder.add(bits, _constant(integers, (1023 << 52) - _ROOT_HALF_BITS))
    exponent = builder.sub(builder.lshr(biased, _constant(integers, 52)), _constant(integers, 1023))
    m = builder.bitcast(builder.sub(bits, builder.shl(exponent, _constant(integers, 52))), reals)
    shifted = builder.bitcast(builder.add(exponent, _constant(integers, _ROUNDER_BITS)), reals)
    n = builder.fsub(shifted, _constant(reals, _ROUNDER))
    one = _constant(reals, 1.0)
    s = builder.fdiv(builder.fsub(m, one), builder.fadd(m, one))
    fraction = builder.fmul(s, _polynomial(builder, _ATANH_SERIES, builder.fmul(s, s)))
    return multiply_add(builder, n, _constant(reals, math.log(2)), fraction)
