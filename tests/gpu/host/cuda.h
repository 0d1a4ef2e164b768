// Enough of CUDA to run our kernels on the host. A block's threads are fibers that switch only at
// barriers and warp operations. Warps run as far ahead of each other as barriers allow, and in an
// order that changes from block to block, so that a missing barrier tends to show.

#include <math.h>
#include <ucontext.h>

#include <atomic>
#include <cstring>
#include <functional>
#include <memory>
#include <string>
#include <thread>
#include <utility>

#define __global__
#define __device__
#define __forceinline__ inline
#define __noinline__
#define __launch_bounds__(...)
#define __shared__ static thread_local

struct alignas(16) uint4 {
    unsigned x, y, z, w;
};
struct alignas(16) float4 {
    float x, y, z, w;
};
struct alignas(8) float2 {
    float x, y;
};
struct Dimension {
    unsigned x;
};
static thread_local Dimension threadIdx, blockIdx, blockDim, gridDim;

namespace host {

enum State { READY, AT_WARP, AT_BLOCK, ENDED };
constexpr int MOST_THREADS = 256, STACK = 1 << 16;

struct Fiber {
    void* place[5];
    State state;
    int line, turn;  // where it waits, and how many warp operations it has begun
    char stack[STACK];
};

struct Fragments {
    float a[16][16], b[8][16];
};

struct Block {
    Fiber fibers[MOST_THREADS];
    void* scheduler[5];
    ucontext_t creator;
    const std::function<void()>* body;
    // Two of each, since a lane may begin the next operation before another has read this one's.
    unsigned long long lanes[2][MOST_THREADS];
    Fragments fragments[2][MOST_THREADS / 32];
};

static thread_local Block* block;
static thread_local std::unique_ptr<Block> owner;

[[gnu::noinline]] static void jump(void** place) { __builtin_longjmp(place, 1); }

[[gnu::noinline]] static void wait(State state, int line) {
    Fiber& fiber = block->fibers[threadIdx.x];
    fiber.state = state, fiber.line = line;
    if (!__builtin_setjmp(fiber.place)) jump(block->scheduler);
}

static void live() {
    if (!__builtin_setjmp(block->fibers[threadIdx.x].place)) setcontext(&block->creator);
    for (;;) (*block->body)(), wait(ENDED, 0);
}

static void create_fibers() {
    owner.reset(block = new Block);
    for (threadIdx.x = 0; threadIdx.x < MOST_THREADS; threadIdx.x++) {
        ucontext_t context;
        getcontext(&context);
        context.uc_stack.ss_sp = block->fibers[threadIdx.x].stack, context.uc_stack.ss_size = STACK;
        makecontext(&context, live, 0);
        swapcontext(&block->creator, &context);
    }
}

[[gnu::noinline]] static void resume(unsigned thread) {
    threadIdx.x = thread;
    if (!__builtin_setjmp(block->scheduler)) jump(block->fibers[thread].place);
}

static bool agree(const Fiber* fibers, unsigned count) {
    for (unsigned i = 1; i < count; i++)
        if (fibers[i].state != fibers[0].state || fibers[i].line != fibers[0].line) return false;
    return true;
}

// False if threads that must meet do not.
static bool run_block(unsigned seed) {
    unsigned warps = blockDim.x / 32, flip = seed % 2 ? 31 : 0;
    for (unsigned thread = 0; thread < blockDim.x; thread++) block->fibers[thread].turn = 0;
    do {
        for (unsigned i = 0; i < warps; i++) {
            unsigned first = (seed / 2 % 2 ? warps - 1 - i : i) * 32;
            do {
                for (unsigned lane = 0; lane < 32; lane++) resume(first + (lane ^ flip));
                if (!agree(block->fibers + first, 32)) return false;
            } while (block->fibers[first].state == AT_WARP);
        }
        if (!agree(block->fibers, blockDim.x)) return false;
    } while (block->fibers[0].state == AT_BLOCK);
    return true;
}

static bool run_grid(unsigned blocks, unsigned threads, bool at_once,
                     const std::function<void()>& body) {
    static std::atomic<unsigned> launches;
    unsigned seed = launches++;
    std::atomic<unsigned> begun(0);
    std::atomic<bool> sound(threads % 32 == 0 && threads <= MOST_THREADS);
    auto work = [&] {
        if (!block) create_fibers();
        block->body = &body, gridDim.x = blocks, blockDim.x = threads;
        for (unsigned i; sound && (i = begun++) < blocks;) {
            blockIdx.x = seed / 4 % 2 ? blocks - 1 - i : i;
            if (!run_block(seed + i)) sound = false;
        }
        if (!sound) block = nullptr;
    };
    std::thread other = at_once && blocks > 1 ? std::thread(work) : std::thread();
    work();
    if (other.joinable()) other.join();
    return sound;
}

template <class... Parameters, size_t... I>
bool launch(void (*kernel)(Parameters...), unsigned blocks, unsigned threads, bool at_once,
            void** arguments, std::index_sequence<I...>) {
    return run_grid(blocks, threads, at_once, [&] { kernel(*(Parameters*)arguments[I]...); });
}

// In NumPy's terms: "*f8" is a pointer to float64, "i8" an int64, "V24" a struct of that size.
template <class Type>
std::string code() {
    if constexpr (std::is_pointer_v<Type>) return "*" + code<std::remove_pointer_t<Type>>();
    char kind = std::is_class_v<Type> ? 'V' : std::is_floating_point_v<Type> ? 'f' : 'i';
    return kind + std::to_string(sizeof(Type));
}

template <class... Parameters>
std::string signature(void (*)(Parameters...)) {
    return ((code<Parameters>() + " ") + ...);
}

template <class... Parameters>
auto indices(void (*)(Parameters...)) {
    return std::index_sequence_for<Parameters...>();
}

template <class To, class From>
To bits_of(From value) {
    To result = 0;
    memcpy(&result, &value, sizeof(To) < sizeof(From) ? sizeof(To) : sizeof(From));
    return result;
}

// What all the lanes of this warp passed.
template <class Value>
const unsigned long long* exchange(Value value, int line) {
    unsigned long long* lanes = block->lanes[block->fibers[threadIdx.x].turn++ % 2];
    lanes[threadIdx.x] = bits_of<unsigned long long>(value);
    wait(AT_WARP, line);
    return lanes + threadIdx.x / 32 * 32;
}

template <class Value>
Value shuffle_xor(Value value, int step, int line) {
    return bits_of<Value>(exchange(value, line)[threadIdx.x % 32 ^ step]);
}

static unsigned ballot(bool vote, int line) {
    const unsigned long long* votes = exchange(vote, line);
    unsigned mask = 0;
    for (int lane = 0; lane < 32; lane++) mask |= unsigned(votes[lane]) << lane;
    return mask;
}

static void unpack(unsigned word, float* two) {
    for (int i = 0; i < 2; i++, word >>= 16) {
        int exponent = word >> 10 & 31, fraction = word & 1023;
        float size = exponent ? ldexpf(1024 + fraction, exponent - 25) : ldexpf(fraction, -24);
        two[i] = (word & 0x8000 ? -1 : 1) * (exponent == 31 ? INFINITY : size);
    }
}

// As the least exact tensor cores add: four products at a time, each cut off at the last place of
// the largest term, and the sum cut off again.
static float add_products(float sum, const float* a, const float* b) {
    for (int first = 0; first < 16; first += 4) {
        double terms[5] = {sum}, largest = fabs(sum), total = 0;
        for (int k = 0; k < 4; k++) {
            terms[k + 1] = double(a[first + k]) * b[first + k];
            largest = std::max(largest, fabs(terms[k + 1]));
        }
        if (largest == 0) continue;
        double place = bits_of<double>(bits_of<long long>(largest) >> 52 << 52) * 0x1p-23;
        for (double term : terms) total += (long long)(term / place) * place;
        sum = float(bits_of<double>(bits_of<unsigned long long>(total) >> 29 << 29));
    }
    return sum;
}

}  // namespace host

#define EXPORT(kernel)                                                                       \
    extern "C" bool launch_##kernel(unsigned blocks, unsigned threads, bool at_once,         \
                                    void** given) {                                          \
        return host::launch(kernel, blocks, threads, at_once, given, host::indices(kernel)); \
    }                                                                                        \
    extern "C" const char* signature_##kernel() {                                            \
        static std::string text = host::signature(kernel);                                   \
        return text.c_str();                                                                 \
    }

#define __syncthreads() host::wait(host::AT_BLOCK, __LINE__)
#define __popcll __builtin_popcountll
#define __trap() __builtin_trap()
#define __syncwarp() host::wait(host::AT_WARP, __LINE__)
#define __shfl_xor_sync(mask, value, step) host::shuffle_xor(value, step, __LINE__)
#define __ballot_sync(mask, vote) host::ballot(vote, __LINE__)
#define __any_sync(mask, vote) (host::ballot(vote, __LINE__) != 0)
#define __threadfence() std::atomic_thread_fence(std::memory_order_seq_cst)
#define __nanosleep(time) std::this_thread::yield()
#define __ldg(pointer) (*(pointer))
#define __ldcg(pointer) (*(pointer))
#define __ffs __builtin_ffs
#define __longlong_as_double host::bits_of<double, long long>
#define __double_as_longlong host::bits_of<long long, double>
#define __uint_as_float host::bits_of<float, unsigned>
#define __float_as_uint host::bits_of<unsigned, float>
#define atomicAdd __sync_fetch_and_add
#define atomicCAS __sync_val_compare_and_swap

template <class Value>
Value atomicMin(Value* target, Value value) {
    Value old = *target;
    while (value < old && !__sync_bool_compare_and_swap(target, old, value)) old = *target;
    return old;
}

// mma.m16n8k16, by the PTX manual's "Matrix Fragments for mma.m16n8k16 with floating point type".
static void multiply_add(float (&sums)[4], const uint4& a, unsigned b0, unsigned b1) {
    int group = threadIdx.x % 32 / 4, k = threadIdx.x % 4 * 2;
    host::Fragments& all =
        host::block->fragments[host::block->fibers[threadIdx.x].turn++ % 2][threadIdx.x / 32];
    host::unpack(a.x, &all.a[group][k]), host::unpack(a.y, &all.a[group + 8][k]);
    host::unpack(a.z, &all.a[group][k + 8]), host::unpack(a.w, &all.a[group + 8][k + 8]);
    host::unpack(b0, &all.b[group][k]), host::unpack(b1, &all.b[group][k + 8]);
    host::wait(host::AT_WARP, __LINE__);
    for (int i = 0; i < 4; i++)
        sums[i] = host::add_products(sums[i], all.a[group + i / 2 * 8], all.b[k + i % 2]);
}
