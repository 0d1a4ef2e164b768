// A whole warp puts the union of a and b in slot a, all but its member list.
INLINE void merge_pair(const Clusters& clusters, Index a, Index b, double score) {
    Index method = clusters.method;
    double p = share_of(method, clusters.mass[a], clusters.mass[b]);
    double q = share_of(method, clusters.mass[b], clusters.mass[a]);
    // Stepping from the heavier centre keeps the rounding small beside the lighter one's pull.
    Index heavy = p >= q ? a : b, light = p >= q ? b : a;
    const Table<double>&centre = clusters.centre, &residue = clusters.residue;
    double apart = 0, residue_norm = 0;
    for (Index k = lane_index(); centre.rows && k < centre.columns; k += 32) {
        double origin = centre[heavy][k], fine = residue[heavy][k];
        double difference = (centre[light][k] - origin) + (residue[light][k] - fine);
        double step = fma(lesser(p, q), difference, fine);
        double rounded = origin + step, taken = rounded - origin;
        double lost = (origin - (rounded - taken)) + (step - taken);  // Knuth's exact two-sum
        centre[a][k] = rounded, residue[a][k] = lost;
        apart += difference * difference, residue_norm += lost * lost;
    }
    apart = across_warp(apart, false), residue_norm = across_warp(residue_norm, false);
    __syncwarp();
    if (lane_index() == 0) {
        double mean = p * clusters.variance[a] + q * clusters.variance[b];
        // The mean squared distance between members, less both variances, is that of the centres.
        if (clusters.points.squared)
            clusters.variance[a] =
                mean - p * q * score * (clusters.divisor[a] + clusters.divisor[b]);
        else if ((method == AVERAGE || method == WEIGHTED) && !clusters.by_members)
            clusters.variance[a] = mean + p * q * apart;
        clusters.residue_norm[a] = residue_norm, clusters.mass[a] += clusters.mass[b];
        clusters.size[a] += clusters.size[b], clusters.size[b] = 0;
        if (method == WARD) clusters.divisor[a] = 0.5 / clusters.mass[a];
    }
    __syncwarp();
}
