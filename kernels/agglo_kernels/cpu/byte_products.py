"""Dot products of bytes, on processors that have an instruction for four at a time."""

from typing import Any

from llvmlite import ir

from agglo_kernels.cpu.instructions import I32, call, pick, repeat
from agglo_kernels.cpu.simd import FEATURES, primitive

_INSTRUCTIONS = {
    # feature: LLVM's name, its int32 lanes, and what makes the first operand's bytes unsigned
    "+avx512vnni": ("x86.avx512.vpdpbusd.512", 16, 128),
    "+avxvnni": ("x86.avx512.vpdpbusd.256", 8, 128),
    "+dotprod": ("aarch64.neon.sdot.v4i32.v16i8", 4, 0),
}
_NAME, _WIDTH, OFFSET = next(
    (row for feature, row in _INSTRUCTIONS.items() if feature in FEATURES.split(",")), ("", 0, 0)
)
HAS_BYTE_PRODUCTS = bool(_NAME)


@primitive
def dot_quads(_: Any, a: Any, b: Any, total: Any) -> Any:
    """total + a . b in each int32 lane. The lanes of a hold four signed bytes each, plus OFFSET;
    the int32 b holds four as they are."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        sums = ir.VectorType(I32, _WIDTH)
        factors = sums if OFFSET else ir.VectorType(ir.IntType(8), 4 * _WIDTH)
        right, parts = builder.bitcast(repeat(builder, values[1], _WIDTH), factors), []
        for at in range(0, a.count, _WIDTH):
            left, held = (pick(builder, each, range(at, at + _WIDTH)) for each in values[::2])
            parts.append(call(builder, _NAME, sums, held, builder.bitcast(left, factors), right))
        while len(parts) > 1:
            count = 2 * parts[0].type.count
            places = ir.VectorType(I32, count)(list(range(count)))
            parts = [
                builder.shuffle_vector(*parts[i : i + 2], places) for i in range(0, len(parts), 2)
            ]
        return parts[0]

    return total(a, b, total), lower
