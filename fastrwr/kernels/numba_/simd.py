"""Explicit vectors and stack memory for Numba.

A vector is `LANES` (narrow), `BLOCK` (wide) or half as many float64 values, which LLVM splits over the
registers of the CPU at hand. `+ - * /` work on vectors, and any operand may be a scalar. Written this way, a
loop is vectorised whatever the model's size, so no kernel is compiled once for each size.

Memory is reached through pointers, which have no negative indices to test for: `pointer(array, i)`,
`pointer(p, i)`, `stack(n)`. `p[i]` reads and writes a scalar.
"""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from fastrwr.kernels.layout import BLOCK, LANES
from fastrwr.kernels.numba_ import elementary
from fastrwr.kernels.numba_.elementary import DOUBLE, multiply_add

_INDEX = ir.IntType(32)
_POINTER = types.CPointer(types.float64)


class Vector(types.Type):  # type: ignore[misc]
    def __init__(self, width: int) -> None:
        self.width = width
        super().__init__(f"Vector{width}")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, vector: Vector) -> None:
        super().__init__(manager, vector, ir.VectorType(DOUBLE, vector.width))


NARROW, HALF, WIDE = Vector(LANES), Vector(BLOCK // 2), Vector(BLOCK)


def _define(typer: Callable[..., Any]) -> Callable[..., Any]:
    """`intrinsic`, for a function that returns the result's type and the code generator."""
    defined: Callable[..., Any] = intrinsic(typer)
    return defined


def _pick(builder: Any, value: Any, lanes: list[int]) -> Any:
    return builder.shuffle_vector(value, value, ir.Constant(ir.VectorType(_INDEX, len(lanes)), lanes))


def _spread(context: Any, builder: Any, value: Any, given: Any, wanted: Any) -> Any:
    if isinstance(given, Vector):
        return value
    value = context.cast(builder, value, given, types.float64)
    if not isinstance(wanted, Vector):
        return value
    one = builder.insert_element(ir.Constant(ir.VectorType(DOUBLE, 1), None), value, _INDEX(0))
    return _pick(builder, one, [0] * wanted.width)


def _lanewise(emit: Callable[..., Any], *given: Any, result: Any = None) -> tuple[Any, Any]:
    """The signature and generator of an operation on each lane; on scalars alone it gives a scalar."""
    result = result or next((kind for kind in given if isinstance(kind, Vector)), types.float64)

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pairs = zip(values, signature.args, strict=True)
        return emit(builder, *(_spread(context, builder, value, kind, result) for value, kind in pairs))

    return result(*given), generate


def _define_operator(functions: tuple[Any, ...], instruction: str) -> None:
    def emit(builder: Any, a: Any, b: Any) -> Any:
        return getattr(builder, instruction)(a, b)

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return _lanewise(emit, *signature.args)[1](context, builder, signature, values)

    def typer(a: Any, b: Any) -> Any:
        return next((kind for kind in (a, b) if isinstance(kind, Vector)), None)

    for function in functions:
        type_callable(function)(lambda context: typer)
        for pair in (Vector, Vector), (Vector, types.Number), (types.Number, Vector):
            lower_builtin(function, *pair)(generate)


_define_operator((operator.add, operator.iadd), "fadd")
_define_operator((operator.sub, operator.isub), "fsub")
_define_operator((operator.mul, operator.imul), "fmul")
_define_operator((operator.truediv, operator.itruediv), "fdiv")


@_define
def narrow(_: Any, value: Any) -> Any:
    """A scalar in every lane of a narrow vector."""
    return _lanewise(lambda builder, value: value, value, result=NARROW)


@_define
def gather(_: Any, a: Any, b: Any, c: Any, d: Any) -> Any:
    """The narrow vector of four scalars."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        vector = ir.Constant(context.get_value_type(NARROW), None)
        for lane, value in enumerate(values):
            vector = builder.insert_element(vector, value, _INDEX(lane))
        return vector

    return NARROW(*[types.float64] * LANES), generate


@_define
def half(_: Any, value: Any) -> Any:
    """A scalar in every lane of a half-wide vector."""
    return _lanewise(lambda builder, value: value, value, result=HALF)


@_define
def wide(_: Any, value: Any) -> Any:
    """A scalar in every lane of a wide vector."""
    return _lanewise(lambda builder, value: value, value, result=WIDE)


@_define
def fma(_: Any, a: Any, b: Any, c: Any) -> Any:
    """c + a·b, fused where the CPU can."""
    return _lanewise(multiply_add, a, b, c)


@_define
def fms(_: Any, a: Any, b: Any, c: Any) -> Any:
    """c − a·b, fused where the CPU can."""

    def emit(builder: Any, a: Any, b: Any, c: Any) -> Any:
        # Given a negation, LLVM would apply it to a scalar before spreading it, at two more instructions.
        return builder.fsub(c, builder.fmul(a, b, flags=["contract"]), flags=["contract"])

    return _lanewise(emit, a, b, c)


def _if_greater(builder: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", a, b), then, otherwise)


@_define
def if_greater(_: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    """`then` where a > b; `otherwise` elsewhere, NaN included."""
    return _lanewise(_if_greater, a, b, then, otherwise)


@_define
def maximum(_: Any, a: Any, b: Any) -> Any:
    """The larger; `b` where either is NaN."""
    return _lanewise(lambda builder, a, b: _if_greater(builder, a, b, a, b), a, b)


@_define
def minimum(_: Any, a: Any, b: Any) -> Any:
    """The smaller; `b` where either is NaN."""
    return _lanewise(lambda builder, a, b: _if_greater(builder, b, a, a, b), a, b)


@_define
def sqrt(_: Any, x: Any) -> Any:
    return _lanewise(lambda builder, x: elementary.call(builder, "sqrt", x), x)


@_define
def exp(_: Any, x: Any) -> Any:
    """eˣ for x up to 709. Zero below −700, and for NaN."""
    return _lanewise(elementary.exp, x)


@_define
def log(_: Any, x: Any) -> Any:
    """The natural logarithm of a positive, finite, normal number."""
    return _lanewise(elementary.log, x)


def _reduction(combine: Callable[..., Any], vector: Any) -> tuple[Any, Any]:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        value, width = values[0], vector.width
        while width := width // 2:
            halves = (_pick(builder, value, list(range(start, start + width))) for start in (0, width))
            value = combine(builder, *halves)
        return builder.extract_element(value, _INDEX(0))

    return types.float64(vector), generate


@_define
def total(_: Any, vector: Any) -> Any:
    """The sum of the lanes."""
    return _reduction(lambda builder, a, b: builder.fadd(a, b), vector)


@_define
def largest(_: Any, vector: Any) -> Any:
    """The largest lane."""
    return _reduction(lambda builder, a, b: _if_greater(builder, a, b, a, b), vector)


@_define
def dot(_: Any, a: Any, b: Any, sums: Any) -> Any:
    """The narrow `sums` plus the products of the wide `a` and `b`, folded onto its lanes."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        # Twice the narrow width is one register with AVX-512, and otherwise several independent chains.
        chain = None
        for start in range(0, BLOCK, 2 * LANES):
            x, y = (_pick(builder, v, list(range(start, start + 2 * LANES))) for v in values[:2])
            chain = builder.fmul(x, y) if chain is None else multiply_add(builder, x, y, chain)
        halves = (_pick(builder, chain, list(range(start, start + LANES))) for start in (0, LANES))
        return builder.fadd(builder.fadd(*halves), values[2])

    return NARROW(WIDE, WIDE, NARROW), generate


def _address(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    base = values[0]
    if isinstance(signature.args[0], types.Array):
        base = context.make_array(signature.args[0])(context, builder, base).data
    return builder.gep(base, [values[1]], inbounds=True)


@_define
def pointer(_: Any, memory: Any, index: Any) -> Any:
    """The address of `memory[index]`, for an array or a pointer."""
    return _POINTER(memory, types.intp), _address


@_define
def aligned(_: Any, memory: Any, index: Any) -> Any:
    """The first address from `memory[index]` on that starts a cache line: at most 7 values later."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        start, word = _address(context, builder, signature, values), cgutils.intp_t
        gap = builder.and_(builder.neg(builder.ptrtoint(start, word)), word(63))
        return builder.gep(start, [builder.lshr(gap, word(3))])

    return _POINTER(memory, types.intp), generate


@_define
def stack(_: Any, size: Any) -> Any:
    """Uninitialised room for a constant number of values, until the calling function returns."""
    if not isinstance(size, types.IntegerLiteral):
        return None

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        with builder.goto_entry_block():
            room = builder.alloca(ir.ArrayType(DOUBLE, size.literal_value))
            room.align = 64
        return builder.bitcast(room, DOUBLE.as_pointer())

    return _POINTER(size), generate


def _loader(vector: Vector, memory: Any) -> tuple[Any, Any]:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        kind = context.get_value_type(vector).as_pointer()
        return builder.load(builder.bitcast(_address(context, builder, signature, values), kind), align=8)

    return vector(memory, types.intp), generate


@_define
def load(_: Any, memory: Any, index: Any) -> Any:
    """The narrow vector that starts at `memory[index]`."""
    return _loader(NARROW, memory)


@_define
def load_half(_: Any, memory: Any, index: Any) -> Any:
    """The half-wide vector that starts at `memory[index]`."""
    return _loader(HALF, memory)


@_define
def load_wide(_: Any, memory: Any, index: Any) -> Any:
    """The wide vector that starts at `memory[index]`."""
    return _loader(WIDE, memory)


@_define
def store(_: Any, memory: Any, index: Any, vector: Any) -> Any:
    """Write a vector from `memory[index]` on."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        address = builder.bitcast(_address(context, builder, signature, values), values[2].type.as_pointer())
        builder.store(values[2], address, align=8)
        return context.get_dummy_value()

    return types.none(memory, types.intp, vector), generate
