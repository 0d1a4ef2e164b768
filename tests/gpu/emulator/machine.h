// What the parts of the emulated GPU share. A warp runs each instruction for all its active lanes.
#pragma once

#include <cstdint>
#include <cstring>
#include <map>
#include <stdexcept>
#include <string>
#include <vector>

using Word = uint64_t;
using Mask = uint32_t;

#define EACH_LANE(lane, mask) \
    for (Mask rest_ = mask, lane; rest_ && (lane = __builtin_ctz(rest_), 1); rest_ &= rest_ - 1)

// Each state space has a window below every address of the heap. ptx.py lays them out.
constexpr Word WINDOW = 1 << 28;
enum Space : Word { SHARED = 1, LOCAL, PARAMETERS, CONSTANTS };

struct Fault : std::runtime_error {
    using runtime_error::runtime_error;
};

// `Settings` and `Counts` in __init__.py describe these two.
struct Settings {
    Word cards, capacity, compute_capability, unruly, count_bytes;
};
struct Counts {
    Word launches, waits, instructions, products, global_bytes, held, peak;
};
extern "C" Settings settings;
extern "C" Counts counts;

struct Allocation {
    Word size;
    int card;
};
extern std::map<Word, Allocation> allocations;
extern thread_local int current_card;

// Lane l finds an address from `low` up to `high` at address + shift + l * stride on the host.
struct Region {
    Word low, high, shift, stride;
};

struct alignas(64) Register {
    Word lane[32];
};

struct Warp;
struct Instruction;
using Handler = void (*)(Warp&, const Instruction&, Mask);

enum Kind {
    PLAIN,
    YIELDING,    // other warps get a turn after it
    COLLECTIVE,  // its last operand names the lanes that must all have reached it
    BRANCH,      // operands: the target, a predicate, and the value that takes the branch
    JUMP,        // to the place in a register
    BARRIER,
    EXIT,
};

struct Operation {
    Kind kind;
    Handler run;
};
const std::map<std::string, Operation>& operations();

struct Instruction : Operation {
    int count, operand[14];  // registers, or ~i for the kernel's constant i
    mutable Region heap;     // the allocation that it used last, valid in this launch only
    mutable Word launch;
};

struct Kernel {
    std::string name;
    Word most_threads, registers, shared_bytes, local_bytes;
    std::vector<Word> parameter_offsets, parameter_sizes;
    std::vector<char> parameters, constant_memory;
    std::vector<Register> constants;
    std::vector<Instruction> code;
};

// A copy to shared memory that takes effect only when its thread waits for it.
struct PendingCopy {
    char* to;
    const char* from;
    Word size;
};

struct Warp {
    Kernel* kernel;
    char* shared;
    std::vector<Register> registers;
    std::vector<char> local;
    std::vector<PendingCopy> copies[32];
    int place[32];
    Mask alive, ready, meeting;  // a live lane that is neither of the last two is at the barrier

    const Word* in(int operand) const {
        return (operand < 0 ? kernel->constants[~operand] : registers[operand]).lane;
    }
    Word* out(int operand) { return registers[operand].lane; }
};

void run_grid(Kernel& kernel, const unsigned grid[3], const unsigned block[3]);
