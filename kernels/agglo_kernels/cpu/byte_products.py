"""Dot products of bytes, on processors that have an instruction for four at a time."""

from typing import Any

from llvmlite import binding, ir
from numba import config

from agglo_kernels.cpu.instructions import I32, call, pick, repeat
from agglo_kernels.cpu.simd import FEATURES, primitive

_PROCESSOR = config.CPU_NAME or binding.get_host_cpu_name()
# LLVM's name for the instruction, its int32 lanes, and what makes the first factor's bytes unsigned
if "+avx512vnni" in FEATURES:
    _NAME, _WIDTH, OFFSET = "x86.avx512.vpdpbusd.512", 16, 128
elif "+avxvnni," in FEATURES + ",":
    _NAME, _WIDTH, OFFSET = "x86.avx512.vpdpbusd.256", 8, 128
elif _PROCESSOR.startswith(("apple-m", "neoverse")):  # LLVM lists few of an ARM host's features
    _NAME, _WIDTH, OFFSET = "aarch64.neon.sdot.v4i32.v16i8", 4, 0
else:
    _NAME, _WIDTH, OFFSET = "", 0, 0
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
