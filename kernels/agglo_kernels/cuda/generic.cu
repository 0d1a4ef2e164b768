// The generic loop. Scores come from rows that Lance-Williams keeps current or, if there is no
// room for rows, straight from the centres.
//
// As in cpu/generic/queue.py, each live pair is covered by the younger of the two, whose key is at
// most their score. A step takes the item with the least key, merges it with its nearest if that
// is still known, and finds its nearest anew.

#define RECENT 32
static_assert(sizeof(Control) == 8 * CONTROL_WORDS);

KERNEL start_queue(MergeQueue queue, Neighbours lists) {
    Index item = thread_index(), count = queue.scores.columns;
    if (item >= count) return;
    Index slot = queue.slots[item];
    auto listed = [&](int place) {
        return place_among(queue.slots, count, lists.other[slot][place]);
    };
    queue.key[item] = lists.bound[slot][0], queue.nearest[item] = listed(0);
    if (!queue.filter.copies.rows) return;
    Index length = lesser(lists.other.columns, Index(SHORT_LIST));
    for (int place = 0; place < SHORT_LIST; place++)
        queue.filter.hints[item][place] = place < length ? Word(listed(place)) : NO_HINT;
    queue.filter.radius[item] = lists.bound[slot][length - 1];
}

KERNEL copy_centres(MergeQueue queue) {
    if (warp_index() < queue.filter.copies.rows) copy_centre(queue, warp_index());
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

// Among the items from first to last but a and b, find the least key. If there is an a, the whole
// block calls search(other) with an item for each thread.
template <class Search>
INLINE Least walk_items(const MergeQueue& queue, Index a, Index b, Index first, Index last,
                        Search search) {
    Least top = NO_ITEM;
    for (; first < last; first += THREADS) {
        Index item = first + threadIdx.x;
        Index created = item < last && item != a && item != b ? queue.created[item] : -1;
        bool alive = created >= 0;
        double key = alive ? queue.key[item] : ENDLESS;
        if (alive) top.consider(key, item);
        if (a < 0) continue;
        bool covered = alive && (b >= 0 || created < queue.created[a]);
        search(Other{int(item), created, key, alive, covered});
        if (alive && b >= 0 && (queue.nearest[item] == a || queue.nearest[item] == b))
            queue.nearest[item] = -1;
    }
    return top;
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
    a = control.step.focus = top.item, b = control.step.partner = queue.nearest[a];
    control.needs_rows =
        queue.scores.rows && (queue.row_of[a] < 0 || (b >= 0 && queue.row_of[b] < 0));
    return !control.needs_rows;
}

// Take up to `steps` steps; step 0 only finds the least key. A step has one part of the columns for
// each block. Blocks draw tickets for parts, and the one that finishes a step opens the next. So a
// block waits only for blocks that are running, and the grid need not fit on the device at once.
KERNEL __launch_bounds__(THREADS, 2)
    advance(MergeQueue queue, Control* control, Least* results, Index steps) {
    __shared__ Index ticket;
    __shared__ Step current;
    __shared__ Word hints[SHORT_LIST];
    __shared__ bool ends_step;
    Index parts = gridDim.x, count = queue.scores.columns, width = (count + parts - 1) / parts;
    volatile Index* opened = &control->opened;
    for (;;) {
        if (threadIdx.x == 0) {
            Index drawn = Index(atomicAdd(&control->tickets, 1ULL)), seen;
            while ((seen = *opened) >= 0 && seen < drawn / parts) __nanosleep(20);
            __threadfence();
            ticket = seen < 0 ? -1 : drawn;
            current = control->step;
            if (drawn < parts) current.focus = current.partner = -1;
        }
        if (threadIdx.x < SHORT_LIST) hints[threadIdx.x] = NO_HINT;
        __syncthreads();
        if (ticket < 0) return;
        Index step = ticket / parts, part = ticket % parts, a = current.focus, b = current.partner;
        Least nearest = NO_ITEM;
        auto search = [&](const Other& other) {
            if (!queue.scores.rows)
                search_centres(queue, current, other, hints, nearest);
            else if (other.covered)
                nearest.consider(row_score(queue, a, b, other.item), other.item);
        };
        Index first = part * width;
        Least top = walk_items(queue, a, b, first, lesser(first + width, count), search);
        nearest = across_block(nearest);
        if (threadIdx.x < SHORT_LIST && hints[threadIdx.x] != NO_HINT)
            atomicMin(queue.filter.hints[a] + threadIdx.x, hints[threadIdx.x]);
        top = across_block(top);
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
    Least nearest = NO_ITEM;
    walk_items(queue, item, -1, 0, queue.scores.columns, [&](const Other& other) {
        if (other.covered) nearest.consider(row_score(queue, item, -1, other.item), other.item);
    });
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
    bool is_next = item == control->step.focus || item == control->step.partner;
    lower_to(expected + item, is_next ? 0.0 : greater(score, 1e-308));
}
