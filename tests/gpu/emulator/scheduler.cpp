// The order in which lanes, warps and blocks run.
//
// Warps run as far ahead of each other as barriers allow, in an order that changes from block to
// block, so that a missing barrier tends to show. If `settings.unruly`, so do the lanes of a warp,
// and several blocks take turns.

#include <algorithm>
#include <climits>

#include "machine.h"

namespace {

constexpr int UNRULY_BLOCKS = 3;
constexpr char GARBAGE = -1;

struct Block {
    std::vector<Warp> warps;
    std::vector<char> shared;
    unsigned size;  // in warps; 0 once it has ended
    bool backwards;
};

Mask lanes_at(const Warp& warp, Mask among, int place) {
    Mask found = 0;
    for (int lane = 0; lane < 32; lane++) found |= Mask(warp.place[lane] == place) << lane;
    return found & among;
}

int first_place(const Warp& warp, Mask among) {
    int least = INT_MAX;
    EACH_LANE(lane, among) least = std::min(least, warp.place[lane]);
    return least;
}

void move(Warp& warp, Mask lanes, int place) {
    for (int lane = 0; lane < 32; lane++)
        warp.place[lane] = lanes >> lane & 1 ? place : warp.place[lane];
}

Mask members(const Warp& warp, const Instruction& step, Mask lanes) {
    return warp.in(step.operand[step.count - 1])[__builtin_ctz(lanes)] & warp.alive;
}

// Run a collective instruction whose lanes have arrived one by one.
void meet(Warp& warp) {
    const auto& code = warp.kernel->code;
    EACH_LANE(lane, warp.meeting) {
        const Instruction& step = code[warp.place[lane]];
        Mask wanted = members(warp, step, 1u << lane), arrived = 0;
        // Only __syncwarp, which has no handler, may meet its like at another place.
        EACH_LANE(other, wanted & warp.meeting) {
            bool both_wait = !step.run && !code[warp.place[other]].run;
            arrived |= Mask(both_wait || warp.place[other] == warp.place[lane]) << other;
        }
        if (arrived != wanted || !wanted) continue;
        if (step.run) step.run(warp, step, wanted);
        EACH_LANE(other, wanted) warp.place[other]++;
        warp.meeting &= ~wanted, warp.ready |= wanted;
        return;
    }
    throw Fault("lanes that must meet went different ways");
}

// Run these lanes until they part, wait or reach `limit`. True if the warp gives up its turn.
bool run_lanes(Warp& warp, Mask active, int place, int limit) {
    const Instruction* code = warp.kernel->code.data();
    while (place < limit) {
        const Instruction& step = code[place];
        counts.instructions++;
        switch (step.kind) {
            case COLLECTIVE:
                if (members(warp, step, active) != active) {
                    warp.ready &= ~active, warp.meeting |= active;
                    return move(warp, active, place), false;
                }
                if (step.run) step.run(warp, step, active);
                place++;
                break;
            case PLAIN:
                step.run(warp, step, active), place++;
                break;
            case YIELDING:
                if (step.run) step.run(warp, step, active);
                return move(warp, active, place + 1), true;
            case BRANCH: {
                const Word* predicate = warp.in(step.operand[1]);
                Word set = 0;
                for (Word lane = 0; lane < 32; lane++) set |= (predicate[lane] & 1) << lane;
                Mask taken = (step.operand[2] ? set : ~set) & active;
                if (taken && taken != active) {
                    move(warp, active, place + 1);
                    return move(warp, taken, step.operand[0]), false;
                }
                place = taken ? step.operand[0] : place + 1;
                break;
            }
            case JUMP:
                EACH_LANE(lane, active) warp.place[lane] = warp.in(step.operand[0])[lane];
                return false;
            case EXIT:
                warp.alive &= ~active;
                [[fallthrough]];
            case BARRIER:
                warp.ready &= ~active;
                return move(warp, active, place + 1), false;
        }
    }
    return move(warp, active, place), false;
}

// The lanes that are furthest behind go first, so that they join the others again.
void run_warp(Warp& warp, bool backwards) {
    for (bool yields = false; !yields && (warp.ready || warp.meeting);) {
        if (!warp.ready) meet(warp);
        if (settings.unruly) {
            int lane = backwards ? 31 - __builtin_clz(warp.ready) : __builtin_ctz(warp.ready);
            yields = run_lanes(warp, 1u << lane, warp.place[lane], INT_MAX);
        } else {
            int place = first_place(warp, warp.ready);
            Mask active = lanes_at(warp, warp.ready, place);
            yields = run_lanes(warp, active, place, first_place(warp, warp.ready & ~active));
        }
    }
}

void take_turn(Block& block) {
    Mask alive = 0, running = 0;
    for (unsigned i = 0; i < block.size; i++) {
        Warp& warp = block.warps[block.backwards ? block.size - 1 - i : i];
        run_warp(warp, block.backwards);
        alive |= warp.alive, running |= warp.ready | warp.meeting;
    }
    if (!alive) block.size = 0;
    for (unsigned i = 0; i < block.size && !running; i++)
        block.warps[i].ready = block.warps[i].alive;
}

// The first registers are those that SPECIAL in ptx.py lists.
void begin(Block& block, Kernel& kernel, Word index, const unsigned* grid, const unsigned* shape) {
    unsigned threads = shape[0] * shape[1] * shape[2];
    block.size = (threads + 31) / 32;
    block.warps.resize(std::max<size_t>(block.warps.size(), block.size));
    block.shared.assign(kernel.shared_bytes, GARBAGE);
    Word same[] = {shape[0],
                   shape[1],
                   shape[2],
                   index % grid[0],
                   index / grid[0] % grid[1],
                   index / grid[0] / grid[1],
                   grid[0],
                   grid[1],
                   grid[2]};
    for (unsigned first = 0; first < threads; first += 32) {
        Warp& warp = block.warps[first / 32];
        warp.kernel = &kernel, warp.shared = block.shared.data(), warp.meeting = 0;
        warp.alive = warp.ready = ~0u >> (32 - std::min(32u, threads - first));
        warp.registers.resize(std::max<size_t>(warp.registers.size(), kernel.registers));
        warp.local.resize(std::max<size_t>(warp.local.size(), 32 * kernel.local_bytes), GARBAGE);
        for (unsigned lane = 0; lane < 32; lane++) {
            unsigned thread = first + lane, row = shape[0] == threads ? 0 : thread / shape[0];
            warp.place[lane] = 0, warp.copies[lane].clear();
            warp.out(0)[lane] = lane, warp.out(1)[lane] = thread - row * shape[0];
            warp.out(2)[lane] = row ? row % shape[1] : 0,
            warp.out(3)[lane] = row ? row / shape[1] : 0;
        }
        for (int i = 0; i < 9; i++) std::fill_n(warp.out(4 + i), 32, same[i]);
    }
}

}  // namespace

void run_grid(Kernel& kernel, const unsigned grid[3], const unsigned shape[3]) {
    static Block resident[UNRULY_BLOCKS];
    Word total = Word(grid[0]) * grid[1] * grid[2], begun = 0;
    for (Block& block : resident) block.size = 0;
    for (bool busy = true; busy;) {
        busy = false;
        for (int i = 0; i < (settings.unruly ? UNRULY_BLOCKS : 1); i++) {
            Block& block = resident[i];
            if (!block.size && begun < total) {
                Word seed = counts.launches * 0x9E3779B97F4A7C15 >> 40;
                begin(block, kernel, seed & 2 ? total - 1 - begun : begun, grid, shape);
                block.backwards = (seed + begun++) & 1;
            }
            if (block.size) take_turn(block), busy = true;
        }
    }
}
