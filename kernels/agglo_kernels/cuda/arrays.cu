// Array operations of every job, for which CuPy would compile several kernels each.

// A warp has `span` values, and a place in `totals` for their sum.
struct Spans {
    Index count, span;
    Index* totals;
};

// Run twice: for the totals, and then to call use(i, the sum of the values before the i-th).
template <class Value, class Use>
INLINE void scan(const Value* values, const Spans& spans, bool totals_known, Use use) {
    Index first = warp_index() * spans.span, last = lesser(first + spans.span, spans.count);
    if (first >= last) return;
    double earlier = 0;  // exact, as it counts rows
    for (Index i = lane_index(); totals_known && i < warp_index(); i += 32)
        earlier += spans.totals[i];
    int total = int(across_warp(earlier, false));
    for (Index i = first + lane_index(); first < last; first += 32, i += 32) {
        int own = i < last ? int(values[i]) : 0, sum = own;
        for (int step = 1; step < 32; step *= 2) {
            int theirs = __shfl_up_sync(WHOLE_WARP, sum, step);
            sum += lane_index() >= step ? theirs : 0;
        }
        if (totals_known && i < last) use(i, total + sum - own);
        total += __shfl_sync(WHOLE_WARP, sum, 31);
    }
    if (!totals_known && lane_index() == 0) spans.totals[warp_index()] = total;
}

KERNEL list_true(const bool* flags, Spans spans, Index* places, Index totals_known) {
    scan(flags, spans, totals_known, [&](Index i, int before) {
        if (flags[i]) places[before] = i;
    });
}

KERNEL write_starts(const Index* sizes, Spans spans, Index* starts, Index totals_known) {
    scan(sizes, spans, totals_known, [&](Index i, int before) { starts[i] = before; });
}

KERNEL scatter(Index* out, const Index* places, const Index* values, Index count) {
    if (thread_index() < count) out[places[thread_index()]] = values[thread_index()];
}

KERNEL copy_column(Table<double> values, Index column, double* out) {
    if (thread_index() < values.rows) out[thread_index()] = values[thread_index()][column];
}

// A warp has one row.
KERNEL copy_rows(Table<double> values, const Index* rows, Table<double> out) {
    if (warp_index() >= out.rows) return;
    for (Index k = lane_index(); k < out.columns; k += 32)
        out[warp_index()][k] = values[rows[warp_index()]][k];
}

KERNEL find_tiny(const double* values, Index count, double limit, bool* found) {
    Index i = thread_index();
    if (i < count && values[i] != 0 && fabs(values[i]) < limit) *found = true;
}
