// Exact scores in bulk: a slab of distances between points, folded into one between clusters, and
// then either searched or kept.

#define DEPTH 16  // coordinates in shared memory at a time

struct Strided {
    double* values;
    Index stride;
    INLINE double* operator[](int row) const { return values + row * stride; }
};

// A block has TILE x TILE pairs, and a thread 4 x 4 of them, 16 apart. A warp's first ones are
// 4 x 8, so that it writes whole sectors of memory, also to a transpose.
struct Tile {
    const Index *rows, *columns;
    int height, width;
    double (*shared)[DEPTH][TILE + 1];

    INLINE static int row(int r) { return threadIdx.x / 64 * 4 + lane_index() / 8 + 16 * r; }
    INLINE static int column(int c) { return threadIdx.x / 32 % 2 * 8 + threadIdx.x % 8 + 16 * c; }
};

#define FOR_EACH_PAIR \
    _Pragma("unroll") for (int r = 0; r < 4; r++) _Pragma("unroll") for (int c = 0; c < 4; c++)

INLINE void stage(const Table<double>& values, const Index* points, int count, Index first,
                  double (*shared)[TILE + 1]) {
    int k = threadIdx.x % DEPTH;
#pragma unroll
    for (int i = 0; i < TILE; i += THREADS / DEPTH) {
        int point = i + threadIdx.x / DEPTH;
        if (first + k < values.columns)
            shared[k][point] = values[points[lesser(point, count - 1)]][first + k];
    }
}

// Call add(r, c, x, y) for each coordinate of each of this thread's pairs.
template <class Add>
INLINE void sweep(const Points& points, const Tile& tile, Add add) {
    for (Index first = 0; first < points.values.columns; first += DEPTH) {
        __syncthreads();
        stage(points.values, tile.rows, tile.height, first, tile.shared[0]);
        stage(points.values, tile.columns, tile.width, first, tile.shared[1]);
        __syncthreads();
        int depth = int(lesser(Index(DEPTH), points.values.columns - first));
#pragma unroll 2
        for (int k = 0; k < depth; k++) {
            double x[4], y[4];
#pragma unroll
            for (int i = 0; i < 4; i++) {
                x[i] = tile.shared[0][k][tile.row(i)];
                y[i] = tile.shared[1][k][tile.column(i)];
            }
            FOR_EACH_PAIR
            add(r, c, x[r], y[c]);
        }
    }
}

#define BIT_COUNT -1  // in place of a metric, for rows of bits

// With the metric a constant, the inner loop has no branch.
template <int METRIC>
INLINE void add_up(const Points& points, const Tile& tile, double (&total)[4][4]) {
    sweep(points, tile, [&](int r, int c, double x, double y) {
        total[r][c] = METRIC == BIT_COUNT ? total[r][c] + differing_bits(x, y)
                                          : fold(METRIC, total[r][c], x, y);
    });
    FOR_EACH_PAIR {
        Index a = tile.rows[lesser(tile.row(r), tile.height - 1)];
        Index b = tile.columns[lesser(tile.column(c), tile.width - 1)];
        total[r][c] = METRIC == BIT_COUNT ? from_counts(points, a, b, total[r][c])
                                          : finished(METRIC, total[r][c]);
    }
}

// For points that are not compared in tiles.
INLINE void fill_pair_by_pair(const Points& points, const Tile& tile, const Strided& out,
                              const Strided& flipped) {
#pragma unroll 1
    for (int pair = 0; pair < 16; pair++) {
        int row = tile.row(pair / 4), column = tile.column(pair % 4);
        if (row >= tile.height || column >= tile.width) continue;
        double distance = point_distance(points, tile.rows[row], tile.columns[column]);
        out[row][column] = distance;
        if (flipped.values) flipped[column][row] = distance;
    }
}

// out[r][c] = flipped[c][r] = distance(rows[r], columns[c]), but `flipped` may have no values.
KERNEL __launch_bounds__(THREADS, 2)
    fill_distances(Points points, const Index* rows, const Index* columns, Strided flipped,
                   Table<double> out) {
    __shared__ double shared[2][DEPTH][TILE + 1];
    unsigned across = unsigned((out.columns + TILE - 1) / TILE);
    Index top = Index(blockIdx.x / across) * TILE, left = Index(blockIdx.x % across) * TILE;
    if (flipped.values) flipped.values += left * flipped.stride + top;
    Strided corner = {out[top] + left, out.columns};
    Tile tile = {rows + top, columns + left, int(lesser(out.rows - top, Index(TILE))),
                 int(lesser(out.columns - left, Index(TILE))), shared};
    double total[4][4] = {};
#define OR_METRIC(METRIC) \
    else if (points.layout == PLAIN && points.metric == METRIC) add_up<METRIC>(points, tile, total);
    if (points.layout == BITS) add_up<BIT_COUNT>(points, tile, total);
    FOR_EACH_PLAIN_METRIC(OR_METRIC)
    else return fill_pair_by_pair(points, tile, corner, flipped);
    auto inside = [&](int r, int c) {
        return tile.row(r) < tile.height && tile.column(c) < tile.width;
    };
    FOR_EACH_PAIR if (inside(r, c)) corner[tile.row(r)][tile.column(c)] = total[r][c];
    if (!flipped.values) return;
    FOR_EACH_PAIR if (inside(r, c)) flipped[tile.column(c)][tile.row(r)] = total[r][c];
}

// A warp lists the members of one cluster, from its edge on.
KERNEL list_members(Clusters clusters, const Index* slots, Index count, const Index* edges,
                    Index* points, Index* owners) {
    Index owner = warp_index();
    if (owner >= count) return;
    const Index* members = clusters.members + clusters.start[slots[owner]];
    for (Index i = edges[owner] + lane_index(); i < edges[owner + 1]; i += 32)
        points[i] = members[i - edges[owner]], owners[i] = owner;
}

// One side of a slab: some of the members of some clusters, which lie end to end.
struct Span {
    const double* shares;
    const Index* edges;  // cluster i has the places from edges[i] to edges[i + 1]
    Index clusters, first, length;

    INLINE Index begin(Index cluster) const { return greater(edges[cluster] - first, 0LL); }
    INLINE Index end(Index cluster) const { return lesser(edges[cluster + 1] - first, length); }
};

// Gather each row cluster's rows of the slab into the first of them.
KERNEL fold_rows(Clusters clusters, Span rows, Table<double> slab) {
    if (thread_index() >= rows.clusters * slab.columns) return;
    unsigned cluster = unsigned(thread_index()) / unsigned(slab.columns);
    Index column = thread_index() - cluster * slab.columns;
    Index begin = rows.begin(cluster), end = rows.end(cluster);
    if (rows.edges[cluster + 1] - rows.edges[cluster] == 1) return;
    double total = 0;
#pragma unroll 8
    for (Index i = begin; i < end; i++)
        total = gather(clusters, total, slab[i][column], rows.shares[i]);
    slab[begin][column] = total;
}

// Gather the columns likewise, and add the result to what earlier slabs left in `out`.
KERNEL fold_columns(Clusters clusters, Span rows, Span columns, Table<double> slab, double* out,
                    Index stride) {
    if (thread_index() >= rows.clusters * columns.clusters) return;
    Index row = unsigned(thread_index()) / unsigned(columns.clusters);
    Index column = thread_index() - row * columns.clusters, end = columns.end(column);
    const double* folded = slab[rows.begin(row)];
    double total = 0;
#pragma unroll 4
    for (Index i = columns.begin(column); i < end; i++)
        total = gather(clusters, total, folded[i], columns.shares[i]);
    bool resumed = rows.edges[row] < rows.first || columns.edges[column] < columns.first;
    double* sum = out + row * stride + column;
    *sum = resumed ? gather(clusters, *sum, total, 1.0) : total;
}

// A warp offers one row of the slab to its query's list.
KERNEL select_nearest(Clusters clusters, Neighbours lists, const Index* queries,
                      const Index* targets, const int* groups, Table<double> bases, Index exact) {
    __shared__ List copies[THREADS / 32];
    if (warp_index() >= bases.rows) return;
    Index slot = queries[warp_index()];
    const double* row = bases[warp_index()];
    List& list = copies[threadIdx.x / 32];
    list.load(lists, slot, 32);
    __syncwarp();
    // In sorted data each next target would displace the last, so a prime stride shuffles the runs.
    Index runs = (bases.columns + 127) / 128, stride = 2654435761LL % runs;
    for (Index run = 0, at = 0; run < runs; run++, at += stride, at -= at >= runs ? runs : 0) {
        int target[4];
        double base[4];
#pragma unroll
        for (int i = 0; i < 4; i++) {
            Index column = 128 * at + 32 * i + lane_index();
            target[i] = column < bases.columns ? int(targets[column]) : -1;
            base[i] = column < bases.columns ? row[column] : 0.0;
        }
#pragma unroll
        for (int i = 0; i < 4; i++) {
            bool rival = target[i] >= 0 && groups[target[i]] != groups[slot];
            double score = rival ? score_from(clusters, slot, target[i], base[i]) : 0.0;
            unsigned near = __ballot_sync(
                WHOLE_WARP, rival && list.precedes(target[i], score, list.length - 1));
            for (; near; near &= near - 1) {
                int lane = __ffs(near) - 1;
                list.insert_together(__shfl_sync(WHOLE_WARP, target[i], lane),
                                     __shfl_sync(WHOLE_WARP, score, lane), exact);
            }
        }
    }
    list.store(lists, 32);
}

// out[at_rows[r]][at_columns[c]] = score(rows[r], columns[c]). If mirrored, the upper triangle
// fills both.
KERNEL keep_scores(Clusters clusters, const Index* rows, const Index* columns, Table<double> bases,
                   const Index* at_rows, const Index* at_columns, Table<double> out,
                   Index mirrored) {
    if (thread_index() >= bases.rows * bases.columns) return;
    Index r = unsigned(thread_index()) / unsigned(bases.columns),
          c = thread_index() - r * bases.columns;
    if (mirrored && at_columns[c] < at_rows[r]) return;
    bool same = rows[r] == columns[c];
    double score = same ? 0.0 : score_from(clusters, rows[r], columns[c], bases[r][c]);
    out[at_rows[r]][at_columns[c]] = score;
    if (mirrored) out[at_columns[c]][at_rows[r]] = score;
}
