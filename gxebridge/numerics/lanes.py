"""Operations on LANES consecutive doubles, as single LLVM vector instructions for use inside numba.

Written as plain loops, these are left scalar: the compiler can't rule out that the arrays overlap.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

LANES = 16
_VECTOR = ir.VectorType(ir.DoubleType(), LANES)


def _operation(signature: Any, combine: Callable[..., Any]) -> tuple[Any, Callable[..., Any]]:
    """Code that stores `combine(builder, *vectors)` in the first of the (array, offset) pairs in its arguments."""

    def generate(context: Any, builder: Any, kinds: Any, arguments: Any) -> Any:
        places = [
            builder.bitcast(
                builder.gep(context.make_array(kind)(context, builder, array).data, [offset]), _VECTOR.as_pointer()
            )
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
