// Carry out merges: new centres, variances and member lists. They come in runs of equal length.
// Within a run a merge may use an earlier one's union; different runs share no slot.

struct Merges {
    const Index *a, *b;
    const double* score;
    Index count, run;
    Table<double> shares;
    Index* size_of_a;  // before the merge
    Index* first_run;  // by slot: where the run that uses it begins, or -1
};

// A warp has one run.
KERNEL merge_pairs(Clusters clusters, Merges merges) {
    Index first = warp_index() * merges.run;
    for (Index i = first; i < lesser(first + merges.run, merges.count); i++) {
        Index a = merges.a[i], b = merges.b[i];
        if (lane_index() == 0) {
            merges.shares[i][0] = share_of(clusters.method, clusters.mass[a], clusters.mass[b]);
            merges.shares[i][1] = share_of(clusters.method, clusters.mass[b], clusters.mass[a]);
            merges.size_of_a[i] = clusters.size[a],
            merges.first_run[a] = merges.first_run[b] = first;
        }
        merge_pair(clusters, a, b, merges.score[i]);
    }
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
