// Carry out merges: new centres, spreads and member lists. They come in runs of equal length. Within
// a run a merge may use an earlier one's union; different runs share no slot.

struct Merges {
    const Index *a, *b;
    const double* score;
    Index count, run;
    Table<double> shares;
    Index* size_of_a;  // before the merge
    Index* first_run;  // by slot: where the run that uses it begins, or -1
};

INLINE void merge_pair(const Clusters& clusters, const Merges& merges, Index i) {
    Index a = merges.a[i], b = merges.b[i], rule = clusters.rule;
    double p = share_of(rule, clusters.mass[a], clusters.mass[b]);
    double q = share_of(rule, clusters.mass[b], clusters.mass[a]);
    // Stepping from the heavier centre keeps the rounding small beside the lighter one's pull.
    Index heavy = p >= q ? a : b, light = p >= q ? b : a;
    const Table<double>&centre = clusters.centre, &residue = clusters.residue;
    double apart = 0, blur = 0;
    for (Index k = lane_index(); centre.rows && k < centre.columns; k += 32) {
        double origin = centre[heavy][k], fine = residue[heavy][k];
        double difference = (centre[light][k] - origin) + (residue[light][k] - fine);
        double step = fma(lesser(p, q), difference, fine);
        double rounded = origin + step, taken = rounded - origin;
        double lost = (origin - (rounded - taken)) + (step - taken);  // Knuth's exact two-sum
        centre[a][k] = rounded, residue[a][k] = lost;
        apart += difference * difference, blur += lost * lost;
    }
    apart = across_warp(apart, false), blur = across_warp(blur, false);
    __syncwarp();
    if (lane_index() == 0) {
        double mean = p * clusters.spread[a] + q * clusters.spread[b];
        // The mean squared distance between members, less both variances, is that of the centres.
        if (clusters.points.metric == STORED_SQUARED)
            clusters.spread[a] = mean - p * q * merges.score[i] * (clusters.slack[a] + clusters.slack[b]);
        else if ((rule == AVERAGE || rule == WEIGHTED) && !clusters.by_members)
            clusters.spread[a] = mean + p * q * apart;
        merges.shares[i][0] = p, merges.shares[i][1] = q, merges.size_of_a[i] = clusters.size[a];
        merges.first_run[a] = merges.first_run[b] = i - i % merges.run;
        clusters.blur[a] = blur, clusters.mass[a] += clusters.mass[b];
        clusters.size[a] += clusters.size[b], clusters.size[b] = 0;
        if (rule == WARD) clusters.slack[a] = 0.5 / clusters.mass[a];
    }
    __syncwarp();
}

// A warp has one run.
KERNEL merge_pairs(Clusters clusters, Merges merges) {
    Index first = warp_index() * merges.run;
    for (Index i = first; i < lesser(first + merges.run, merges.count); i++)
        merge_pair(clusters, merges, i);
}

// A warp moves the members of one slot of `old` to their new place.
KERNEL regroup(Clusters clusters, Clusters old, Merges merges) {
    Index slot = warp_index();
    if (slot >= old.points.total || old.size[slot] == 0) return;
    Index home = slot, offset = 0, first = merges.first_run[slot];
    double factor = 1;
    for (Index i = first; first >= 0 && i < first + merges.run; i++) {
        if (merges.a[i] == home) factor *= merges.shares[i][0];
        if (merges.b[i] == home)
            factor *= merges.shares[i][1], offset += merges.size_of_a[i], home = merges.a[i];
    }
    for (Index i = lane_index(); i < old.size[slot]; i += 32) {
        Index point = old.members[old.start[slot] + i];
        clusters.members[clusters.start[home] + offset + i] = point;
        clusters.share[point] *= factor;
    }
}
