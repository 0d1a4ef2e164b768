// The kernels of a search by cells. algorithms/cells.py has the records and the proof. `squares`
// has the squared distances from some centres to every seed.

struct Placed {
    Index* home;
    double* distance;
    Table<double> extent;
};

struct Cells {
    Table<double> seeds, apart;
    const Index *targets, *starts;
    const double *radius, *divisor, *group;
    Table<double> extent;
    double margin;
};

// The first place of the least, found by a whole warp.
INLINE int least_in_row(const double* row, int length) {
    double least = ENDLESS;
    int at = 0;
    for (int i = lane_index(); i < length; i += 32)
        if (row[i] < least) least = row[i], at = i;
    bool holds_it = -least == across_warp(-least, true);
    return int(-across_warp(holds_it ? -at : -length, true));
}

KERNEL nearest_seeds(Table<double> squares, Index* out) {
    if (warp_index() >= squares.rows) return;
    int cell = least_in_row(squares[warp_index()], int(squares.columns));
    if (lane_index() == 0) out[warp_index()] = cell;
}

// A thread has one extent. The slots come by cell, and `squares` is of those from `first` on.
KERNEL stretch_cells(Table<double> squares, Index first, const Index* slots, const Index* starts,
                     Placed placed) {
    if (thread_index() >= squares.columns * squares.columns) return;
    unsigned cell = unsigned(thread_index()) / unsigned(squares.columns);
    Index seed = thread_index() - cell * squares.columns;
    Index begin = greater(starts[cell], first);
    Index end = lesser(starts[cell + 1], first + squares.rows);
    if (begin >= end) return;
    double extent = placed.extent[cell][seed];
    for (Index i = begin; i < end; i++)
        extent = greater(extent, squares[i - first][cell] - squares[i - first][seed]);
    placed.extent[cell][seed] = extent;
    for (Index i = begin + seed; i < end; i += squares.columns)
        placed.distance[slots[i]] = sqrt(squares[i - first][cell]);
}

// A warp has one run.
KERNEL largest_in_runs(const double* values, const Index* starts, Index runs, double* out) {
    Index run = warp_index();
    if (run >= runs) return;
    double most = starts[run] < starts[run + 1] ? -ENDLESS : 0.0;
    for (Index i = starts[run] + lane_index(); i < starts[run + 1]; i += 32)
        most = greater(most, values[i]);
    most = across_warp(most, true);
    if (lane_index() == 0) out[run] = most;
}

// A warp turns one query's squares into bounds, in place.
KERNEL bound_cells(Cells cells, Clusters clusters, const Index* queries, const int* groups,
                   Table<double> squares) {
    if (warp_index() >= squares.rows) return;
    Index slot = queries[warp_index()];
    double* row = squares[warp_index()];
    int home = least_in_row(row, int(squares.columns));
    double own = row[home], variance = clusters.variance[slot], divisor = clusters.divisor[slot];
    double group = groups[slot];
    __syncwarp();
    for (int cell = lane_index(); cell < int(squares.columns); cell += 32) {
        double square = row[cell], radius = cells.radius[cell], apart = cells.apart[home][cell];
        // The factors below 1 allow for rounding, here and in the extents.
        double excess = square * (1 - 1e-10) - own - (radius + apart) * (radius + apart) * 1e-10;
        double along = apart > 0 ? (excess - cells.extent[home][cell]) / (apart + apart) : 0.0;
        double gap = greater(along, sqrt(square) * (1 - 1e-10) - radius);
        gap = greater(gap * (1 - 1e-10) - cells.margin, 0.0);
        if (clusters.points.metric != EUCLIDEAN)
            gap = (gap * gap + variance) / (cells.divisor[cell] + divisor);
        row[cell] = cells.group[cell] == group ? NO_NUMBER : cell == home ? -1.0 : gap;
    }
}

#define NO_KEY (~Word(0))
#define CELL_BITS Word(0xFFFF)

// A row of `bounds` for each query, and one of the other tables for each panel of queries.
struct Walk {
    Table<double> bounds;
    Table<Word> keys;  // the least bound that is within a radius, then the cell; 0 at first
    Table<bool> met;   // the panels of targets at the ends of visited cells, which cells share
    const Index* starts;
    Word* turns;
};

// A block has one panel of queries, and visits the nearest cell that is still within one of their
// radii, until there is none. The targets come by cell, not shuffled, so any turn may note a whole
// panel. Hence the block collects for itself, whenever the next turn might not fit.
KERNEL __launch_bounds__(THREADS, BLOCKS_AT_ONCE)
    filter_cells(Quantized queries, Quantized targets, Candidates found, Neighbours lists,
                 Frame frame, Index rooted, Walk walk) {
    __shared__ double radius[PANEL];
    __shared__ Word next;
    __shared__ int wanted, top, height;
    int cells = int(walk.bounds.columns), query = blockIdx.x * PANEL + threadIdx.x;
    if (threadIdx.x == 0) {
        top = int(panel_start(queries, walk.bounds.rows, blockIdx.x));
        height = int(panel_start(queries, walk.bounds.rows, blockIdx.x + 1)) - top;
    }
    if (threadIdx.x < PANEL && queries.slots[query] >= 0) {
        radius[threadIdx.x] = lists.bound[queries.slots[query]][lists.bound.columns - 1];
        queries.rows[query].limit = limit_above(radius[threadIdx.x], frame, rooted);
    }
    auto key_of = [&](int cell) {
        double least = ENDLESS;
#pragma unroll 4
        for (int i = 0; i < height; i++)
            if (double bound = walk.bounds[top + i][cell]; bound < radius[i])
                least = lesser(least, bound);
        if (least == ENDLESS || walk.starts[cell] == walk.starts[cell + 1]) return NO_KEY;
        return (least < 0 ? 0 : (__double_as_longlong(least) | CELL_BITS) + 1) | cell;
    };
    auto make_room = [&](Row* own) {
        __syncthreads();
        if (threadIdx.x >= PANEL) return;
        int row = query;
        asm volatile("" : "+r"(row));  // or its addresses would hold registers through every turn
        int count = found.count[row];
        if (!__any_sync(WHOLE_WARP, count + PANEL > found.noted.rows) || count == 0) return;
        radius[threadIdx.x] = take_noted(queries, targets, found, lists, frame, rooted, row);
        own[threadIdx.x].limit = queries.rows[row].limit;
    };
    // The keys only get stale as radii shrink, so they are renewed when one names a cell in vain.
    for (bool stale = true;;) {
        if (threadIdx.x == 0) next = NO_KEY, wanted = false;
        __syncthreads();
        Word *keys = walk.keys[blockIdx.x], least = NO_KEY;
        for (int cell = threadIdx.x; cell < cells; cell += THREADS) {
            if (stale && keys[cell] != NO_KEY) keys[cell] = key_of(cell);
            least = lesser(least, keys[cell]);
        }
        if (least != NO_KEY) atomicMin(&next, least);
        __syncthreads();
        if (next == NO_KEY) return;
        int cell = int(next & CELL_BITS);
        if (threadIdx.x == cell % THREADS) keys[cell] = NO_KEY;
        if (threadIdx.x < height && walk.bounds[top + threadIdx.x][cell] < radius[threadIdx.x])
            atomicMax(&wanted, 1);
        bool* met = walk.met[blockIdx.x];
        int first = int(panel_of(targets, walk.starts[cells], walk.starts[cell]));
        int last = int(panel_of(targets, walk.starts[cells], walk.starts[cell + 1] - 1)) + 1;
        first += met[first], last -= met[last - 1];
        __syncthreads();
        stale = !wanted;
        __syncthreads();
        if (stale || first >= last) continue;
        if (threadIdx.x == 0)
            met[first] = met[last - 1] = true, atomicAdd(walk.turns, Word(last - first));
        filter<false, false>(queries, targets, found, first, last, 0.0f, make_room);
    }
}
