// Neighbour search in many dimensions: products on tensor cores, fused with the selection.
//
// Each query has one limit, the radius of its list so far. `filter_pairs` notes the pairs below
// it, and `collect` puts those in the list and lowers the limit for the next launch.

#define CHUNK (PANEL * 32 / 8)                         // 32 coordinates of a panel, in uint4
#define BLOCKS_AT_ONCE (__CUDA_ARCH__ >= 800 ? 2 : 1)  // sm_75 has shared memory for one

struct alignas(16) Row {
    Traits traits;
    float limit;
    int group;
};

// Rows in the order that the lanes load them: by panel, step of 16 coordinates, group of 16 rows,
// lane. Each panel ends with its share of the padding.
struct Quantized {
    Table<uint4> panels;
    Row* rows;
    int* slots;
};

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

// A warp has one row. The panels share out the slots evenly, taken `stride` apart.
KERNEL quantize(Clusters clusters, Frame frame, const Index* slots, Index count, Index stride,
                const int* groups, double ceiling, Quantized out) {
    Index row = warp_index();
    if (row >= out.panels.rows * PANEL) return;
    auto start = [&](Index panel) { return panel * count / out.panels.rows; };
    Index i = start(row / PANEL) + row % PANEL;
    Index slot = i < start(row / PANEL + 1) ? slots[i * stride % count] : -1;
    unsigned* panel = (unsigned*)out.panels[row / PANEL];
    auto put = [&](Index k, unsigned word) {
        Index group = k / 16 * (PANEL / 16) + row % PANEL / 16, lane = row % 8 * 4 + k % 8 / 2;
        panel[(group * 32 + lane) * 4 + k / 8 % 2 * 2 + row / 8 % 2] = word;
    };
    Traits traits = quantize_row(clusters, frame, slot, out.panels.columns * 8 / PANEL, put);
    if (lane_index()) return;
    double limit = ceiling / frame.unit() * (clusters.points.metric == EUCLIDEAN ? ceiling : 1.0);
    out.rows[row] = {traits, slot < 0 ? 0.0f : float(limit * 1.000001 + 1e-37),
                     slot < 0 ? -1 : groups[slot]};
    out.slots[row] = int(slot);
}

// From sm_80 on, the copy runs while the thread goes on.
INLINE void fetch(unsigned shared, const void* global) {
#if __CUDA_ARCH__ >= 800
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(shared), "l"(global) : "memory");
#else
    *(uint4*)__cvta_shared_to_generic(shared) = *(const uint4*)global;
#endif
}

INLINE unsigned in_shared(const void* place) { return unsigned(__cvta_generic_to_shared(place)); }

INLINE void fetch_chunk(unsigned shared, const uint4* global) {
#pragma unroll
    for (int i = 0; i < CHUNK; i += THREADS) fetch(shared + i * sizeof(uint4), global + i);
}

INLINE void await_fetches() {
#if __CUDA_ARCH__ >= 800
    asm volatile("cp.async.wait_all;" ::: "memory");
#endif
    __syncthreads();
}

// A warp has 64 x 32 pairs.
INLINE void multiply_chunks(const uint4* queries, const uint4* targets, float (&sums)[4][4][4]) {
    queries += threadIdx.x / 128 * 128 + lane_index(),
        targets += threadIdx.x / 32 % 4 * 64 + lane_index();
#pragma unroll
    for (int step = 0; step < CHUNK; step += CHUNK / 2) {
        uint4 columns[] = {targets[step], targets[step + 32]};
#pragma unroll
        for (int i = 0; i < 4; i++) {
            uint4 rows = queries[step + 32 * i];
#pragma unroll
            for (int j = 0; j < 2; j++) {
                multiply_add(sums[i][2 * j], rows, columns[j].x, columns[j].z);
                multiply_add(sums[i][2 * j + 1], rows, columns[j].y, columns[j].w);
            }
        }
    }
}

// A lane has 8 x 8 of them. Its i-th row and column, from its first:
INLINE int row_at(int i) { return 8 * i; }
INLINE int column_at(int i) { return i / 2 * 8 + i % 2; }

// One query of a lane, and its products with eight others. `excess` is below `room` for each of
// these that may be under the query's limit, which is rare.
template <class Excess, class Product, class Place>
INLINE void sift(const Row& query, int column, float room, const Row* others, int first_other,
                 const Candidates& out, Excess excess, Product product, Place place) {
    float least = excess(0);
#pragma unroll
    for (int i = 1; i < 8; i++) least = fminf(least, excess(i));
    if (!(least <= room)) return;
    unsigned near = 0;
#pragma unroll
    for (int i = 0; i < 8; i++) near |= unsigned(excess(i) <= room) << i;
#pragma unroll 1
    for (; near; near &= near - 1) {
        int which = __ffs(near) - 1;
        float chosen = product(0);  // an index known only at run time would cost the registers
#pragma unroll
        for (int i = 1; i < 8; i++) chosen = which == i ? product(i) : chosen;
        // Keeps the compiler from holding all eight queries' addresses in registers all the time.
        asm volatile("" : "+r"(column), "+r"(first_other));
        Row other = others[place(which)];
        float bound = bound_between(query.traits, other.traits, chosen);
        if (!(bound < query.limit) || other.group == query.group || other.traits.norm == PADDING)
            continue;
        int count = atomicAdd(out.count + column, 1);
        if (count < out.noted.rows)
            out.noted[count][column] = {bound, first_other + place(which)};
        else
            atomicMin(out.least_lost + column, __float_as_int(bound));
    }
}

// A block has one panel of queries, and its share of the turns from `first` to `last`. Turn t is
// with panel t of the targets or, if MUTUAL, with the t-th after its own, counting round.
template <bool MUTUAL>
INLINE void filter(const Quantized& queries, const Quantized& targets, const Candidates& out,
                   int first, int last, float largest_divisor) {
    __shared__ uint4 chunks[2][2 * CHUNK];  // in use and being fetched; of queries, then of targets
    __shared__ Row own[PANEL], theirs[2][PANEL];
    int height = int(queries.panels.rows), depth = int(queries.panels.columns / CHUNK);
    int top = blockIdx.x % height, splits = gridDim.x / height;
    auto panel_at = [&](int turn) {
        return MUTUAL ? top + turn - (top + turn >= height ? height : 0) : turn;
    };
    unsigned spare = 0;  // which of `chunks` to fetch into
    auto prefetch = [&](const uint4* a, const uint4* b, bool with_queries) {
        unsigned to = in_shared(chunks[0] + threadIdx.x) + spare * sizeof chunks[0];
        if (with_queries) fetch_chunk(to, a);
        fetch_chunk(to + CHUNK * sizeof(uint4), b);
    };
    auto prefetch_turn = [&](int turn, int side, bool with_queries) {
        int panel = panel_at(turn);
        prefetch(queries.panels[top] + threadIdx.x, targets.panels[panel] + threadIdx.x,
                 with_queries);
        if (threadIdx.x < PANEL)
            fetch(in_shared(theirs[side] + threadIdx.x),
                  targets.rows + (panel * PANEL + threadIdx.x));
    };
    first += blockIdx.x / height;
    if (threadIdx.x < PANEL)
        fetch(in_shared(own + threadIdx.x), queries.rows + top * PANEL + threadIdx.x);
    prefetch_turn(first, 0, true);

    for (int turn = first, side = 0; turn < last; turn += splits, side ^= 1) {
        float sums[4][4][4] = {};
        auto multiply = [&] {
            multiply_chunks(chunks[spare ^ 1], chunks[spare ^ 1] + CHUNK, sums);
        };
        const uint4 *a = queries.panels[top] + threadIdx.x,
                    *b = targets.panels[panel_at(turn)] + threadIdx.x;
#pragma unroll 1
        for (int chunk = 1; chunk < depth; chunk++) {
            await_fetches(), spare ^= 1;
            prefetch(a += CHUNK, b += CHUNK, true), multiply();
        }
        await_fetches(), spare ^= 1;
        // Queries of a single chunk stay where they are, once both places have them.
        if (turn + splits < last)
            prefetch_turn(turn + splits, side ^ 1, depth > 1 || turn == first);
        multiply();

        auto product = [&](int r, int c) { return sums[r / 2][c / 2][r % 2 * 2 + c % 2]; };
        int down = threadIdx.x / 128 * 64 + lane_index() / 4;
        int across = threadIdx.x / 32 % 4 * 32 + lane_index() % 4 * 2;
        const Row *rows = own + down, *columns = theirs[side] + across;
        down += top * PANEL, across += panel_at(turn) * PANEL;
        // With the largest divisor in place of each other's own, a pair costs one step less.
        auto room = [&](const Row& row) {
            return fmaf(row.limit, row.traits.divisor + (MUTUAL ? largest_divisor : 0.0f),
                        -row.traits.norm);
        };
        Traits others[8];
#pragma unroll
        for (int c = 0; c < 8; c++) others[c] = columns[column_at(c)].traits;
#pragma unroll
        for (int r = 0; r < 8; r++) {
            Row row = rows[row_at(r)];
            auto excess = [&](int c) {
                float gap = others[c].norm - product(r, c);
                return MUTUAL ? gap : fmaf(-row.limit, others[c].divisor, gap);
            };
            sift(
                row, down + row_at(r), room(row), columns, across, out, excess,
                [&](int c) { return product(r, c); }, [](int c) { return column_at(c); });
        }
        // In these two turns, each pair comes up from both of its ends anyway.
        if (!MUTUAL || turn == 0 || 2 * turn == height) continue;
#pragma unroll
        for (int r = 0; r < 8; r++) others[r] = rows[row_at(r)].traits;
#pragma unroll
        for (int c = 0; c < 8; c++) {
            Row column = columns[column_at(c)];
            sift(
                column, across + column_at(c), room(column), rows, down, out,
                [&](int r) { return others[r].norm - product(r, c); },
                [&](int r) { return product(r, c); }, [](int r) { return row_at(r); });
        }
    }
}

KERNEL __launch_bounds__(THREADS, BLOCKS_AT_ONCE)
    filter_pairs(Quantized queries, Quantized targets, Candidates out, Index first, Index last) {
    filter<false>(queries, targets, out, int(first), int(last), 0.0f);
}

KERNEL __launch_bounds__(THREADS, BLOCKS_AT_ONCE)
    filter_mutual_pairs(Quantized all, double largest_divisor, Candidates out, Index first,
                        Index last) {
    filter<true>(all, all, out, int(first), int(last), float(largest_divisor));
}

// Which candidates are lost depends on the order of arrival, so then none is used: the list ends
// at the least of them all.
KERNEL collect(Quantized queries, Quantized targets, Candidates found, Neighbours lists,
               Frame frame, Index rooted) {
    Index query = thread_index();
    if (query >= found.noted.columns || found.count[query] == 0) return;
    int count = found.count[query];
    auto score = [&](float bound) {
        return rooted ? sqrt(bound * frame.unit()) : bound * frame.unit();
    };
    List list;
    list.load(lists, queries.slots[query]);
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
    if (double radius = list.radius(); radius < lists.ceiling)
        queries.rows[query].limit = float(radius / frame.unit() * (rooted ? radius : 1.0));
}
