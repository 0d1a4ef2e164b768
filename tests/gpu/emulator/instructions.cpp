// What each instruction does, by the PTX manual. A name is the mnemonic, then its types.

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <type_traits>

#include "machine.h"

namespace {

std::map<std::string, Operation> table;

struct Flushed {};  // a float32 under .ftz
struct Half {};

template <class Type>
auto read(Word word) {
    if constexpr (std::is_same_v<Type, Flushed>)
        return read<float>(word & 0x7F800000 ? word : word & 0x80000000);
    else if constexpr (std::is_same_v<Type, Half>) {
        float size = read<float>((word & 0x7FFF) << 13) * 0x1p112f;
        if ((word & 0x7C00) == 0x7C00) size = word & 0x3FF ? NAN : INFINITY;
        return word & 0x8000 ? -size : size;
    } else if constexpr (std::is_same_v<Type, float>)
        return std::bit_cast<float>(uint32_t(word));
    else if constexpr (std::is_same_v<Type, double>)
        return std::bit_cast<double>(word);
    else if constexpr (std::is_same_v<Type, bool>)
        return bool(word & 1);
    else
        return Type(word);
}

template <class Type, class Value>
Word written(Value value) {
    if constexpr (std::is_same_v<Type, Flushed>)
        return written<float>(read<Flushed>(written<float>(value)));
    else if constexpr (std::is_same_v<Type, float>)
        return std::bit_cast<uint32_t>(float(value));
    else if constexpr (std::is_same_v<Type, double>)
        return std::bit_cast<Word>(double(value));
    else
        return Word(Type(value));
}

template <class Type>
std::string suffix() {
    if (std::is_same_v<Type, Flushed>) return ".ftz32";
    if (std::is_same_v<Type, Half>) return ".f16";
    if (std::is_same_v<Type, bool>) return ".pred";
    const char* kind = std::is_floating_point_v<Type> ? ".f" : std::is_signed_v<Type> ? ".s" : ".u";
    return kind + std::to_string(8 * sizeof(Type));
}

template <class Function, class Out, class... In>
struct Lanewise {
    template <size_t... I>
    static void run(Warp& warp, const Instruction& step, Mask mask) {
        Word* out = warp.out(step.operand[0]);
        const Word* in[] = {warp.in(step.operand[I + 1])...};
        if (mask == ~0u) {
#pragma GCC ivdep
            for (int l = 0; l < 32; l++) out[l] = written<Out>(Function()(read<In>(in[I][l])...));
        } else {
            EACH_LANE(l, mask) out[l] = written<Out>(Function()(read<In>(in[I][l])...));
        }
    }

    template <size_t... I>
    static Handler handler(std::index_sequence<I...>) {
        return run<I...>;
    }
};

// The name ends with the type of the first input.
template <class Out, class First, class... Rest, class Function>
void define(const std::string& name, Function) {
    auto inputs = std::index_sequence_for<First, Rest...>();
    table[name + suffix<First>()] = {PLAIN,
                                     Lanewise<Function, Out, First, Rest...>::handler(inputs)};
}

#define OF_ONE(formula) [](auto a) { return formula; }
#define OF_TWO(formula) [](auto a, auto b) { return formula; }
#define OF_THREE(formula) [](auto a, auto b, auto c) { return formula; }

template <class T>
void define_comparisons() {
    define<bool, T, T>("setp.eq", OF_TWO(a == b));
    define<bool, T, T>("setp.ne", OF_TWO((a < b) | (a > b)));
    define<bool, T, T>("setp.lt", OF_TWO(a < b));
    define<bool, T, T>("setp.le", OF_TWO(a <= b));
    define<bool, T, T>("setp.gt", OF_TWO(a > b));
    define<bool, T, T>("setp.ge", OF_TWO(a >= b));
    define<T, T, T>("add", OF_TWO(a + b));
    define<T, T, T>("sub", OF_TWO(a - b));
    define<T, T>("neg", OF_ONE(-a));
}

template <class T, class Wide>
void define_integer() {
    static constexpr unsigned BITS = 8 * sizeof(T);
    define_comparisons<T>();
    define<T, T, T>("mul.lo", OF_TWO(Word(a) * Word(b)));
    define<T, T, T>("mul.hi", OF_TWO(Wide(a) * b >> BITS));
    define<T, T, T, T>("mad.lo", OF_THREE(Word(a) * Word(b) + Word(c)));
    if constexpr (BITS < 64) {
        define<Wide, T, T>("mul.wide", OF_TWO(Wide(a) * b));
        define<Wide, T, T, Wide>("mad.wide", OF_THREE(Wide(a) * b + c));
    }
    define<T, T, T>("div", OF_TWO(b ? Wide(a) / b : -1));
    define<T, T, T>("rem", OF_TWO(b ? Wide(a) % b : a));
    define<T, T>("abs", OF_ONE(a < 0 ? -a : a));
    define<T, T, T>("min", OF_TWO(a < b ? a : b));
    define<T, T, T>("max", OF_TWO(a > b ? a : b));
    define<T, T, uint32_t>("shr", OF_TWO(b < BITS ? a >> b : T(a < 0 ? -1 : 0)));
    define<T, T, uint32_t, uint32_t>("bfe", OF_THREE(c ? T(a << (BITS - b - c)) >> (BITS - c) : 0));
    if constexpr (std::is_unsigned_v<T>) {
        define<T, T, uint32_t>("shl", OF_TWO(b < BITS ? Word(a) << b : 0));
        define<uint32_t, T>("popc", OF_ONE(std::popcount(a)));
        define<uint32_t, T>("clz", OF_ONE(std::countl_zero(a)));
        define<uint32_t, T>("bfind", OF_ONE(std::bit_width(a) - 1));
        define<uint32_t, T>("bfind.shiftamt", OF_ONE(a ? std::countl_zero(a) : -1));
        define<T, T>("brev", [](T a) {
            T mirrored = 0;
            for (unsigned bit = 0; bit < BITS; bit++)
                mirrored |= (a >> bit & 1) << (BITS - 1 - bit);
            return mirrored;
        });
        define<T, T, T, uint32_t, uint32_t>(
            "bfi", [](T field, T base, unsigned at, unsigned length) {
                Word mask = (length < 64 ? (Word(1) << length) - 1 : ~Word(0)) << at;
                return (base & ~mask) | (Word(field) << at & mask);
            });
    }
}

template <class To>
To saturated(double value) {
    using Limits = std::numeric_limits<To>;
    if (value != value) return 0;
    return value >= Limits::max()   ? Limits::max()
           : value <= Limits::min() ? Limits::min()
                                    : To(value);
}

template <class T, class... Integers>
void define_real() {
    define_comparisons<T>();
    define<bool, T, T>("setp.equ", OF_TWO(!((a < b) | (a > b))));
    define<bool, T, T>("setp.neu", OF_TWO(a != b));
    define<bool, T, T>("setp.ltu", OF_TWO(!(a >= b)));
    define<bool, T, T>("setp.leu", OF_TWO(!(a > b)));
    define<bool, T, T>("setp.gtu", OF_TWO(!(a <= b)));
    define<bool, T, T>("setp.geu", OF_TWO(!(a < b)));
    define<bool, T, T>("setp.nan", OF_TWO((a != a) | (b != b)));
    define<bool, T, T>("setp.num", OF_TWO((a == a) & (b == b)));
    define<T, T, T>("mul", OF_TWO(a * b));
    define<T, T, T>("div", OF_TWO(a / b));
    define<T, T, T, T>("fma", OF_THREE(std::fma(a, b, c)));
    define<T, T, T>("min", OF_TWO((a < b) | (b != b) ? a : b));
    define<T, T, T>("max", OF_TWO((a > b) | (b != b) ? a : b));
    define<T, T, T>("copysign", OF_TWO(std::copysign(b, a)));
    define<T, T>("abs", OF_ONE(std::fabs(a)));
    define<T, T>("sqrt", OF_ONE(std::sqrt(a)));
    define<T, T>("rcp", OF_ONE(1 / a));
    define<T, T>("round.rni", OF_ONE(std::nearbyint(a)));
    define<T, T>("round.rzi", OF_ONE(std::trunc(a)));
    define<T, T>("round.rmi", OF_ONE(std::floor(a)));
    define<T, T>("round.rpi", OF_ONE(std::ceil(a)));
    define<T, double>("cvt" + suffix<T>(), OF_ONE(a));
    define<double, T>("cvt.f64", OF_ONE(a));
    define<T, Half>("cvt" + suffix<T>(), OF_ONE(a));
    (define<T, Integers>("cvt" + suffix<T>(), OF_ONE(a)), ...);
    (define<Integers, T>("cvt" + suffix<Integers>(), OF_ONE(saturated<Integers>(a))), ...);
}

// Registers may have more bits than their type, which whoever reads them ignores.
void define_bitwise() {
    define<Word, Word>("mov", OF_ONE(a));
    define<Word, Word>("not", OF_ONE(~a));
    define<Word, Word, Word>("and", OF_TWO(a & b));
    define<Word, Word, Word>("or", OF_TWO(a | b));
    define<Word, Word, Word>("xor", OF_TWO(a ^ b));
    define<Word, Word, Word, bool>("selp", OF_THREE(c ? a : b));
    define<Word, uint16_t, uint16_t>("pack", OF_TWO(Word(b) << 16 | a));
    using U = uint32_t;
    define<Word, U, U>("pack", OF_TWO(Word(b) << 32 | a));
    define<U, U, U, U>("shf.l.wrap", OF_THREE((Word(b) << 32 | a) << c % 32 >> 32));
    define<U, U, U, U>("shf.r.wrap", OF_THREE((Word(b) << 32 | a) >> c % 32));
    define<U, U, U, U>("prmt", [](U a, U b, U choices) {
        U result = 0;
        for (int i = 0; i < 4; i++) {
            int8_t byte = (Word(b) << 32 | a) >> 8 * (choices >> 4 * i & 7);
            result |= U(uint8_t(choices >> 4 * i & 8 ? byte >> 7 : byte)) << 8 * i;
        }
        return result;
    });
}

Region region_of(Warp& warp, const Instruction& step, Word address) {
    Kernel& kernel = *warp.kernel;
    Word low = address / WINDOW * WINDOW;
    auto window = [&](char* start, Word size, Word stride) {
        return Region{low, low + size, Word(start) - low, stride};
    };
    switch (address / WINDOW) {
        case SHARED:
            return window(warp.shared, kernel.shared_bytes, 0);
        case LOCAL:
            return window(warp.local.data(), kernel.local_bytes, kernel.local_bytes);
        case PARAMETERS:
            return window(kernel.parameters.data(), kernel.parameters.size(), 0);
        case CONSTANTS:
            return window(kernel.constant_memory.data(), kernel.constant_memory.size(), 0);
    }
    if (step.launch == counts.launches && address >= step.heap.low && address < step.heap.high)
        return step.heap;
    auto after = allocations.upper_bound(address);
    if (after == allocations.begin()) throw Fault("an access out of bounds");
    auto [start, allocation] = *--after;
    if (address >= start + allocation.size) throw Fault("an access out of bounds");
    if (allocation.card != current_card) throw Fault("an access to another card's memory");
    step.launch = counts.launches;
    return step.heap = {start, start + allocation.size, 0, 0};
}

// Call use(lane, host address) for each lane. Two operands, from `at`, add up to the address.
template <class Use>
void access(Warp& warp, const Instruction& step, Mask mask, int at, Word size, Use use) {
    const Word *base = warp.in(step.operand[at]), offset = *warp.in(step.operand[at + 1]);
    Region region{};
    Word sectors[32], distinct = 0;
    EACH_LANE(lane, mask) {
        Word address = base[lane] + offset;
        if (address < region.low || address + size > region.high) {
            region = region_of(warp, step, address);
            if (address + size > region.high) throw Fault("an access out of bounds");
        }
        if (address & (size - 1)) throw Fault("a misaligned access");
        if (settings.count_bytes && !region.shift &&
            std::find(sectors, sectors + distinct, address / 32) == sectors + distinct)
            sectors[distinct++] = address / 32;
        use(lane, (char*)(address + region.shift + lane * region.stride));
    }
    counts.global_bytes += 32 * distinct;
}

// The operands of these two are the address, then the one or more values.
template <class T>
void load(Warp& warp, const Instruction& step, Mask mask) {
    if (step.count == 3 && step.operand[0] < 0 && *warp.in(step.operand[0]) / WINDOW != LOCAL) {
        Word value, *out = warp.out(step.operand[2]);
        access(warp, step, 1, 0, sizeof(T), [&](int, char* at) { value = *(T*)at; });
        for (Word lane = 0; lane < 32; lane++) out[lane] = mask >> lane & 1 ? value : out[lane];
        return;
    }
    access(warp, step, mask, 0, sizeof(T) * (step.count - 2), [&](int lane, char* at) {
        for (int i = 2; i < step.count; i++) warp.out(step.operand[i])[lane] = ((T*)at)[i - 2];
    });
}

template <class T>
void store(Warp& warp, const Instruction& step, Mask mask) {
    access(warp, step, mask, 0, sizeof(T) * (step.count - 2), [&](int lane, char* at) {
        for (int i = 2; i < step.count; i++) ((T*)at)[i - 2] = warp.in(step.operand[i])[lane];
    });
}

// Operands: the address, the old value, and one or two inputs.
template <class T, class Function>
void define_atomic(const std::string& name, Function) {
    Handler run = [](Warp& warp, const Instruction& step, Mask mask) {
        const Word *b = warp.in(step.operand[3]), *c = warp.in(step.operand[step.count - 1]);
        access(warp, step, mask, 0, sizeof(T), [&](int lane, char* at) {
            T old = *(T*)at;
            *(T*)at = Function()(old, read<T>(b[lane]), read<T>(c[lane]));
            warp.out(step.operand[2])[lane] = written<T>(old);
        });
    };
    table["atom." + name + suffix<T>()] = {YIELDING, run};
}

template <class... T>
void define_by_size() {
    ((table["ld" + suffix<T>()] = {PLAIN, load<T>}), ...);
    ((table["st" + suffix<T>()] = {PLAIN, store<T>}), ...);
    (define<T, T>("extend", OF_ONE(a)), ...);
}

template <class... T>
void define_atomics() {
    (define_atomic<T>("add", OF_THREE(a + b)), ...);
    (define_atomic<T>("min", OF_THREE(a < b ? a : b)), ...);
    (define_atomic<T>("max", OF_THREE(a > b ? a : b)), ...);
    (define_atomic<T>("cas", OF_THREE(a == b ? c : a)), ...);
    (define_atomic<T>("exch", OF_THREE(b)), ...);
}

// Operands: the address in shared memory, that in global memory, and the size.
void copy_later(Warp& warp, const Instruction& step, Mask mask) {
    Word size = *warp.in(step.operand[4]);
    char* to[32];
    access(warp, step, mask, 0, size, [&](int lane, char* at) { memset(to[lane] = at, -1, size); });
    access(warp, step, mask, 2, size,
           [&](int lane, char* at) { warp.copies[lane].push_back({to[lane], at, size}); });
}

void await_copies(Warp& warp, const Instruction&, Mask mask) {
    EACH_LANE(lane, mask) {
        for (PendingCopy copy : warp.copies[lane]) memcpy(copy.to, copy.from, copy.size);
        warp.copies[lane].clear();
    }
}

// Operands: the result, whether its source lane was in range, the value, b, c and the members.
template <class Source>
void define_shuffle(const std::string& mode, Source) {
    Handler run = [](Warp& warp, const Instruction& step, Mask mask) {
        Word values[32];
        memcpy(values, warp.in(step.operand[2]), sizeof values);
        EACH_LANE(lane, mask) {
            int b = warp.in(step.operand[3])[lane] & 31, c = warp.in(step.operand[4])[lane];
            int segment = c >> 8 & 31, edge = (lane & segment) | (c & 31 & ~segment);
            auto [source, in_range] = Source()(int(lane), b, segment, edge);
            warp.out(step.operand[0])[lane] = values[in_range ? source : lane];
            warp.out(step.operand[1])[lane] = in_range;
        }
    };
    table["shfl." + mode + ".u32"] = {COLLECTIVE, run};
}

template <class Function>
void define_vote(const std::string& name, Function) {
    Handler run = [](Warp& warp, const Instruction& step, Mask mask) {
        Mask votes = 0;
        EACH_LANE(lane, mask) votes |= (warp.in(step.operand[1])[lane] & 1) << lane;
        EACH_LANE(lane, mask) warp.out(step.operand[0])[lane] = Function()(votes, mask);
    };
    table["vote." + name] = {COLLECTIVE, run};
}

// mma.m16n8k8, with the manual's layout of fragments; ptx.py makes two of m16n8k16. It adds as
// the least exact tensor cores do: four products at a time, each cut off at the last place of the
// largest term, and the sum cut off again. Operands: d (4), a (2), b, c (4) and the members.
void multiply_add(Warp& warp, const Instruction& step, Mask mask) {
    if (mask != ~0u) throw Fault("mma needs a whole warp");
    float a[16][8], b[8][8], sums[128], terms[4][128];
    for (int lane = 0; lane < 32; lane++) {
        for (int i = 0; i < 2; i++) {
            auto half = [&](int at) {
                return read<Half>(warp.in(step.operand[at])[lane] >> 16 * i);
            };
            int group = lane / 4, k = lane % 4 * 2 + i;
            a[group][k] = half(4), a[group + 8][k] = half(5), b[k][group] = half(6);
        }
        for (int i = 0; i < 4; i++)
            sums[i / 2 * 64 + lane * 2 + i % 2] = read<float>(warp.in(step.operand[7 + i])[lane]);
    }
    for (int first = 0; first < 8; first += 4) {
        for (int k = 0; k < 4; k++)
            for (int row = 0; row < 16; row++)
                for (int j = 0; j < 8; j++)
                    terms[k][8 * row + j] = a[row][first + k] * b[first + k][j];
        for (int i = 0; i < 128; i++) {
            float each[] = {sums[i], terms[0][i], terms[1][i], terms[2][i], terms[3][i]};
            uint32_t exponent = 24 << 23;
            for (float term : each)
                exponent = std::max(exponent, std::bit_cast<uint32_t>(term) & 0x7F800000);
            float unit = read<float>(exponent - (23 << 23)), per_unit = 1 / unit;
            int total = 0;
            for (float term : each) total += int(term * per_unit);
            float rounded = float(total);
            uint32_t went_up = std::abs(int(rounded)) > std::abs(total);
            sums[i] = std::bit_cast<float>(std::bit_cast<uint32_t>(rounded) - went_up) * unit;
        }
    }
    for (int i = 0; i < 4; i++)
        for (int lane = 0; lane < 32; lane++)
            warp.out(step.operand[i])[lane] = written<float>(sums[i / 2 * 64 + lane * 2 + i % 2]);
    counts.products += 16 * 8 * 8;
}

template <class... Integers>
void define_reals() {
    define_real<float, Integers...>(), define_real<Flushed, Integers...>();
    define_real<double, Integers...>();
}

}  // namespace

const std::map<std::string, Operation>& operations() {
    if (!table.empty()) return table;
    define_integer<int16_t, int32_t>(), define_integer<uint16_t, uint32_t>();
    define_integer<int32_t, int64_t>(), define_integer<uint32_t, uint64_t>();
    define_integer<int64_t, __int128>(), define_integer<uint64_t, unsigned __int128>();
    define_reals<int16_t, uint16_t, int32_t, uint32_t, int64_t, uint64_t>();
    define_bitwise();
    define_by_size<int8_t, uint8_t, int16_t, uint16_t, int32_t, uint32_t, int64_t, uint64_t>();
    define_atomics<int32_t, uint32_t, int64_t, uint64_t, double>();
#define SOURCE(formula, test) \
    [](int lane, int b, int segment, int edge) { return std::pair(formula, (formula)test edge); }
    define_shuffle("up", SOURCE(lane - b, >=));
    define_shuffle("down", SOURCE(lane + b, <=));
    define_shuffle("bfly", SOURCE(lane ^ b, <=));
    define_shuffle("idx", SOURCE((lane & segment) | (b & ~segment), <=));
    define_vote("ballot.u32", OF_TWO(a));
    define_vote("any.pred", OF_TWO(a != 0));
    define_vote("all.pred", OF_TWO(a == b));
    table["cp.async"] = {PLAIN, copy_later}, table["cp.async.wait_all"] = {PLAIN, await_copies};
    table["mma"] = {COLLECTIVE, multiply_add}, table["bar.warp"] = {COLLECTIVE};
    table["trap"] = {PLAIN, [](Warp&, const Instruction&, Mask) { throw Fault("a trap"); }};
    table["bra"] = {BRANCH}, table["jump"] = {JUMP}, table["pause"] = {YIELDING};
    table["bar"] = {BARRIER}, table["exit"] = {EXIT};
    return table;
}
