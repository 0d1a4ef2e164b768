// Neighbour search in many dimensions among all targets. `collect` runs between two launches.

// A warp has one row. The slots are taken `stride` apart.
KERNEL quantize(Clusters clusters, Frame frame, const Index* slots, Index count, Index stride,
                const int* groups, double ceiling, Quantized out) {
    Index row = warp_index();
    if (row >= out.panels.rows * PANEL) return;
    auto start = [&](Index panel) { return panel_start(out, count, panel); };
    Index i = start(row / PANEL) + row % PANEL;
    Index slot = i < start(row / PANEL + 1) ? slots[i * stride % count] : -1;
    Traits traits = put_in_panel(clusters, frame, slot, out, row);
    if (lane_index()) return;
    float limit = limit_above(ceiling, frame, clusters.points.metric == EUCLIDEAN);
    out.rows[row] = {traits, {slot < 0 ? 0.0f : limit}, slot < 0 ? -1 : groups[slot]};
    out.slots[row] = int(slot);
}

KERNEL __launch_bounds__(THREADS, BLOCKS_AT_ONCE)
    filter_pairs(Quantized queries, Quantized targets, Candidates out, Index first, Index last) {
    filter<false, false>(queries, targets, out, int(first), int(last), 0.0f, [](Row*) {});
}

KERNEL __launch_bounds__(THREADS, BLOCKS_AT_ONCE)
    filter_mutual_pairs(Quantized all, Candidates out, Index first, Index last) {
    filter<true, false>(all, all, out, int(first), int(last), 0.0f, [](Row*) {});
}

KERNEL __launch_bounds__(THREADS, BLOCKS_AT_ONCE)
    filter_even_pairs(Quantized all, double largest_divisor, Candidates out, Index first,
                      Index last) {
    filter<true, true>(all, all, out, int(first), int(last), float(largest_divisor), [](Row*) {});
}

KERNEL collect(Quantized queries, Quantized targets, Candidates found, Neighbours lists,
               Frame frame, Index rooted) {
    Index query = thread_index();
    if (query < found.noted.columns && found.count[query])
        take_noted(queries, targets, found, lists, frame, rooted, query);
}
