// Bounds on scores between members, from products that are folded where they are made.
//
// The bounds between points are added up, or the largest is taken, as whole numbers of STEP. So
// atomics give the same sums in any order, and each rounding to a whole number is downwards.

#define STEP 0x1p-32
#define MOST_BETWEEN_POINTS 0x1p30f
#define FOLDED (1 - 0x1p-18)  // outweighs the 20 or so float32 roundings of a lane's fold

// A warp has one row. Members come cluster after cluster, and are placed so that a lane's eight
// rows, and its eight columns, are consecutive ones. `clusters` has no residues.
KERNEL quantize_members(Clusters clusters, Frame frame, const Index* points, const Index* owners,
                        Index count, Index first_owner, Index of_targets, Quantized out) {
    Index row = warp_index();
    if (row >= out.panels.rows * PANEL) return;
    Index i = of_targets ? row / 32 * 32 + row % 8 / 2 * 8 + row % 32 / 8 * 2 + row % 2
                         : row / 64 * 64 + row % 8 * 8 + row % 64 / 8;
    Index point = i < count ? points[i] : -1;
    Traits traits = put_in_panel(clusters, frame, point, out, row);
    if (lane_index()) return;
    float share = point < 0 ? 0.0f : float(clusters.share[point]);
    out.rows[row] = {traits, {share}, point < 0 ? -1 : int(owners[i] - first_owner)};
}

// out[cluster of a row][cluster of a column] starts as 0.
KERNEL __launch_bounds__(THREADS, BLOCKS_AT_ONCE)
    fold_members(Quantized queries, Quantized targets, Index largest, Index rooted, Table<Word> out,
                 Index first, Index last) {
    auto gather = [&](float total, float value, float share) {
        return largest ? fmaxf(total, value) : fmaf(share, value, total);
    };
    auto use = [&](int, const Row* rows, const Row* columns, int, int, auto product) {
        float folded[8] = {};
#pragma unroll
        for (int r = 0; r < 8; r++) {
            Row row = rows[row_at(r)];
#pragma unroll
            for (int c = 0; c < 8; c++) {
                // Both divisors are a half.
                float bound = fmaxf(
                    columns[column_at(c)].traits.norm - product(r, c) + row.traits.norm, 0.0f);
                if (rooted) asm("sqrt.approx.ftz.f32 %0, %0;" : "+f"(bound));
                folded[c] = gather(folded[c], fminf(bound, MOST_BETWEEN_POINTS), row.share);
            }
            if (row.group < 0 || (r < 7 && rows[row_at(r + 1)].group == row.group)) continue;
            float total = 0;
#pragma unroll
            for (int c = 0; c < 8; c++) {
                const Row& column = columns[column_at(c)];
                total = gather(total, folded[c], column.share), folded[c] = 0;
                if (column.group < 0 || (c < 7 && columns[column_at(c + 1)].group == column.group))
                    continue;
                Word *sum = out[row.group] + column.group,
                     steps = Word(total * float(FOLDED / STEP));
                largest ? atomicMax(sum, steps) : atomicAdd(sum, steps);
                total = 0;
            }
        }
    };
    multiply_panels<false>(queries, targets, int(first), int(last), use);
}

// From whole numbers to bounds, in place.
KERNEL unfold(Table<Word> sums, Frame frame, Index rooted) {
    if (thread_index() >= sums.rows * sums.columns) return;
    double bound =
        sums.values[thread_index()] * STEP * (rooted ? sqrt(frame.unit()) : frame.unit());
    sums.values[thread_index()] = __double_as_longlong(bound);
}
