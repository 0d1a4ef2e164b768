// A whole warp puts the union of a and b in slot a, all but its member list.
INLINE void merge_pair(const Clusters& clusters, Index a, Index b, double score) {
    Index rule = clusters.rule;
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
            clusters.spread[a] = mean - p * q * score * (clusters.slack[a] + clusters.slack[b]);
        else if ((rule == AVERAGE || rule == WEIGHTED) && !clusters.by_members)
            clusters.spread[a] = mean + p * q * apart;
        clusters.blur[a] = blur, clusters.mass[a] += clusters.mass[b];
        clusters.size[a] += clusters.size[b], clusters.size[b] = 0;
        if (rule == WARD) clusters.slack[a] = 0.5 / clusters.mass[a];
    }
    __syncwarp();
}
