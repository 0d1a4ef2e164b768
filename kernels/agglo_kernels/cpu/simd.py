"""Vectors of numbers as Numba values.

LLVM maps them to the registers of whatever processor it compiles for. Writing lanes out, rather
than allowing `fastmath`, fixes the order of every sum, so results never depend on the optimiser.
Arrays are C-contiguous and indexed flat, with no bounds checks. Scalars fill all lanes.
"""

import operator
from collections.abc import Callable
from functools import partial
from typing import Any

from llvmlite import ir
from numba import config, types
from numba.core import cgutils
from numba.core.codegen import get_host_cpu_features
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from agglo_kernels.cpu import instructions
from agglo_kernels.cpu.instructions import I16, I32, I64, add_neighbours, mask_to_bits, pick, repeat

FEATURES = get_host_cpu_features() if config.CPU_FEATURES is None else config.CPU_FEATURES
PANEL = 32 if "+avx512f" in FEATURES else 8
"""float64 lanes such that six such vectors, and their operands, stay in registers."""
SHORT = 16
"""Lanes for loops that carry a single vector."""

primitive: Callable[[Callable[..., Any]], Any] = intrinsic(prefer_literal=True)


class Lanes(types.Type):  # type: ignore[misc]
    def __init__(self, dtype: Any, count: int) -> None:
        self.dtype, self.count = dtype, count
        super().__init__(f"Lanes({dtype}, {count})")


@register_model(Lanes)
class _LanesModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, lanes: Lanes) -> None:
        element = manager.lookup(lanes.dtype).get_value_type()
        super().__init__(manager, lanes, ir.VectorType(element, lanes.count))


def _widest(*kinds: Any) -> Any:
    return next((kind for kind in kinds if isinstance(kind, Lanes)), types.float64)


def _convert(context: Any, builder: Any, value: Any, kind: Any, wanted: Any) -> Any:
    if isinstance(kind, Lanes) or not isinstance(wanted, Lanes):
        return context.cast(builder, value, kind, wanted)
    return repeat(builder, context.cast(builder, value, kind, wanted.dtype), wanted.count)


def _lowering(build: Callable[..., Any]) -> Callable[..., Any]:
    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        wanted, given = _widest(*signature.args), zip(values, signature.args, strict=True)
        return build(builder, *(_convert(context, builder, *each, wanted) for each in given))

    return lower


def _lanewise(build: Callable[..., Any], *kinds: Any, result: Any = None) -> Any:
    return (result or _widest(*kinds))(*kinds), _lowering(build)


def _llvm(name: str) -> Callable[..., Any]:
    def call(builder: Any, *values: Any) -> Any:
        kind = values[0].type
        vector = isinstance(kind, ir.VectorType)
        suffix = f"v{kind.count}{kind.element.intrinsic_name}" if vector else kind.intrinsic_name
        return instructions.call(builder, f"{name}.{suffix}", kind, *values)

    return call


def _define_operator(symbol: Any, instruction: Callable[..., Any]) -> None:
    def typer(a: Any, b: Any) -> Any:
        return _widest(a, b) if isinstance(a, Lanes) or isinstance(b, Lanes) else None

    type_callable(symbol)(lambda _: typer)
    for kinds in ((Lanes, Lanes), (Lanes, types.Number), (types.Number, Lanes)):
        lower_builtin(symbol, *kinds)(_lowering(instruction))


_define_operator(operator.add, ir.IRBuilder.fadd)
_define_operator(operator.sub, ir.IRBuilder.fsub)
_define_operator(operator.mul, ir.IRBuilder.fmul)
_define_operator(operator.truediv, ir.IRBuilder.fdiv)


def _choose(comparison: str) -> Callable[..., Any]:
    def build(builder: Any, a: Any, b: Any, *choices: Any) -> Any:
        return builder.select(builder.fcmp_ordered(comparison, a, b), *(choices or (a, b)))

    return build


def _address(context: Any, builder: Any, signature: Any, values: Any, kind: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, values[0]).data
    return builder.bitcast(builder.gep(data, [values[1]]), kind.as_pointer())


@primitive
def fma(_: Any, a: Any, b: Any, c: Any) -> Any:
    return _lanewise(_llvm("fmuladd"), a, b, c)


@primitive
def absolute(_: Any, a: Any) -> Any:
    return _lanewise(_llvm("fabs"), a)


@primitive
def root(_: Any, a: Any) -> Any:
    return _lanewise(_llvm("sqrt"), a)


@primitive
def floor(_: Any, a: Any) -> Any:
    return _lanewise(_llvm("floor"), a)


@primitive
def lesser(_: Any, a: Any, b: Any) -> Any:
    return _lanewise(_choose("<"), a, b)


@primitive
def greater(_: Any, a: Any, b: Any) -> Any:
    return _lanewise(_choose(">"), a, b)


@primitive
def if_less(_: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    return _lanewise(_choose("<"), a, b, then, otherwise)


@primitive
def if_equal(_: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    return _lanewise(_choose("=="), a, b, then, otherwise)


@primitive
def not_above(_: Any, a: Any, b: Any) -> Any:
    """A bit for each lane where a > b is false."""

    def build(builder: Any, a: Any, b: Any) -> Any:
        return mask_to_bits(builder, builder.fcmp_unordered("<=", a, b))

    return _lanewise(build, a, b, result=types.int64)


@primitive
def differing(_: Any, a: Any, b: Any) -> Any:
    """A bit for each lane where two integers differ."""

    def build(builder: Any, a: Any, b: Any) -> Any:
        return mask_to_bits(builder, builder.icmp_signed("!=", a, b))

    return _lanewise(build, a, b, result=types.int64)


@primitive
def lowest_bit(_: Any, bits: Any) -> Any:
    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.cttz(values[0], cgutils.true_bit)

    return types.int64(types.int64), lower


@primitive
def binary_exponent(_: Any, a: Any) -> Any:
    """floor(log2(a)) of non-negative float64 lanes; -1023 below the normal range."""

    def build(builder: Any, a: Any) -> Any:
        whole = ir.VectorType(I64, a.type.count)
        biased = builder.lshr(builder.bitcast(a, whole), whole(52))
        return builder.sitofp(builder.sub(biased, whole(1023)), a.type)

    return _lanewise(build, a)


@primitive
def two_to(_: Any, a: Any) -> Any:
    """2 ** a, for whole numbers in the range of float64 exponents."""

    def build(builder: Any, a: Any) -> Any:
        whole = ir.VectorType(I64, a.type.count)
        biased = builder.add(builder.fptosi(a, whole), whole(1023))
        return builder.bitcast(builder.shl(biased, whole(52)), a.type)

    return _lanewise(build, a)


@primitive
def to_int16(_: Any, a: Any) -> Any:
    def build(builder: Any, a: Any) -> Any:
        return builder.fptosi(a, ir.VectorType(I16, a.type.count))

    return _lanewise(build, a, result=Lanes(types.int16, a.count))


@primitive
def to_float32(_: Any, a: Any) -> Any:
    def build(builder: Any, a: Any) -> Any:
        return builder.sitofp(a, ir.VectorType(ir.FloatType(), a.type.count))

    return _lanewise(build, a, result=Lanes(types.float32, a.count))


@primitive
def to_float64(_: Any, a: Any) -> Any:
    """Of float32 lanes."""

    def build(builder: Any, a: Any) -> Any:
        return builder.fpext(a, ir.VectorType(ir.DoubleType(), a.type.count))

    return _lanewise(build, a, result=Lanes(types.float64, a.count))


@primitive
def float32_root(_: Any, a: Any) -> Any:
    """The root of float64 lanes, taken in float32."""

    def build(builder: Any, a: Any) -> Any:
        narrow = builder.fptrunc(a, ir.VectorType(ir.FloatType(), a.type.count))
        return builder.fpext(_llvm("sqrt")(builder, narrow), a.type)

    return _lanewise(build, a)


@primitive
def dot_pairs(_: Any, a: Any, b: Any, total: Any) -> Any:
    """total + a . b in each 32 bits, where a and b hold two int16 each."""
    build = partial(instructions.dot_pairs, b_repeats=not isinstance(b, Lanes))
    return _lanewise(build, a, b, total)


@primitive
def count_differing(_: Any, a: Any, b: Any, total: Any) -> Any:
    """total + the bits in which a and b differ, in float64 lanes that really hold an int64 each."""

    def build(builder: Any, a: Any, b: Any, total: Any) -> Any:
        whole = ir.VectorType(I64, a.type.count)
        bits = builder.xor(builder.bitcast(a, whole), builder.bitcast(b, whole))
        counts = builder.add(_llvm("ctpop")(builder, bits), builder.bitcast(total, whole))
        return builder.bitcast(counts, a.type)

    return _lanewise(build, a, b, total)


@primitive
def from_int64(_: Any, a: Any) -> Any:
    """Of float64 lanes that really hold an int64 each, below 2 ** 52."""

    def build(builder: Any, a: Any) -> Any:
        # Such a number is the low bits of itself plus 2 ** 52. AVX2 has no conversion for it.
        whole, offset = ir.VectorType(I64, a.type.count), a.type(2.0**52)
        joined = builder.or_(builder.bitcast(a, whole), builder.bitcast(offset, whole))
        return builder.fsub(builder.bitcast(joined, a.type), offset)

    return _lanewise(build, a)


@primitive
def sum_of_halves(_: Any, a: Any) -> Any:
    """Of float64 lanes that really hold two int32 each."""

    def build(builder: Any, a: Any) -> Any:
        halves = builder.bitcast(a, ir.VectorType(I32, 2 * a.type.count))
        return builder.sitofp(add_neighbours(builder, halves), a.type)

    return _lanewise(build, a)


def _reduction(combine: Callable[..., Any]) -> Any:
    def build(builder: Any, a: Any) -> Any:
        while (half := a.type.count // 2) > 0:
            a = combine(builder, *(pick(builder, a, range(at, at + half)) for at in (0, half)))
        return builder.extract_element(a, I32(0))

    return primitive(lambda _, a: _lanewise(build, a, result=a.dtype))


lane_sum = _reduction(ir.IRBuilder.fadd)
lane_min = _reduction(_choose("<"))
lane_max = _reduction(_choose(">"))


@primitive
def splat(_: Any, value: Any, count: Any) -> Any:
    if not isinstance(count, types.IntegerLiteral):
        return None

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return repeat(builder, values[0], count.literal_value)

    return Lanes(value, count.literal_value)(value, count), lower


@primitive
def element(_: Any, array: Any, index: Any) -> Any:
    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        kind = context.get_value_type(array.dtype)
        return builder.load(_address(context, builder, signature, values, kind))

    return array.dtype(array, types.int64), lower


@primitive
def load(_: Any, array: Any, index: Any, count: Any) -> Any:
    if not isinstance(count, types.IntegerLiteral):
        return None
    lanes = Lanes(array.dtype, count.literal_value)

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        kind = context.get_value_type(lanes)
        return builder.load(_address(context, builder, signature, values, kind), align=1)

    return lanes(array, types.int64, count), lower


@primitive
def load_first(_: Any, array: Any, index: Any, wanted: Any) -> Any:
    """SHORT float64 lanes, of which only the first `wanted` are read; the rest are 0."""
    lanes = Lanes(types.float64, SHORT)

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        address = _address(context, builder, signature, values, ir.DoubleType())
        return instructions.load_first(builder, address, values[2], context.get_value_type(lanes))

    return lanes(array, types.int64, types.int64), lower


@primitive
def store(_: Any, array: Any, index: Any, lanes: Any) -> Any:
    def lower(context: Any, builder: Any, signature: Any, values: Any) -> None:
        address = _address(context, builder, signature, values, values[2].type)
        builder.store(values[2], address, align=1)

    return types.void(array, types.int64, lanes), lower


@primitive
def prefetch(_: Any, array: Any, index: Any) -> Any:
    def lower(context: Any, builder: Any, signature: Any, values: Any) -> None:
        given = [_address(context, builder, signature, values, I64), I32(0), I32(3), I32(1)]
        instructions.call(builder, "prefetch.p0", ir.VoidType(), *given)

    return types.void(array, types.int64), lower


@primitive
def is_set(_: Any, flag: Any) -> Any:
    """Read a one-byte flag that another thread may write."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        data = context.make_array(flag)(context, builder, values[0]).data
        return builder.trunc(builder.load_atomic(data, "monotonic", 1), ir.IntType(1))

    return types.boolean(flag), lower
