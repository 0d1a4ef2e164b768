"""LLVM's IR for the vector operations that x86-64 and ARM64 each want in a form of their own.

Both forms give the same bits, and either compiles for any processor.
"""

from typing import Any

from llvmlite import binding, ir
from numba.core import cgutils

ON_ARM = binding.get_process_triple().startswith(("aarch64", "arm64"))

I16, I32, I64 = ir.IntType(16), ir.IntType(32), ir.IntType(64)


def call(builder: Any, name: str, result: Any, *values: Any) -> Any:
    """Of one of LLVM's own functions."""
    shape = ir.FunctionType(result, [value.type for value in values])
    function = cgutils.get_or_insert_function(builder.module, shape, f"llvm.{name}")
    return builder.call(function, values)


def repeat(builder: Any, scalar: Any, count: int) -> Any:
    blank = ir.Constant(ir.VectorType(scalar.type, count), ir.Undefined)
    return pick(builder, builder.insert_element(blank, scalar, I32(0)), [0] * count)


def pick(builder: Any, lanes: Any, places: range | list[int]) -> Any:
    return builder.shuffle_vector(lanes, lanes, ir.VectorType(I32, len(places))(list(places)))


def add_neighbours(builder: Any, lanes: Any) -> Any:
    return builder.add(*(pick(builder, lanes, range(at, lanes.type.count, 2)) for at in (0, 1)))


def dot_pairs(builder: Any, a: Any, b: Any, total: Any, b_repeats: bool) -> Any:
    """`b_repeats` says that all lanes of b are the same."""
    each = 2 if a.type.element == I32 else 4
    count = a.type.count * each
    halves, sums = ir.VectorType(I16, count), ir.VectorType(I32, count // 2)
    x, y = builder.bitcast(a, halves), builder.bitcast(b, halves)
    joined = builder.bitcast(total, sums)
    if ON_ARM:  # smlal multiplies and adds, but only lane by lane, or all lanes by one
        if b_repeats:
            y = builder.bitcast(builder.extract_element(b, I32(0)), ir.VectorType(I16, each))
        for first in (0, 1):
            places = range(first, count, 2)
            factors = (pick(builder, z, [at % z.type.count for at in places]) for z in (x, y))
            joined = builder.add(joined, builder.mul(*(builder.sext(z, sums) for z in factors)))
    else:  # pmaddwd
        products = builder.mul(*(builder.sext(z, ir.VectorType(I32, count)) for z in (x, y)))
        joined = builder.add(add_neighbours(builder, products), joined)
    return builder.bitcast(joined, a.type)


def mask_to_bits(builder: Any, flags: Any) -> Any:
    count = flags.type.count
    if not ON_ARM:
        return builder.zext(builder.bitcast(flags, ir.IntType(count)), I64)
    # ARM has no instruction for it, but adds up lanes in one.
    kind = ir.VectorType(I16 if count <= 16 else I32 if count <= 32 else I64, count)
    bits = builder.and_(builder.sext(flags, kind), kind([1 << lane for lane in range(count)]))
    name = f"vector.reduce.add.v{count}{kind.element}"
    return builder.zext(call(builder, name, kind.element, bits), I64)


def load_first(builder: Any, address: Any, wanted: Any, kind: Any) -> Any:
    """From the address of a float64."""
    if ON_ARM:
        return _load_by_pairs(builder, address, wanted, kind)
    places = ir.VectorType(I64, kind.count)(list(range(kind.count)))
    mask = builder.icmp_signed("<", places, repeat(builder, wanted, kind.count))
    name, start = f"masked.load.v{kind.count}f64.p0", builder.bitcast(address, kind.as_pointer())
    return call(builder, name, kind, start, I32(8), mask, kind(None))


def _load_by_pairs(builder: Any, address: Any, wanted: Any, kind: Any) -> Any:
    """ARM has no masked load. Take all lanes at once, or else a register at a time."""

    def load(place: int, shape: Any) -> Any:
        start = builder.bitcast(builder.gep(address, [I64(place)]), shape.as_pointer())
        return builder.load(start, align=8)

    def wants(count: int) -> Any:
        return builder.icmp_signed(">=", wanted, I64(count))

    pair, done = ir.VectorType(kind.element, 2), builder.append_basic_block()
    lanes = cgutils.alloca_once(builder, kind)
    with builder.if_then(wants(kind.count)):
        builder.store(load(0, kind), lanes)
        builder.branch(done)
    builder.store(kind(None), lanes)
    pairs = builder.bitcast(lanes, pair.as_pointer())
    for place in range(0, kind.count, 2):
        into = builder.gep(pairs, [I64(place // 2)])
        with builder.if_then(builder.not_(wants(place + 2))):
            with builder.if_then(wants(place + 1)):
                last = builder.insert_element(pair(None), load(place, kind.element), I32(0))
                builder.store(last, into)
            builder.branch(done)
        builder.store(load(place, pair), into)
    builder.branch(done)
    builder.position_at_end(done)
    return builder.load(lanes)
