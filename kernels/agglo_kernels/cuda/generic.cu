// The generic loop. Scores come from rows that Lance-Williams keeps current or, if there is no
// room for rows, straight from the centres.
//
// As in cpu/generic/queue.py, each live pair is covered by the younger of the two, whose key is at
// most their score. A step takes the item with the least key, merges it with its nearest if that
// is still known, and finds its nearest anew.

// What spares most centres from being read: float16 copies, and the bounds that those gave before.
//
// When a cluster merges at the least score of all, its score to any third, times its mass, does
// not fall, except under median and weighted linkage. So a heavy cluster that takes in light ones
// keeps its bounds for many steps. Each of the 32 heaviest has a row of them, and a lane to look
// after it.
struct alignas(16) Remembered {
    double weighted;  // the bound times the mass at that time; 0 if there is none
    double bound;
};

struct CentreFilter {
    Frame frame;
    Table<uint4> copies;  // no rows if centres are too narrow to gain
    Traits* traits;
    Table<Remembered> remembered;
    Index* owner;  // of each row, or -1
};

struct MergeQueue {
    Clusters clusters;
    const Index* slots;
    Table<double> scores;
    Index *row_of, *nearest;  // -1 for none
    Index* created;           // when the item's cluster was made; -1 once it is merged away
    double *key, *mass;
    Index *merged_a, *merged_b;
    double* merged_score;
    CentreFilter filter;
};

// The score and the lowest item that has it.
struct Least {
    double score;
    Index item;

    INLINE void consider(double value, Index which) {
        if (value < score || (value == score && which < item)) score = value, item = which;
    }
};

#define RECENT 32
#define LEAST_TO_REMEMBER 4
#define NO_ITEM Least{ENDLESS, -1}

INLINE Least across_lanes(Least least, int lanes) {
    for (int step = lanes / 2; step; step /= 2) {
        double score = __shfl_xor_sync(WHOLE_WARP, least.score, step);
        least.consider(score, __shfl_xor_sync(WHOLE_WARP, int(least.item), step));
    }
    return least;
}

INLINE Least across_block(Least least) {
    __shared__ Least of_warps[THREADS / 32];
    least = across_lanes(least, 32);
    __syncthreads();
    if (lane_index() == 0) of_warps[threadIdx.x / 32] = least;
    __syncthreads();
    return across_lanes(of_warps[lane_index() % (THREADS / 32)], THREADS / 32);
}

// All zero at the start of a launch, but for `done`.
struct Control {
    Index done, needs_rows;
    double floor;
    Index focus, partner;   // of the step under way
    Index opened;           // the latest step that may run, or -1 after the last
    Index row, row_is_new;  // where the focus has remembered bounds, or -1
    Index padding[8];       // keeps the counters off the cache line that waiting blocks read
    Word tickets, finished;
};

// For each lane that wants it, the squared distance from centre a to that of item first + lane.
// Wide rows are read by the whole warp, four at a time, to keep the memory busy.
INLINE double centre_distance(const MergeQueue& queue, Index a, Index first, bool wanted) {
    const Table<double>& centre = queue.clusters.points.values;
    if (centre.columns < 32)
        return wanted ? point_distance(queue.clusters.points, a, queue.slots[first + lane_index()])
                      : 0;
    double own = 0;
    for (unsigned rest = __ballot_sync(WHOLE_WARP, wanted); rest;) {
        int lanes[4];
        const double* rows[4];
        double sums[4] = {};
#pragma unroll
        for (int i = 0; i < 4; i++, rest &= rest - 1) {
            lanes[i] = i == 0 || rest ? __ffs(rest) - 1 : lanes[0];
            rows[i] = centre[queue.slots[first + lanes[i]]];
        }
#pragma unroll 4
        for (Index k = lane_index(); k < centre.columns; k += 32)
#pragma unroll
            for (int i = 0; i < 4; i++)
                if (i == 0 || lanes[i] != lanes[0])
                    sums[i] = fold(SQEUCLIDEAN, sums[i], centre[a][k], rows[i][k]);
#pragma unroll
        for (int i = 3; i >= 0; i--) {
            double total = across_warp(sums[i], false);
            if (lane_index() == lanes[i]) own = total;
        }
    }
    return own;
}

INLINE void copy_centre(const MergeQueue& queue, Index item) {
    const CentreFilter& filter = queue.filter;
    unsigned* copy = (unsigned*)filter.copies[item];
    Traits traits =
        quantize_row(queue.clusters, filter.frame, queue.slots[item], filter.copies.columns * 8,
                     [&](Index k, unsigned word) { copy[k / 2] = word; });
    if (lane_index() == 0) filter.traits[item] = traits;
}

KERNEL start_queue(MergeQueue queue, Neighbours lists) {
    Index item = thread_index(), count = queue.scores.columns;
    if (item >= count) return;
    Index slot = queue.slots[item], nearest = lists.other[slot][0];
    queue.key[item] = lists.bound[slot][0];
    queue.nearest[item] = nearest < 0 ? -1 : place_among(queue.slots, count, nearest);
}

KERNEL copy_centres(MergeQueue queue) {
    if (warp_index() < queue.filter.copies.rows) copy_centre(queue, warp_index());
}

// For each lane that wants it, a bound on the score from item a to item first + lane. Every column
// of the product is a's, and the order of the coordinates does not matter.
INLINE double product_bound(const CentreFilter& filter, Index a, Index first, bool wanted) {
    unsigned rows = __ballot_sync(WHOLE_WARP, wanted) >> lane_index() / 4;
    if (!__any_sync(WHOLE_WARP, wanted)) return 0;
    float sums[2][4] = {};
#pragma unroll 2
    for (Index k = 0; k < filter.copies.columns; k += 4) {
        Index at = k + lane_index() % 4;
        uint4 own = filter.copies[a][at], theirs[4] = {};
#pragma unroll
        for (int i = 0; i < 4; i++)
            if (rows >> 8 * i & 1) theirs[i] = filter.copies[first + lane_index() / 4 + 8 * i][at];
#pragma unroll
        for (int i = 0; i < 2; i++) {
            const uint4 &upper = theirs[2 * i], &lower = theirs[2 * i + 1];
            multiply_add(sums[i], {upper.x, lower.x, upper.y, lower.y}, own.x, own.y);
            multiply_add(sums[i], {upper.z, lower.z, upper.w, lower.w}, own.z, own.w);
        }
    }
    int i = lane_index() % 4;
    float held = i == 0 ? sums[0][0] : i == 1 ? sums[0][2] : i == 2 ? sums[1][0] : sums[1][2];
    float product = __shfl_sync(WHOLE_WARP, held, lane_index() % 8 * 4 + lane_index() / 8);
    if (!wanted) return 0;
    return bound_between(filter.traits[a], filter.traits[first + lane_index()], product) *
           filter.frame.unit();
}

// A whole block has one item for each thread, and finds the nearest to a of those that are covered.
// It scores the likeliest first, and then only those whose bounds leave them a chance.
INLINE void search_centres(const MergeQueue& queue, const Control& control, Index a, Index item,
                           bool covered, Least& nearest) {
    const CentreFilter& filter = queue.filter;
    Index slot = queue.slots[a], first = item - lane_index();
    auto score = [&](bool wanted) {
        double base = centre_distance(queue, slot, first, wanted);
        if (wanted)
            nearest.consider(score_from(queue.clusters, slot, queue.slots[item], base), item);
    };
    if (!filter.copies.rows) return score(covered);
    Remembered* memory = control.row < 0 ? nullptr : filter.remembered[control.row] + item;
    Remembered known = covered && memory && !control.row_is_new ? *memory : Remembered{};
    double mass = queue.clusters.mass[slot], bound = known.weighted / mass;
    bool fresh = false;
    auto renew = [&](bool wanted) {
        double renewed = product_bound(filter, a, first, wanted);
        if (!wanted) return;
        known.bound = bound = renewed, fresh = true;
        if (memory) *memory = {bound * mass, bound};
    };
    renew(covered && known.weighted == 0);
    Index likeliest = across_block(covered ? Least{known.bound, item} : NO_ITEM).item;
    score(item == likeliest);
    double best = across_block(nearest).score;
    renew(covered && !fresh && bound <= best);
    score(covered && item != likeliest && bound <= best);
}

// A whole warp carries out the merge that is planned, if there is one, and finds the focus a row.
INLINE void prepare_centres(const MergeQueue& queue, Control& control) {
    const CentreFilter& filter = queue.filter;
    Index a = control.focus, b = control.partner, slot = queue.slots[a];
    if (b >= 0) merge_pair(queue.clusters, slot, queue.slots[b], queue.key[a]);
    if (b >= 0 && filter.copies.rows) copy_centre(queue, a);
    Index owner = filter.remembered.rows ? filter.owner[lane_index()] : -1;
    bool is_new = false;
    if (b >= 0 && filter.remembered.rows) {
        filter.remembered[lane_index()][a] = {};
        if (owner == a || owner == b)
            owner = owner == (queue.mass[a] >= queue.mass[b] ? a : b) ? a : -1;
        Least lightest = across_lanes({owner < 0 ? 0.0 : queue.mass[owner], lane_index()}, 32);
        is_new = !__any_sync(WHOLE_WARP, owner == a) &&
                 queue.clusters.size[slot] >= LEAST_TO_REMEMBER &&
                 lightest.score < queue.clusters.mass[slot];
        filter.owner[lane_index()] = owner = is_new && lightest.item == lane_index() ? a : owner;
    }
    Index row = __ffs(__ballot_sync(WHOLE_WARP, owner == a)) - 1;
    if (lane_index() == 0) control.row = row, control.row_is_new = is_new;
}

// The score from item a to this one. If b is joining a, the rows are brought up to date.
INLINE double row_score(const MergeQueue& queue, Index a, Index b, Index item) {
    double* row_a = queue.scores[queue.row_of[a]];
    if (b < 0) return row_a[item];
    Join join = {queue.clusters.method, queue.key[a], queue.mass[a], queue.mass[b]};
    Index row = queue.row_of[item];
    double score =
        join.to_third(row_a[item], queue.scores[queue.row_of[b]][item], queue.mass[item]);
    if (row >= 0) queue.scores[row][a] = score;
    return row_a[item] = score;
}

// Among the items from first to last but a and b, find the least key and the nearest to a.
INLINE void walk_items(const MergeQueue& queue, const Control* control, Index a, Index b,
                       Index first, Index last, Least& nearest, Least& top) {
    for (; first < last; first += THREADS) {
        Index item = first + threadIdx.x;
        bool alive = item < last && queue.created[item] >= 0 && item != a && item != b;
        if (alive) top.consider(queue.key[item], item);
        if (a < 0) continue;
        bool covered = alive && (b >= 0 || queue.created[item] < queue.created[a]);
        if (control && !queue.scores.rows)
            search_centres(queue, *control, a, item, covered, nearest);
        else if (covered)
            nearest.consider(row_score(queue, a, b, item), item);
        if (alive && b >= 0 && (queue.nearest[item] == a || queue.nearest[item] == b))
            queue.nearest[item] = -1;
    }
}

// Record the step and plan the next; false if there is none to take.
INLINE bool conclude(const MergeQueue& queue, Control& control, Index a, Index b, Least nearest,
                     Least top) {
    Index count = queue.scores.columns;
    if (b >= 0) {
        Index step = control.done++;
        queue.merged_a[step] = a, queue.merged_b[step] = b;
        queue.merged_score[step] = queue.key[a];
        queue.mass[a] += queue.mass[b], queue.created[a] = count + step;
        queue.created[b] = queue.row_of[b] = queue.nearest[b] = -1;
    }
    if (a >= 0) {
        queue.key[a] = nearest.score, queue.nearest[a] = nearest.item;
        top.consider(nearest.score, a);
    }
    control.floor = top.score;
    if (control.done == count - 1) return false;
    a = control.focus = top.item, b = control.partner = queue.nearest[a];
    control.needs_rows =
        queue.scores.rows && (queue.row_of[a] < 0 || (b >= 0 && queue.row_of[b] < 0));
    return !control.needs_rows;
}

// Take up to `steps` steps; step 0 only finds the least key. A step has one part of the columns for
// each block. Blocks draw tickets for parts, and the one that finishes a step opens the next. So a
// block waits only for blocks that are running, and the grid need not fit on the device at once.
KERNEL __launch_bounds__(THREADS, 2)
    advance(MergeQueue queue, Control* control, Least* results, Index steps) {
    __shared__ Index ticket, a, b;
    __shared__ bool ends_step;
    Index parts = gridDim.x, count = queue.scores.columns, width = (count + parts - 1) / parts;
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
        walk_items(queue, control, a, b, part * width, lesser((part + 1) * width, count), nearest,
                   top);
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
        if (threadIdx.x >= 32) continue;
        bool goes_on =
            threadIdx.x == 0 && conclude(queue, *control, a, b, nearest, top) && step < steps;
        __syncwarp();
        if (__any_sync(WHOLE_WARP, goes_on) && !queue.scores.rows) prepare_centres(queue, *control);
        __syncwarp();
        if (threadIdx.x == 0) {
            __threadfence();
            *opened = goes_on ? step + 1 : -1;
        }
    }
}

// A block finds the nearest of one item that has just been given a row, unless that is known.
KERNEL find_nearest(MergeQueue queue, const Index* items) {
    Index item = items[blockIdx.x];
    if (queue.nearest[item] >= 0) return;
    Least nearest = NO_ITEM, top = NO_ITEM;
    walk_items(queue, nullptr, item, -1, 0, queue.scores.columns, nearest, top);
    nearest = across_block(nearest);
    if (threadIdx.x == 0) queue.key[item] = nearest.score, queue.nearest[item] = nearest.item;
}

// A guess at the score at which each item merges, which starts as infinity. Recent unions often go
// on to take in their neighbours. The rows of the next step come before all others.
KERNEL guess_merge_scores(MergeQueue queue, const Control* control, double* expected) {
    Index item = thread_index();
    if (item >= queue.scores.columns || queue.created[item] < 0) return;
    double score = lesser(queue.key[item], 1e308);
    if (queue.nearest[item] >= 0) lower_to(expected + queue.nearest[item], greater(score, 1e-308));
    for (Index step = greater(control->done - RECENT, 0LL); step < control->done; step++) {
        Index recent = queue.merged_a[step], row = queue.row_of[recent];
        if (row >= 0) score = lesser(score, recent == item ? 0.0 : queue.scores[row][item]);
    }
    bool is_next = item == control->focus || item == control->partner;
    lower_to(expected + item, is_next ? 0.0 : greater(score, 1e-308));
}
