// The selection that is fused with the products on tensor cores.
//
// Each query has one limit, the radius of its list so far. `filter` notes the pairs below it, and
// `take_noted` puts those in the list and lowers the limit.

struct alignas(8) Candidate {
    float bound;
    int row;
};

// A column for each query. If more are noted than fit, `least_lost` is the least of the rest.
struct Candidates {
    Table<Candidate> noted;
    int* count;
    int* least_lost;
};

// The panels share out `count` places evenly.
INLINE Index panel_start(const Quantized& all, Index count, Index panel) {
    return panel * count / all.panels.rows;
}

INLINE Index panel_of(const Quantized& all, Index count, Index place) {
    return ((place + 1) * all.panels.rows - 1) / count;
}

INLINE float limit_above(double score, const Frame& frame, bool rooted) {
    return float(score / frame.unit() * (rooted ? score : 1.0) * 1.000001 + 1e-37);
}

// One query of a lane, and its products with eight others, of which few are under its limit. If
// EVEN, the largest divisor stands for each other's own at first, and a pair costs one step less.
template <bool EVEN, class Product, class Place>
INLINE void sift(const Row& query, int column, const Traits (&traits)[8], const Row* others,
                 int first_other, float largest_divisor, const Candidates& out, Product product,
                 Place place) {
    Traits own = query.traits;
    float limit = query.limit;
    float needed = fmaf(-limit, EVEN ? own.divisor + largest_divisor : own.divisor, own.norm);
    auto nearness = [&](int i) {
        float surplus = product(i) - traits[i].norm;
        return EVEN ? surplus : fmaf(limit, traits[i].divisor, surplus);
    };
    float most = nearness(0);
#pragma unroll
    for (int i = 1; i < 8; i++) most = fmaxf(most, nearness(i));
    if (!(most >= needed)) return;
    unsigned near = 0;
#pragma unroll
    for (int i = 0; i < 8; i++) near |= unsigned(nearness(i) >= needed) << i;
#pragma unroll 1
    for (; near; near &= near - 1) {
        int which = __ffs(near) - 1;
        float chosen = product(0);  // an index known only at run time would cost the registers
#pragma unroll
        for (int i = 1; i < 8; i++) chosen = which == i ? product(i) : chosen;
        // Keeps the compiler from holding all eight queries' addresses in registers all the time.
        asm volatile("" : "+r"(column), "+r"(first_other));
        Row other = others[place(which)];
        float bound = bound_between(own, other.traits, chosen);
        if (!(bound < limit) || other.group == query.group || other.traits.norm == PADDING)
            continue;
        int count = atomicAdd(out.count + column, 1);
        if (count < out.noted.rows)
            out.noted[count][column] = {bound, first_other + place(which)};
        else
            atomicMin(out.least_lost + column, __float_as_int(bound));
    }
}

// Every thread calls after_turn(the block's queries, in shared memory).
template <bool MUTUAL, bool EVEN, class Then>
INLINE void filter(const Quantized& queries, const Quantized& targets, const Candidates& out,
                   int first, int last, float largest_divisor, Then after_turn) {
    auto use = [&](int turn, Row* rows, const Row* columns, int down, int across, auto product) {
        Traits others[8];
#pragma unroll
        for (int c = 0; c < 8; c++) others[c] = columns[column_at(c)].traits;
#pragma unroll
        for (int r = 0; r < 8; r++)
            sift<EVEN>(
                rows[row_at(r)], down + row_at(r), others, columns, across, largest_divisor, out,
                [&](int c) { return product(r, c); }, [](int c) { return column_at(c); });
        after_turn(rows - down % PANEL);
        // In these two turns, each pair comes up from both of its ends anyway.
        if (!MUTUAL || turn == 0 || 2 * turn == int(queries.panels.rows)) return;
#pragma unroll
        for (int r = 0; r < 8; r++) others[r] = rows[row_at(r)].traits;
#pragma unroll
        for (int c = 0; c < 8; c++)
            sift<EVEN>(
                columns[column_at(c)], across + column_at(c), others, rows, down, largest_divisor,
                out, [&](int r) { return product(r, c); }, [](int r) { return row_at(r); });
    };
    multiply_panels<MUTUAL>(queries, targets, first, last, use);
}

// Gives the new radius. Which candidates are lost depends on the order of arrival, so then none is
// used: the list ends at the least of them all.
INLINE double take_noted(const Quantized& queries, const Quantized& targets,
                         const Candidates& found, const Neighbours& lists, const Frame& frame,
                         bool rooted, Index query) {
    int count = found.count[query];
    auto score = [&](float bound) {
        return rooted ? sqrt(bound * frame.unit()) : bound * frame.unit();
    };
    List list;
    list.load(lists, queries.slots[query]);
    double before = list.radius();
    if (count > found.noted.rows) {
        float least = __int_as_float(found.least_lost[query]);
        for (int i = 0; i < found.noted.rows; i++)
            least = fminf(least, found.noted[i][query].bound);
        int kept = 0;
        while (kept < list.length && list.bound[kept] <= score(least)) kept++;
        list.cut(kept, score(least));
    } else {
        for (int i = 0; i < count; i++) {
            Candidate candidate = found.noted[i][query];
            list.insert(targets.slots[candidate.row], score(candidate.bound), false);
        }
    }
    list.store(lists);
    found.count[query] = 0, found.least_lost[query] = __float_as_int(float(ENDLESS));
    // This rounds to the very float that the radius came from, so ties with it are not noted.
    if (double radius = list.radius(); radius < before)
        queries.rows[query].limit = float(radius / frame.unit() * (rooted ? radius : 1.0));
    return list.radius();
}
