"""Dot products of bytes, on processors that have an instruction for four at a time."""

from typing import Any

from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic

from agglo_kernels.cpu.simd import _FEATURES

_INSTRUCTIONS = {
    # feature: LLVM's name, its int32 lanes, and what makes the first operand's bytes unsigned
    "+avx512vnni": ("x86.avx512.vpdpbusd.512", 16, 128),
    "+avxvnni": ("x86.avx512.vpdpbusd.256", 8, 128),
    "+dotprod": ("aarch64.neon.sdot.v4i32.v16i8", 4, 0),
}
_NAME, _WIDTH, OFFSET = next(
    (row for feature, row in _INSTRUCTIONS.items() if feature in _FEATURES.split(",")), ("", 0, 0)
)
HAS_BYTE_PRODUCTS = bool(_NAME)
_I32 = ir.IntType(32)


@intrinsic
def dot_quads(_: Any, a: Any, b: Any, total: Any) -> Any:
    """total + a . b in each int32 lane. The lanes of a hold four signed bytes each, plus OFFSET;
    the int32 b holds four as they are."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        sums = ir.VectorType(_I32, _WIDTH)
        factors = sums if OFFSET else ir.VectorType(ir.IntType(8), 4 * _WIDTH)
        shape = ir.FunctionType(sums, [sums, factors, factors])
        function = cgutils.get_or_insert_function(builder.module, shape, f"llvm.{_NAME}")

        def pick(one: Any, other: Any, first: int, count: int) -> Any:
            places = ir.VectorType(_I32, count)(list(range(first, first + count)))
            return builder.shuffle_vector(one, other, places)

        right = builder.insert_element(sums(None), values[1], _I32(0))
        right = builder.bitcast(builder.shuffle_vector(right, right, sums(None)), factors)
        parts = []
        for at in range(0, a.count, _WIDTH):
            left, held = (pick(each, each, at, _WIDTH) for each in (values[0], values[2]))
            parts.append(builder.call(function, [held, builder.bitcast(left, factors), right]))
        while len(parts) > 1:
            pairs = zip(parts[::2], parts[1::2], strict=True)
            parts = [pick(low, high, 0, 2 * low.type.count) for low, high in pairs]
        return parts[0]

    return total(a, b, total), lower
