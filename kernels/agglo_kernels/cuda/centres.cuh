// The generic loop's search among centres, which reads few of them.
//
// Lance-Williams grows with its distances, so bounds on the scores from two parts give one on the
// score from their union. A leaf's bounds are its list and radius. Once a cluster has been the
// focus of a step, it has a row of bounds instead, until that row is lent to another. The keys are
// bounds too.
//
// One warp first scores the likeliest of the two parts' hints, which gives the step's reach. Only
// items whose bounds are within it have their float16 copies read, for new bounds, and only those
// that are still within it have their centres read.

#define NO_HINT (~Word(0))
#define SHRUNK (1 - 0x1p-22)  // outweighs the rounding of scores, and of a bound to float32
static_assert(2 * SHORT_LIST == 32, "a warp has the hints of two items");

// For each lane that wants it, the squared distance between the centres in slots a and b. All lanes
// have the same a. Wide rows are read by the whole warp, four at a time, to keep the memory busy.
INLINE double centre_distance(const Table<double>& centre, Index a, int b, bool wanted) {
    double own = 0;
    if (centre.columns < 32) {
        for (Index k = 0; wanted && k < centre.columns; k++)
            own = fold(SQEUCLIDEAN, own, centre[a][k], centre[b][k]);
        return own;
    }
    for (unsigned rest = __ballot_sync(WHOLE_WARP, wanted); rest;) {
        int lanes[4];
        const double* rows[4];
        double sums[4] = {};
#pragma unroll
        for (int i = 0; i < 4; i++, rest &= rest - 1) {
            lanes[i] = i == 0 || rest ? __ffs(rest) - 1 : lanes[0];
            rows[i] = centre[__shfl_sync(WHOLE_WARP, b, lanes[i])];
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

// A whole warp scores the items that its lanes want.
INLINE void consider_centres(const MergeQueue& queue, Index a, int item, bool wanted,
                             Least& nearest) {
    if (!__any_sync(WHOLE_WARP, wanted)) return;
    Index own = queue.slots[a], other = wanted ? queue.slots[item] : 0;
    double base = centre_distance(queue.clusters.points.values, own, int(other), wanted);
    if (wanted) nearest.consider(score_from(queue.clusters, own, other, base), item);
}

INLINE void copy_centre(const MergeQueue& queue, Index item) {
    const CentreFilter& filter = queue.filter;
    unsigned* copy = (unsigned*)filter.copies[item];
    Traits traits =
        quantize_row(queue.clusters, filter.frame, queue.slots[item], filter.copies.columns * 8,
                     [&](Index k, unsigned word) { copy[k / 2] = word; });
    if (lane_index() == 0) filter.traits[item] = traits;
}

// For each lane that wants it, a bound on the score from item a to its own, in the frame's unit.
// Every column of the product is a's, and the order of the coordinates does not matter.
INLINE float product_bound(const CentreFilter& filter, Index a, int item, bool wanted) {
    if (!__any_sync(WHOLE_WARP, wanted)) return 0;
    int rows[4];
#pragma unroll
    for (int i = 0; i < 4; i++)
        rows[i] = __shfl_sync(WHOLE_WARP, wanted ? item : -1, lane_index() / 4 + 8 * i);
    float sums[2][4] = {};
#pragma unroll 2
    for (Index k = 0; k < filter.copies.columns; k += 4) {
        Index at = k + lane_index() % 4;
        uint4 own = filter.copies[a][at], theirs[4] = {};
#pragma unroll
        for (int i = 0; i < 4; i++)
            if (rows[i] >= 0) theirs[i] = filter.copies[rows[i]][at];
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
    return wanted ? bound_between(filter.traits[a], filter.traits[item], product) : 0.0f;
}

// In this loop `row_of` is the number of a loan, or -1 for a leaf that has not been the focus.
INLINE int* row_lent(const CentreFilter& filter, const Control& control, Index number) {
    bool held = number >= 0 && number + filter.bounds.rows >= control.rows_lent;
    return held ? filter.bounds[number % filter.bounds.rows] : nullptr;
}

INLINE Part part_of(const MergeQueue& queue, const Control& control, Index item) {
    const CentreFilter& filter = queue.filter;
    bool listed = queue.row_of[item] < 0;
    return {row_lent(filter, control, queue.row_of[item]),
            listed ? queue.scores.columns : filter.known[item],
            queue.created[item],
            queue.key[item],
            listed ? filter.radius[item] : 0.0,
            queue.mass[item]};
}

// One thread notes what the parts know, and gives the focus the newer of their rows, or another.
INLINE void lend_row(const MergeQueue& queue, Control& control) {
    Step& step = control.step;
    Index a = step.focus, b = step.partner < 0 ? a : step.partner;
    step.parts[0] = part_of(queue, control, a), step.parts[1] = part_of(queue, control, b);
    Index number = greater(queue.row_of[a], queue.row_of[b]);
    if (!row_lent(queue.filter, control, number)) number = control.rows_lent++;
    step.bounds = row_lent(queue.filter, control, queue.row_of[a] = number);
    queue.filter.known[a] = queue.scores.columns + control.done;
}

// A whole warp carries out the merge that is planned, if there is one, and tries the hints. Their
// bounds go into the row with all bits flipped, to show that they are new.
INLINE void prepare_centres(const MergeQueue& queue, Control& control) {
    const CentreFilter& filter = queue.filter;
    Index a = control.step.focus, b = control.step.partner;
    if (b >= 0) merge_pair(queue.clusters, queue.slots[a], queue.slots[b], queue.key[a]);
    if (!filter.copies.rows) return;
    if (b >= 0) copy_centre(queue, a);
    if (lane_index() == 0) lend_row(queue, control);
    Index part = lane_index() < SHORT_LIST ? a : b;
    int item = part < 0 ? -1 : int(filter.hints[part][lane_index() % SHORT_LIST]);
    if (part == a) filter.hints[a][lane_index()] = NO_HINT;
    __syncwarp();
    bool alive = item >= 0 && item != a && item != b && queue.created[item] >= 0;
    bool covered = alive && (b >= 0 || queue.created[item] < queue.created[a]);
    float bound = product_bound(filter, a, item, alive);
    if (alive) control.step.bounds[item] = ~__float_as_int(bound);
    Least likeliest = across_lanes(covered ? Least{bound, lane_index()} : NO_ITEM, 32);
    Least nearest = NO_ITEM;
    consider_centres(queue, a, item, likeliest.item == lane_index(), nearest);
    if (lane_index() == greater(likeliest.item, 0LL)) control.step.reach = nearest.score;
}

// A bound on the score from the focus, as the bits of a float; flipped if it is new.
INLINE int carried_bound(const MergeQueue& queue, const Step& step, const Other& other) {
    int held = step.bounds[other.item];
    if (held < 0) return held;
    double unit = queue.filter.frame.unit();
    auto from = [&](const Part& part) {
        double least = other.created > part.created ? other.key : part.key;
        if (other.created >= part.known) return least;
        if (!part.bounds) return greater(least, part.radius);
        int bits = part.bounds == step.bounds ? held : part.bounds[other.item];
        return greater(least, __int_as_float(bits) * unit);
    };
    double bound = from(step.parts[0]);
    if (step.partner >= 0) {
        const Part* parts = step.parts;
        Join join = {queue.clusters.method, parts[0].key, parts[0].mass, parts[1].mass};
        double mass = join.method == WARD ? queue.mass[other.item] : 0.0;
        bound = join.to_third(bound, from(parts[1]), mass);
    }
    return __float_as_int(bound > 0 ? float(lesser(bound * (SHRUNK / unit), 1e38)) : 0.0f);
}

// A whole block has an item for each thread, and finds the nearest of those that are covered. The
// least new bounds go to `hints`, in shared memory.
INLINE void search_centres(const MergeQueue& queue, const Step& step, const Other& other,
                           Word* hints, Least& nearest) {
    const CentreFilter& filter = queue.filter;
    int item = other.item;
    auto consider = [&](bool wanted) {
        consider_centres(queue, step.focus, item, wanted, nearest);
    };
    if (!filter.copies.rows) return consider(other.covered);
    int bits = other.alive ? carried_bound(queue, step, other) : 0;
    float bound = __int_as_float(bits < 0 ? ~bits : bits);
    double unit = filter.frame.unit();
    auto within = [&](double reach) { return other.covered && bound * unit <= reach; };
    bool stale = bits >= 0 && within(step.reach);
    float renewed = product_bound(filter, step.focus, item, stale);
    bound = stale ? renewed : bound;
    if (other.alive) step.bounds[item] = __float_as_int(bound);
    if (stale || bits < 0)
        atomicMin(hints + item % SHORT_LIST, Word(__float_as_int(bound)) << 32 | item);
    Index likeliest = across_block(within(step.reach) ? Least{bound, item} : NO_ITEM).item;
    if (likeliest < 0) return;
    consider(item == likeliest);
    double reach = lesser(step.reach, across_block(nearest).score);
    consider(item != likeliest && within(reach));
}
