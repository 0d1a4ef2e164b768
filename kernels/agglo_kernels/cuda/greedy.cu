// The greedy loop, on rows of scores that Lance-Williams keeps current.
//
// As in cpu/agenda.py, every live pair is covered by the younger of the two, whose key is at most
// their score. A step takes the item with the least key, merges it with its nearest if that is still
// known, and finds its nearest anew.

struct Agenda {
    Index rule;
    Table<double> scores;
    Index *row_of, *nearest;  // -1 for none
    Index* born;              // when the item's cluster was made; -1 once it is merged away
    double *key, *mass;
    Index *merged_a, *merged_b;
    double* merged_score;
};

// The score and the lowest item that has it.
struct Least {
    double score;
    Index item;

    INLINE void consider(double value, Index which) {
        if (value < score || (value == score && which < item)) score = value, item = which;
    }
};

#define NO_ITEM Least{ENDLESS, -1}

// Only thread 0 gets the answer.
INLINE Least across_block(Least least) {
    __shared__ Least of_warps[THREADS / 32];
    for (int step = 16; step; step /= 2) {
        double score = __shfl_xor_sync(WHOLE_WARP, least.score, step);
        least.consider(score, __shfl_xor_sync(WHOLE_WARP, int(least.item), step));
    }
    __syncthreads();
    if (lane_index() == 0) of_warps[threadIdx.x / 32] = least;
    __syncthreads();
    for (int warp = 1; threadIdx.x == 0 && warp < THREADS / 32; warp++)
        least.consider(of_warps[warp].score, of_warps[warp].item);
    return least;
}

// All zero at the start of a launch, but for `done`.
struct Control {
    Index done, needs_rows;
    double floor;
    Index focus, partner;  // of the step under way
    Index opened;          // the latest step that may run, or -1 after the last
    Index padding[10];     // keeps the counters off the cache line that waiting blocks read
    Word tickets, finished;
};

INLINE void walk_columns(const Agenda& agenda, Index a, Index b, Index first, Index last, Least& nearest,
                         Least& top) {
    double* row_a = a < 0 ? nullptr : agenda.scores[agenda.row_of[a]];
    const double* row_b = b < 0 ? nullptr : agenda.scores[agenda.row_of[b]];
    for (Index item = first + threadIdx.x; item < last; item += THREADS) {
        if (agenda.born[item] < 0 || item == a || item == b) continue;
        top.consider(agenda.key[item], item);
        if (b >= 0) {
            Join join = {agenda.rule, row_a[b], agenda.mass[a], agenda.mass[b]};
            Index row = agenda.row_of[item], known = agenda.nearest[item];
            double score = join.to_third(row_a[item], row_b[item], agenda.mass[item]);
            nearest.consider(row_a[item] = score, item);
            if (row >= 0) agenda.scores[row][a] = score;
            if (known == a || known == b) agenda.nearest[item] = -1;
        } else if (a >= 0 && agenda.born[item] < agenda.born[a]) {
            nearest.consider(row_a[item], item);
        }
    }
}

// Record the step and plan the next; false if there is none to take.
INLINE bool conclude(const Agenda& agenda, Control& control, Index a, Index b, Least nearest, Least top) {
    Index count = agenda.scores.columns;
    if (b >= 0) {
        Index step = control.done++;
        agenda.merged_a[step] = a, agenda.merged_b[step] = b;
        agenda.merged_score[step] = agenda.scores[agenda.row_of[a]][b];
        agenda.mass[a] += agenda.mass[b], agenda.born[a] = count + step;
        agenda.born[b] = agenda.row_of[b] = agenda.nearest[b] = -1;
    }
    if (a >= 0) {
        agenda.key[a] = nearest.score, agenda.nearest[a] = nearest.item;
        top.consider(nearest.score, a);
    }
    control.floor = top.score;
    if (control.done == count - 1) return false;
    a = control.focus = top.item, b = control.partner = agenda.nearest[a];
    control.needs_rows = agenda.row_of[a] < 0 || (b >= 0 && agenda.row_of[b] < 0);
    return !control.needs_rows;
}

// Take up to `steps` steps; step 0 only finds the least key. A step has one part of the columns for
// each block. Blocks draw tickets for parts, and the one that finishes a step opens the next. So a
// block waits only for blocks that are running, and the grid need not fit on the device at once.
KERNEL __launch_bounds__(THREADS) advance(Agenda agenda, Control* control, Least* results, Index steps) {
    __shared__ Index ticket, a, b;
    __shared__ bool ends_step;
    Index parts = gridDim.x, count = agenda.scores.columns, width = (count + parts - 1) / parts;
    volatile Index* opened = &control->opened;
    for (;;) {
        if (threadIdx.x == 0) {
            Index drawn = Index(atomicAdd(&control->tickets, 1ULL)), seen;
            while ((seen = *opened) >= 0 && seen < drawn / parts) __nanosleep(20);
            __threadfence();
            ticket = seen < 0 ? -1 : drawn;
            a = drawn < parts ? -1 : control->focus, b = drawn < parts ? -1 : control->partner;
        }
        __syncthreads();
        if (ticket < 0) return;
        Index step = ticket / parts, part = ticket % parts;
        Least nearest = NO_ITEM, top = NO_ITEM;
        walk_columns(agenda, a, b, part * width, lesser((part + 1) * width, count), nearest, top);
        nearest = across_block(nearest), top = across_block(top);
        if (threadIdx.x == 0) {
            results[2 * part] = nearest, results[2 * part + 1] = top;
            __threadfence();
            ends_step = Index(atomicAdd(&control->finished, 1ULL)) + 1 == (step + 1) * parts;
            __threadfence();
        }
        __syncthreads();
        if (!ends_step) continue;
        nearest = threadIdx.x < parts ? results[2 * threadIdx.x] : NO_ITEM;
        top = threadIdx.x < parts ? results[2 * threadIdx.x + 1] : NO_ITEM;
        nearest = across_block(nearest), top = across_block(top);
        if (threadIdx.x == 0) {
            bool goes_on = conclude(agenda, *control, a, b, nearest, top) && step < steps;
            __threadfence();
            *opened = goes_on ? step + 1 : -1;
        }
    }
}

// A block finds the nearest of one item that has just been given a row, unless that is known.
KERNEL find_nearest(Agenda agenda, const Index* items) {
    Index item = items[blockIdx.x];
    if (agenda.nearest[item] >= 0) return;
    Least nearest = NO_ITEM, top = NO_ITEM;
    walk_columns(agenda, item, -1, 0, agenda.scores.columns, nearest, top);
    nearest = across_block(nearest);
    if (threadIdx.x == 0) agenda.key[item] = nearest.score, agenda.nearest[item] = nearest.item;
}

// A guess at the score at which each item merges, which starts as infinity. The rows of the next step
// and of the last union, which often goes on to swallow its neighbours, come before all others.
KERNEL guess_urgency(Agenda agenda, const Control* control, double* urgency) {
    Index item = thread_index(), last = control->done ? agenda.merged_a[control->done - 1] : -1;
    if (item >= agenda.scores.columns || agenda.born[item] < 0) return;
    double score = lesser(agenda.key[item], 1e308);
    if (agenda.nearest[item] >= 0) lower_to(urgency + agenda.nearest[item], greater(score, 1e-308));
    if (last >= 0 && item != last) score = lesser(score, agenda.scores[agenda.row_of[last]][item]);
    bool first = item == control->focus || item == control->partner || item == last;
    lower_to(urgency + item, first ? 0.0 : greater(score, 1e-308));
}
