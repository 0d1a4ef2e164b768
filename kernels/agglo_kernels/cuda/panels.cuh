// Products of panels of float16 copies, through shared memory.

#define CHUNK (PANEL * 32 / 8)                         // 32 coordinates of a panel, in uint4
#define BLOCKS_AT_ONCE (__CUDA_ARCH__ >= 800 ? 2 : 1)  // sm_75 has shared memory for one

struct alignas(16) Row {
    Traits traits;
    union {
        float limit;  // of a centre
        float share;  // of a member
    };
    int group;  // no two of one group are neighbours; for a member, its cluster
};

// Rows in the order that the lanes load them: by panel, step of 16 coordinates, group of 16 rows,
// lane.
struct Quantized {
    Table<uint4> panels;
    Row* rows;
    int* slots;
};

// A whole warp fills one row.
INLINE Traits put_in_panel(const Clusters& clusters, const Frame& frame, Index slot,
                           const Quantized& out, Index row) {
    unsigned* panel = (unsigned*)out.panels[row / PANEL];
    auto put = [&](Index k, unsigned word) {
        Index group = k / 16 * (PANEL / 16) + row % PANEL / 16, lane = row % 8 * 4 + k % 8 / 2;
        panel[(group * 32 + lane) * 4 + k / 8 % 2 * 2 + row / 8 % 2] = word;
    };
    return quantize_row(clusters, frame, slot, out.panels.columns * 8 / PANEL, put);
}

// Copy to[TO] = from[FROM], as uint4. From sm_80 on, the copy runs while the thread goes on.
template <int TO = 0, int FROM = 0>
INLINE void fetch(unsigned to, const void* from) {
#if __CUDA_ARCH__ >= 800
    asm volatile("cp.async.cg.shared.global [%0+%2], [%1+%3], 16;" ::"r"(to), "l"(from),
                 "n"(16 * TO), "n"(16 * FROM)
                 : "memory");
#else
    ((uint4*)__cvta_shared_to_generic(to))[TO] = ((const uint4*)from)[FROM];
#endif
}

INLINE unsigned in_shared(const void* place) { return unsigned(__cvta_generic_to_shared(place)); }

template <int TO>
INLINE void fetch_chunk(unsigned to, const uint4* from) {
    static_assert(CHUNK == 2 * THREADS);
    fetch<TO>(to, from), fetch<TO + THREADS, THREADS>(to, from);
}

INLINE void await_fetches() {
#if __CUDA_ARCH__ >= 800
    asm volatile("cp.async.wait_all;" ::: "memory");
#endif
    __syncthreads();
}

// A warp has 64 x 32 pairs.
INLINE void multiply_chunks(const uint4* queries, const uint4* targets, float (&sums)[4][4][4],
                            bool first) {
#pragma unroll
    for (int step = 0; step < CHUNK; step += CHUNK / 2) {
        uint4 columns[] = {targets[step], targets[step + 32]};
#pragma unroll
        for (int i = 0; i < 4; i++) {
            uint4 rows = queries[step + 32 * i];
#pragma unroll
            for (int j = 0; j < 2; j++) {
                multiply_add(sums[i][2 * j], rows, columns[j].x, columns[j].z, first && !step);
                multiply_add(sums[i][2 * j + 1], rows, columns[j].y, columns[j].w, first && !step);
            }
        }
    }
}

// A lane has 8 x 8 of them. Its i-th row and column, from its first:
INLINE int row_at(int i) { return 8 * i; }
INLINE int column_at(int i) { return i / 2 * 8 + i % 2; }

// A block has one panel of queries, and its share of the turns from `first` to `last`. Turn t is
// with panel t of the targets or, if MUTUAL, with the t-th after its own, counting round.
//
// After each turn, a lane calls use(turn, rows, columns, down, across, product) with its first row
// and column, their numbers, and product(r, c).
template <bool MUTUAL, class Use>
INLINE void multiply_panels(const Quantized& queries, const Quantized& targets, int first, int last,
                            Use use) {
    __shared__ uint4 chunks[2][2 * CHUNK];  // in use and being fetched; of queries, then of targets
    __shared__ Row own[PANEL], theirs[2][PANEL];
    int height = int(queries.panels.rows), depth = int(queries.panels.columns / CHUNK);
    int top = blockIdx.x % height, splits = gridDim.x / height;
    auto panel_at = [&](int turn) {
        return MUTUAL ? top + turn - (top + turn >= height ? height : 0) : turn;
    };
    // A thread's places in `chunks`, which all move by `swap` bytes when the two change roles.
    const char* asked = (char*)(chunks[1] + threadIdx.x / 128 * 128 + lane_index());
    const char* offered = (char*)(chunks[1] + CHUNK + threadIdx.x / 32 % 4 * 64 + lane_index());
    unsigned spare = in_shared(chunks[0] + threadIdx.x);
    int swap = sizeof chunks[0];
    const uint4 *a, *b;
    auto prefetch_turn = [&](int turn, int side, bool with_queries) {
        int panel = panel_at(turn);
        a = queries.panels[top] + threadIdx.x, b = targets.panels[panel] + threadIdx.x;
        if (with_queries) fetch_chunk<0>(spare, a);
        fetch_chunk<CHUNK>(spare, b);
        if (threadIdx.x < PANEL)
            fetch(in_shared(theirs[side] + threadIdx.x),
                  targets.rows + (panel * PANEL + threadIdx.x));
    };
    first += blockIdx.x / height;
    if (threadIdx.x < PANEL)
        fetch(in_shared(own + threadIdx.x), queries.rows + top * PANEL + threadIdx.x);
    prefetch_turn(first, 0, true);

    for (int turn = first, side = 0; turn < last; turn += splits, side ^= 1) {
        float sums[4][4][4];
        auto take_chunk = [&](bool is_first, bool is_last) {
            await_fetches();
            spare += swap, swap = -swap, asked += swap, offered += swap;
            if (!is_last)
                fetch_chunk<0>(spare, a += CHUNK), fetch_chunk<CHUNK>(spare, b += CHUNK);
            else if (turn + splits < last)  // a single chunk of queries stays, once both have it
                prefetch_turn(turn + splits, side ^ 1, depth > 1 || turn == first);
            multiply_chunks((const uint4*)asked, (const uint4*)offered, sums, is_first);
        };
        take_chunk(true, depth == 1);
        if (depth > 1) {
#pragma unroll 2
            for (int left = depth - 2; left; left--) take_chunk(false, false);
            take_chunk(false, true);
        }

        auto product = [&](int r, int c) { return sums[r / 2][c / 2][r % 2 * 2 + c % 2]; };
        int down = threadIdx.x / 128 * 64 + lane_index() / 4;
        int across = threadIdx.x / 32 % 4 * 32 + lane_index() % 4 * 2;
        use(turn, own + down, theirs[side] + across, top * PANEL + down,
            panel_at(turn) * PANEL + across, product);
    }
}
