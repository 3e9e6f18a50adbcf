"""Operations on LANES consecutive doubles, as single LLVM vector instructions for use inside numba.

Written as plain loops, these are left scalar: the compiler can't rule out that the arrays overlap.
"""

import math
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from gxebridge.numerics.compiling import LANES

TILE = 4
_VECTOR = ir.VectorType(ir.DoubleType(), LANES)
_HALF = ir.VectorType(ir.DoubleType(), LANES // 2)


def _place(context: Any, builder: Any, kind: Any, array: Any, offset: Any, vector: Any = _VECTOR) -> Any:
    data = context.make_array(kind)(context, builder, array).data
    return builder.bitcast(builder.gep(data, [offset]), vector.as_pointer())


def _operation(signature: Any, combine: Callable[..., Any]) -> tuple[Any, Callable[..., Any]]:
    """Code that stores `combine(builder, *vectors)` in the first of the (array, offset) pairs in its arguments."""

    def generate(context: Any, builder: Any, kinds: Any, arguments: Any) -> Any:
        places = [
            _place(context, builder, kind, array, offset)
            for kind, array, offset in zip(kinds.args[::2], arguments[::2], arguments[1::2], strict=False)
        ]
        vectors = [builder.load(place, align=8, typ=_VECTOR) for place in places]
        builder.store(combine(builder, *vectors, *arguments[2 * len(places) :]), places[0], align=8)
        return context.get_dummy_value()

    return signature, generate


def _product(builder: Any, a: Any, b: Any) -> Any:
    return builder.fmul(a, b, flags=["contract"])


@intrinsic
def subtract_product(_: Any, out: Any, i: Any, a: Any, j: Any, b: Any, k: Any) -> Any:
    """out[i:] −= a[j:] · b[k:]"""
    return _operation(
        types.void(out, i, a, j, b, k),
        lambda builder, o, x, y: builder.fsub(o, _product(builder, x, y), flags=["contract"]),
    )


@intrinsic
def subtract_tile(_: Any, out: Any, i: Any, a: Any, j: Any, b: Any) -> Any:
    """out[i[t]:] −= Σₘ a[j[m]:] · b[(t·TILE + m)·LANES:], for tuples of TILE offsets."""

    def generate(context: Any, builder: Any, kinds: Any, arguments: Any) -> Any:
        def half(position: int, offset: Any, which: int) -> Any:
            start = _place(context, builder, kinds.args[position], arguments[position], offset, _HALF)
            return builder.gep(start, [ir.IntType(64)(which)])

        def load(place: Any) -> Any:
            return builder.load(place, align=8, typ=_HALF)

        for which in range(2):  # half of the lanes at a time, so that a's vectors stay in registers
            sources = [load(half(2, offset, which)) for offset in cgutils.unpack_tuple(builder, arguments[3])]
            for t, offset in enumerate(cgutils.unpack_tuple(builder, arguments[1])):
                place = half(0, offset, which)
                total = load(place)
                for m, source in enumerate(sources):
                    weight = load(half(4, ir.IntType(64)((t * TILE + m) * LANES), which))
                    total = builder.fsub(total, _product(builder, source, weight), flags=["contract"])
                builder.store(total, place, align=8)
        return context.get_dummy_value()

    return types.void(out, i, a, j, b), generate


@intrinsic
def multiply(_: Any, out: Any, i: Any, a: Any, j: Any, b: Any, k: Any) -> Any:
    """out[i:] = a[j:] · b[k:]"""
    return _operation(types.void(out, i, a, j, b, k), lambda builder, _, x, y: _product(builder, x, y))


@intrinsic
def add_multiple(_: Any, out: Any, i: Any, a: Any, j: Any, number: Any) -> Any:
    """out[i:] += a[j:] · number"""

    def combine(builder: Any, total: Any, vector: Any, factor: Any) -> Any:
        first = builder.insert_element(ir.Constant(_VECTOR, ir.Undefined), factor, ir.IntType(32)(0))
        spread = builder.shuffle_vector(first, first, ir.Constant(ir.VectorType(ir.IntType(32), LANES), None))
        return builder.fadd(total, _product(builder, vector, spread), flags=["contract"])

    return _operation(types.void(out, i, a, j, number), combine)


@intrinsic
def clear(_: Any, out: Any, i: Any) -> Any:
    """out[i:] = 0"""
    return _operation(types.void(out, i), lambda *_: ir.Constant(_VECTOR, None))


@intrinsic
def keep_positive(_: Any, out: Any, i: Any, a: Any, j: Any) -> Any:
    """out[i:] = a[j:] where that is positive, and NaN elsewhere"""

    def combine(builder: Any, _: Any, vector: Any) -> Any:
        is_positive = builder.fcmp_ordered(">", vector, ir.Constant(_VECTOR, None))
        return builder.select(is_positive, vector, ir.Constant(_VECTOR, [math.nan] * LANES))

    return _operation(types.void(out, i, a, j), combine)


@intrinsic
def invert(_: Any, out: Any, i: Any, a: Any, j: Any) -> Any:
    """out[i:] = 1 / a[j:]"""
    ones = ir.Constant(_VECTOR, [1.0] * LANES)
    return _operation(types.void(out, i, a, j), lambda builder, _, vector: builder.fdiv(ones, vector))


@intrinsic
def divide_by_root(_: Any, out: Any, i: Any, a: Any, j: Any) -> Any:
    """out[i:] /= √a[j:]"""

    def combine(builder: Any, numerator: Any, vector: Any) -> Any:
        kind = ir.FunctionType(_VECTOR, [_VECTOR])
        root = cgutils.get_or_insert_function(builder.module, kind, f"llvm.sqrt.v{LANES}f64")
        return builder.fdiv(numerator, builder.call(root, [vector]))

    return _operation(types.void(out, i, a, j), combine)
